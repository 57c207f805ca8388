//! Pushes a branch whose review is clear, and opens its pull request.

use git_gate_core::green::HeadStatus;
use git_gate_core::id::BranchName;
use git_gate_core::ledger::Dependency;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_forge::{ForgeRepo, NewPull};
use git_gate_repo::Repo;
use git_gate_repo::landing::is_repair;
use git_gate_repo::remote::Remote;

use crate::change::Change;
use crate::jobs::repair;

/// The longest title that both forges take.
const TITLE: usize = 255;

/// Leaves room for the gate's own section, in characters of up to four bytes.
const BODY: usize = 10_000;

/// Refuses a repository with no forge, so that no review is paid for first.
pub(crate) fn forge_of<'a>(change: &'a Change<'_>) -> Result<(&'a Remote, &'a ForgeRepo)> {
    change.project.remote.as_ref().zip(change.project.location.as_ref()).ok_or_else(|| {
        Refusal::new(
            Code::NoForge,
            "--open-pr needs a forge, and no remote names one",
            format!("to merge it here: {} --merge", change.ledger.change().run_command()),
        )
    })
}

/// Pushes the reviewed head, and opens a pull request if there is none.
pub(crate) fn open(change: &Change<'_>) -> Result<()> {
    let (project, branch) = (&change.project, change.branch());
    let (repo, head, base) = (&project.repo, &change.range.head, &change.range.identity.base);
    let holds_blocked_work =
        change.dependencies.iter().any(|dependency| matches!(dependency, Dependency::Contains(_)));
    match change.head_status {
        _ if holds_blocked_work || branch == base => return Ok(()),
        HeadStatus::Unpushed => return repair::push(change, head).map(drop),
        HeadStatus::NoPullRequest => {}
        HeadStatus::Open | HeadStatus::Draft | HeadStatus::Closed => return Ok(()),
    }
    let (base_remote, location) = forge_of(change)?;
    let remote = push_remote(repo, branch).unwrap_or_else(|| base_remote.clone());
    change.check_no_secrets(head)?;
    let again = format!("{} --open-pr", change.ledger.change().run_command());
    remote.push(repo, &[], &[format!("{head}:{}", branch.to_ref())]).map_err(|failed| {
        failed.with_hint(format!(
            "push it yourself, then go on: git push {} {} && {again}",
            remote.word(),
            branch.word()
        ))
    })?;
    track(repo, &remote, branch)?;

    let address = remote.addresses(repo).into_iter().next().filter(|_| remote != *base_remote);
    let fork = address.filter(|address| !address.is_of(&location.slug()));
    let fork_owner = fork.as_ref().and_then(|address| address.path.rsplit('/').nth(1));
    let (title, body) = describe(change)?;
    let pull = change.forge.open_pull(&NewPull {
        fork_owner,
        branch,
        base,
        title: &title,
        body: &body,
    })?;
    change.request.console.note(&format!("opened {}", pull.url));
    Ok(())
}

/// Where `git push` would send the branch, or else `origin`, which in a fork's clone is the fork.
fn push_remote(repo: &Repo, branch: &BranchName) -> Option<Remote> {
    let keys = [format!("branch.{branch}.pushRemote"), "remote.pushDefault".to_owned()];
    let names = repo.remote_names();
    let chosen = keys.iter().filter_map(|key| repo.config(key)).chain(["origin".to_owned()]);
    chosen.filter(|name| names.contains(name)).map(Remote).next()
}

/// As `git push --set-upstream` does, for a branch that has no upstream.
fn track(repo: &Repo, remote: &Remote, branch: &BranchName) -> Result<()> {
    if repo.config(&format!("branch.{branch}.merge")).is_some() {
        return Ok(());
    }
    let _lock = repo.lock_git()?;
    let set = |key, value: &str| {
        repo.git().args(["config", &format!("branch.{branch}.{key}"), value]).run()
    };
    set("remote", &remote.0).and_then(|()| set("merge", &branch.to_ref()))
}

/// The first commit's subject, then the intent and the rest of the messages, but for those of the gate's repairs.
fn describe(change: &Change<'_>) -> Result<(String, String)> {
    let mut messages =
        change.project.repo.messages(&change.range.excluded(), &change.range.head)?;
    messages.retain(|message| !is_repair(message));
    let all = if messages.is_empty() { change.branch().to_string() } else { messages.join("\n\n") };
    let (title, body) = all.split_once('\n').unwrap_or((&all, ""));
    let ledger = &change.ledger;
    let parts =
        ledger.intent.as_deref().into_iter().chain([body.trim()]).filter(|it| !it.is_empty());
    Ok((text::clip(title, TITLE), text::clip(&parts.collect::<Vec<_>>().join("\n\n"), BODY)))
}
