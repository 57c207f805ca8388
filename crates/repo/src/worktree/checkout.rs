//! One of the gate's worktrees: resetting it, and seeing what was done in it.

use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest, TreeId};

use super::{LABEL, Label, Slot, Spared, was_removed};
use crate::git::Git;
use crate::history::fields;
use crate::{Repo, environment, files};

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub label: Label,
    pub(super) git_dir: PathBuf,
    /// Git's settings for this worktree alone.
    pub(super) settings: Vec<String>,
}

/// A complete checkout that runs none of the change's code and downloads nothing.
pub(super) fn isolated(git: Git) -> Git {
    let git = git.config([
        "core.hooksPath=/dev/null",
        "core.fsmonitor=false",
        "core.ignoreStat=false",
        "core.sparseCheckout=false",
        "submodule.recurse=false",
    ]);
    // Without its filter, a file that `setup` pulled looks changed, and a new one is stored whole.
    if environment::find_program("git-lfs", Path::new("")).is_some() {
        return git.with(|git| git.env("GIT_LFS_SKIP_SMUDGE", "1"));
    }
    git.config([
        "filter.lfs.process=",
        "filter.lfs.smudge=",
        "filter.lfs.clean=",
        "filter.lfs.required=false",
    ])
}

impl Worktree {
    pub(super) fn new(repo: &Repo, path: PathBuf, git_dir: PathBuf, label: Label) -> Self {
        let settings = if label.private { Vec::new() } else { repo.without_decryption() };
        Self { path, label, git_dir, settings }
    }

    /// A folder beside it, for what the gate keeps for it and no reset removes.
    pub(super) fn side_dir(&self) -> PathBuf {
        self.path.with_added_extension("files")
    }

    pub(super) fn write_label(&self) -> Result<()> {
        let label = serde_json::json!(self.label).to_string();
        // Other runs read it meanwhile.
        let (path, draft) = (self.git_dir.join(LABEL), self.git_dir.join("gate.new"));
        files::write(&draft, label)?;
        files::At::at(fs::rename(draft, &path), "write", &path)
    }

    /// Whether it exists, with private files or with none, as its label asks.
    pub(super) fn is_as_labelled(&self) -> bool {
        let stored = Label::read(&self.git_dir);
        self.is_linked() && stored.is_some_and(|it| it.private == self.label.private)
    }

    pub(super) fn git(&self) -> Git {
        let place = [Path::new("--git-dir"), &self.git_dir, Path::new("--work-tree"), &self.path];
        let settings = self.settings.iter().map(String::as_str);
        isolated(Git::at(&self.path).with(|git| git.args(place))).config(settings)
    }

    /// The git dir that the folder points to, if both exist.
    pub(super) fn linked_to(&self) -> Option<PathBuf> {
        let link = fs::read_to_string(self.path.join(".git")).ok()?;
        self.path.join(link.strip_prefix("gitdir: ")?.trim_end_matches('\n')).canonicalize().ok()
    }

    pub(super) fn is_linked(&self) -> bool {
        self.linked_to().as_ref() == Some(&self.git_dir) && self.git_dir.join(LABEL).exists()
    }

    /// The outcome of a step of its preparation, which means nothing if the folder went meanwhile.
    pub(super) fn unless_removed(&self, outcome: Result<()>) -> Result<()> {
        if self.linked_to().is_some() { outcome } else { Err(was_removed(&self.path)) }
    }

    /// Gives a passing fault if it went with the cache folder, so that what ran in it is not blamed.
    /// A program that removes only its own worktree leaves the mark, which is beside it.
    pub fn check_present(&self) -> Result<()> {
        if self.mark_file().exists() { Ok(()) } else { self.unless_removed(Ok(())) }
    }

