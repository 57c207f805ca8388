//! Merges a change into its base, and resolves the conflicts that need no judgement.

mod attributes;
mod merge_tree;
mod texts;

use std::collections::BTreeMap;

use git_gate_core::conflicts::changelog::{self, is_changelog};
use git_gate_core::conflicts::lock_files::{is_lock_file, lost_version, pins_versions};
use git_gate_core::conflicts::{Means, Resolution};
use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_core::policy::{PathSet, Regenerate};
use git_gate_core::repair::Versions;
use git_gate_core::{Result, text};

use self::attributes::BaseFolder;
pub(crate) use self::merge_tree::GitMerge;
pub(crate) use self::texts::Texts;
pub use self::texts::has_mergiraf;
use crate::Repo;
use crate::history::MergedTree;

/// The rules by which conflicts are resolved. No change can have edited them.
#[derive(Clone, Debug)]
pub struct Resolver {
    /// Its attributes count, and merge drivers run among its files.
    pub base_tip: CommitId,
    pub regenerate: Vec<Regenerate>,
    pub test_paths: PathSet,
}

/// A merge in which no command of the policy has run: a generated file that conflicts is the base's.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// It has conflict markers unless `outcome` is clean.
    pub tree: TreeId,
    pub outcome: MergedTree,
    pub resolutions: Vec<Resolution>,
    /// Why a file that might have been resolved was not.
    pub reasons: Vec<String>,
}

impl Resolved {
    pub fn as_it_is(tree: TreeId) -> Self {
        let outcome = MergedTree::Clean(tree.clone());
        Self { tree, outcome, resolutions: Vec::new(), reasons: Vec::new() }
    }

    pub fn needs_review(&self) -> bool {
        self.resolutions.iter().any(|it| it.by.needs_review())
    }

    /// The tree, if it has no conflict, and needs neither a review nor a command.
    pub fn finished(&self) -> Option<TreeId> {
        let is_finished = !self.needs_review() && self.to_regenerate().next().is_none();
        self.outcome.clean().filter(|_| is_finished).cloned()
    }

    pub fn to_regenerate(&self) -> impl Iterator<Item = &str> {
        self.resolutions.iter().filter(|it| it.by == Means::Regenerate).map(|it| it.path.as_str())
    }
}

enum Settled {
    /// As git has merged it.
    Kept(Option<Means>),
    Replaced(Means, Vec<u8>),
    Conflicts(Option<String>),
}

impl Resolver {
    /// The answer is kept, since a driver may be slow, and need not give the same bytes twice.
    pub fn merge(&self, repo: &Repo, onto: &CommitId, head: &CommitId) -> Result<Resolved> {
        static ANSWERS: crate::Memo<Digest, Resolved> = crate::Memo::new(256);
        let question =
            Digest::of_json(&(onto, head, &self.base_tip, &self.regenerate, &self.test_paths));
        if let Some(answer) = ANSWERS.get(&question) {
            return Ok(answer);
        }
        let resolved = self.resolve(repo, onto, head)?;
        if !repo.is_shallow() {
            ANSWERS.insert(question, resolved.clone());
        }
        Ok(resolved)
    }

    /// Applies to `onto` what `head` changes since `from`, whatever history they share.
    pub fn apply(
        &self,
        repo: &Repo,
        onto: &CommitId,
        (from, head): (&CommitId, &CommitId),
    ) -> Result<Resolved> {
        self.merge(repo, &repo.as_child_of(from, onto)?, head)
    }

