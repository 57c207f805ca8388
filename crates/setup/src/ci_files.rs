//! Writes the recipes and the workflow into a project. It overwrites nothing.

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::policy::ForgeChoice;
use git_gate_forge::{ForgeKind, choose_remote, locate};
use git_gate_repo::{Repo, files};
use schemars::JsonSchema;
use serde::Serialize;

const RECIPES: &str = ".orchestration/gate.just";
const WORKFLOW: &str = ".github/workflows/git-gate.yml";

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct CiFiles {
    /// From the top of the checkout.
    pub written: Vec<PathBuf>,
    /// They were there already.
    pub kept: Vec<PathBuf>,
    /// What is left for the user to do.
    pub steps: Vec<String>,
}

pub fn write(repo: &Repo) -> Result<CiFiles> {
    let mut done = CiFiles::default();
    done.create(repo, RECIPES, include_str!("../../../hooks/gate.just"))?;

    let import = format!("import '{RECIPES}'");
    let justfile = files::entries(repo.top())?.into_iter().find(|path| {
        let name = path.file_name().unwrap_or_default();
        name.eq_ignore_ascii_case("justfile") || name.eq_ignore_ascii_case(".justfile")
    });
    match justfile {
        None => {
            let default = "default:\n    @just --list\n";
            done.create(repo, "Justfile", &format!("{import}\n\n{default}"))?;
        }
        Some(path) => {
            let theirs = files::read_limited(&path, 1 << 20)?;
            if !String::from_utf8_lossy(&theirs).contains(RECIPES) {
                done.steps.push(format!("add this line to {}: {import}", path.display()));
            }
        }
    }

    let location = locate(repo, choose_remote(repo).as_ref(), ForgeChoice::Auto)?;
    if location.is_some_and(|location| location.kind == ForgeKind::Github)
        && done.create(repo, WORKFLOW, include_str!("../../../hooks/github-workflow.yml"))?
    {
        done.steps.push(format!("set GATE_SOURCE and GATE_COMMIT in {WORKFLOW}"));
        done.steps.push(format!(
            "list the keys that may sign a clearance in {}",
            git_gate_flow::sync::SIGNERS
        ));
    }
    Ok(done)
}

impl CiFiles {
    fn create(&mut self, repo: &Repo, file: &str, contents: &str) -> Result<bool> {
        let path = repo.top().join(file);
        let is_new = path.symlink_metadata().is_err();
        if is_new {
            files::replace(&path, contents, 0o666)?;
        }
        if is_new { &mut self.written } else { &mut self.kept }.push(file.into());
        Ok(is_new)
    }
}