    pub(super) fn reset(&self, head: &CommitId, spared: Spared<'_>) -> Result<()> {
        if !self.was_set_up(head, spared.setup) {
            self.forget_setup()?;
        }
        let patterns = || spared.keep.iter().cloned().chain(self.made_by_setup(head));
        let digest = || Digest::of_json(&patterns().collect::<Vec<_>>());
        let mark = self.read_mark().filter(|mark| mark.spared == digest());
        self.remove_mark()?;
        let was_used = self.git_dir.join("index").exists();
        let checkout = self.git().args(["checkout", "--quiet", "--force", "--detach"]).arg(head);
        let is_quick = mark.map_or(Ok(false), |mark| self.write_differences(&mark, head))?;
        if is_quick {
            self.git().args(["update-ref", "--no-deref", "HEAD"]).arg(head).run()?;
        } else {
            self.forget_hidden_files()?;
            if was_used && self.has_other_attributes(head)? {
                self.remove_tracked_files()?;
            }
            checkout.run()?;
        }
        let may_hold_untracked = if is_quick { patterns().next().is_some() } else { was_used };
        if may_hold_untracked && self.remove_untracked_attributes()? {
            self.forget_setup()?;
            self.remove_tracked_files()?;
            checkout.run()?;
        }
        self.empty_submodules(head)?;
        if !is_quick {
            let excluded = patterns().map(|it| format!("--exclude={it}"));
            self.git().args(["clean", "--quiet", "-ffdx"]).args(excluded).run()?;
        }
        self.write_mark(head, digest())
    }

    /// A checkout passes over a file that is marked `skip-worktree` or `assume-unchanged`.
    fn forget_hidden_files(&self) -> Result<()> {
        if fields(&self.git().args(["ls-files", "-z", "-v"]).bytes()?).all(|it| it.starts_with('H'))
        {
            return Ok(());
        }
        self.git().args(["read-tree", "--empty"]).run()
    }

    pub fn head(&self) -> Result<CommitId> {
        // The file holds an id while HEAD is detached, unless the refs are in a reftable.
        let held = fs::read_to_string(self.git_dir.join("HEAD")).unwrap_or_default();
        held.trim_end().parse().or_else(|_| self.git().args(["rev-parse", "HEAD"]).parse())
    }

    /// Whether HEAD is still `head`, and no tracked file has changed.
    pub fn is_untouched(&self, head: &CommitId) -> Result<bool> {
        self.check_present()?;
        if !self.is_linked() || self.head()? != *head {
            return Ok(false);
        }
        Ok(self
            .read_mark()
            .is_some_and(|mark| mark.head == *head && mark.all_older(vec![self.path.clone()]))
            || self.modified()?.iter().all(|entry| self.as_checked_out(entry).is_some()))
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

    /// Stages all that is not ignored, kept or made by `setup`, and gives its tree.
    pub fn stage_all(&self, keep: &[String]) -> Result<TreeId> {
        // Only at the top: `target` must not hide a new file in `src/target`.
        let kept =
            keep.iter().map(|folder| format!("--exclude=/{}", folder.trim_start_matches('/')));
        let (listed, mut not_new) = (self.unignored().args(kept).bytes()?, self.files_of_setup());
        not_new.extend(self.copied());
        let new = listed.split_inclusive(|byte| *byte == 0);
        let new = new.filter(|path| fields(path).all(|path| !not_new.contains(&path)));
        let new: Vec<u8> = new.flatten().copied().collect();
        let modified = self.modified()?;
        let untouched = modified.iter().filter_map(|entry| self.as_checked_out(entry));
        let spared = untouched.map(|path| format!(":(exclude,literal){path}\0"));
        self.git()
            .with(|git| git.stdin_bytes(spared.collect::<String>()))
            .args(["add", "--update", "--pathspec-from-file=-", "--pathspec-file-nul"])
            .run()?;
        self.git()
            .with(|git| git.stdin_bytes(new))
            .args(["update-index", "--add", "-z", "--stdin"])
            .run()?;
        self.git().arg("write-tree").parse()
    }

    /// Lists the files that are neither tracked nor ignored.
    pub(super) fn unignored(&self) -> Git {
        self.git().args(["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The entries of `git status` for tracked files.
    fn modified(&self) -> Result<Vec<String>> {
        let status = ["--no-optional-locks", "status", "--porcelain=v2", "-z", "--no-renames"];
        let only = ["--untracked-files=no", "--ignore-submodules=dirty"];
        let listed = self.git().args(status).args(only).bytes()?;
        Ok(fields(&listed).filter(|entry| !entry.starts_with('#')).collect())
    }

    /// The entry's path, if the file is as a checkout writes it. Git calls some such files modified,
    /// over their line endings.
    fn as_checked_out<'a>(&self, entry: &'a str) -> Option<&'a str> {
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
