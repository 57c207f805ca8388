//! Reads what `git merge-tree` says of a merge.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use crate::git::Git;

pub(crate) struct GitMerge {
    /// Its files hold the conflict markers.
    pub tree: TreeId,
    /// The files whose contents git had to merge, with or without success.
    pub changed_by_both: BTreeSet<String>,
    pub conflicts: BTreeMap<String, Stages>,
    /// The paths of conflicts that are not about contents, such as an edit of a deleted file.
    pub other_conflicts: BTreeSet<String>,
}

/// The mode and the object of the ancestor's version, ours and theirs. Renames are followed.
#[derive(Default)]
pub(crate) struct Stages([Option<(String, String)>; 3]);

impl Stages {
    /// A submodule's entry is no blob.
    pub fn blobs(&self) -> [Option<String>; 3] {
        self.0.clone().map(|it| it.filter(|(mode, _)| mode != "160000").map(|(_, blob)| blob))
    }

    /// `None` unless both sides have a regular file, and the mode does not conflict.
    pub fn merged_mode(&self) -> Option<&str> {
        let [ancestor, ours, theirs] = self.0.each_ref().map(|it| Some(it.as_ref()?.0.as_str()));
        let are_files = [ours?, theirs?].iter().all(|mode| mode.starts_with("100"));
        let merged = if ours == ancestor { theirs } else { ours };
        merged.filter(|_| are_files && (ancestor.is_some() || ours == theirs))
    }
}

impl GitMerge {
    pub fn of(git: Git, ours: &CommitId, theirs: &CommitId) -> Result<Self> {
        let git = git.config(["merge.conflictStyle=merge"]);
        let git = git.args(["merge-tree", "--write-tree", "--messages", "-z"]).args([ours, theirs]);
        let output = git.output()?;
        let has_conflicts = output.status.code() == Some(1) && !output.stdout.is_empty();
        let printed = if has_conflicts { output.stdout } else { git.succeeded(output)? };
        let mut fields = printed.split_str(b"\0").map(|it| it.to_str_lossy().into_owned());
        // What a driver prints comes before the tree's id.
        let first = fields.next().unwrap_or_default();
        let tree = first.get(first.len().saturating_sub(ours.as_str().len())..).unwrap_or_default();
        let (changed_by_both, conflicts, other_conflicts) = Default::default();
        let mut merge = Self { tree: tree.parse()?, changed_by_both, conflicts, other_conflicts };
        for field in fields.by_ref().take_while(|it| !it.is_empty()) {
            let (entry, path) = field.split_once('\t').unwrap_or_default();
            let [mode, object, stage] = entry.split(' ').collect::<Vec<_>>()[..] else { continue };
            let Some(at) = ["1", "2", "3"].iter().position(|it| *it == stage) else { continue };
            merge.conflicts.entry(path.into()).or_default().0[at] =
                Some((mode.into(), object.into()));
        }
        // Each message has a number of paths, those paths, a type that git keeps stable, and a text.
        while let Some(Ok(count)) = fields.next().map(|it| it.parse()) {
            let paths: Vec<_> = fields.by_ref().take(count).collect();
            match fields.next().unwrap_or_default().as_str() {
                "Auto-merging" => merge.changed_by_both.extend(paths),
                "CONFLICT (contents)" | "CONFLICT (binary)" => {}
                kind if kind.starts_with("CONFLICT") => merge.other_conflicts.extend(paths),
                _ => {}
            }
            fields.next();
        }
        // A name that is not UTF-8 cannot be given back to git.
        merge.changed_by_both.retain(|path| !path.contains('\u{fffd}'));
        let odd = merge.conflicts.iter().filter(|(path, stages)| {
            stages.merged_mode().is_none() || !merge.changed_by_both.contains(*path)
        });
        merge.other_conflicts.extend(odd.map(|(path, _)| path.clone()));
        Ok(merge)
    }

    /// The files that conflict in a way that no merge of their contents can resolve.
    pub fn without_a_text_merge(&self) -> BTreeSet<String> {
        self.conflicts.keys().filter(|it| self.other_conflicts.contains(*it)).cloned().collect()
    }
}
