//! Removes what ended changes have left on disk.

use std::collections::BTreeSet;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::LedgerId;
use git_gate_repo::store::Store;
use git_gate_repo::worktree::{Label, Worktree};
use git_gate_repo::{Repo, files};
use schemars::JsonSchema;
use serde::Serialize;

pub use crate::change::cleanup::Removed;
use crate::change::cleanup::{KEEP, baselines_dir, empty_pool, remove_worktrees, trusted_dir};
use crate::change::updates::NOTES;
use crate::change::{Writer, pull_ref, settle_if_merged};
use crate::commands::wip;
use crate::jobs::tidy::{Tidied, delete_merged_branches};
use crate::{Project, Request};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Collected {
    #[serde(flatten)]
    pub removed: Removed,
    /// With `--merged`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branches: Option<Vec<Tidied>>,
}

/// The gate's worktrees whose change has ended.
pub fn stale_worktrees(repo: &Repo) -> Result<Vec<Worktree>> {
    let worktrees = repo.gate_worktrees()?;
    let open = open_ids(repo)?;
    let has_ended = |Label { ledger, .. }: &Label| !open.contains(ledger.as_str());
    let is_own = |label: &Label| label.belongs_to(&label.ledger);
    Ok(worktrees.into_iter().filter(|it| is_own(&it.label) && has_ended(&it.label)).collect())
}

/// Removes what ended changes left. Ledgers, and repairs that were kept, are never removed.
/// With `merged`, the branches that have landed go too.
pub fn gc(request: &Request<'_>, merged: bool) -> Result<Collected> {
    let removed = remove_leftovers(request)?;
    let branches = merged.then(|| delete_merged_branches(&request.project()?)).transpose()?;
    Ok(Collected { removed, branches })
}

fn remove_leftovers(request: &Request<'_>) -> Result<Removed> {
    let repo = request.repo()?;
    let store = Store::new(&repo);
    let mut removed = Removed::default();
    if let Err(failed) = find_merged(request, &mut removed) {
        request
            .console
            .note(&format!("could not look for changes merged by other means: {failed}"));
    }

    // Listed before the ledgers, so that a change opened meanwhile loses nothing.
    removed.refs = [repo.refs_under(KEEP)?, repo.refs_under(NOTES)?].concat();
    let pulls = repo.refs_under("refs/gate/pull")?;
    removed.logs = files::entries(&repo.gate_dir().join("logs"))?;
    let kept_folders = request.project().map(|it| it.policy.keep).unwrap_or_default();
    remove_worktrees(&repo, stale_worktrees(&repo)?, &kept_folders, request.console, &mut removed)?;

    let open = open_ids(&repo)?;
    if open.is_empty() {
        empty_pool(&repo, &mut removed)?;
    }
    let in_use: BTreeSet<_> = store
        .list()?
        .into_iter()
        .flatten()
        .filter_map(|it| it.change().pr().map(pull_ref))
        .collect();
    removed.refs.retain(|name| name.split('/').nth(3).is_some_and(|id| !open.contains(id)));
    removed.refs.extend(pulls.into_iter().filter(|name| !in_use.contains(name)));
    repo.delete_refs(&removed.refs)?;
    let id_of = |dir: &PathBuf| dir.file_name()?.to_str()?.parse::<LedgerId>().ok();
    removed.logs.retain(|dir| id_of(dir).is_some_and(|id| !open.contains(id.as_str())));
    for dir in &removed.logs {
        id_of(dir).map(|id| files::remove_dir(&trusted_dir(&repo, &id)?)).transpose()?;
        files::remove_dir(dir)?;
    }
    if open.is_empty() {
        files::remove_dir(&baselines_dir(&repo))?;
        files::remove_dir(&crate::change::regenerated::folder(&repo))?;
        files::remove_dir(&repo.submodules_dir()?)?;
    }
    if store.exists() {
        store.reindex()?;
    }
    Ok(removed)
}

fn find_merged(request: &Request<'_>, removed: &mut Removed) -> Result<()> {
    let open = Store::new(&request.repo()?).list()?;
    if open.is_empty() {
        return Ok(());
    }
    let project = Project::fetch(request.repo()?, request.config.as_deref())?;
    let forge = project.forge()?;
    for mut ledger in open.into_iter().flatten() {
        let pull = ledger.change().pr().map(|number| forge.pull(number)).transpose()?;
        settle_if_merged(
            &project,
            &mut ledger,
            pull.as_ref(),
            Writer::new(&project, request.console),
        )?;
        removed.merged.extend(ledger.merge.is_some().then(|| ledger.change().to_string()));
    }
    Ok(())
}

fn open_ids(repo: &Repo) -> Result<BTreeSet<String>> {
    Ok(Store::new(repo)
        .open_ids()?
        .iter()
        .chain(&wip::running(repo)?)
        .map(ToString::to_string)
        .collect())
}
