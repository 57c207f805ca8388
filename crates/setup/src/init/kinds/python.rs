//! pytest, unittest, tox and nox.

use std::path::Path;

use git_gate_repo::environment;
use git_gate_repo::process::Command;

use super::{Build, FILE};
use crate::init::checkout::{Folder, split};

const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"];

/// What projects call the environment or the session for their tests.
const NAMES: [&str; 5] = ["tests", "test", "pytest", "unit", "unit_tests"];

fn names_pytest(folder: Folder<'_>) -> bool {
    let files = ["pytest.ini", "conftest.py", "tests/conftest.py", "test/conftest.py"];
    let requirements =
        folder.files().filter(|it| it.contains("requirements") && it.ends_with(".txt"));
    let mut manifests = requirements.filter(|it| !it.contains('/')).chain(MANIFESTS);
    files.iter().any(|it| folder.has(it))
        || manifests.any(|it| folder.read(it).contains("pytest"))
        || test_files(folder).take(20).any(|it| folder.read(it).contains("import pytest"))
}

/// Those of a project further down do not count.
fn test_files<'a>(folder: Folder<'a>) -> impl Iterator<Item = &'a str> {
    folder.files().filter(move |path| {
        let (name, below) = (split(path).1, path.split_once('/').map(|it| it.0));
        (name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py"))
            && below.is_none_or(|it| {
                matches!(it, "test" | "tests" | "src") || folder.has(&format!("{it}/__init__.py"))
            })
    })
}

fn with_pytest(test: &str) -> Build {
    Build::new(test).reproduce(format!("{test} -q {FILE}"))
}

pub(super) fn locked_pytest(folder: Folder<'_>) -> Option<Build> {
    names_pytest(folder).then(|| match folder.has("uv.lock") {
        true => with_pytest("uv run --locked pytest").keep(folder, ".venv"),
        false => with_pytest("poetry run pytest").setup(folder, "poetry install", &[]),
    })
}

pub(super) fn pytest(folder: Folder<'_>) -> Option<Build> {
    let is_locked = folder.has("uv.lock") || folder.has("poetry.lock");
    match names_pytest(folder) {
        true => (!is_locked).then_some(())?,
        false => _ = test_files(folder).next()?,
    }
    let run = |program: &str| with_pytest(&from_source(folder, program));
    Some(if python_has_pytest() {
        run("python3 -m pytest")
    } else if environment::find_program("pytest", folder.checkout.top).is_some() {
        run("pytest")
    } else {
        Build { missing: Some("pytest".to_owned()), ..run("python3 -m pytest") }
    })
}

pub(super) fn unittest(folder: Folder<'_>) -> Option<Build> {
    let mut files = test_files(folder).filter(|_| !names_pytest(folder));
    let (at, _) = split(files.find(|it| folder.read(it).contains("unittest"))?);
    // It looks only in packages, unless it is told where to start.
    let is_plain_folder =
        matches!(at, "test" | "tests") && !folder.has(&format!("{at}/__init__.py"));
    let start = if is_plain_folder { at } else { "." };
    // Before Python 3.12, it passes when it finds no test.
    let finds_one = "python3 -c 'import sys, unittest; \
        sys.exit(not unittest.TestLoader().discover(sys.argv[1]).countTestCases())'";
    let [run, finds_one] = ["python3 -m unittest", finds_one].map(|it| from_source(folder, it));
    let build = Build::new(format!("{run} discover -s {start} && {finds_one} {start}"));
    Some(build.reproduce(format!("{run} {FILE}")))
}

/// A package under `src` cannot be imported from the top.
fn from_source(folder: Folder<'_>, command: &str) -> String {
    let is_under_src = folder.files().any(|it| it.starts_with("src/") && it.ends_with(".py"));
    format!("{}{command}", if is_under_src { "PYTHONPATH=src " } else { "" })
}

/// Asked outside the checkout, so that none of its files is imported.
fn python_has_pytest() -> bool {
    let asked = Command::new("python3").args(["-c", "import pytest"]).dir(Path::new("/")).output();
    asked.is_ok_and(|it| it.status.success())
}

/// The runner as the project's lock file has it, if it is there.
fn launched(folder: Folder<'_>, runner: &str, args: &str) -> Build {
    match folder.read("uv.lock").contains(&format!("\nname = \"{runner}\"\n")) {
        true => Build::new(format!("uv run --locked {runner} {args}")).keep(folder, ".venv"),
        false => Build::new(format!("{runner} {args}")),
    }
}

pub(super) fn tox(folder: Folder<'_>) -> Option<Build> {
    let files = [
        ("tox.ini", "[testenv"),
        ("tox.toml", ""),
        ("setup.cfg", "[tox:tox]"),
        ("pyproject.toml", "[tool.tox"),
    ];
    let mut texts = files.into_iter().map(|(file, mark)| (folder.read(file), mark));
    let (settings, _) = texts.find(|(text, mark)| !text.is_empty() && text.contains(mark))?;
    let has_section = |name: &&str| {
        [":", "."].iter().any(|before| settings.contains(&format!("env{before}{name}]")))
    };
    // With no `-e`, it would ask for every version of Python that the project supports.
    let name = NAMES.into_iter().find(has_section).unwrap_or("py");
    let build = launched(folder, "tox", &format!("-e {name}")).keep(folder, ".tox");
    let takes_a_file = settings.lines().any(|it| it.contains("pytest") && it.contains("{posargs"));
    // One file alone would fail a check of coverage, whatever it tests.
    let reproduce =
        (takes_a_file && !settings.contains("cov")).then(|| format!("{} -- {FILE}", build.test));
    Some(Build { reproduce, ..build })
}

pub(super) fn nox(folder: Folder<'_>) -> Option<Build> {
    let sessions = folder.read("noxfile.py");
    let name = NAMES.into_iter().find(|name| sessions.contains(&format!("\ndef {name}(")))?;
    let args = format!("--session {name} --force-python 3 --error-on-missing-interpreters");
    Some(launched(folder, "nox", &args))
}
