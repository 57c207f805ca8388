//! Reads the lines that commits change, with no context.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::patches::{Hunk, Patch, Place};

use crate::Repo;
use crate::git::Git;
use crate::history::fields;

/// The most files that are named on a command line.
const MOST_FILES: usize = 500;

/// They also undo the settings that change what `git log` prints.
const OPTIONS: [&str; 12] = [
    "--patch",
    "--unified=0",
    "--inter-hunk-context=0",
    "--full-index",
    "--no-prefix",
    "--no-renames",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--diff-algorithm=myers",
    "--ignore-submodules=none",
    "--submodule=short",
];

impl Repo {
    /// The commits that `tip` adds to `others`, parents first, without merges. With `files`, those
    /// that change none of them may be left out.
    pub(crate) fn patches(
        &self,
        tip: &CommitId,
        others: &[&CommitId],
        files: &BTreeSet<String>,
    ) -> Result<(Vec<CommitId>, Vec<Patch>)> {
        let order = ["--reverse", "--topo-order", "--full-history", "--no-merges"];
        let git =
            self.patch_git("log").args(order).args(["--no-show-signature", "--format=%x00%H"]);
        let listed = only(git.arg(tip).arg("--not").args(others), files).bytes()?;
        let commit = |record: &[u8]| {
            let (id, patch) = record.split_once_str(b"\n").unwrap_or((record, b""));
            Ok((id.to_str_lossy().parse()?, hunks(patch)))
        };
        listed.get(1..).into_iter().flat_map(|it| it.split_str(b"\n\0")).map(commit).collect()
    }

    /// It shows a renamed file as one that was removed and one that was added, as `patches` does.
    pub(crate) fn patch(&self, from: &CommitId, to: &CommitId) -> Result<Patch> {
        Ok(hunks(&self.patch_git("diff-tree").args([from, to]).bytes()?))
    }

    /// Each hunk is under its file's name in `from`, so that two such patches can be compared by place.
    pub(crate) fn patch_by_old_names(
        &self,
        from: &CommitId,
        to: &CommitId,
        files: &BTreeSet<String>,
    ) -> Result<Patch> {
        let git = self.patch_git("diff-tree").arg("--find-renames").args([from, to]);
        let mut patch = hunks(&only(git, files).bytes()?);
        // Two new files of one name are the same work only if their contents say so.
        let with_contents = patch.iter().filter(|it| it.place != Place::Name);
        let added: BTreeSet<_> = with_contents.map(|it| name_line('+', &it.file)).collect();
        patch.retain(|it| it.place != Place::Name || !added.contains(&it.lines[0]));
        Ok(patch)
    }

    /// `files`, and every name that the commits from `fork` to `tip` give them.
    pub(crate) fn with_new_names(
        &self,
        mut files: BTreeSet<String>,
        fork: &CommitId,
        tip: &CommitId,
    ) -> Result<BTreeSet<String>> {
        let git = self.bare_git().without_index().args(["log", "--reverse", "--topo-order", "-z"]);
        let git = git.args(["--no-show-signature", "--format=", "--name-status"]);
        let git = git.args(["--find-renames", "--diff-filter=R", &format!("{fork}..{tip}"), "--"]);
        for [_, old, new] in Vec::from_iter(fields(&git.bytes()?)).as_chunks().0 {
            if files.contains(old) {
                files.insert(new.clone());
            }
        }
        Ok(files)
    }

    fn patch_git(&self, subcommand: &str) -> Git {
        let settings = ["core.quotePath=false", "log.follow=false", "log.showRoot=true"];
        self.bare_git().without_index().config(settings).arg(subcommand).args(OPTIONS)
    }
}

/// A name that git has quoted, or that is not UTF-8, cannot be given back to it.
fn only(git: Git, files: &BTreeSet<String>) -> Git {
    let can_name =
        files.len() <= MOST_FILES && !files.iter().any(|it| it.contains(['"', '\u{fffd}']));
    git.arg("--").args(files.iter().filter(|_| can_name).map(|it| format!(":(top,literal){it}")))
}

fn name_line(sign: char, file: &str) -> Vec<u8> {
    format!("{sign}\0file {file}").into_bytes()
}

/// Reads the old side of `@@ -first,count +first,count @@`.
fn place(header: &[u8]) -> Place {
    let old = header.split_str(b" ").nth(1).unwrap_or_default().to_str_lossy();
    let mut numbers = old.trim_start_matches('-').split(',').flat_map(str::parse::<u32>);
    match (numbers.next().unwrap_or(0), numbers.next().unwrap_or(1)) {
        (before, 0) => Place::Lines(before + 1, before + 1),
        (first, count) => Place::Lines(first, first + count),
    }
}

fn hunks(patch: &[u8]) -> Patch {
    let (mut hunks, mut file, mut blob, mut in_header) =
        (Patch::new(), String::new(), &b""[..], true);
    // Git prints a new mode before it names a renamed file.
    let mut first_of_file = 0;
    for line in patch.split_str(b"\n") {
        let mut start = |place, lines| hunks.push(Hunk { file: file.clone(), place, lines });
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            (file, in_header) = (names[..names.len() / 2].to_str_lossy().into_owned(), true);
            first_of_file = hunks.len();
        } else if line.starts_with(b"@@") {
            in_header = false;
            start(place(line), Vec::new());
        } else if !in_header {
            if let (Some(hunk), Some(b'+' | b'-')) = (hunks.last_mut(), line.first()) {
                hunk.lines.push(line.into());
            }
        } else if line.starts_with(b"new file mode") {
            start(Place::Name, vec![name_line('+', &file)]);
        } else if line.starts_with(b"deleted file mode") {
            start(Place::Name, vec![name_line('-', &file)]);
        } else if let Some(old) = line.strip_prefix(b"rename from ") {
            file = old.to_str_lossy().into_owned();
            hunks[first_of_file..].iter_mut().for_each(|it| it.file.clone_from(&file));
        } else if let Some(new) = line.strip_prefix(b"rename to ") {
            start(Place::Name, vec![name_line('-', &file), name_line('+', &new.to_str_lossy())]);
        } else if let Some(mode) = line.strip_prefix(b"new mode ") {
            let sign = if mode == b"100755" { '+' } else { '-' };
            start(Place::Mode, vec![format!("{sign}\0executable").into_bytes()]);
        } else if let Some(blobs) = line.strip_prefix(b"index ") {
            blob = blobs.split_str(b" ").next().unwrap_or_default();
        } else if line.starts_with(b"Binary files ") {
            let sides = [b"-\0", b"+\0"].into_iter().zip(blob.split_str(b".."));
            let present = sides.filter(|(_, id)| id.iter().any(|it| *it != b'0'));
            start(Place::Binary, present.map(|(sign, id)| [sign, id].concat()).collect());
        }
    }
    hunks
}
