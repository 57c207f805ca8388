//! The detached worktrees in which reviewers, tests and implementers run.

mod attributes;
mod borrower;
mod checkout;
mod checkouts;
mod hidden;
mod leaks;
mod own_repository;
mod pool;
mod private;
mod setup;
mod submodule_sources;
mod submodules;
mod variables;
mod work;

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::id::{BranchName, ChangeId, CommitId, Digest, GateName, LedgerId};
use git_gate_core::ledger::Ledger;
use git_gate_core::{Code, Refusal, Result};
use serde::{Deserialize, Serialize};

pub use self::checkout::Worktree;
pub(crate) use self::checkout::gates_git_dir;
pub use self::checkouts::Checkouts;
pub use self::hidden::hidden_place;
pub use self::private::PrivateFiles;
pub use self::variables::{Variables, is_shared_cache, writable_folders};
pub use self::work::LeftWork;
use crate::files::{self, At};
use crate::process::Command;
use crate::{Repo, environment};

/// In a worktree's git dir. Only a worktree that has one was made by the gate.
const LABEL: &str = "gate.json";

/// What a worktree is for. A change has at most one of each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Slot {
    Review(GateName),
    /// For a verification that must share nothing with other changes, such as a fork's.
    Verify,
    /// Shared by all changes. Its label names the one that used it last.
    Pool(usize),
    Implementer,
    /// Handed to a person or an agent, who may leave work in it.
    #[serde(rename = "lent")]
    Manual(CommitId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub change: ChangeId,
    pub ledger: LedgerId,
    pub slot: Slot,
    /// Whether files were copied or decrypted in it.
    #[serde(default, skip_serializing_if = "git_gate_core::is_unset")]
    private: bool,
    /// Whether its `.git` is a repository of its own.
    #[serde(default, skip_serializing_if = "git_gate_core::is_unset")]
    own_repository: bool,
}

impl Label {
    pub fn new(change: ChangeId, ledger: LedgerId, slot: Slot) -> Self {
        Self { change, ledger, slot, private: false, own_repository: false }
    }

    pub fn of(ledger: &Ledger, slot: Slot) -> Self {
        Self::new(ledger.change().clone(), ledger.id.clone(), slot)
    }

    /// Whether it is removed when that ledger ends.
    pub fn belongs_to(&self, ledger: &LedgerId) -> bool {
        self.ledger == *ledger && !matches!(self.slot, Slot::Pool(_))
    }

    fn folder(&self) -> String {
        let slot = match &self.slot {
            // Git would rewrite some dots in the name of the git dir.
            Slot::Review(gate) => format!("review-{}", gate.as_str().replace('.', "+")),
            Slot::Verify => "verify".to_owned(),
            Slot::Pool(number) => return format!("gate-pool-{number}"),
            Slot::Implementer => "implementer".to_owned(),
            Slot::Manual(head) => format!("at-{}", head.short()),
        };
        format!("gate-{}-{slot}", self.ledger)
    }

    fn read(git_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(git_dir.join(LABEL)).ok()?).ok()
    }
}

/// What survives a worktree's reset.
#[derive(Clone, Copy, Default)]
pub struct KeptFiles<'a> {
    pub keep: &'a [String],
    /// `None` for a reviewer's or a person's worktree.
    pub for_steps: Option<ForSteps<'a>>,
}

/// What a worktree gets in which the change's code runs, besides a repository of its own.
#[derive(Clone, Copy)]
pub struct ForSteps<'a> {
    /// What this `setup` made at this head survives a reset; what any other made does not.
    pub setup: &'a Digest,
    pub private: &'a PrivateFiles,
    pub branches: &'a [BranchName],
}

/// People and cleaners empty cache folders. The next try makes the worktree again.
pub(crate) fn was_removed(path: &Path) -> Refusal {
    let message = format!("{} was removed while it was in use", path.display());
    Refusal::new(Code::Io, message, "run the command again").passing()
}

impl Repo {
    /// Set if this is one of the gate's worktrees.
    pub fn gate_label(&self) -> Option<Label> {
        Label::read(self.git_dir())
    }

    /// Outside the checkout and `.git`: tools look in parent folders, and skip paths with `.git`.
    pub fn worktrees_dir(&self) -> Result<PathBuf> {
        let root = match environment::os_variable("GIT_GATE_WORKTREES")
            .or_else(|| self.config("gate.worktrees").map(Into::into))
        {
            Some(root) => std::path::absolute(&root).at("find", root.as_ref())?,
            None => environment::cache_dir()?.join("worktrees"),
        };
        Ok(root.join(Digest::of(self.common_dir().as_os_str().as_encoded_bytes()).short()))
    }

