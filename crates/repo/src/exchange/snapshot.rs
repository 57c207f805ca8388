//! What one clone publishes about one change: a commit that holds one file. Its parents are the
//! clone's last snapshot, the signed clearance, and the head under review if the remote has that.

use std::path::{Path, PathBuf};

use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::{Dismissal, SharedState};
use git_gate_core::{Code, Refusal, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::{Repo, environment};

const FILE: &str = "ledger.json";
const FORMAT: u32 = 1;

/// The most bytes in a file that travels.
const LIMIT: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub standing: SharedState,
    /// The commit that holds a signed clearance.
    pub clearance: Option<CommitId>,
    /// Only to be shown: a dismissal counts elsewhere only inside a signed clearance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dismissals: Vec<Dismissal>,
    /// Where the round's head was not pushed: the head that the remote had for the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pushed_head: Option<CommitId>,
    /// Neither it nor any earlier snapshot in its history was sent by a release that withheld nothing.
    #[serde(default)]
    pub filtered: bool,
}

/// The folders of this machine that a finding's text may name, since tools print where they ran.
pub struct LocalPaths(Vec<(PathBuf, &'static str)>);

impl LocalPaths {
    pub fn of(repo: &Repo) -> Result<Self> {
        let worktrees = repo.worktrees_dir()?;
        let mut folders = vec![
            (worktrees.canonicalize().unwrap_or(worktrees), "<worktrees>"),
            (repo.common_dir().to_owned(), "<git dir>"),
            (repo.top().to_owned(), "<checkout>"),
        ];
        folders.extend(environment::home().map(|home| (home, "~")));
        Ok(Self(folders))
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (folder, label)| relabel(&text, folder, label))
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

impl Snapshot {
    pub fn read(repo: &Repo, commit: &CommitId) -> Result<Self> {
        read_file(repo, commit, FILE)
    }

    pub fn write(&self, repo: &Repo, parents: &[&CommitId]) -> Result<CommitId> {
        let parents = parents.iter().copied().chain(&self.clearance);
        let git = commit_tree(repo, &tree_of(repo, FILE, self)?, "A git-gate ledger");
        git.args(parents.flat_map(|parent| ["-p", parent.as_str()])).parse()
    }
}

/// Replaces a folder's path, but not where it is part of a longer name.
fn relabel(text: &str, folder: &Path, label: &str) -> String {
    let (folder, mut relabelled, mut done) = (folder.to_string_lossy(), String::new(), 0);
    for (at, found) in text.match_indices(&*folder).filter(|_| folder != "/") {
        let end = at + found.len();
        if !text[..at].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            relabelled.extend([&text[done..at], label]);
            done = end;
        }
    }
    relabelled + &text[done..]
}

/// A tree whose only file is `contents`, as JSON.
pub(super) fn tree_of(repo: &Repo, file: &str, contents: &impl Serialize) -> Result<TreeId> {
    let json = serde_json::to_vec(&Versioned { format: FORMAT, contents });
    let json = json.expect("our types have string keys");
    if json.len() as u64 > LIMIT {
        return Err(too_large(file).with_hint("fix some of the blockers, then sync again"));
    }
    let fed = |input: Vec<u8>| repo.git().with(|git| git.stdin_bytes(input));
    let blob = fed(json).args(["hash-object", "-w", "--stdin"]).text()?;
    fed(format!("100644 blob {blob}\t{file}\n").into()).arg("mktree").parse()
}

/// Needs no identity of the user's, which a CI job lacks.
pub(super) fn commit_tree(repo: &Repo, tree: &TreeId, message: &str) -> Git {
    let identity = [("user.name", "git-gate"), ("user.email", "git-gate@localhost")];
    let lacking = identity.iter().filter(|(key, _)| repo.config(key).is_none());
    let settings: Vec<_> = lacking.map(|(key, value)| format!("{key}={value}")).collect();
    let git = repo.git().config(settings.iter().map(String::as_str).chain(["gpg.format=ssh"]));
    git.args(["commit-tree", tree.as_str(), "-m", message])
}

pub(super) fn read_file<T: DeserializeOwned>(
    repo: &Repo,
    commit: &CommitId,
    file: &str,
) -> Result<T> {
    let blob = repo.git().args(["cat-file", "blob", &format!("{commit}:{file}")]);
    let bytes = blob.bytes_limited(LIMIT).map_err(|_| damaged(format!("it has no {file}")))?;
    let bytes = bytes.ok_or_else(|| too_large(file))?;
    let unreadable = |error| damaged(format!("{file}: {error}"));
    let Versioned { format, contents } =
        serde_json::from_slice::<Versioned<serde_json::Value>>(&bytes).map_err(unreadable)?;
    if format > FORMAT {
        let message = format!("it has format {format}, and this git-gate reads up to {FORMAT}");
        return Err(Refusal::new(Code::NewerFormat, message, "install a newer git-gate"));
    }
    serde_json::from_value(contents).map_err(unreadable)
}

/// The hint is added where the ref is known.
pub fn damaged(cause: String) -> Refusal {
    Refusal::new(Code::SyncDamaged, format!("it is damaged: {cause}"), "")
}

fn too_large(file: &str) -> Refusal {
    Refusal::new(Code::TooLarge, format!("{file} is larger than the limit of {LIMIT} bytes"), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_relabelled_only_where_it_stands_whole() {
        let text = "/root/a.rs, src/root/b.rs, /rooted and (/root)";
        let relabelled = relabel(text, Path::new("/root"), "~");
        assert_eq!(relabelled, "~/a.rs, src/root/b.rs, /rooted and (~)");
    }
}
