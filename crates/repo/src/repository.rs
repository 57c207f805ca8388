//! Finds the repository, and reads its config, refs and files without starting a process.

use std::error::Error;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result};

use crate::files::At;
use crate::git::Git;
use crate::process::{Jobs, TimeLimit};

pub struct Repo {
    /// One handle for all threads: making one costs more than most reads do.
    gix: Mutex<gix::Repository>,
    git_dir: PathBuf,
    common_dir: PathBuf,
    work_dir: Option<PathBuf>,
    /// gix cannot read these refs.
    reftable: bool,
}

impl Repo {
    /// The repository that git would use in `dir`.
    pub fn discover(dir: &Path) -> Result<Self> {
        Self::found(dir, gix::ThreadSafeRepository::discover_with_environment_overrides(dir))
    }

    /// The repository that holds `dir`, whatever `GIT_DIR` says.
    pub fn containing(dir: &Path) -> Result<Self> {
        Self::found(dir, gix::ThreadSafeRepository::discover(dir))
    }

    fn found(dir: &Path, gix: Result<gix::ThreadSafeRepository, impl Error>) -> Result<Self> {
        let gix = gix.map_err(|error| {
            Refusal::new(
                Code::NoRepository,
                format!("{} is not in a git repository that can be read: {error}", dir.display()),
                "run this inside a checkout, or try `git gate demo`",
            )
        })?;
        // In a step's own repository, a command is about the repository that it borrows from.
        let ours = gix.work_dir().and_then(crate::worktree::gates_git_dir);
        let gix = ours.and_then(|dir| gix::ThreadSafeRepository::open(dir).ok()).unwrap_or(gix);
        let mut local = gix.to_thread_local();
        local.objects.ignore_replacements = true;
        let real = |path: &Path| path.canonicalize().at("find", path);
        let storage = local.config_snapshot().string("extensions.refStorage");
        let config = |key: &str| Some(local.config_snapshot().string(key)?.to_string());
        TimeLimit::configure(config).and(Jobs::configure(config))?;
        Ok(Self {
            git_dir: real(local.git_dir())?,
            common_dir: real(local.common_dir())?,
            work_dir: local.workdir().map(real).transpose()?,
            reftable: storage.is_some_and(|storage| storage.as_bytes() != b"files"),
            gix: Mutex::new(local),
        })
    }

    /// Drop it before calling another method that reads the repository.
    fn gix(&self) -> MutexGuard<'_, gix::Repository> {
        self.gix.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// This worktree's own git dir.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Where the gate keeps all its state. It may not exist yet.
    pub fn gate_dir(&self) -> PathBuf {
        self.common_dir.join("gate")
    }

    /// The top of this worktree; `None` in a bare repository.
    pub fn work_dir(&self) -> Option<&Path> {
        self.work_dir.as_deref()
    }

    /// The top of this worktree, or the bare repository.
    pub fn top(&self) -> &Path {
        self.work_dir().unwrap_or(&self.git_dir)
    }

    /// A call of git on this repository and worktree.
    pub fn git(&self) -> Git {
        Git::at(self.top()).with(|git| {
            let git = git.args([OsStr::new("--git-dir"), self.git_dir.as_os_str()]);
            git.args(self.work_dir().into_iter().flat_map(|dir| [Path::new("--work-tree"), dir]))
        })
    }

    pub fn config(&self, key: &str) -> Option<String> {
        let value = self.gix().config_snapshot().string(key)?.to_string();
        Some(value).filter(|value| !value.is_empty())
    }

    /// Each value of a key that can be repeated.
    pub fn config_values(&self, key: &str) -> Vec<String> {
        let values = self.gix().config_snapshot().plumbing().strings(key).unwrap_or_default();
        values.iter().map(ToString::to_string).filter(|value| !value.is_empty()).collect()
    }

    /// The names of the hooks that are set in git's config, as in `hook.NAME.command`.
    pub(crate) fn configured_hooks(&self) -> Vec<String> {
        let local = self.gix();
        let config = local.config_snapshot();
        let sections = config.plumbing().sections_by_name("hook").into_iter().flatten();
        sections.filter_map(|it| Some(it.header().subsection_name()?.to_string())).collect()
    }

    pub fn remote_names(&self) -> Vec<String> {
        self.gix().remote_names().iter().map(ToString::to_string).collect()
    }