    /// The slot's worktree, clean at `head` but for what `kept_files` says.
    pub fn prepare_worktree(
        &self,
        label: Label,
        head: &CommitId,
        kept_files: KeptFiles<'_>,
    ) -> Result<Worktree> {
        let private = kept_files.for_steps.map(|it| it.private).filter(|files| !files.is_empty());
        let own_repository = kept_files.for_steps.is_some();
        let worktree =
            self.worktree_at(Label { private: private.is_some(), own_repository, ..label })?;
        if worktree.is_linked() && worktree.holds_work()? {
            return Err(Refusal::new(
                Code::WorktreeInUse,
                format!(
                    "{} holds changes or commits that are nowhere else",
                    worktree.path.display()
                ),
                format!(
                    "keep what you need, then: git gate worktree remove {} --force",
                    worktree.label.change.word()
                ),
            ));
        }
        let reset = || {
            private.iter().try_for_each(|files| files.link_keys(&worktree.git_dir))?;
            worktree.reset(head, kept_files)
        };
        let reset_unlocked = |_| {
            files::make_writable(&worktree.path);
            reset()
        };
        // Whatever a crash or a reviewer has done to it, a new one fixes.
        if !worktree.is_as_labelled() || reset().or_else(reset_unlocked).is_err() {
            let root_is_gone = || worktree.path.parent().is_some_and(|root| !root.exists());
            self.create_worktree(&worktree, head).map_err(|failed| {
                if root_is_gone() { was_removed(&worktree.path) } else { failed }
            })?;
            worktree.unless_removed(reset())?;
        }
        if matches!(worktree.label.slot, Slot::Pool(_)) {
            worktree.write_label()?;
        }
        let complete = |steps: ForSteps<'_>| {
            worktree.check_large_files(self)?;
            worktree.make_own_repository(self, steps.branches, steps.private)?;
            worktree.copy_in(steps.private)
        };
        worktree.unless_removed(kept_files.for_steps.map_or(Ok(()), complete))?;
        Ok(worktree)
    }

    /// Stages `tip`, which the worktree's files hold, on the commit that it was prepared at.
    pub fn stage_for_a_hook(
        &self,
        worktree: &Worktree,
        tip: &CommitId,
        branches: &[BranchName],
        private: &PrivateFiles,
    ) -> Result<()> {
        worktree.stage(tip)?;
        worktree.remove_own_repository()?;
        worktree.make_own_repository(self, branches, private)
    }

    /// The slot's worktree as it is, if it is at `head` with no tracked file changed.
    pub fn ready_worktree(
        &self,
        ledger: &Ledger,
        slot: Slot,
        head: &CommitId,
    ) -> Result<Option<Worktree>> {
        let worktree = self.worktree_at(Label::of(ledger, slot))?;
        Ok((worktree.is_as_labelled() && worktree.is_untouched(head)?).then_some(worktree))
    }

    pub fn gate_worktrees(&self) -> Result<Vec<Worktree>> {
        self.worktrees_named("")
    }

    /// Those that are removed when the ledger ends. It reads no other change's.
    pub fn worktrees_of(&self, ledger: &LedgerId) -> Result<Vec<Worktree>> {
        self.worktrees_named(&format!("gate-{ledger}-"))
    }

    fn worktrees_named(&self, prefix: &str) -> Result<Vec<Worktree>> {
        let git_dirs = files::entries(&self.common_dir().join("worktrees"))?;
        let is_named = |dir: &PathBuf| {
            dir.file_name().is_some_and(|it| it.to_string_lossy().starts_with(prefix))
        };
        Ok(git_dirs.into_iter().filter(is_named).filter_map(|dir| self.worktree_in(dir)).collect())
    }

    fn worktree_in(&self, git_dir: PathBuf) -> Option<Worktree> {
        let label = Label::read(&git_dir)?;
        let link = fs::read_to_string(git_dir.join("gitdir")).ok()?;
        let path = git_dir.join(link.trim_end_matches('\n')).parent()?.to_owned();
        Some(Worktree::new(self, path, git_dir, label))
    }

    /// The checkouts that exist and are not the gate's.
    pub fn users_worktrees(&self) -> Result<Vec<PathBuf>> {
        let listed = self.list_worktrees()?;
        let ours = self.gate_worktrees()?;
        let dirs = crate::history::fields(&listed)
            .filter_map(|field| field.strip_prefix("worktree ").map(PathBuf::from));
        // Git lists a bare repository too.
        let is_checkout = |dir: &PathBuf| dir.join(".git").exists();
        Ok(dirs.filter(is_checkout).filter(|dir| ours.iter().all(|it| it.path != *dir)).collect())
    }

    pub fn remove_worktree(&self, worktree: &Worktree) -> Result<()> {
        // After a repository is copied, the folder is still the original's.
        if worktree.linked_to().is_none_or(|git_dir| git_dir == worktree.git_dir) {
            files::remove_dir(&worktree.side_dir())?;
            files::remove_dir(&worktree.path)?;
        }
        let _lock = self.lock_git()?;
        files::remove_dir(&worktree.git_dir)
    }

    fn worktree_at(&self, label: Label) -> Result<Worktree> {
        let (root, folder) = (self.worktrees_dir()?, label.folder());
        files::create_dir(&root)?;
        let found = files::optional(root.canonicalize()).at("find", &root)?;
        let path = found.ok_or_else(|| was_removed(&root))?.join(&folder);
        Ok(Worktree::new(self, path, self.common_dir().join("worktrees").join(folder), label))
    }

    fn create_worktree(&self, worktree: &Worktree, head: &CommitId) -> Result<()> {
        let earlier = self.worktree_in(worktree.git_dir.clone());
        earlier.iter().try_for_each(|earlier| self.remove_worktree(earlier))?;
        files::remove_dir(&worktree.side_dir())?;
        files::remove_dir(&worktree.path)?;
        let _lock = self.lock_git()?;
        files::remove_dir(&worktree.git_dir)?;
        let add = worktree.isolated(self.git()).with(Command::in_own_group).args([
            "worktree",
            "add",
            "--quiet",
            "--detach",
            "--no-checkout",
        ]);
        add.arg(&worktree.path).arg(head).run()?;
        if worktree.label.own_repository {
            let moved = checkout::moved_link(&worktree.path);
            files::create_parent(&moved)?;
            fs::rename(worktree.path.join(".git"), &moved).at("write", &moved)?;
        }
        worktree.write_label()
    }
}
