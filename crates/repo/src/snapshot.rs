//! Makes a commit of the working tree, and changes no file, index or ref.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use crate::Repo;
use crate::files::{self, At};

impl Repo {
    /// A child of `head` with all files that are tracked or not ignored. `index` is a scratch file.
    pub fn snapshot(&self, head: &CommitId, index: &Path) -> Result<CommitId> {
        files::create_parent(index)?;
        let git = || {
            let git = self.git().config(["core.splitIndex=false", "core.fsmonitor=false"]);
            git.with(|git| git.env("GIT_INDEX_FILE", index))
        };
        // The real index knows which ignored files were added, and which files are left out of a sparse checkout.
        let real = self.git_dir().join("index");
        match files::optional(real.metadata().and_then(|it| it.modified())).at("read", &real)? {
            Some(modified) => {
                std::fs::copy(&real, index).at("copy", &real)?;
                // Git reads again each file that is no older than the index.
                let copy = std::fs::File::options().write(true).open(index);
                copy.and_then(|copy| copy.set_modified(modified)).at("write", index)?;
            }
            None => git().args(["read-tree", head.as_str()]).run()?,
        }
        git().args(["add", "--all"]).run()?;
        let tree: TreeId = git().arg("write-tree").parse()?;
        let git = self.git().config(["user.name=git-gate", "user.email=git-gate@localhost"]);
        git.args(["commit-tree", tree.as_str(), "-p", head.as_str(), "-m", "Uncommitted work"])
            .parse()
    }
}
