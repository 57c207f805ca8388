//! What the policy's `regenerate` commands have made of a merge. It is kept in files, so that a view
//! runs none, and so that the tree which was tested is the one that lands.

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_repo::history::MergedTree;
use git_gate_repo::resolve::Resolved;
use git_gate_repo::{Repo, files};
use serde::{Deserialize, Serialize};

use super::CommitRange;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Regenerated {
    Tree(TreeId),
    /// The files stay in conflict, for this reason.
    Refused(String),
}

/// It is only a cache.
pub(crate) fn folder(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("regenerated")
}

impl CommitRange {
    /// What the change would make of `onto`. While [`Self::owes_regeneration`], that tree cannot land.
    pub fn merged_into(&self, repo: &Repo, onto: &CommitId) -> Result<MergedTree> {
        let resolved = self.resolved(repo, onto)?;
        Ok(match self.regenerated(repo, &resolved)? {
            Some(Regenerated::Tree(tree)) => MergedTree::Clean(tree),
            Some(Regenerated::Refused(_)) => {
                MergedTree::Conflicts(resolved.to_regenerate().map(str::to_owned).collect())
            }
            None => resolved.outcome,
        })
    }

    pub(crate) fn owes_regeneration(&self, repo: &Repo, onto: &CommitId) -> Result<bool> {
        let resolved = self.resolved(repo, onto)?;
        Ok(has_work(&resolved) && self.regenerated(repo, &resolved)?.is_none())
    }

    /// Why files that a rule might have resolved are in conflict with the base.
    pub(crate) fn why_unresolved(&self, repo: &Repo) -> Result<Vec<String>> {
        let resolved = self.resolved(repo, &self.base_tip)?;
        Ok(match self.regenerated(repo, &resolved)? {
            Some(Regenerated::Refused(reason)) => vec![reason],
            _ => resolved.reasons,
        })
    }

    pub(crate) fn keep_regenerated(
        &self,
        repo: &Repo,
        from: &Resolved,
        made: &Regenerated,
    ) -> Result<()> {
        files::replace(&self.file(repo, from), serde_json::json!(made).to_string(), 0o644)
    }

    /// A command may have failed because of this machine, so each run tries it again.
    pub(super) fn forget_refusals(&self, repo: &Repo) -> Result<()> {
        let kept = files::entries(&folder(repo).join(self.head.as_str()))?;
        for file in kept.iter().filter(|it| matches!(read(it), Some(Regenerated::Refused(_)))) {
            files::At::at(std::fs::remove_file(file), "remove", file)?;
        }
        Ok(())
    }

    fn regenerated(&self, repo: &Repo, from: &Resolved) -> Result<Option<Regenerated>> {
        Ok(match has_work(from).then(|| read(&self.file(repo, from))).flatten() {
            // No ref holds the tree, so git removes it in time.
            Some(Regenerated::Tree(tree)) if !repo.has_tree(&tree)? => None,
            known => known,
        })
    }

    fn file(&self, repo: &Repo, from: &Resolved) -> PathBuf {
        let key = Digest::of_json(&(&from.tree, &from.resolutions, &self.resolver.regenerate));
        folder(repo).join(format!("{}/{key}.json", self.head))
    }
}

/// The commands run only once the other files have merged.
fn has_work(resolved: &Resolved) -> bool {
    resolved.outcome.clean().is_some() && resolved.to_regenerate().next().is_some()
}

fn read(file: &std::path::Path) -> Option<Regenerated> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
