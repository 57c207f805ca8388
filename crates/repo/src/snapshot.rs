//! Makes a commit of the working tree, and changes no file, index or ref.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, TreeId};

use crate::Repo;
use crate::files;
use crate::history::fields;

impl Repo {
    /// A child of `head` with all files that are tracked or not ignored. `index` is a scratch file.
    /// An untracked file that `copy` names is left out, since this branch may not ignore it yet.
    pub fn snapshot(&self, head: &CommitId, index: &Path, copy: &[String]) -> Result<CommitId> {
        files::create_parent(index)?;
        let git = || {
            let git = self.git().config(["core.splitIndex=false", "core.fsmonitor=false"]);
            git.with(|git| git.env("GIT_INDEX_FILE", index))
        };
        // The real index knows which ignored files were added, and which files are left out of a sparse checkout.
        if !files::copy_with_time(&self.git_dir().join("index"), index)? {
            git().args(["read-tree", head.as_str()]).run()?;
        }
        let mut left_out = Vec::new();
        for entry in copy.iter().filter(|entry| !self.top().join(entry).is_dir()) {
            let list = ["ls-files", "-z", "--full-name", "--others", "--exclude-standard", "--"];
            let listed = git().args(list).arg(format!(":(top){entry}")).bytes()?;
            left_out.extend(fields(&listed).map(|path| format!(":(top,exclude,literal){path}")));
        }
        git().args(["add", "--all", "--", ":/"]).args(left_out).run()?;
        let tree: TreeId = git().arg("write-tree").parse()?;
        let git = self.git_as_the_gate();
        git.args(["commit-tree", tree.as_str(), "-p", head.as_str(), "-m", "Uncommitted work"])
            .parse()
    }
}
