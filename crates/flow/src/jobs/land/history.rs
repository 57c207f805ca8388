//! How a change's commits land: as a merge, a squash or a rebase.

use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::Skip;
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::landing::{NewCommits, SKIPPED_GATE};

use crate::change::Change;

const NOT_LINEAR: &str = "holds a merge, does not rebase cleanly or has a skipped gate to name";

/// What lands this change on `parent` with this tree, by the policy's method, or else one that the
/// forge allows. Where a rebase is not possible, it is a squash.
/// It refuses a method that the policy or the forge does not allow.
pub(crate) fn plan(
    change: &Change<'_>,
    parent: &CommitId,
    tree: &TreeId,
    message: Option<&str>,
) -> Result<NewCommits> {
    let (range, base) = (&change.range, &change.range.identity.base);
    let terms = change.project.policy.terms(base);
    let (branch, rules) = (change.branch(), change.protection()?);
    let (method, mut skipped) =
        (rules.method(&terms), Vec::from_iter(change.ledger.skips_by_people().map(Skip::line)));
    if method != MergeMethod::Merge && !skipped.is_empty() {
        // The gate's revert names them itself, so it can be rebased.
        let messages = change.project.repo.messages(&range.excluded(), &range.head)?;
        let is_named = |it: &String| {
            messages
                .iter()
                .flat_map(|it| it.lines())
                .any(|line| line == format!("{SKIPPED_GATE}: {it}"))
        };
        skipped.retain(|it| !is_named(it));
    }
    let asked = NewCommits {
        method,
        branch: branch.clone(),
        base: base.clone(),
        head: range.head.clone(),
        since: range.excluded().into_iter().cloned().collect(),
        parent: parent.clone(),
        tree: tree.clone(),
        resolver: range.resolver.clone(),
        message: message.map(str::to_owned),
        skipped,
    };
    let method = match asked.possible_method(&change.project.repo)? {
        MergeMethod::Rebase if forge_would_drop_a_commit(change)? => MergeMethod::Squash,
        method => method,
    };
    let refusal = |why: String, otherwise: &str| match method == asked.method {
        true => Refusal::new(Code::MergeForbidden, why, otherwise),
        false => Refusal::new(
            Code::MergeForbidden,
            format!("{branch} {NOT_LINEAR}, so it needs a squash, but {why}"),
            format!(
                "rebase it onto {base} by hand, then run: {}",
                change.ledger.change().run_command()
            ),
        ),
    };
    if method == MergeMethod::Squash && terms.squash_forbidden {
        let why = format!("merge_guard.block_squash forbids a squash into {base}");
        return Err(refusal(why, "choose another merge method in the policy"));
    } else if !rules.allows(method) {
        let why = format!("the forge does not allow a {} into {base}", text::wire_name(&method));
        let hint = "allow it in the repository's settings, or change merge_to_integration or \
                    merge_to_production in the policy";
        return Err(refusal(why, hint));
    } else if method == MergeMethod::Rebase && message.is_some() {
        let why = "-m has no effect on a rebase, which keeps each commit's message";
        return Err(Refusal::new(Code::Usage, why, "run the command again without -m"));
    }
    Ok(NewCommits { method, ..asked })
}

/// A forge's rebase, like git's, leaves out a commit of which the base has a copy, even a reverted one.
fn forge_would_drop_a_commit(Change { project, range, .. }: &Change<'_>) -> Result<bool> {
    if project.location.is_none() || range.merge_base == range.base_tip {
        return Ok(false);
    }
    let repo = &project.repo;
    let own = repo.commits_only_in(&range.head, &range.excluded())?;
    let copied = repo.commits_copied_to(&range.base_tip, &range.head)?;
    for commit in own.iter().filter(|it| copied.contains(&it.id)) {
        let Some(parent) = commit.parents.first() else { continue };
        let applied = repo.apply_onto(&range.base_tip, parent, &commit.id)?;
        if applied.clean() != Some(&repo.tree_of(&range.base_tip)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Refuses a method that cannot be used, so that no review is paid for first.
pub(crate) fn check_method(change: &Change<'_>, message: Option<&str>) -> Result<()> {
    let (project, range) = (&change.project, &change.range);
    let terms = project.policy.terms(&range.identity.base);
    if project.location.is_none() && terms.method != MergeMethod::Rebase && !terms.squash_forbidden
    {
        return Ok(());
    }
    // A conflict is reported by the run itself.
    let merged = range.merged_into(&project.repo, &range.base_tip)?;
    merged.clean().map_or(Ok(()), |tree| plan(change, &range.base_tip, tree, message).map(drop))
}

/// A note for the report of a change that has landed, if a rebase became a squash.
pub(crate) fn note(change: &Change<'_>) -> Option<String> {
    let terms = change.project.policy.terms(&change.range.identity.base);
    (terms.method == MergeMethod::Rebase
        && change.ledger.merge_attempt.as_ref()?.method == MergeMethod::Squash)
        .then(|| format!("it was squashed, because it {NOT_LINEAR}"))
}
