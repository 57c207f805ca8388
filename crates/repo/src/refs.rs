//! Moves refs, and never loses work in doing so.

mod forward;

use std::path::PathBuf;

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result};

use self::forward::Forward;
use crate::history::fields;
use crate::lock::Lock;
use crate::process::Command;
use crate::{Repo, files};

impl Repo {
    /// Adding or removing a worktree races with another add, and with a fetch.
    pub fn lock_git(&self) -> Result<Lock> {
        Lock::acquire(&self.gate_dir().join("locks/git"))
    }

    /// Sets a ref of the gate's own.
    pub fn set_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        if self.resolve(name)?.as_ref() == Some(commit) {
            return Ok(());
        }
        self.git().with(Command::uninterrupted).args(["update-ref", name, commit.as_str()]).run()
    }

    /// The full names of the refs at or under `prefix`.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<String>> {
        let listed = self.git().args(["for-each-ref", "--format=%(refname)", prefix]).text()?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let script: String = names.iter().map(|name| format!("delete {name}\n")).collect();
        let _lock = self.lock_git()?;
        self.git()
            .with(|git| git.stdin_bytes(script).uninterrupted())
            .args(["update-ref", "--stdin"])
            .run()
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
            return Err(Refusal::new(
                Code::BranchMoved,
                format!("{branch} has moved"),
                "run the command again",
            ));
        }
        if self.is_being_rebased(&name)? {
            return Err(Refusal::new(
                Code::CheckoutInTheWay,
                format!("{branch} is in the middle of a rebase, which would undo any update"),
                "finish or abort that rebase, then run the command again; `git worktree list` \
                 shows its checkout as detached",
            ));
        }
        let Some(checkout) = self.checkout_of(branch)? else {
            let old = from.map_or("", CommitId::as_str);
            let update = ["update-ref", "-m", "git gate", &name, to.as_str(), old];
            return self.git().with(Command::uninterrupted).args(update).run();
        };
        Forward { checkout: &checkout, from, to }.run().map_err(|failed| {
            Refusal::new(
                Code::CheckoutInTheWay,
                format!(
                    "{branch} is checked out in {}, which cannot be updated: {failed}",
                    checkout.display()
                ),
                format!(
                    "commit, stash or move what is in the way, then try again: git -C {} status",
                    files::word(&checkout)
                ),
            )
        })
    }

    /// Git lists such a checkout as detached.
    fn is_being_rebased(&self, name: &str) -> Result<bool> {
        let linked = files::entries(&self.common_dir().join("worktrees"))?;
        let marks =
            ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name"];
        let git_dirs = linked.iter().map(PathBuf::as_path).chain([self.common_dir()]);
        let paths = git_dirs.flat_map(|git_dir| marks.map(|mark| git_dir.join(mark)));
        Ok(paths
            .flat_map(std::fs::read_to_string)
            .any(|text| text.lines().any(|line| line == name)))
    }

    pub fn checkout_of(&self, branch: &BranchName) -> Result<Option<PathBuf>> {
        // Git lists the git dir for a submodule or a separate git dir, so this one is asked first.
        if self.current_branch()?.as_ref() == Some(branch) && self.work_dir().is_some() {
            return Ok(self.work_dir().map(PathBuf::from));
        }
        let listed = {
            let _lock = self.lock_git()?;
            self.git().args(["worktree", "list", "--porcelain", "-z"]).bytes()?
        };
        let (wanted, mut dir) = (format!("branch {}", branch.to_ref()), None);
        for field in fields(&listed) {
            if let Some(path) = field.strip_prefix("worktree ") {
                dir = Some(PathBuf::from(path));
            } else if field == wanted {
                return Ok(dir.filter(|dir| dir.exists()));
            }
        }
        Ok(None)
    }
}