    fn resolve(&self, repo: &Repo, onto: &CommitId, head: &CommitId) -> Result<Resolved> {
        let (mut merge, mut drivers) =
            (GitMerge::of(repo.bare_git(), onto, head)?, BTreeMap::new());
        if !merge.changed_by_both.is_empty() {
            let folder = BaseFolder::new(repo, &self.base_tip, &merge.changed_by_both)?;
            drivers = folder.drivers(&merge.changed_by_both)?;
            merge = folder.merge(&drivers, onto, head)?.unwrap_or(merge);
        }
        let mut resolved = Resolved::as_it_is(merge.tree.clone());
        let (mut conflicts, mut entries) = (merge.without_a_text_merge(), String::new());
        for path in merge.changed_by_both.iter().filter(|it| !merge.other_conflicts.contains(*it)) {
            let (driver, stages) = (drivers.get(path), merge.conflicts.get(path));
            if driver.is_none() && stages.is_none() && !is_changelog(path) {
                continue;
            }
            let texts = match stages {
                Some(stages) => Texts::of_stages(repo, stages)?,
                None => Texts::at(repo, path, onto, head)?,
            };
            let read = || repo.read_blob(&format!("{}:{path}", merge.tree));
            let merged = stages.is_none().then(read).transpose()?;
            let mode = stages.and_then(|it| it.merged_mode()).unwrap_or("100644");
            let by = match self.settle((path, mode), &texts, driver, merged.as_deref())? {
                Settled::Kept(by) => by,
                Settled::Replaced(by, contents) => {
                    entries += &format!("{mode} {}\t{path}\0", repo.write_blob(contents)?);
                    Some(by)
                }
                Settled::Conflicts(reason) => {
                    conflicts.insert(path.clone());
                    resolved.reasons.extend(reason.map(|it| text::line(&format!("{path} {it}"))));
                    None
                }
            };
            resolved.resolutions.extend(by.map(|by| Resolution { path: path.clone(), by }));
        }
        resolved.tree = repo.with_entries(&merge.tree, entries)?;
        resolved.outcome = match conflicts.is_empty() && merge.other_conflicts.is_empty() {
            true => MergedTree::Clean(resolved.tree.clone()),
            false => MergedTree::Conflicts(conflicts.into_iter().collect()),
        };
        Ok(resolved)
    }

    /// `merged` is git's result for the file, unless that is a conflict.
    fn settle(
        &self,
        (path, mode): (&str, &str),
        texts: &Texts,
        driver: Option<&String>,
        merged: Option<&[u8]>,
    ) -> Result<Settled> {
        let is_generated = self.regenerate.iter().any(|it| it.paths.matches(path));
        let [ancestor, base, change] = texts.lossy();
        let unresolved = |reason| match is_generated {
            true => Settled::Replaced(Means::Regenerate, texts.base.clone()),
            false => Settled::Conflicts(reason),
        };
        let versions = [&*ancestor, &*base, &*change];
        let is_changelog = is_changelog(path)
            && !changelog::is_code(path, mode == "100755", versions, &self.test_paths);
        let late = |merged: &str| {
            let release = changelog::release_that_grew(&ancestor, &base, merged)?;
            Some(format!(
                "would get an entry under {release}, which was released meanwhile: after the merge \
                 or rebase, move the entry to the section for unreleased changes"
            ))
        };
        if is_changelog && let Some(late) = merged.and_then(|it| late(&String::from_utf8_lossy(it)))
        {
            return Ok(unresolved(Some(late)));
        }
        Ok(match (driver, merged) {
            (Some(driver), Some(merged)) if texts.merge_lines()?.as_deref() != Some(merged) => {
                let merged = String::from_utf8_lossy(merged);
                let has_versions = is_lock_file(path) || is_generated && pins_versions(path);
                if let Some(Some(lost)) =
                    has_versions.then(|| lost_version(&ancestor, &change, &merged))
                {
                    return Ok(unresolved(Some(format!(
                        "would lose {lost}, which the change set"
                    ))));
                }
                let [ancestor, base, branch, resolved] = [ancestor, base, change, merged];
                let [ancestor, base, branch, resolved] =
                    [&ancestor, &base, &branch, &resolved].map(|it| Some(&**it));
                let dropped =
                    Versions { ancestor, branch, base, resolved }.drops_the_branchs_edit();
                Settled::Kept(Some(Means::Driver { driver: driver.clone(), dropped }))
            }
            (_, Some(_)) => Settled::Kept(None),
            // The project has said how this file is merged.
            (Some(_), None) => unresolved(None),
            (None, None) if is_changelog => match texts.keep_both_entries()? {
                Some(both) if let Some(late) = late(&both) => unresolved(Some(late)),
                Some(both) if changelog::keeps_every_place(versions, &both) => {
                    Settled::Replaced(Means::Changelog, both.into())
                }
                _ => unresolved(None),
            },
            (None, None) if is_generated || is_lock_file(path) => unresolved(None),
            (None, None) => texts
                .mergiraf(path)?
                .map_or(Settled::Conflicts(None), |it| Settled::Replaced(Means::Mergiraf, it)),
        })
    }
}