    pub(crate) fn rewritten_url(&self, remote: &str) -> Option<String> {
        let local = self.gix();
        let remote = local.find_remote(remote).ok()?;
        Some(remote.url(gix::remote::Direction::Fetch)?.to_bstring().to_string())
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// The commit of `HEAD` or of a full ref name.
    pub fn resolve(&self, name: &str) -> Result<Option<CommitId>> {
        if self.reftable {
            return self.find_commit(name);
        }
        let local = self.gix();
        let mut name = name.to_owned();
        for _ in 0..5 {
            match self.read_ref(&local, &name)? {
                None => return Ok(None),
                Some(gix::refs::Target::Object(id)) => return id.to_string().parse().map(Some),
                Some(gix::refs::Target::Symbolic(next)) => name = next.to_string(),
            }
        }
        Err(unreadable(&name, "its symbolic refs form a loop"))
    }

    /// The ref that a symbolic ref points to.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            return self.git().args(["symbolic-ref", "--quiet", name]).answer();
        }
        let target = self.read_ref(&self.gix(), name)?;
        Ok(target.and_then(|target| target.try_name().map(ToString::to_string)))
    }

    /// The branch checked out in this worktree; `None` when detached.
    pub fn current_branch(&self) -> Result<Option<BranchName>> {
        let target = self.symbolic_target("HEAD")?;
        target
            .as_deref()
            .and_then(|name| name.strip_prefix("refs/heads/"))
            .map(str::parse)
            .transpose()
    }

    /// The commit of any revision that a user may write.
    pub fn find_commit(&self, revision: &str) -> Result<Option<CommitId>> {
        if self.tree_in_process(revision).is_some() {
            return revision.to_ascii_lowercase().parse().map(Some);
        }
        let verify = ["rev-parse", "--quiet", "--verify", "--end-of-options"];
        let found = self.git().args(verify).arg(format!("{revision}^{{commit}}")).answer()?;
        found.map(|id| id.parse()).transpose()
    }

    /// `None` unless this is the full id of a commit that gix can read.
    pub(crate) fn tree_in_process(&self, commit: &str) -> Option<String> {
        let local = self.gix();
        let id = gix::ObjectId::from_hex(commit.as_bytes())
            .ok()
            .filter(|id| id.kind() == local.object_hash())?;
        Some(local.find_commit(id).ok()?.tree_id().ok()?.to_string())
    }

    /// A file's contents in a commit; `None` if the commit has no such file.
    pub fn read_file(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        // gix cannot fetch what a partial clone left out, so git gets a try at any failure.
        self.read_file_in_process(commit, path).or_else(|_| {
            let listed = self
                .git()
                .args(["ls-tree", "--full-tree"])
                .arg(commit)
                .args(["--", path])
                .text()?;
            let show = self.git().args(["cat-file", "blob", &format!("{commit}:{path}")]);
            (listed.split(' ').nth(1) == Some("blob")).then(|| show.bytes()).transpose()
        })
    }

    fn read_file_in_process(
        &self,
        commit: &CommitId,
        path: &str,
    ) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
        let blob = self.object_at(commit, path, |mode| mode.is_blob_or_symlink())?;
        Ok(blob.map(|blob| blob.data))
    }

    /// The name and the object id of each entry in a commit's folder.
    pub fn objects_in(&self, commit: &CommitId, folder: &str) -> Result<Vec<(String, String)>> {
        let list = || -> Result<_, Box<dyn Error>> {
            let Some(tree) = self.object_at(commit, folder, |mode| mode.is_tree())? else {
                return Ok(Vec::new());
            };
            let local = self.gix();
            let tree = tree.attach(&local).into_tree();
            let entries = tree.decode()?.entries;
            Ok(entries.iter().map(|it| (it.filename.to_string(), it.oid.to_string())).collect())
        };
        list().map_err(|cause| {
            Refusal::new(
                Code::GitFailed,
                format!("cannot read {commit}:{folder}: {cause}"),
                "git fsck",
            )
        })
    }

    fn object_at(
        &self,
        commit: &CommitId,
        path: &str,
        is_wanted: fn(gix::objs::tree::EntryMode) -> bool,
    ) -> Result<Option<gix::ObjectDetached>, Box<dyn Error>> {
        let local = self.gix();
        let tree =
            local.find_commit(gix::ObjectId::from_hex(commit.as_str().as_bytes())?)?.tree()?;
        let entry = tree.lookup_entry(path.split('/'))?.filter(|entry| is_wanted(entry.mode()));
        Ok(entry.map(|entry| entry.object()).transpose()?.map(gix::Object::detach))
    }

    /// By its exact name: gix would also try it as a short one.
    fn read_ref(&self, local: &gix::Repository, name: &str) -> Result<Option<gix::refs::Target>> {
        let found = local.try_find_reference(name).map_err(|error| unreadable(name, error))?;
        let exact = found.filter(|found| found.name().as_bstr() == name);
        Ok(exact.map(|found| found.detach().target))
    }
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(Code::GitFailed, format!("cannot read the ref {name}: {cause}"), "git fsck")
}
