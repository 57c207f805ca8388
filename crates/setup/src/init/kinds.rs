//! The kinds of project that `init` knows, and how each is set up and tested.

mod cmake;
mod dotnet;
mod node;
mod python;
mod ruby;
mod tasks;

use super::checkout::Folder;

/// One way to build and test a project.
#[derive(Debug)]
pub struct Kind {
    /// A folder gets one build for each language.
    pub language: &'static str,
    /// A folder with one of these files may be such a project. A `*` starts a name.
    pub files: &'static str,
    /// How CI calls it. See [`super::ci_calls::CiCalls::has`].
    pub runner: &'static str,
    /// `None` if the folder is no such project after all.
    pub build: fn(Folder<'_>) -> Option<Build>,
}

/// The language of a task that the project wrote itself. At the top, it stands for all its tests.
pub const TASK: &str = "task";

const PYTHON: &str =
    "pyproject.toml setup.cfg setup.py pytest.ini conftest.py tox.ini requirements.txt";

const fn row(
    language: &'static str,
    files: &'static str,
    runner: &'static str,
    build: fn(Folder<'_>) -> Option<Build>,
) -> Kind {
    Kind { language, files, runner, build }
}

/// A language gets the first of its rows that CI calls, or else the first that is installed.
pub static KINDS: [Kind; 19] = [
    row(TASK, "justfile Justfile .justfile", "just test", tasks::just),
    row(TASK, "GNUmakefile makefile Makefile", "make test", tasks::make),
    row("rust", "Cargo.toml", "cargo test|nextest", cargo),
    row("node", "package.json", "npm|pnpm|yarn|bun test|t", node::test_script),
    row("node", "deno.json deno.jsonc deno.lock mod.ts", "deno test", node::deno),
    row("python", "uv.lock poetry.lock", "pytest|py.test", python::locked_pytest),
    row("python", "tox.ini tox.toml setup.cfg pyproject.toml", "tox", python::tox),
    row("python", "noxfile.py", "nox", python::nox),
    row("python", PYTHON, "pytest|py.test", python::pytest),
    row("python", PYTHON, "unittest", python::unittest),
    row("go", "go.mod", "go test", go),
    row("java", "gradlew", "gradle|gradlew test|check|build", |_| plain("./gradlew test")),
    row("java", "pom.xml", "mvn|mvnw test|verify|package|install", maven),
    row("java", "build.gradle build.gradle.kts", "gradle|gradlew test|check|build", gradle),
    row(cmake::LANGUAGE, "CMakeLists.txt", "cmake|ctest", cmake::ctest),
    row("ruby", "Gemfile", "rspec", ruby::rspec),
    row("ruby", "Rakefile", "rake", ruby::rake),
    row("dotnet", "*.sln *.slnx *.csproj *.fsproj", "dotnet test", dotnet::test),
    row("elixir", "mix.exs", "mix test|coveralls", mix),
];

pub use self::cmake::LANGUAGE as CMAKE;

/// A language, a file, and the text by which that file declares projects further down.
const MEMBERS: [(&str, &str, &str); 9] = [
    ("rust", "Cargo.toml", "[workspace"),
    ("node", "package.json", "\"workspaces\""),
    ("node", "pnpm-workspace.yaml", "packages"),
    ("node", "lerna.json", "packages"),
    ("java", "pom.xml", "<module>"),
    ("java", "settings.gradle", "include"),
    ("java", "settings.gradle.kts", "include"),
    (CMAKE, "CMakeLists.txt", "add_subdirectory"),
    ("elixir", "mix.exs", "apps_path"),
];

pub fn has_members(folder: Folder<'_>, language: &str) -> bool {
    let declares = |file, mark| folder.read(file).to_lowercase().contains(mark);
    MEMBERS.iter().any(|&(of, file, mark)| of == language && declares(file, mark))
}

/// The path of a reviewer's test.
const FILE: &str = r#""$GIT_GATE_REPRODUCTION""#;

/// How a project is tested. `test` and `reproduce` are run in its folder.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub test: String,
    pub setup: Option<Setup>,
    /// From the top.
    pub keep: Vec<String>,
    pub reproduce: Option<String>,
    /// What it needs and this machine lacks, beyond the programs that it names.
    pub missing: Option<String>,
}

/// Its command and paths are from the top.
#[derive(Clone, Debug)]
pub struct Setup {
    pub run: String,
    pub inputs: Vec<String>,
}

impl Kind {
    pub fn is_marked_by(&self, name: &str) -> bool {
        let matches = |it: &str| it.strip_prefix('*').map_or(it == name, |end| name.ends_with(end));
        self.files.split(' ').any(matches)
    }
}

impl Build {
    fn new(test: impl Into<String>) -> Self {
        Self { test: test.into(), ..Self::default() }
    }

    fn keep(mut self, folder: Folder<'_>, names: &str) -> Self {
        self.keep.extend(names.split(' ').map(|name| folder.file(name)));
        self
    }

    fn setup(self, folder: Folder<'_>, run: &str, inputs: &[&str]) -> Self {
        let inputs = inputs.iter().map(|name| folder.file(name)).collect();
        Self { setup: Some(Setup { run: folder.run(run), inputs }), ..self }
    }

    fn reproduce(self, run: String) -> Self {
        Self { reproduce: Some(run), ..self }
    }
}

fn plain(test: &str) -> Option<Build> {
    Some(Build::new(test))
}

fn cargo(folder: Folder<'_>) -> Option<Build> {
    let one = format!(r#"cargo test --workspace --test "$(basename {FILE} .rs)""#);
    Some(Build::new("cargo test --workspace").keep(folder, "target").reproduce(one))
}

fn go(_: Folder<'_>) -> Option<Build> {
    Some(Build::new("go test ./...").reproduce(format!(r#"go test "./$(dirname {FILE})""#)))
}

/// With no wrapper, it is often only a way to package a project in another language.
fn gradle(folder: Folder<'_>) -> Option<Build> {
    folder.files().any(|it| it.contains("src/test/")).then(|| Build::new("gradle test"))
}

fn maven(folder: Folder<'_>) -> Option<Build> {
    let program = if folder.has("mvnw") { "./mvnw" } else { "mvn" };
    // The flag holds for each module, and one of several may well have no tests.
    let flag = if folder.read("pom.xml").contains("<module>") { "" } else { " -DfailIfNoTests" };
    plain(&format!("{program} -B test{flag}"))
}

fn mix(folder: Folder<'_>) -> Option<Build> {
    // Only when it is given a folder does Mix fail on finding no test file.
    let has_tests = folder.files().any(|it| it.starts_with("test/"));
    let is_usual = has_tests && !folder.read("mix.exs").contains("test_paths");
    let build = Build::new(if is_usual { "mix test test" } else { "mix test" });
    let build = build.setup(folder, "mix deps.get", &["mix.exs", "mix.lock"]);
    Some(build.keep(folder, "deps _build").reproduce(format!("mix test {FILE}")))
}
