//! Finds out what of a change the user has pushed.

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::key::normalise_path;
use git_gate_core::ledger::{Identity, Ledger, Pushed};
use git_gate_repo::exchange::refs::SyncRefs;

use crate::Project;
use crate::change::pull_ref;

/// To this remote, or to the one that changes land on: ledgers may have a remote of their own.
pub(super) fn of(project: &Project, ledger: &Ledger, refs: &SyncRefs<'_>) -> Result<Pushed> {
    let (repo, identity) = (&project.repo, &ledger.identity);
    let remotes = || project.remote.iter().chain([refs.remote]);
    let mut fetched: Vec<_> =
        remotes().filter_map(|remote| Some(remote.tracking_ref(identity.own_branch()?))).collect();
    fetched.extend(identity.change.pr().map(pull_ref));
    let mut pushed = Pushed::default();
    let mut lacks_one = false;
    for commit in ledger.commits_to_share() {
        let mut is_pushed = false;
        if repo.has_commit(commit)? {
            is_pushed = is_on_remote(refs, identity, commit)?;
            for name in &fetched {
                let Some(tip) = repo.resolve(name)? else { continue };
                is_pushed = is_pushed
                    || repo.contains(&tip, commit)?
                    || repo.ever_contained(name, commit)?;
            }
        }
        lacks_one |= !is_pushed;
        pushed.commits.extend(is_pushed.then(|| commit.clone()));
    }
    let tip = head_on_remote(refs, identity).or(refs.branches.get(&identity.base.to_ref()));
    if let Some(tip) = tip.filter(|_| lacks_one)
        && repo.has_commit(tip)?
    {
        pushed.files = repo.paths_in(tip, "", true)?.iter().map(|it| normalise_path(it)).collect();
    }
    Ok(pushed)
}

/// The tip of the change's pull request or branch there.
pub(super) fn head_on_remote<'a>(
    refs: &'a SyncRefs<'_>,
    identity: &Identity,
) -> Option<&'a CommitId> {
    let pull = identity.change.pr().map(|number| format!("refs/pull/{}/head", number.0));
    let branch = identity.own_branch().map(|branch| branch.to_ref());
    pull.into_iter().chain(branch).find_map(|name| refs.branches.get(&name))
}

/// Whether a branch there, or the change's pull request, contains the commit now. A sync ref does
/// not count.
pub(super) fn is_on_remote(
    refs: &SyncRefs<'_>,
    identity: &Identity,
    commit: &CommitId,
) -> Result<bool> {
    let own = head_on_remote(refs, identity);
    if own == Some(commit) {
        return Ok(true);
    }
    let branches = refs.branches.iter().filter(|(name, _)| name.starts_with("refs/heads/"));
    let tips: String =
        branches.map(|(_, tip)| tip).chain(own).map(|it| format!("^{it}\n")).collect();
    let git = refs.repo.git().with(|git| git.stdin_bytes(tips.into_bytes()));
    let git =
        git.args(["rev-list", "--max-count=1", commit.as_str(), "--ignore-missing", "--stdin"]);
    Ok(git.text()?.is_empty())
}
