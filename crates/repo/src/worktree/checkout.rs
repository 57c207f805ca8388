//! One of the gate's worktrees: resetting it, and seeing what was done in it.

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::id::CommitId;
use git_gate_core::{Code, Refusal, Result};

use super::{KeptFiles, LABEL, Label, Slot, was_removed};
use crate::git::Git;
use crate::history::fields;
use crate::{Repo, environment, files};

/// An empty file beside a worktree, which its reset writes last.
const WAS_RESET: &str = "was-reset";

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub label: Label,
    pub(super) git_dir: PathBuf,
    /// Git's settings for this worktree alone.
    pub(super) settings: Vec<String>,
}

/// A complete checkout that runs none of the change's code. Files in Git LFS stay pointers unless
/// `with_large_files`.
pub(super) fn isolated(git: Git, with_large_files: bool) -> Git {
    let git = git.config([
        "core.checkStat=default",
        "core.trustctime=true",
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "core.ignoreStat=false",
        "core.sparseCheckout=false",
        "core.splitIndex=false",
        "submodule.recurse=false",
    ]);
    if !has_lfs() {
        return git.config([
            "filter.lfs.process=",
            "filter.lfs.smudge=",
            "filter.lfs.clean=",
            "filter.lfs.required=false",
        ]);
    }
    // The user's own settings may leave pointers, or go on without a file that is missing.
    let filter = ["filter.lfs.process=git-lfs filter-process", "filter.lfs.required=true"];
    let git = git.config(filter).config(["lfs.skipDownloadErrors=false", "lfs.fetchInclude="]);
    git.with(|git| git.env("GIT_LFS_SKIP_SMUDGE", if with_large_files { "0" } else { "1" }))
}

fn has_lfs() -> bool {
    environment::find_program("git-lfs", Path::new("")).is_some()
}

/// Lists the files that are neither tracked nor ignored.
pub(super) fn unignored(git: Git) -> Git {
    git.args(["ls-files", "-z", "--others", "--exclude-standard"])
}

/// The entries of `git status` for tracked files. `in_submodules` says what git ignores there.
pub(super) fn modified(git: Git, in_submodules: &str) -> Result<Vec<String>> {
    let status = ["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames"];
    let listed = git
        .args(status)
        .args(["--untracked-files=no", &format!("--ignore-submodules={in_submodules}")]);
    Ok(fields(&listed.bytes()?).filter(|entry| !entry.starts_with('#')).collect())
}

/// A folder beside a worktree, for what the gate keeps for it and no reset removes.
pub(super) fn side_dir(worktree: &Path) -> PathBuf {
    worktree.with_added_extension("files")
}

/// The file that git made as `.git`, where a repository of the worktree's own has taken its place.
pub(super) fn moved_link(worktree: &Path) -> PathBuf {
    side_dir(worktree).join("git-link")
}

/// The git dir that the gate uses for a worktree which has a repository of its own.
pub(crate) fn gates_git_dir(worktree: &Path) -> Option<PathBuf> {
    follow(&moved_link(worktree), worktree)
}

fn follow(link: &Path, worktree: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(link).ok().filter(|_| worktree.is_dir())?;
    worktree.join(link.strip_prefix("gitdir: ")?.trim_end_matches('\n')).canonicalize().ok()
}

impl Worktree {
    pub(super) fn new(repo: &Repo, path: PathBuf, git_dir: PathBuf, label: Label) -> Self {
        let mut settings = if label.private { Vec::new() } else { repo.without_decryption() };
        let off = |hook| format!("hook.{hook}.enabled=false");
        settings.extend(repo.configured_hooks().into_iter().map(off));
        Self { path, label, git_dir, settings }
    }

    pub(super) fn side_dir(&self) -> PathBuf {
        side_dir(&self.path)
    }

    pub(super) fn write_label(&self) -> Result<()> {
        let label = serde_json::json!(self.label).to_string();
        // Other runs read it meanwhile.
        let (path, draft) = (self.git_dir.join(LABEL), self.git_dir.join("gate.new"));
        files::write(&draft, label)?;
        files::At::at(fs::rename(draft, &path), "write", &path)
    }

    /// Whether it exists, with or without private files and a repository of its own, as its label asks.
    pub(super) fn is_as_labelled(&self) -> bool {
        let stored = Label::read(&self.git_dir);
        let kind = |label: &Label| (label.private, label.own_repository);
        self.is_linked() && stored.as_ref().map(kind) == Some(kind(&self.label))
    }

    pub(super) fn git(&self) -> Git {
        let place = [Path::new("--git-dir"), &self.git_dir, Path::new("--work-tree"), &self.path];
        self.isolated(Git::at(&self.path).with(|git| git.args(place)))
    }

    pub(super) fn isolated(&self, git: Git) -> Git {
        isolated(git.with(|git| self.variables().apply(git)), self.label.own_repository)
    }

    /// The git dir that the folder points to, if both exist.
    pub(super) fn linked_to(&self) -> Option<PathBuf> {
        gates_git_dir(&self.path).or_else(|| follow(&self.path.join(".git"), &self.path))
    }

    pub(super) fn is_linked(&self) -> bool {
        self.linked_to().as_ref() == Some(&self.git_dir) && self.git_dir.join(LABEL).exists()
    }

