//! Finds the policy. It never falls back to less than the user can see in their checkout.

use std::fmt;
use std::path::{Path, PathBuf};

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::policy::{self, Policy};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files::{self, At};
use git_gate_repo::{Repo, environment};

use super::branches::{Branches, Side};
use super::{Project, scripts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// There is no policy.
    Builtin,
    /// The default branch, as a revision such as `origin/main`.
    Branch(String),
    /// From `--config` or `gate.policy`.
    File(PathBuf),
}

impl Source {
    /// For a file in a `.orchestration` folder, the folder above: its scripts and briefs go with it.
    pub fn root(&self) -> Option<&Path> {
        let Self::File(path) = self else { return None };
        path.parent().filter(|folder| folder.ends_with(policy::FOLDER))?.parent()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin => f.write_str("built-in"),
            Self::Branch(revision) => write!(f, "{revision}:{}", policy::PATH),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

pub(super) fn read(
    branches: Branches<'_>,
    default: &BranchName,
    side: Side,
    config: Option<&Path>,
) -> Result<(Policy, Source)> {
    let repo = branches.repo;
    let (bytes, source) = if let Some(path) = chosen_file(repo, config)? {
        (files::read_limited(&path, policy::LIMIT)?, Source::File(path))
    } else {
        let revision = match (side, branches.remote) {
            (Side::Forge | Side::Upstream, Some(remote)) => format!("{}/{default}", remote.0),
            _ => default.to_string(),
        };
        match in_branch(branches, default, side)? {
            Some(bytes) => (bytes, Source::Branch(revision)),
            None if is_in_checkout(repo) => return Err(only_in_checkout(&revision)),
            None => return Ok((Policy::builtin(), Source::Builtin)),
        }
    };
    let policy = Policy::parse(&bytes).map_err(|mut refusal| {
        if matches!(source, Source::Branch(_)) {
            refusal.hint += &format!(
                "\nto gate the fix itself, on its branch: git gate land --config {}",
                policy::PATH
            );
        }
        refusal.during(&source)
    })?;
    if !policy.runs_scripts() {
        return Ok((policy, source));
    }
    let scripts = match (source.root(), branches.tip(default, side)?) {
        (Some(root), _) => scripts::on_disk(root)?,
        (None, Some(commit)) => scripts::in_commit(repo, &commit)?,
        (None, None) => return Ok((policy, source)),
    };
    Ok((policy.with_scripts(scripts), source))
}

fn chosen_file(repo: &Repo, config: Option<&Path>) -> Result<Option<PathBuf>> {
    if let Some(path) = config {
        return std::path::absolute(path).map(Some).at("find", path);
    }
    let Some(path) = repo.config("gate.policy") else { return Ok(None) };
    Ok(Some(match path.strip_prefix("~/") {
        Some(under_home) => environment::home()?.join(under_home),
        None => repo.top().join(path),
    }))
}

/// Walks no history where both sides hold the same file, since the hooks come this way.
fn in_branch(branches: Branches<'_>, branch: &BranchName, side: Side) -> Result<Option<Vec<u8>>> {
    let read = |commit: &CommitId| branches.repo.read_file(commit, policy::PATH);
    let mut versions =
        branches.candidates(branch, side)?.iter().map(read).collect::<Result<Vec<_>>>()?;
    versions.dedup();
    match versions.len() {
        0 | 1 => Ok(versions.pop().flatten()),
        _ => branches.tip(branch, side)?.map_or(Ok(None), |tip| read(&tip)),
    }
}

fn is_in_checkout(repo: &Repo) -> bool {
    repo.work_dir().is_some_and(|dir| dir.join(policy::PATH).exists())
}

fn only_in_checkout(revision: &str) -> Refusal {
    let path = policy::PATH;
    Refusal::new(
        Code::PolicyNotOnDefaultBranch,
        format!("this checkout has {path}, but the policy is read from {revision}, which has none"),
        format!(
            "commit it to {revision}, so that every change is held to it\n\
             or use this file for one run: git gate --config {path}"
        ),
    )
}

/// With no default branch to read a policy from, one in the base must not be passed over.
pub(super) fn check_none_is_missed(
    project: &Project,
    base: &BranchName,
    tip: &CommitId,
) -> Result<()> {
    if project.source != Source::Builtin
        || project.trusted_commit()?.is_some()
        || project.repo.read_file(tip, policy::PATH)?.is_none()
    {
        return Ok(());
    }
    Err(Refusal::new(
        Code::PolicyNotOnDefaultBranch,
        format!("{base} has a policy, but the default branch is not known"),
        format!("git config gate.defaultBranch {}", base.word()),
    ))
}

pub(super) fn read_beside(root: &Path, path: &str) -> Result<Option<Vec<u8>>> {
    let path = root.join(path);
    files::optional(std::fs::read(&path)).at("read", &path)
}
