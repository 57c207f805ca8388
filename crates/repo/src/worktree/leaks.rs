//! Finds in new commits what must not be published.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::PrivateFiles;
use crate::{Repo, mask};

impl PrivateFiles {
    /// Where the commits that only `tip` has would publish a copied file, or a value from a private
    /// file or a variable. A value that one of the `known` commits holds is there already.
    pub fn leak_in(
        &self,
        repo: &Repo,
        tip: &CommitId,
        known: &[&CommitId],
    ) -> Result<Option<String>> {
        let is_new = |values: BTreeSet<String>| -> Result<bool> {
            let values = Vec::from_iter(values);
            Ok(!values.is_empty()
                && mask::held_by(repo.git(), known, &values)?.len() < values.len())
        };
        for commit in repo.commits_only_in(tip, known)? {
            if is_new(mask::values_held(commit.message.as_bytes()))? {
                return Ok(Some("a commit's message".to_owned()));
            }
        }
        let names = repo.git().args(["log", "--format=", "--name-only", "-z", "--diff-filter=AR"]);
        if is_new(mask::values_and_keys_held(&names.arg(tip).arg("--not").args(known).bytes()?))? {
            return Ok(Some("a file's name".to_owned()));
        }
        let list =
            ["rev-list", "--objects", "--filter=object:type=blob", "--filter-provided-objects"];
        let listed = repo.git().args(list).arg(tip).arg("--not").args(known).bytes()?;
        let read = repo.git().with(|git| git.stdin_bytes(listed));
        let blobs = read.args(["cat-file", "--batch=%(objectsize) %(rest)"]).bytes()?;
        let mut rest = &blobs[..];
        while let Some((header, after)) = rest.split_once_str("\n") {
            let header = header.to_str_lossy();
            let (size, path) = header.split_once(' ').unwrap_or_default();
            let (blob, after) = after.split_at(size.parse().unwrap_or(0));
            let held = match repo.large_file(blob) {
                Some(contents) => mask::values_and_keys_held(&contents),
                None => mask::values_held(blob),
            };
            if self.is_copied(path) || is_new(held)? {
                return Ok(Some(path.to_owned()));
            }
            rest = after.get(1..).unwrap_or_default();
        }
        Ok(None)
    }
}

impl Repo {
    pub(super) fn lfs_dir(&self) -> PathBuf {
        self.common_dir().join(self.config("lfs.storage").unwrap_or("lfs".to_owned()))
    }

    /// What the blob points to, if it is a pointer of Git LFS.
    fn large_file(&self, blob: &[u8]) -> Option<Vec<u8>> {
        let pointer = blob.strip_prefix(b"version https://git-lfs")?.to_str().ok()?;
        let id = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
        fs::read(self.lfs_dir().join(format!("objects/{}/{}/{id}", id.get(..2)?, id.get(2..4)?)))
            .ok()
    }
}