    /// The outcome of a step of its preparation, which means nothing if the folder went meanwhile.
    pub(super) fn unless_removed(&self, outcome: Result<()>) -> Result<()> {
        if self.linked_to().is_some() { outcome } else { Err(was_removed(&self.path)) }
    }

    /// Gives a passing fault if it went with the cache folder, so that what ran in it is not blamed.
    /// A program that removes only its own worktree leaves the files beside it.
    pub fn check_present(&self) -> Result<()> {
        if self.side_dir().join(WAS_RESET).exists() { Ok(()) } else { self.unless_removed(Ok(())) }
    }

    pub(super) fn reset(&self, head: &CommitId, kept_files: KeptFiles<'_>) -> Result<()> {
        if self.label.own_repository {
            self.remove_own_repository()?;
        }
        if !self.was_set_up(head, kept_files.for_steps.map(|it| it.setup)) {
            self.forget_setup()?;
        }
        let was_used = self.git_dir.join("index").exists();
        if was_used && self.has_hidden_files()? {
            self.git().args(["read-tree", "--empty"]).run()?;
        }
        if was_used && self.has_other_attributes(head)? {
            self.remove_tracked_files()?;
        }
        let checkout = self.git().args(["checkout", "--quiet", "--force", "--detach"]).arg(head);
        checkout.run()?;
        if was_used && self.remove_untracked_attributes()? {
            self.forget_setup()?;
            self.remove_tracked_files()?;
            checkout.run()?;
        }
        if !self.label.own_repository {
            self.empty_submodules()?;
        }
        let kept = kept_files.keep.iter().cloned().chain(self.made_by_setup(head));
        let excluded = kept.map(|it| format!("--exclude={it}"));
        self.git().args(["clean", "--quiet", "-ffdx"]).args(excluded).run()?;
        files::write(&self.side_dir().join(WAS_RESET), "")
    }

    /// `git checkout` and `git status` pass over a file marked `skip-worktree` or `assume-unchanged`.
    fn has_hidden_files(&self) -> Result<bool> {
        let listed = self.git().args(["ls-files", "-z", "-v"]).bytes()?;
        Ok(fields(&listed).any(|it| !it.starts_with('H')))
    }

    pub fn head(&self) -> Result<CommitId> {
        self.git().args(["rev-parse", "HEAD"]).parse()
    }

    /// Whether HEAD is still `head`, and no tracked file has changed.
    pub fn is_untouched(&self, head: &CommitId) -> Result<bool> {
        self.check_present()?;
        let has_moved = self.own_commit("HEAD").is_some_and(|own| own != *head);
        if !self.is_linked() || self.head()? != *head || has_moved || self.has_hidden_files()? {
            return Ok(false);
        }
        Ok(modified(self.git(), "dirty")?.iter().all(|it| self.as_checked_out(it).is_some()))
    }

    /// The tracked files that have changed since the checkout, and the submodules that hold one.
    pub fn rewritten(&self) -> Result<Vec<String>> {
        if !self.is_linked() {
            return Ok(vec![".".to_owned()]);
        }
        let mut entries = modified(self.git(), "untracked")?;
        entries.retain(|entry| self.as_checked_out(entry).is_none());
        Ok(entries.iter().filter_map(|entry| Some(entry.splitn(9, ' ').last()?.into())).collect())
    }

    /// A test could pass on pointers, so they are refused unless the user has excluded them.
    pub(super) fn check_large_files(&self, repo: &Repo) -> Result<()> {
        let list = self.git().args(["ls-files", "-z", "--", ":(attr:filter=lfs)"]);
        if has_lfs() || repo.config("lfs.fetchexclude").is_some() || list.bytes()?.is_empty() {
            return Ok(());
        }
        Err(Refusal::new(
            Code::ProgramMissing,
            "the tree has files in Git LFS, and git-lfs is not installed, or not on PATH",
            "install git-lfs, or if no step reads those files: git config lfs.fetchexclude '*'",
        ))
    }

    /// Whether it was lent, and now holds something that removing it would lose.
    pub fn holds_work(&self) -> Result<bool> {
        let Slot::Manual(lent_at) = &self.label.slot else { return Ok(false) };
        if !self.is_linked() {
            return Ok(self.linked_to().is_none() && self.path.exists());
        }
        if !self.git_dir.join("index").exists() {
            return Ok(false);
        }
        let unsaved = [
            "rev-list",
            "-1",
            "HEAD",
            "--not",
            lent_at.as_str(),
            "--branches",
            "--remotes",
            "--tags",
        ];
        Ok(!self.git().status(["--untracked-files=normal", "--ignore-submodules=none"])?.is_empty()
            || !self.git().args(unsaved).text()?.is_empty())
    }

    /// The entry's path, if the file is as a checkout writes it. Git calls some such files modified,
    /// over their line endings.
    pub(super) fn as_checked_out<'a>(&self, entry: &'a str) -> Option<&'a str> {
        let parts: Vec<_> = entry.splitn(9, ' ').collect();
        let ["1", ".M", "N...", _, staged_mode, mode, _, blob, path] = parts[..] else {
            return None;
        };
        let written = self.git().args(["cat-file", "--filters", &format!("--path={path}"), blob]);
        let file =
            Some(self.path.join(path)).filter(|file| mode == staged_mode && !file.is_symlink())?;
        (written.bytes().ok()? == fs::read(file).ok()?).then_some(path)
    }
}
