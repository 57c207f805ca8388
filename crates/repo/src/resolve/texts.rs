//! The three versions of one file, and the ways to merge them.

use std::borrow::Cow;
use std::path::Path;
use std::process::Output;

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::conflicts::changelog::{self, MARKER_SIZE};
use git_gate_core::id::CommitId;
use git_gate_core::repair::Versions;
use git_gate_core::text::without_bom;

use super::merge_tree::Stages;
use crate::files::{self, At};
use crate::git::Git;
use crate::process::{Command, TimeLimit};
use crate::{Repo, environment};

const MERGIRAF: &str = "mergiraf";

pub fn has_mergiraf() -> bool {
    environment::find_program(MERGIRAF, Path::new("")).is_some()
}

/// A version that does not exist is empty.
pub(crate) struct Texts {
    pub ancestor: Vec<u8>,
    pub base: Vec<u8>,
    pub change: Vec<u8>,
}

impl Texts {
    pub(super) fn of_stages(repo: &Repo, stages: &Stages) -> Result<Self> {
        Self::of_blobs(repo, &stages.blobs())
    }

    pub fn of_blobs(repo: &Repo, blobs: &[Option<String>; 3]) -> Result<Self> {
        let read =
            |blob: &Option<String>| blob.as_ref().map_or(Ok(Vec::new()), |it| repo.read_blob(it));
        let [ancestor, base, change] = blobs.each_ref().map(read);
        Ok(Self { ancestor: ancestor?, base: base?, change: change? })
    }

    pub(super) fn at(repo: &Repo, path: &str, onto: &CommitId, head: &CommitId) -> Result<Self> {
        let read = |commit: &CommitId| repo.read_file(commit, path).map(Option::unwrap_or_default);
        let ancestor = repo.merge_base(onto, head)?.as_ref().map(read).transpose()?;
        Ok(Self { ancestor: ancestor.unwrap_or_default(), base: read(onto)?, change: read(head)? })
    }

    pub(super) fn lossy(&self) -> [Cow<'_, str>; 3] {
        [&self.ancestor, &self.base, &self.change].map(|it| it.to_str_lossy())
    }

    /// In a folder that has the files `ancestor`, `base` and `change`.
    fn beside(&self, run: impl FnOnce(&Path) -> Result<Output>) -> Result<Output> {
        let scratch = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        for (name, text) in
            [("ancestor", &self.ancestor), ("base", &self.base), ("change", &self.change)]
        {
            files::write(&scratch.path().join(name), text)?;
        }
        run(scratch.path())
    }

    pub fn merge_file(&self, options: &[&str]) -> Result<Output> {
        self.beside(|dir| {
            let git = Git::at(dir).args(["merge-file", "--stdout"]).args(options);
            git.args(["base", "ancestor", "change"]).output()
        })
    }

    /// `None` if they conflict.
    pub(super) fn merge_lines(&self) -> Result<Option<Vec<u8>>> {
        let merged = self.merge_file(&[])?;
        Ok(merged.status.success().then_some(merged.stdout))
    }

    pub(super) fn keep_both_entries(&self) -> Result<Option<String>> {
        let texts = [&self.ancestor, &self.base, &self.change];
        let [Ok(ancestor), Ok(base), Ok(change)] = texts.map(|it| it.to_str()) else {
            return Ok(None);
        };
        // A byte order mark, or no final newline, would make an added line look like an edited one.
        let newline = if base.contains("\r\n") { "\r\n" } else { "\n" };
        let mark = &base[..base.len() - without_bom(base).len()];
        let [ancestor, base, change] = [ancestor, base, change].map(without_bom).map(|text| {
            let is_ended = text.is_empty() || text.ends_with('\n');
            [text, if is_ended { "" } else { newline }].concat().into_bytes()
        });
        let size = format!("--marker-size={MARKER_SIZE}");
        let marked = Self { ancestor, base, change }.merge_file(&["--diff3", &size])?.stdout;
        // Git prints nothing for a binary file.
        let both = changelog::keep_both(&marked.to_str_lossy()).filter(|it| !it.is_empty());
        Ok(both.map(|both| format!("{mark}{both}")))
    }

    /// `None` if mergiraf is not installed, or leaves a conflict.
    pub(super) fn mergiraf(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if !has_mergiraf() {
            return Ok(None);
        }
        let merged = self.beside(|dir| {
            let command =
                Command::new(MERGIRAF).args(["merge", "ancestor", "base", "change", "-p"]);
            let command = command.arg(Path::new(".").join(path)).dir(dir);
            command.limited(TimeLimit::Ordinary, MERGIRAF.to_owned()).output()
        })?;
        let ([ancestor, base, branch], resolved) = (self.lossy(), merged.stdout.to_str_lossy());
        let [ancestor, base, branch, resolved] =
            [&ancestor, &base, &branch, &resolved].map(|it| Some(&**it));
        let has_markers = Versions { ancestor, branch, base, resolved }.has_markers();
        Ok((merged.status.success() && !merged.stdout.is_empty() && !has_markers)
            .then_some(merged.stdout))
    }
}
