//! Finds the projects of a checkout, and keeps the commands whose programs this machine has.

use std::collections::BTreeSet;
use std::path::Path;

use git_gate_core::Result;
use git_gate_repo::Repo;
use schemars::JsonSchema;
use serde::Serialize;

use super::checkout::{Checkout, is_own, split};
use super::lock_files::{self, LockFile};
use super::projects::{self, Project};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Detected {
    pub tests: Vec<String>,
    pub setup: Vec<String>,
    pub keep: Vec<String>,
    pub lock_files: Vec<String>,
    pub rules_docs: Vec<String>,
    /// The command for the policy's `reproduce`.
    pub reproduce: Option<String>,
    /// The tests that were not written, since a program is missing.
    pub left_out: Vec<LeftOut>,
    #[serde(skip)]
    pub(super) projects: Vec<Project>,
    #[serde(skip)]
    pub(super) locks: Vec<LockFile>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LeftOut {
    pub test: String,
    pub missing: String,
}

impl Detected {
    pub(super) fn in_checkout(repo: &Repo, top: &Path) -> Result<Self> {
        let checkout = Checkout::read(repo, top)?;
        let files = Vec::from_iter(checkout.files.iter().map(|it| split(it)));
        let own = files.iter().filter(|(folder, _)| is_own(folder));
        let locks =
            own.filter_map(|(path, name)| lock_files::named(checkout.folder(path), name, &files));
        let locks: Vec<_> = locks.collect();
        let named = |names: &'static str| names.split(' ').map(str::to_owned);
        let mut detected = Self {
            lock_files: Vec::from_iter(BTreeSet::from_iter(locks.iter().map(|it| it.name.clone()))),
            locks,
            rules_docs: named("AGENTS.md CLAUDE.md")
                .filter(|file| top.join(file).is_file())
                .collect(),
            ..Self::default()
        };
        let found = projects::in_checkout(&checkout);
        let task = found.iter().find(|it| it.is_task() && it.build.missing.is_none()).cloned();
        for project in found {
            match project.build.missing.clone() {
                Some(_) if task.is_some() => {}
                Some(missing) => {
                    detected.left_out.push(LeftOut { test: project.build.test, missing })
                }
                None => detected.add(project),
            }
        }
        task.into_iter().for_each(|task| detected.tests = vec![task.build.test]);
        Ok(detected)
    }

    fn add(&mut self, mut project: Project) {
        let build = &mut project.build;
        build.setup.take_if(|step| self.setup.contains(&step.run));
        self.setup.extend(build.setup.iter().map(|step| step.run.clone()));
        self.tests.push(build.test.clone());
        let keep: Vec<_> =
            build.keep.iter().filter(|it| !self.keep.contains(it)).cloned().collect();
        self.keep.extend(keep);
        self.reproduce = self.reproduce.take().or(build.reproduce.clone());
        self.projects.push(project);
    }
}
