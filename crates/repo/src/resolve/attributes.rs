//! Merges as `git merge` would in a checkout of the base: with its attributes, and the user's drivers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use tempfile::TempDir;

use super::GitMerge;
use crate::Repo;
use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;

/// A work tree that has only the attribute files of the base, until a driver may need more.
pub(super) struct BaseFolder<'a> {
    repo: &'a Repo,
    base: &'a CommitId,
    scratch: TempDir,
}

impl<'a> BaseFolder<'a> {
    /// With the attributes that bear on `paths`.
    pub fn new(repo: &'a Repo, base: &'a CommitId, paths: &BTreeSet<String>) -> Result<Self> {
        let scratch = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        let above = paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1));
        let inside = above.filter(|it| it.iter().all(|part| part != ".."));
        files::create_dir(&scratch.path().join("base"))?;
        for file in BTreeSet::from_iter(inside.map(|it| it.join(".gitattributes"))) {
            if let Some(attributes) = repo.read_file(base, &file.to_string_lossy())? {
                files::write(&scratch.path().join("base").join(file), attributes)?;
            }
        }
        Ok(Self { repo, base, scratch })
    }

    fn git(&self) -> Git {
        let (dir, index) = (self.scratch.path().join("base"), self.scratch.path().join("index"));
        let place = [Path::new("--git-dir"), self.repo.git_dir(), Path::new("--work-tree"), &dir];
        let git = Git::at(&dir).with(|git| git.args(place).env("GIT_INDEX_FILE", index));
        git.config([
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "core.sparseCheckout=false",
        ])
    }

    /// The driver of each of these files that is not merged as text.
    pub fn drivers(&self, paths: &BTreeSet<String>) -> Result<BTreeMap<String, String>> {
        let paths: String = paths.iter().map(|path| format!("{path}\0")).collect();
        let git = self.git().with(|git| git.stdin_bytes(paths));
        let said =
            Vec::from_iter(fields(&git.args(["check-attr", "-z", "--stdin", "merge"]).bytes()?));
        let driver = |[path, _, value]: &[String; 3]| {
            let driver = match value.as_str() {
                "unspecified" => self.repo.config("merge.default")?,
                "unset" => "binary".to_owned(),
                name => name.to_owned(),
            };
            // Git merges as text under a name that has no command.
            let exists = matches!(&*driver, "binary" | "union") || self.has_a_command(&driver);
            exists.then(|| (path.clone(), driver))
        };
        Ok(said.as_chunks().0.iter().filter_map(driver).collect())
    }

    fn has_a_command(&self, driver: &str) -> bool {
        self.repo.config(&format!("merge.{driver}.driver")).is_some()
    }

    /// `None` if the attributes make no difference.
    pub fn merge(
        &self,
        drivers: &BTreeMap<String, String>,
        onto: &CommitId,
        head: &CommitId,
    ) -> Result<Option<GitMerge>> {
        // A driver's command may be a script of the project's, or read its settings.
        if drivers.values().any(|it| self.has_a_command(it)) {
            let git = self.git().with(|git| git.env("GIT_LFS_SKIP_SMUDGE", "1"));
            let options = ["read-tree", "--reset", "-u", "--no-recurse-submodules"];
            git.config(["core.splitIndex=false"]).args(options).arg(self.base).run()?;
        }
        let matters = !drivers.is_empty() || self.repo.config("merge.renormalize").is_some();
        matters.then(|| GitMerge::of(self.git(), onto, head)).transpose()
    }
}
