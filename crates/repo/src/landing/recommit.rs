//! Makes an implementer's commits again as the user's git would have: with their hooks and signature.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use super::commit_as;
use super::own_commits::{self, Commit};
use crate::hook::MessageSource;
use crate::{Repo, environment};

impl Repo {
    /// `tip`, with each of the `own` commits made again, unless a branch has it. A message that a
    /// hook refuses goes below `accepted`, or else gives way to it.
    pub fn recommit(&self, tip: &CommitId, own: &[CommitId], accepted: &str) -> Result<CommitId> {
        if own.is_empty() {
            return Ok(tip.clone());
        }
        let commits = own_commits::only_in(self, tip, ["--branches", "--remotes", "--tags"])?;
        let mut made = BTreeMap::new();
        for Commit { id, tree, parents, author, message, .. } in
            commits.iter().filter(|commit| own.contains(&commit.id))
        {
            let parents: Vec<_> = parents.iter().map(|id| made.get(id).unwrap_or(id)).collect();
            let source =
                if parents.len() > 1 { MessageSource::Merge } else { MessageSource::Message };
            let subject = accepted.lines().next().unwrap_or_default();
            let message = (self.accepted_message(message, source))
                .or_else(|_| self.accepted_message(&format!("{subject}\n\n{message}"), source))
                .unwrap_or_else(|_| accepted.to_owned());
            let new = commit_as(self, Some(author), tree, &parents, &message)?;
            made.insert(id.clone(), new);
        }
        Ok(made.remove(tip).unwrap_or(tip.clone()))
    }

    /// The user's folder of hooks, if it has this one.
    pub fn folder_with_hook(&self, name: &str) -> Result<Option<PathBuf>> {
        let path = ["rev-parse", "--path-format=absolute", "--git-path", "hooks"];
        let folder = PathBuf::from(self.git().args(path).text()?);
        Ok(environment::find_program(&format!("./{name}"), &folder).map(|_| folder))
    }
}
