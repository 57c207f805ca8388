//! Tells tests, the settings of tools and CI's configuration from other files.

use std::sync::LazyLock;

use serde_json::Value;

use super::scripts::scripts_in;
use super::test_cases::is_code;
use crate::policy::{PathSet, Policy, is_in_policy_folder};

const TESTS: &str = "test/ tests/ spec/ __tests__/ __snapshots__/ __mocks__/ snapshots/ testdata/ \
    e2e/ cypress/ *Tests/ *.Test/ *.Specs/ test_* test-* test.* tests.* *_test.* *_tests.* *-test.* *-tests.* \
    *.test.* *.spec.* *_spec.* *.cy.* *Test.* *Tests.* *.snap *.golden *.bats *.feature *.t \
    fixtures/ fixture/ __fixtures__/ test_data/ test-data/ golden/ expected/ expected.* expected_* \
    *test.cc *test.cpp *unittest.c* *.expected *.expected.* *.approved.*";

/// Files that only say how tests are found and run, and build files that cannot be read in parts.
const RUNNER: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml \
    noxfile.py .coveragerc sitecustomize.py /pytest.py /unittest.py jest.config.* jest.setup.* \
    vitest.config.* vitest.workspace.* vitest.setup.* vite.config.* .mocharc* ava.config.* \
    karma.conf.* playwright.config.* cypress.config.* bunfig.toml .npmrc .nycrc* .c8rc* .rspec \
    phpunit.xml* nextest.toml **/.cargo/config* *.runsettings Makefile makefile GNUmakefile \
    justfile Justfile .justfile Taskfile.y*ml Rakefile pom.xml build.gradle* CMakeLists.txt \
    go.work settings.gradle* **/.mvn/*.config *.cmake CMakePresets.json CTestCustom.* rakefile *.rake \
    .simplecov **/.bundle/config *.sln *.slnx *.slnf Directory.Build.* xunit.runner.json \
    testconfig.json global.json deno.jsonc";

/// Linters, formatters and type checkers mostly keep theirs in a hidden file.
const TOOLS: &str = ".*rc .*rc.* .*ignore .*.toml .*.yml .*.yaml .*.json .*.jsonc .*.ini .*.cfg .*.conf \
    .*.exs .*lint* .flake8 .bandit .editorconfig *lint*.toml *lint*.yml *lint*.yaml *lint*.json *lint*.ini \
    *lint*.cfg *lint*.conf *lint.config.* prettier.config.* biome.json* tsconfig*.json ruff.toml \
    pylintrc mypy.ini pyrightconfig.json clippy.toml rustfmt.toml deny.toml staticcheck.conf \
    checkstyle.xml phpstan.neon*";

const CI: &str = "/.github/workflows/ /.github/actions/ /.gitea/workflows/ /.forgejo/workflows/ \
    /.gitlab-ci.yml /.circleci/ /.buildkite/ /.woodpecker* /.drone.yml /.travis.yml /.cirrus.yml \
    /.ci/ /azure-pipelines.yml /bitbucket-pipelines.yml Jenkinsfile /.orchestration/";

static SETS: LazyLock<[PathSet; 4]> = LazyLock::new(|| {
    let set = |set: &str| PathSet::new(set.split_whitespace()).expect("they are patterns");
    [TESTS, RUNNER, TOOLS, CI].map(set)
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// CI's configuration, or the gate's.
    Ci,
    Settings,
    /// Only a part of it is settings.
    Manifest,
    /// A test, a fixture, or a script that a check runs.
    Test,
    /// It may hold tests beside its code.
    Rust,
}

/// `None` for a file that has no bearing on the checks.
pub(super) fn kind(path: &str, policy: &Policy) -> Option<Kind> {
    let [_, runner, tools, ci] = &*SETS;
    let is_for_git = path.rsplit('/').next().is_some_and(|it| it.starts_with(".git"));
    Some(match () {
        () if ci.matches(path) || is_in_policy_folder(path) => Kind::Ci,
        () if runner.matches(path) || (tools.matches(path) && !is_for_git) => Kind::Settings,
        () if is_a_test(path, &policy.test_paths) || is_run_by(policy, path) => Kind::Test,
        () if settings_in(path, "").is_some() => Kind::Manifest,
        () if path.ends_with(".rs") => Kind::Rust,
        () => return None,
    })
}

pub(crate) fn is_a_test(path: &str, test_paths: &PathSet) -> bool {
    SETS[0].matches(path) || test_paths.matches(path)
}

/// Whether it is source code in which tests are looked for.
pub fn may_hold_tests(path: &str, test_paths: &PathSet) -> bool {
    path.ends_with(".rs") || (is_code(path) && is_a_test(path, test_paths))
}

/// The part of a manifest that is about tests and linters, so that a new dependency is no edit of those.
/// `None` if the file is no manifest.
pub(super) fn settings_in(path: &str, text: &str) -> Option<String> {
    let text = crate::text::without_bom(text);
    let lines_but = |is_left_out: &dyn Fn(&str) -> bool| {
        Some(text.lines().map(str::trim).filter(|line| !is_left_out(line)).collect())
    };
    match path.rsplit('/').next()? {
        "mix.exs" => lines_but(&|line| {
            ["{:", "version:", "@version", "#"].iter().any(|start| line.starts_with(start))
        }),
        name if [".csproj", ".fsproj", ".vbproj"].iter().any(|it| name.ends_with(it)) => {
            let marks = ["Test", "xunit", "NUnit", "Remove=", "EnableDefault", "DefineConstants"];
            lines_but(&|line| !marks.iter().any(|mark| line.contains(mark)))
        }
        "package.json" | "composer.json" | "deno.json" => {
            let manifest: Value = serde_json::from_str(text).unwrap_or_default();
            let keys = "scripts tasks test exclude workspace jest mocha ava tap workspaces c8 nyc lint eslintConfig eslintIgnore prettier standard xo";
            Some(
                keys.split(' ').filter_map(|key| manifest.get(key)).map(Value::to_string).collect(),
            )
        }
        // A new one takes its folder out of `./...`.
        "go.mod" => Some(text.lines().filter(|line| line.starts_with("module")).collect()),
        "pyproject.toml" | "setup.cfg" | "Cargo.toml" => {
            let sections = "test tox coverage [workspace] [features] [profile lint ruff flake8 mypy pyright bandit black isort";
            let mut is_inside = false;
            let about_tests = text.lines().map(str::trim).filter(|line| {
                if line.starts_with('[') {
                    is_inside = sections.split(' ').any(|word| line.contains(word))
                        && !line.contains("dependencies");
                }
                let key = line.split_once('=').unwrap_or_default().0;
                let is_a_switch =
                    matches!(key.trim(), "test" | "doctest" | "autotests" | "harness");
                !line.is_empty() && (is_inside || is_a_switch || key.contains("pytest."))
            });
            Some(about_tests.collect())
        }
        _ => None,
    }
}

fn is_run_by(policy: &Policy, path: &str) -> bool {
    let names = policy.verification_names();
    let verifications = names.iter().filter_map(|name| policy.verification(name)).map(|it| &it.run);
    let mut commands = verifications
        .chain(policy.gates.iter().filter_map(|it| policy.exit_command(it)).map(|it| it.0));
    commands.any(|command| scripts_in(command).iter().any(|script| script == path))
}

/// Whether a line of code looks like an assertion, or marks a test.
pub fn is_assertion(line: &str) -> bool {
    let marks = ["assert", "Assert", "expect(", "EXPECT_", "#[test]", "should_panic", "@Test"];
    marks.iter().any(|mark| line.contains(mark))
}
