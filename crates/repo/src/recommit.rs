//! Makes an implementer's commits again as the user's git would have: with their hooks and signature.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::CommitId;

use crate::history::fields;
use crate::hook::MessageSource;
use crate::{Repo, environment};

impl Repo {
    /// `tip`, with each of the `own` commits made again, unless a branch has it. A message that a
    /// hook refuses goes below `accepted`, or else gives way to it.
    pub fn recommit(&self, tip: &CommitId, own: &[CommitId], accepted: &str) -> Result<CommitId> {
        if own.is_empty() {
            return Ok(tip.clone());
        }
        let list = ["rev-list", "--reverse", "--topo-order", "--no-commit-header", "--date=raw"];
        let git = self.git().args(list).arg("--format=%H %P%n%an%n%ae%n%ad%n%B%x00").arg(tip);
        let listed = git.args(["--not", "--branches", "--remotes", "--tags"]).bytes()?;
        let mut made = BTreeMap::new();
        for record in fields(&listed) {
            let parts: Vec<_> = record.trim_start().splitn(5, '\n').collect();
            let [ids, name, email, date, message] = parts[..] else { continue };
            let ids = ids.split_whitespace().map(str::parse).collect::<Result<Vec<CommitId>>>()?;
            if !own.contains(&ids[0]) {
                continue;
            }
            let parents: Vec<_> = ids[1..].iter().map(|id| made.get(id).unwrap_or(id)).collect();
            let source =
                if parents.len() > 1 { MessageSource::Merge } else { MessageSource::Message };
            let subject = accepted.lines().next().unwrap_or_default();
            let message = (self.accepted_message(message, source))
                .or_else(|_| self.accepted_message(&format!("{subject}\n\n{message}"), source))
                .unwrap_or_else(|_| accepted.to_owned());
            let git = self.git().with(|git| {
                let git = git.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
                git.env("GIT_AUTHOR_DATE", date)
            });
            let new = self.commit_tree_with(git, &self.tree_of(&ids[0])?, &parents, &message)?;
            made.insert(ids[0].clone(), new);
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
