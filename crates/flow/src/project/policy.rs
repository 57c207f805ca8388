//! Reads a policy for the commands that only ask about it.

use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_core::policy::{self, Policy, SecurityDecision};
use git_gate_repo::diff::SavedDiff;
use git_gate_repo::{Repo, files};

use crate::Project;
use crate::project::Source;

pub struct FoundPolicy {
    pub policy: Policy,
    pub source: Source,
    /// Where it is a checkout's edit that no change is held to yet: why not.
    pub not_in_force: Option<String>,
}

/// The policy that changes are held to. A named file needs no repository.
pub fn in_force(cwd: &Path, config: Option<&Path>) -> Result<FoundPolicy> {
    match config {
        Some(path) => in_file(path),
        None => of_project(Repo::discover(cwd)?),
    }
}

/// As [`in_force`], but the checkout's own file comes before the default branch's, so that an edit
/// can be checked before it is merged.
pub fn being_edited(cwd: &Path, config: Option<&Path>) -> Result<FoundPolicy> {
    if let Some(path) = config {
        return in_file(path);
    }
    let repo = Repo::discover(cwd)?;
    let own = repo.work_dir().map(|dir| dir.join(policy::PATH));
    let Some(own) = own.filter(|file| file.exists() && repo.config("gate.policy").is_none()) else {
        return of_project(repo);
    };
    let edited = in_file(&own)?;
    let why = match of_project(repo) {
        Ok(found) if found.policy.has_settings_of(&edited.policy) => return Ok(found),
        Ok(found) => format!("it differs from {}", found.source),
        Err(refusal) => refusal.message,
    };
    Ok(FoundPolicy { not_in_force: Some(why), ..edited })
}

pub fn security_decision(
    policy: &Policy,
    (source, target): (&BranchName, &BranchName),
    diff_file: &Path,
) -> Result<SecurityDecision> {
    let diff = SavedDiff::read(diff_file)?;
    let paths: Vec<_> = diff.paths.iter().map(String::as_str).collect();
    Ok(policy.security_decision(Some(source), target, &paths, &diff.patch))
}

fn of_project(repo: Repo) -> Result<FoundPolicy> {
    let Project { policy, source, .. } = Project::read(repo, None)?;
    Ok(FoundPolicy { policy, source, not_in_force: None })
}

fn in_file(path: &Path) -> Result<FoundPolicy> {
    let source = Source::File(path.to_owned());
    let policy = Policy::parse(&files::read_limited(path, policy::LIMIT)?);
    Ok(FoundPolicy { policy: policy.map_err(|it| it.during(&source))?, source, not_in_force: None })
}
