//! Runs the policy's `regenerate` commands on a merge in which a generated file conflicts.

use git_gate_core::batch::Company;
use git_gate_core::conflicts::lock_files::{lost_version, pins_versions, restored_package};
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::policy::Regenerate;
use git_gate_core::{Code, FaultKind, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_repo::history::MergedTree;
use git_gate_repo::worktree::Slot;

use crate::change::Change;
use crate::change::regenerated::Regenerated;
use crate::workspace::{Workspace, watched};

/// What the change makes of `onto`, with its generated files written.
pub(crate) fn merge_into(change: &Change<'_>, onto: &CommitId) -> Result<MergedTree> {
    let (repo, range) = (&change.project.repo, &change.range);
    if range.owes_regeneration(repo, onto)? {
        let resolved = range.resolved(repo, onto)?;
        let conflicts: Vec<_> = resolved.to_regenerate().collect();
        let made = run_all(change, onto, resolved.tree.clone(), &conflicts)?;
        range.keep_regenerated(repo, &resolved, &made)?;
    }
    range.merged_into(repo, onto)
}

fn run_all(
    change: &Change<'_>,
    onto: &CommitId,
    mut tree: TreeId,
    conflicts: &[&str],
) -> Result<Regenerated> {
    change.trust("regenerate")?;
    let Change { project, range, .. } = change;
    let (repo, mut written) =
        (&project.repo, Vec::from_iter(conflicts.iter().map(|it| it.to_string())));
    let rules = project.policy.regenerate.iter();
    for rule in rules.filter(|rule| conflicts.iter().any(|it| rule.paths.matches(it))) {
        let (commit, shown) = (repo.scratch_commit(&tree, &[onto, &range.head])?, shown(rule));
        tree = match run_confirmed(change, rule, &commit) {
            Ok(Ok(tree)) => tree,
            Ok(Err(how)) => return Ok(Regenerated::Refused(format!("`{shown}` {how}"))),
            Err(missing) if missing.code == Code::ProgramMissing => {
                return Ok(Regenerated::Refused(missing.message));
            }
            Err(refusal) => return Err(refusal),
        };
        let changed = repo.paths_between(&tree, &commit)?;
        if let Some(other) = changed.iter().find(|it| !rule.paths.matches(it)) {
            let other = text::line(other);
            return Ok(Regenerated::Refused(format!(
                "`{shown}` changed {other}, which is not in its `paths`"
            )));
        }
        written.extend(changed);
    }
    let result = repo.scratch_commit(&tree, &[])?;
    for path in written.iter().filter(|it| pins_versions(it)) {
        let [ancestor, base, own, merged] =
            [&range.merge_base, onto, &range.head, &result].map(|commit| {
                repo.read_file(commit, path)
                    .map(|it| String::from_utf8_lossy(&it.unwrap_or_default()).into_owned())
            });
        let (ancestor, base, own, merged, path) =
            (ancestor?, base?, own?, merged?, text::line(path));
        let why = if let Some(lost) = lost_version(&ancestor, &own, &merged) {
            format!("{path} would lose {lost}, which the change set")
        // Where the command did change the file, the base may have come to need that package.
        } else if merged == base
            && let Some(name) = restored_package(&ancestor, &own, &merged)
        {
            format!("{path} would keep {name}, which the change removed")
        } else {
            continue;
        };
        return Ok(Regenerated::Refused(why));
    }
    Ok(Regenerated::Tree(tree))
}

/// The change is to blame only if the command fails twice, and passes on the base in between.
fn run_confirmed(
    change: &Change<'_>,
    rule: &Regenerate,
    commit: &CommitId,
) -> Result<Result<TreeId, String>> {
    if let Ok(tree) = run(change, rule, commit, Company::Any)? {
        return Ok(Ok(tree));
    } else if let Err(how) = run(change, rule, &change.range.base_tip, Company::Any)? {
        let message = format!("on {} too, `{}` {how}", change.range.identity.base, shown(rule));
        let hint =
            "fix that `regenerate` command or this machine's set-up, then run the command again";
        return Err(Refusal::new(Code::StepFailed, message, hint).of_kind(FaultKind::Unknown));
    }
    run(change, rule, commit, Company::Alone)
}

/// The inner error says how the command failed. `setup` does not run, since it may need these files.
fn run(
    change: &Change<'_>,
    Regenerate { command, .. }: &Regenerate,
    commit: &CommitId,
    company: Company,
) -> Result<Result<TreeId, String>> {
    let workspace = Workspace::of(change)?;
    let attempt = workspace.attempt(&command.name)?;
    let worktree = workspace.worktree_without_setup(Slot::Verify, commit, &attempt)?;
    let ran = watched(workspace.console, command, || {
        workspace.script(command, &worktree, &attempt, company)
    })?;
    match ran.failure() {
        Some(how) => Ok(Err(format!("failed ({how}); its output: cat {}", files::word(&ran.log)))),
        None => Ok(Ok(worktree.take_work(&change.project.repo, &change.project.policy.keep)?.tree)),
    }
}

fn shown(rule: &Regenerate) -> String {
    text::clip(&text::line(&git_gate_review::redact(&rule.command.run)), 100)
}
