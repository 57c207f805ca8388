//! Moves refs, and never loses work in doing so.

mod delete;
mod forward;

use std::path::PathBuf;

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result};

pub use self::delete::Deletion;
use self::forward::Forward;
use crate::git::fault_kind;
use crate::history::fields;
use crate::hook::run_script;
use crate::lock::Lock;
use crate::{Repo, files};

impl Repo {
    /// Adding or removing a worktree races with another add, and with a fetch.
    pub fn lock_git(&self) -> Result<Lock> {
        Lock::acquire(&self.gate_dir().join("locks/git"))
    }

    /// Sets a ref of the gate's own. The commit must be here: a partial clone's fetch could not ask
    /// for a password.
    pub fn set_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        if self.resolve(name)?.as_ref() == Some(commit) {
            return Ok(());
        }
        self.git().own_write().args(["update-ref", name, commit.as_str()]).run()
    }

    /// The full names of the refs at or under `prefix`.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        let listed = self.git().args(["for-each-ref", "--format=%(refname)", prefix]).text()?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// Deletes refs of the gate's own.
    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let script: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        let _lock = self.lock_git()?;
        self.git()
            .own_write()
            .with(|git| git.stdin_bytes(script))
            .args(["update-ref", "--stdin"])
            .run()
    }

    /// Moves a base from `from`, its tip when the new commits were written, to `to`, in one update.
    /// The local branch may be absent or behind, if `from` came from the remote-tracking branch.
    pub fn move_base(&self, base: &BranchName, from: &CommitId, to: &CommitId) -> Result<()> {
        let local = self.resolve(&base.to_ref())?;
        if !local.as_ref().map_or(Ok(true), |local| self.contains(from, local))? {
            return Err(has_moved(base));
        }
        self.advance_branch(base, local.as_ref(), to)
    }

    /// Fast-forwards a local branch that is still at `from` (`None`: that does not exist), and its
    /// checkout if it has one.
    pub fn advance_branch(
        &self,
        branch: &BranchName,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<()> {
        let name = branch.to_ref();
        let forward = from.map_or(Ok(true), |from| self.contains(to, from))?;
        if !forward || self.resolve(&name)?.as_ref() != from {
            return Err(has_moved(branch));
        }
        let moved = match self.checkout_to_advance(branch)? {
            None => {
                let script = r#"git --git-dir . update-ref -m 'git gate' "$1" "$2" "$3""#;
                let args = [name.as_str(), to.as_str(), from.map_or("", CommitId::as_str)];
                run_script("git update-ref", self.git_dir(), script, args)?.map_err(|said| {
                    let message = format!("{branch} cannot be updated: {said}");
                    Refusal::new(Code::GitFailed, message, forward::FIX_THE_CAUSE)
                        .of_kind(fault_kind(&said))
                })
            }
            Some(checkout) => Forward::new(&checkout, branch, from, to)?.run(),
        };
        match moved {
            Err(_) if ![from, Some(to)].contains(&self.resolve(&name)?.as_ref()) => {
                Err(has_moved(branch))
            }
            moved => moved,
        }
    }

    /// The branch's checkout, if it has one. Refuses where no commit at all could be put on the branch.
    pub fn checkout_to_advance(&self, branch: &BranchName) -> Result<Option<std::path::PathBuf>> {
        if self.is_being_rebased(&branch.to_ref())? {
            return Err(Refusal::new(
                Code::CheckoutInTheWay,
                format!("{branch} is in the middle of a rebase, which would undo any update"),
                "finish or abort that rebase, then run the command again; `git worktree list` \
                 shows its checkout as detached",
            ));
        }
        match self.checkouts_of(branch)?.as_slice() {
            [] => Ok(None),
            [checkout] if checkout.exists() => Ok(Some(checkout.clone())),
            [checkout] => Err(Refusal::new(
                Code::CheckoutInTheWay,
                format!(
                    "{branch} is checked out in {}, which has been moved or deleted",
                    checkout.display()
                ),
                "if it was moved, run `git worktree repair` in its new place; if it was deleted, run \
                 `git worktree prune`; then run the command again",
            )),
            [_, second, ..] => Err(Refusal::new(
                Code::CheckoutInTheWay,
                format!("{branch} is checked out in more than one worktree"),
                format!(
                    "keep it in one, then try again: git -C {} switch --detach",
                    files::word(second)
                ),
            )),
        }
    }

    /// Whether the user's work in the branch's checkout keeps it from going from one commit to the other.
    pub fn is_in_the_way(
        &self,
        branch: &BranchName,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<bool> {
        let forward =
            self.checkout_to_advance(branch)?.map(|it| Forward::new(&it, branch, Some(from), to));
        forward.map_or(Ok(false), |it| it?.is_in_the_way())
    }

    /// The paths in a checkout that are changed, staged or new.
    pub fn uncommitted_in(&self, checkout: &std::path::Path) -> Result<Vec<String>> {
        let lines = crate::git::Git::at(checkout)
            .status(["--untracked-files=normal", "--ignore-submodules"])?;
        Ok(lines.into_iter().map(|line| line[3..].to_owned()).collect())
    }

    pub fn is_being_rebased(&self, name: &str) -> Result<bool> {
        Ok(self.being_rebased()?.iter().any(|it| it == name))
    }

    /// The refs that are in the middle of a rebase. Git lists their checkouts as detached.
    pub fn being_rebased(&self) -> Result<Vec<String>> {
        let linked = files::entries(&self.common_dir().join("worktrees"))?;
        let marks =
            ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name"];
        let git_dirs = linked.iter().map(PathBuf::as_path).chain([self.common_dir()]);
        let paths = git_dirs.flat_map(|git_dir| marks.map(|mark| git_dir.join(mark)));
        let texts = Vec::from_iter(paths.flat_map(std::fs::read_to_string));
        Ok(texts.iter().flat_map(|it| it.lines()).map(str::to_owned).collect())
    }

    pub fn checkout_of(&self, branch: &BranchName) -> Result<Option<PathBuf>> {
        Ok(self.checkouts_of(branch)?.into_iter().find(|dir| dir.exists()))
    }

    /// Git fails on a worktree that is being added, so this waits for the gate's own.
    pub(crate) fn list_worktrees(&self) -> Result<Vec<u8>> {
        // Where the gate has never run, it adds none, and a look must leave no folder behind.
        let _lock = self.gate_dir().exists().then(|| self.lock_git()).transpose()?;
        self.git().args(["worktree", "list", "--porcelain", "-z"]).bytes()
    }

    /// Git goes on listing a folder that has been moved or deleted, and so does this.
    fn checkouts_of(&self, branch: &BranchName) -> Result<Vec<PathBuf>> {
        let listed = self.list_worktrees()?;
        let (wanted, mut dir, mut found) = (format!("branch {}", branch.to_ref()), None, vec![]);
        for field in fields(&listed) {
            if let Some(path) = field.strip_prefix("worktree ") {
                dir = Some(PathBuf::from(path));
            } else if field == wanted {
                found.extend(dir.take());
            }
        }
        // Git lists the wrong folder for a submodule, a separate git dir or a moved worktree.
        match self.work_dir() {
            Some(here) if found.len() == 1 && self.current_branch()?.as_ref() == Some(branch) => {
                Ok(vec![here.to_owned()])
            }
            _ => Ok(found),
        }
    }
}

fn has_moved(branch: &BranchName) -> Refusal {
    Refusal::new(Code::BranchMoved, format!("{branch} has moved"), "run the command again")
}
