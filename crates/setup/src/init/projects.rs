//! Tells from the files in one folder how it is set up and tested. Runs none of its code.

use std::io::Read;
use std::path::Path;

use git_gate_core::text;
use git_gate_repo::process::Command;
use git_gate_repo::{environment, files};

/// A folder with one of these may be a project.
pub const MANIFESTS: [&str; 8] = [
    "Cargo.toml",
    "conftest.py",
    "go.mod",
    "gradlew",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "pytest.ini",
];

/// A larger manifest is passed over.
const LIMIT: u64 = 1 << 20;

/// A lock file, and its package manager's commands to install and to test.
const NODE: [(&str, &str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn test"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    ("package-lock.json", "npm ci", "npm test"),
];

/// Words of a `test` script, and how that runner runs one file.
const NODE_RUNNERS: [(&str, &str); 4] = [
    ("vitest", "npx --no-install vitest run"),
    ("jest", "npx --no-install jest --runTestsByPath"),
    ("mocha", "npx --no-install mocha"),
    ("node --test", "node --test"),
];

const FILE: &str = r#""$GIT_GATE_REPRODUCTION""#;

#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub top: &'a Path,
    /// From the top, and empty for the top itself.
    pub path: &'a str,
}

/// Its commands and paths are all from the top.
#[derive(Clone, Debug, Default)]
pub struct Project {
    language: &'static str,
    pub folder: String,
    pub test: String,
    pub setup: Option<Setup>,
    pub keep: Vec<String>,
    pub reproduce: Option<String>,
    /// What it needs and this machine lacks, beyond the programs that it names.
    pub missing: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Setup {
    pub run: String,
    pub inputs: Vec<String>,
}

impl Project {
    /// Whether its test command runs the other's tests too. Go's stops at another module.
    pub fn covers(&self, inner: &Self) -> bool {
        self.language == inner.language
            && self.language != "go"
            && Path::new(&inner.folder).starts_with(&self.folder)
    }

    /// Unique among a checkout's projects.
    pub fn name(&self) -> String {
        let words = self.folder.split('/').filter(|it| !it.is_empty()).chain([self.language]);
        words.collect::<Vec<_>>().join("-")
    }
}

impl Folder<'_> {
    pub(super) fn file(self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) }
    }

    fn has(self, name: &str) -> bool {
        self.top.join(self.file(name)).is_file()
    }

    fn read(self, name: &str) -> String {
        let bytes = self
            .has(name)
            .then(|| files::read_limited(&self.top.join(self.file(name)), LIMIT).ok());
        text::without_bom(&String::from_utf8_lossy(&bytes.flatten().unwrap_or_default())).to_owned()
    }

    /// A lock file may be too large to read whole.
    pub(super) fn start_of(self, name: &str) -> String {
        let mut start = Vec::new();
        let file = std::fs::File::open(self.top.join(self.file(name)));
        _ = file.and_then(|it| it.take(1000).read_to_end(&mut start));
        text::without_bom(&String::from_utf8_lossy(&start)).to_owned()
    }

    pub(super) fn run(self, command: &str) -> String {
        if self.path.is_empty() {
            command.to_owned()
        } else {
            format!("cd {} && {command}", text::shell(self.path))
        }
    }

    /// `reproduce` takes a path from the top, so only a project there offers one.
    fn project(
        self,
        language: &'static str,
        test: &str,
        keep: &[&str],
        reproduce: Option<String>,
    ) -> Project {
        Project {
            language,
            folder: self.path.to_owned(),
            test: self.run(test),
            keep: keep.iter().map(|it| self.file(it)).collect(),
            reproduce: reproduce.filter(|_| self.path.is_empty()),
            ..Project::default()
        }
    }
}

