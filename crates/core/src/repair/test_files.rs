//! Tells tests, their runner's configuration and CI's configuration from other files.

use std::sync::LazyLock;

use serde_json::Value;

use super::scripts::scripts_in;
use crate::policy::{FOLDER, PathSet, Policy};

const TESTS: &str = "test/ tests/ spec/ __tests__/ __snapshots__/ __mocks__/ snapshots/ testdata/ \
    e2e/ cypress/ *.Tests/ test_* test-* test.* tests.* *_test.* *_tests.* *-test.* *-tests.* \
    *.test.* *.spec.* *_spec.* *.cy.* *Test.* *Tests.* *.snap *.golden *.bats *.feature *.t";

/// Files that only say how tests are found and run, and build files that cannot be read in parts.
const RUNNER: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml \
    noxfile.py .coveragerc sitecustomize.py /pytest.py /unittest.py jest.config.* jest.setup.* \
    vitest.config.* vitest.workspace.* vitest.setup.* vite.config.* .mocharc* ava.config.* \
    karma.conf.* playwright.config.* cypress.config.* bunfig.toml .npmrc .nycrc* .c8rc* .rspec \
    phpunit.xml* nextest.toml **/.cargo/config* *.runsettings Makefile makefile GNUmakefile \
    justfile Justfile .justfile Taskfile.y*ml Rakefile pom.xml build.gradle* CMakeLists.txt";

const CI: &str = "/.github/workflows/ /.github/actions/ /.gitea/workflows/ /.forgejo/workflows/ \
    /.gitlab-ci.yml /.circleci/ /.buildkite/ /.woodpecker* /.drone.yml /.travis.yml /.cirrus.yml \
    /.ci/ /azure-pipelines.yml /bitbucket-pipelines.yml Jenkinsfile /.orchestration/";

static SETS: LazyLock<[PathSet; 3]> = LazyLock::new(|| {
    [TESTS, RUNNER, CI].map(|set| PathSet::new(set.split_whitespace()).expect("they are patterns"))
});

/// One file before and after a repair. `None` where it does not exist.
#[derive(Clone, Copy)]
pub struct FileEdit<'a> {
    pub path: &'a str,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

/// What a repair's edit of one file means for the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// An existing test, or the runner's existing configuration, was changed or deleted.
    ChangesTests,
    AddsRunnerConfiguration,
    ChangesCi,
}

impl FileEdit<'_> {
    /// Whether an edit of this path must be judged. No key lets a repair edit the policy.
    pub fn matters(path: &str, policy: &Policy) -> bool {
        if policy.repair_may_edit_tests {
            return path.split('/').next().is_some_and(|top| top.eq_ignore_ascii_case(FOLDER));
        }
        let deleted = FileEdit { path, before: Some(""), after: None };
        deleted.judge(policy).is_some() || runner_settings(path, "").is_some()
    }

    /// `None` for an edit that leaves the tests as they were, such as a new test file.
    pub fn judge(self, policy: &Policy) -> Option<Edit> {
        let (Self { path, before, after }, [tests, runner, ci]) = (self, &*SETS);
        let settings = |text: Option<&str>| runner_settings(path, text.unwrap_or_default());
        let configures = runner.matches(path) || settings(before) != settings(after);
        let is_test = tests.matches(path) || policy.test_paths.matches(path);
        match before {
            _ if ci.matches(path) => Some(Edit::ChangesCi),
            None => configures.then_some(Edit::AddsRunnerConfiguration),
            Some(_) => {
                (configures || is_test || is_run_by(policy, path)).then_some(Edit::ChangesTests)
            }
        }
    }
}

/// The part of a manifest that is about tests, so that a new dependency is no edit of the tests.
/// `None` if the file is no manifest.
fn runner_settings(path: &str, text: &str) -> Option<String> {
    let text = crate::text::without_bom(text);
    match path.rsplit('/').next()? {
        "package.json" | "composer.json" | "deno.json" => {
            let manifest: Value = serde_json::from_str(text).unwrap_or_default();
            let keys = ["scripts", "tasks", "test", "jest", "mocha", "ava", "tap", "workspaces"];
            Some(keys.iter().filter_map(|key| manifest.get(key)).map(Value::to_string).collect())
        }
        "pyproject.toml" | "setup.cfg" | "Cargo.toml" => {
            let sections = ["test", "tox", "coverage", "[workspace]", "[features]", "[profile"];
            let mut is_inside = false;
            let about_tests = text.lines().map(str::trim).filter(|line| {
                if line.starts_with('[') {
                    is_inside = sections.iter().any(|word| line.contains(word));
                }
                let key = line.split_once('=').unwrap_or_default().0;
                is_inside || key.contains("test") || key.contains("harness")
            });
            Some(about_tests.collect())
        }
        _ => None,
    }
}

fn is_run_by(policy: &Policy, path: &str) -> bool {
    let names = policy.verification_names();
    let mut commands = names.iter().filter_map(|name| policy.verification(name));
    commands.any(|command| scripts_in(&command.run).iter().any(|script| script == path))
}

/// Whether a line of code looks like an assertion, or marks a test.
pub fn is_assertion(line: &str) -> bool {
    let marks = ["assert", "Assert", "expect(", "EXPECT_", "#[test]", "should_panic", "@Test"];
    marks.iter().any(|mark| line.contains(mark))
}
