//! Finds the projects of a checkout, and chooses one build for each.

use std::collections::BTreeSet;
use std::path::Path;

use git_gate_flow::workspace::missing_programs;

use super::checkout::{Checkout, Folder, is_own, split};
use super::ci_calls::CiCalls;
use super::kinds::{Build, CMAKE, KINDS, Kind, TASK, has_members};

#[derive(Clone, Debug)]
pub struct Project {
    kind: &'static Kind,
    folder: String,
    /// All its commands are run from the top.
    pub build: Build,
    is_called_by_ci: bool,
}

impl Project {
    fn of(kind: &'static Kind, folder: Folder<'_>, ci: &CiCalls) -> Option<Self> {
        let mut build = (kind.build)(folder)?;
        build.test = folder.run(&build.test);
        // `reproduce` takes a path from the top, so only a project there offers one.
        build.reproduce.take_if(|_| !folder.path.is_empty());
        let commands = [&build.test].into_iter().chain(build.setup.iter().map(|it| &it.run));
        let missing = commands.flat_map(|it| missing_programs(it, folder.checkout.top)).next();
        build.missing = missing.or(build.missing);
        // In a build folder, `make test` is another Makefile's.
        let is_called_by_ci = ci.has(kind.runner, folder.path, kind.language == TASK);
        Some(Self { kind, folder: folder.path.to_owned(), build, is_called_by_ci })
    }

    pub fn is_task(&self) -> bool {
        self.kind.language == TASK
    }

    /// Whether its test command runs the other's tests too, or they belong to its second build.
    /// Python's runners all find the same tests, and Deno's looks in every folder.
    fn covers(&self, inner: &Self, checkout: &Checkout<'_>) -> bool {
        let (language, folder) = (self.kind.language, checkout.folder(&self.folder));
        let is_own_workspace =
            || checkout.folder(&inner.folder).read("Cargo.toml").contains("[workspace]");
        let is_excluded = || {
            let manifest = folder.read("Cargo.toml");
            let lists = manifest.split("\nexclude").skip(1).filter_map(|it| it.split(']').next());
            let mut paths = lists.flat_map(|it| it.split(['"', '\'']).skip(1).step_by(2));
            paths.any(|it| Path::new(&inner.folder).starts_with(Path::new(&self.folder).join(it)))
        };
        language == inner.kind.language
            && Path::new(&inner.folder).starts_with(&self.folder)
            && match self.kind.runner == inner.kind.runner {
                _ if language == "python" => true,
                true if self.kind.runner == "deno test" => true,
                true if language == "rust" && (is_own_workspace() || is_excluded()) => false,
                true => has_members(folder, language),
                false => inner.kind.files.split(' ').any(|it| folder.has(it)),
            }
    }

    /// Unique among a checkout's projects. Without `test`, one in a folder `lint` would be taken for a linter.
    pub fn name(&self) -> String {
        let words = self.folder.split('/').filter(|it| !it.is_empty()).chain([self.kind.language]);
        words.chain((!self.folder.is_empty()).then_some("test")).collect::<Vec<_>>().join("-")
    }
}

/// From the top down. A build whose program is missing is among them if it is the only one, or the
/// one that CI calls. A task is among them only if it stands for all the others.
pub fn in_checkout(checkout: &Checkout<'_>) -> Vec<Project> {
    let ci = CiCalls::of(checkout);
    let mut marked = BTreeSet::new();
    for (folder, name) in checkout.files.iter().map(|it| split(it)) {
        for (row, kind) in KINDS.iter().enumerate().filter(|it| it.1.is_marked_by(name)) {
            // .NET's tests are projects of their own, mostly under `tests`.
            let folder = if kind.language == "dotnet" { "" } else { folder };
            marked.extend(is_own(folder).then_some((folder, row)));
        }
    }
    let mut found: Vec<Project> = Vec::new();
    let marked = Vec::from_iter(marked);
    let is_one_project = |a: &(&str, usize), b: &(&str, usize)| {
        a.0 == b.0 && KINDS[a.1].language == KINDS[b.1].language
    };
    for rows in marked.chunk_by(is_one_project) {
        let builds = rows
            .iter()
            .filter_map(|&(path, row)| Project::of(&KINDS[row], checkout.folder(path), &ci));
        let builds = Vec::from_iter(builds);
        if !builds.iter().any(|new| found.iter().any(|outer| outer.covers(new, checkout))) {
            found.extend(choose(builds));
        }
    }
    let others = Vec::from_iter(found.iter().filter(|it| !it.is_task()).cloned());
    found.retain(|it| !it.is_task() || stands_for_all(it, &others, checkout.folder("")));
    found
}

/// Chooses among one project's builds.
fn choose(mut builds: Vec<Project>) -> Vec<Project> {
    builds.sort_by_key(|it| (!it.is_called_by_ci, it.build.missing.is_some()));
    let installed = builds.iter().position(|it| it.build.missing.is_none());
    let chosen = BTreeSet::from_iter(installed.into_iter().chain([0]));
    chosen.into_iter().filter_map(|index| builds.get(index).cloned()).collect()
}

/// A task that the project wrote itself knows better than any guess, but not better than its CI.
fn stands_for_all(task: &Project, others: &[Project], top: Folder<'_>) -> bool {
    let makefile =
        ["GNUmakefile", "makefile", "Makefile"].map(|it| top.read(it)).concat().to_lowercase();
    let is_preferred = |other: &Project| {
        // A Makefile that does not call CMake is a second build, and often has few of the tests.
        let is_second_build = other.kind.language == CMAKE
            && task.kind.runner.starts_with("make")
            && !makefile.contains("cmake");
        match (task.is_called_by_ci, other.is_called_by_ci) {
            (false, true) => true,
            (true, false) => false,
            _ => is_second_build,
        }
    };
    !others.iter().any(|it| it.folder.is_empty() && is_preferred(it))
}
