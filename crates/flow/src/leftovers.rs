//! What an open change keeps on disk, and removing it once the change has ended.

use std::collections::BTreeSet;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, LedgerId};
use git_gate_core::ledger::Ledger;
use git_gate_repo::store::Store;
use git_gate_repo::worktree::Worktree;
use git_gate_repo::{Repo, files};
use serde::Serialize;

use crate::case::settle_if_merged;
use crate::change::pull_ref;
use crate::{Console, Request, Site};

const KEEP: &str = "refs/gate/keep";

#[derive(Debug, Default, Serialize)]
pub struct Swept {
    /// Changes that were found to have been merged by other means.
    pub merged: Vec<String>,
    pub worktrees: Vec<PathBuf>,
    /// Worktrees that hold someone's work, or that this command runs in.
    pub spared: Vec<PathBuf>,
    pub refs: Vec<String>,
    pub logs: Vec<PathBuf>,
}

pub(crate) fn keep(repo: &Repo, ledger: &Ledger, head: &CommitId) -> Result<()> {
    repo.set_ref(&format!("{KEEP}/{}/{head}", ledger.id), head)
}

pub(crate) fn logs_dir(repo: &Repo, ledger: &Ledger) -> PathBuf {
    repo.gate_dir().join("logs").join(ledger.id.as_str())
}

/// The folder that reviewers know as `GIT_GATE_TRUSTED`.
pub(crate) fn trusted_dir(repo: &Repo, id: &LedgerId) -> Result<PathBuf> {
    Ok(repo.worktrees_dir()?.join(format!("gate-{id}-trusted")))
}

/// Logs stay until `gc`, since the last report names them. A failure is only worth a note.
pub(crate) fn tidy_after(repo: &Repo, ledger: &Ledger, console: &dyn Console) {
    let tidy = || {
        let worktrees =
            repo.gate_worktrees()?.into_iter().filter(|it| it.label.ledger == ledger.id);
        remove_worktrees(repo, worktrees, &mut Swept::default())?;
        files::remove_dir(&trusted_dir(repo, &ledger.id)?)?;
        let mut refs = repo.refs_under(&format!("{KEEP}/{}", ledger.id))?;
        refs.extend(ledger.change().pr().map(pull_ref));
        repo.delete_refs(&refs)
    };
    if let Err(failed) = tidy() {
        console.note(&format!("some leftovers remain ({failed}); `git gate gc` removes them"));
    }
}

/// The gate's worktrees whose change has ended.
pub fn stale_worktrees(repo: &Repo) -> Result<Vec<Worktree>> {
    let worktrees = repo.gate_worktrees()?;
    let open = open_ids(&Store::new(repo))?;
    Ok(worktrees.into_iter().filter(|it| !open.contains(it.label.ledger.as_str())).collect())
}

/// Removes what ended changes left. Ledgers, and repairs that were kept, are never removed.
pub fn gc(request: &Request<'_>) -> Result<Swept> {
    let repo = request.repo()?;
    let store = Store::new(&repo);
    let mut swept = Swept::default();
    if let Err(failed) = find_merged(request, &mut swept) {
        request
            .console
            .note(&format!("could not look for changes merged by other means: {failed}"));
    }

    // Listed before the ledgers, so that a change opened meanwhile loses nothing.
    swept.refs = repo.refs_under(KEEP)?;
    let pulls = repo.refs_under("refs/gate/pull")?;
    swept.logs = files::entries(&repo.gate_dir().join("logs"))?;
    remove_worktrees(&repo, stale_worktrees(&repo)?, &mut swept)?;

    let open = open_ids(&store)?;
    let in_use: BTreeSet<_> = store
        .list()?
        .into_iter()
        .flatten()
        .filter_map(|it| it.change().pr().map(pull_ref))
        .collect();
    swept.refs.retain(|name| name.split('/').nth(3).is_some_and(|id| !open.contains(id)));
    swept.refs.extend(pulls.into_iter().filter(|name| !in_use.contains(name)));
    repo.delete_refs(&swept.refs)?;
    let id_of = |dir: &PathBuf| dir.file_name()?.to_str()?.parse::<LedgerId>().ok();
    swept.logs.retain(|dir| id_of(dir).is_some_and(|id| !open.contains(id.as_str())));
    for dir in &swept.logs {
        id_of(dir).map(|id| files::remove_dir(&trusted_dir(&repo, &id)?)).transpose()?;
        files::remove_dir(dir)?;
    }
    if store.exists() {
        store.reindex()?;
    }
    Ok(swept)
}

fn find_merged(request: &Request<'_>, swept: &mut Swept) -> Result<()> {
    let open = Store::new(&request.repo()?).list()?;
    if open.is_empty() {
        return Ok(());
    }
    let site = Site::fetch(request.repo()?, request.config.as_deref())?;
    let forge = site.forge()?;
    for mut ledger in open.into_iter().flatten() {
        let pull = ledger.change().pr().map(|number| forge.pull(number)).transpose()?;
        settle_if_merged(&site, &*forge, &mut ledger, pull.as_ref(), true, request.console)?;
        swept.merged.extend(ledger.merge.is_some().then(|| ledger.change().to_string()));
    }
    Ok(())
}

/// A damaged ledger is an error here: nobody can tell what it still needs.
fn open_ids(store: &Store) -> Result<BTreeSet<String>> {
    store.list()?.into_iter().map(|ledger| Ok(ledger?.id.to_string())).collect()
}

fn remove_worktrees(
    repo: &Repo,
    worktrees: impl IntoIterator<Item = Worktree>,
    swept: &mut Swept,
) -> Result<()> {
    for worktree in worktrees {
        if repo.work_dir() == Some(&worktree.path) || worktree.holds_work()? {
            swept.spared.push(worktree.path);
        } else {
            repo.remove_worktree(&worktree)?;
            swept.worktrees.push(worktree.path);
        }
    }
    Ok(())
}