pub fn in_folder(folder: Folder<'_>) -> Vec<Project> {
    let plain = |file, language, test, keep: &[&str], reproduce| {
        folder.has(file).then(|| folder.project(language, test, keep, reproduce))
    };
    let cargo = format!(r#"cargo test --workspace --test "$(basename {FILE} .rs)""#);
    let projects = [
        plain("Cargo.toml", "rust", "cargo test --workspace", &["target"], Some(cargo)),
        node(folder),
        python(folder),
        plain(
            "go.mod",
            "go",
            "go test ./...",
            &[],
            Some(format!(r#"go test "./$(dirname {FILE})""#)),
        ),
        plain("gradlew", "gradle", "./gradlew test", &[], None),
        plain("pom.xml", "maven", "mvn -B test", &[], None),
    ];
    projects.into_iter().flatten().collect()
}

fn node(folder: Folder<'_>) -> Option<Project> {
    let manifest: serde_json::Value = serde_json::from_str(&folder.read("package.json")).ok()?;
    // `npm init` writes a script that only fails.
    let script =
        manifest["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"))?;
    // The packages of a workspace share the lock file at its top.
    let above = Path::new(folder.path)
        .ancestors()
        .filter_map(Path::to_str)
        .map(|path| Folder { path, ..folder });
    let locked = above
        .flat_map(|at| NODE.map(|manager| (at, manager)))
        .find(|(at, (lock, ..))| at.has(lock));
    let (at, (lock, install, test)) =
        locked.unwrap_or((folder, ("", "npm install --no-package-lock", "npm test")));
    let inputs =
        [lock, "package.json"].into_iter().filter(|it| !it.is_empty()).map(|it| at.file(it));
    let runner = NODE_RUNNERS.iter().find(|(words, _)| script.contains(words));
    let mut project = folder.project(
        "node",
        test,
        &["node_modules"],
        runner.map(|(_, run)| format!("{run} {FILE}")),
    );
    project.keep.extend((at.path != folder.path).then(|| at.file("node_modules")));
    Some(Project {
        setup: Some(Setup { run: at.run(install), inputs: inputs.collect() }),
        ..project
    })
}

fn python(folder: Folder<'_>) -> Option<Project> {
    (folder.has("pytest.ini")
        || folder.has("conftest.py")
        || folder.read("pyproject.toml").contains("pytest"))
    .then_some(())?;
    let project =
        |test, keep| folder.project("python", test, keep, Some(format!("{test} -q {FILE}")));
    Some(if folder.has("uv.lock") {
        project("uv run --locked pytest", &[".venv"])
    } else if folder.has("poetry.lock") {
        let setup = Setup { run: folder.run("poetry install"), inputs: Vec::new() };
        Project { setup: Some(setup), ..project("poetry run pytest", &[]) }
    } else if python_has_pytest() {
        project("python3 -m pytest", &[])
    } else if environment::find_program("pytest", folder.top).is_some() {
        project("pytest", &[])
    } else {
        Project { missing: Some("pytest".to_owned()), ..project("python3 -m pytest", &[]) }
    })
}

/// Asked outside the checkout, so that none of its files is imported.
fn python_has_pytest() -> bool {
    let asked = Command::new("python3").args(["-c", "import pytest"]).dir(Path::new("/")).output();
    asked.is_ok_and(|it| it.status.success())
}

pub fn own_task(folder: Folder<'_>) -> Option<&'static str> {
    let runners = [
        (["justfile", "Justfile", ".justfile"], "just test"),
        (["GNUmakefile", "makefile", "Makefile"], "make test"),
    ];
    let has_task = |file: &&str| folder.read(file).lines().any(is_test_task);
    runners.into_iter().find(|(files, _)| files.iter().any(has_task)).map(|(_, run)| run)
}

/// `test:` or `test *args:`, but not a variable, nor a recipe that needs an argument.
fn is_test_task(line: &str) -> bool {
    let Some((head, rest)) = line.trim_start_matches('@').split_once(':') else { return false };
    let mut words = head.split(' ');
    let is_optional = |word: &str| word.is_empty() || word.starts_with('*') || word.contains('=');
    words.next() == Some("test")
        && !rest.trim_start_matches(':').starts_with('=')
        && words.all(|word| is_optional(word) && !word.starts_with(['=', '?', '+']))
}
