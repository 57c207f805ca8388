//! Writes a first policy from what is on this machine and in the checkout.

mod checkout;
mod ci_calls;
mod detected;
mod kinds;
mod lock_files;
mod projects;
mod text;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use git_gate_core::id::BranchName;
use git_gate_core::policy::{self, Vendor};
use git_gate_core::text::wire_name;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files::{self, At};
use git_gate_repo::{Repo, environment};
use schemars::JsonSchema;
use serde::Serialize;

pub use self::detected::Detected;
use git_gate_flow::Project;
use git_gate_flow::project::Source;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Written {
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    pub default_branch: BranchName,
    /// The agent CLIs on PATH.
    pub agents: Vec<Vendor>,
    #[serde(flatten)]
    pub detected: Detected,
    /// What puts the policy in force.
    pub next_commands: Vec<String>,
}

fn as_text<S: serde::Serializer>(path: &std::path::Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

/// Refuses, with the code `policy-exists`, where the checkout or the default branch has one.
pub fn write_policy(repo: Repo) -> Result<Written> {
    let dir = repo.work_dir().map(PathBuf::from).ok_or_else(|| {
        let message = "a bare repository has no checkout to write a policy in";
        Refusal::new(Code::NoCheckout, message, "run git gate init in a clone or a worktree")
    })?;
    let path = dir.join(policy::PATH);
    if path.symlink_metadata().is_ok() {
        return Err(exists(&path.display(), "edit it, then run: git gate policy validate"));
    }
    let project = Project::read(repo, None)?;
    if let Source::Branch(revision) = &project.source {
        let revision = git_gate_core::text::shell(revision);
        let hint = format!("to edit it here: git restore --source {revision} :/{}", policy::PATH);
        return Err(exists(&project.source, &hint));
    }

    let mut next_commands = Vec::new();
    let mut default_branch = project.default_branch.clone();
    let current = project.repo.current_branch()?;
    // In a repository whose only branch is, say, `trunk`, no policy would ever be read.
    if project.tip(&default_branch)?.is_none()
        && let Some(current) = current.filter(|current| *current != default_branch)
    {
        next_commands.push(format!("git config gate.defaultBranch {}", current.word()));
        default_branch = current;
    }
    let file = format!(":/{}", policy::PATH);
    next_commands.push(format!("git add {file} && git commit -m 'Add a review policy' {file}"));

    let is_on_path =
        |vendor: &Vendor| environment::find_program(&wire_name(vendor), &dir).is_some();
    let agents = Vendor::ALL.into_iter().filter(is_on_path);
    let detected = Detected::in_checkout(&project.repo, &dir)?;
    let written =
        Written { path, default_branch, agents: agents.collect(), detected, next_commands };
    files::create_parent(&written.path)?;
    File::create_new(&written.path)
        .and_then(|mut file| file.write_all(text::policy(&written).as_bytes()))
        .at("write", &written.path)?;
    Ok(written)
}

fn exists(place: &impl std::fmt::Display, hint: &str) -> Refusal {
    Refusal::new(Code::PolicyExists, format!("there is a policy already: {place}"), hint)
}
