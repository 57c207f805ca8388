//! One of the gate's worktrees: resetting it, and seeing what was done in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest, TreeId};

use super::{LABEL, Label, Slot, Spared};
use crate::environment;
use crate::git::Git;
use crate::history::fields;

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    pub label: Label,
    pub(super) git_dir: PathBuf,
    /// Files that git calls modified straight after a checkout, over their line endings.
    never_clean: BTreeSet<Modified>,
}

/// A line of `git status`, and the file's contents.
type Modified = (String, Option<Digest>);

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
    pub(super) fn new(path: PathBuf, git_dir: PathBuf, label: Label) -> Self {
        Self { path, label, git_dir, never_clean: BTreeSet::new() }
    }

    pub(super) fn git(&self) -> Git {
        let place = [Path::new("--git-dir"), &self.git_dir, Path::new("--work-tree"), &self.path];
        isolated(Git::at(&self.path).with(|git| git.args(place)))
    }

    /// The git dir that the folder points to, if both exist.
    pub(super) fn linked_to(&self) -> Option<PathBuf> {
        let link = fs::read_to_string(self.path.join(".git")).ok()?;
        self.path.join(link.strip_prefix("gitdir: ")?.trim_end_matches('\n')).canonicalize().ok()
    }

    pub(super) fn is_linked(&self) -> bool {
        self.linked_to().as_ref() == Some(&self.git_dir) && self.git_dir.join(LABEL).exists()
    }

    pub(super) fn reset(&mut self, head: &CommitId, spared: Spared<'_>) -> Result<()> {
        self.git().args(["checkout", "--quiet", "--force", "--detach"]).arg(head).run()?;
        self.empty_submodules(head)?;
        if !self.was_set_up(head, spared.setup) {
            self.forget_setup()?;
        }
        let spared = spared.keep.iter().cloned().chain(self.made_by_setup(head));
        self.git()
            .args(["clean", "--quiet", "-ffdx"])
            .args(spared.map(|it| format!("--exclude={it}")))
            .run()?;
        self.never_clean = self.modified()?;
        Ok(())
    }

    pub fn head(&self) -> Result<CommitId> {
        self.git().args(["rev-parse", "HEAD"]).parse()
    }

    /// Whether HEAD is still `head`, and no tracked file has changed.
    pub fn is_untouched(&self, head: &CommitId) -> Result<bool> {
        Ok(self.is_linked()
            && self.head()? == *head
            && self.modified()?.is_subset(&self.never_clean))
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
        let (listed, not_new) = (self.unignored().args(kept).bytes()?, self.files_of_setup());
        let new = listed.split_inclusive(|byte| *byte == 0);
        let new = new.filter(|path| fields(path).all(|path| !not_new.contains(&path)));
        let new: Vec<u8> = new.flatten().copied().collect();
        let modified = self.modified()?;
        let untouched = modified.intersection(&self.never_clean);
        let spared = untouched.map(|(line, _)| format!(":(exclude,literal){}\0", &line[3..]));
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

    fn modified(&self) -> Result<BTreeSet<Modified>> {
        let lines = self.git().status(["--untracked-files=no", "--ignore-submodules=dirty"])?;
        let with_contents = |line: String| {
            let path = Some(self.path.join(&line[3..])).filter(|path| path.is_file());
            (line, path.and_then(|path| fs::read(path).ok()).map(Digest::of))
        };
        Ok(lines.into_iter().map(with_contents).collect())
    }
}
