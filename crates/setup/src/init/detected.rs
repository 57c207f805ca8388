//! Finds the projects of a checkout, and keeps the commands whose programs this machine has.

use std::collections::BTreeSet;
use std::path::Path;

use git_gate_core::{Result, text};
use git_gate_flow::workspace::missing_programs;
use git_gate_repo::Repo;
use schemars::JsonSchema;
use serde::Serialize;

use super::lock_files::{self, LockFile};
use super::projects::{self, Folder, MANIFESTS, Project};

/// What is under one of these is no project of the repository's own.
const PASSED_OVER: &str = "bench benches doc docs example examples fixtures node_modules samples test testdata tests third_party vendor";

/// How many folders deep a project may be.
const DEPTH: usize = 3;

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
        let listed = repo
            .git()
            .args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
            .bytes()?;
        let listed = String::from_utf8_lossy(&listed);
        let files: Vec<_> =
            listed.split('\0').map(|path| path.rsplit_once('/').unwrap_or(("", path))).collect();
        let own = || files.iter().filter(|(folder, _)| is_own(folder));
        let folders: BTreeSet<_> =
            own().filter(|(_, name)| MANIFESTS.contains(name)).map(|it| it.0).collect();

        let mut found: Vec<Project> = Vec::new();
        for path in folders.into_iter().chain([""]).collect::<BTreeSet<_>>() {
            let mut here = projects::in_folder(Folder { top, path });
            here.retain(|new| found.iter().all(|outer| !outer.covers(new)));
            found.extend(here);
        }
        // A task that the project wrote itself knows better than any guess.
        let task = projects::own_task(Folder { top, path: "" })
            .filter(|it| missing_programs(it, top).is_empty());

        let named = |names: &'static str| names.split(' ').map(str::to_owned);
        let locks =
            own().filter_map(|(path, name)| lock_files::named(Folder { top, path }, name, &files));
        let locks: Vec<_> = locks.collect();
        let mut detected = Self {
            lock_files: Vec::from_iter(BTreeSet::from_iter(locks.iter().map(|it| it.name.clone()))),
            locks,
            rules_docs: named("AGENTS.md CLAUDE.md")
                .filter(|file| top.join(file).is_file())
                .collect(),
            ..Self::default()
        };
        for project in found {
            let commands = project.setup.iter().map(|it| &it.run).chain([&project.test]);
            let missing = commands.flat_map(|it| missing_programs(it, top)).next();
            match missing.or(project.missing.clone()) {
                Some(_) if task.is_some() => {}
                Some(missing) => detected.left_out.push(LeftOut { test: project.test, missing }),
                None => detected.add(project),
            }
        }
        task.into_iter().for_each(|task| detected.tests = vec![task.to_owned()]);
        Ok(detected)
    }

    fn add(&mut self, mut project: Project) {
        project.setup.take_if(|step| self.setup.contains(&step.run));
        self.setup.extend(project.setup.iter().map(|step| step.run.clone()));
        self.tests.push(project.test.clone());
        let keep: Vec<_> =
            project.keep.iter().filter(|it| !self.keep.contains(it)).cloned().collect();
        self.keep.extend(keep);
        self.reproduce = self.reproduce.take().or(project.reproduce.clone());
        self.projects.push(project);
    }
}

fn is_own(folder: &str) -> bool {
    let is_passed_over =
        |part: &str| part.starts_with(['.', '-']) || PASSED_OVER.split(' ').any(|it| it == part);
    folder.split('/').count() <= DEPTH
        && !folder.split('/').any(is_passed_over)
        && text::line(folder) == folder
}
