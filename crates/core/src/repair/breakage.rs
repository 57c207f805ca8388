//! Which files `doctor --run` breaks, and what it means when a verification passes all the same.

mod projects;

use std::collections::BTreeSet;

pub use self::projects::foreign_to_the_top;
use super::scripts::scripts_in;
use super::test_cases::ending;
use super::test_files::{Kind, is_a_test, kind};
use crate::policy::{NamedCommand, Policy};

const CODE: &str = "R bash bats c cc cjs clj cljc cljs cpp cr cs cts cxx dart el elm erl ex exs f90 fs \
    gleam go groovy h hh hpp hs hxx java jl js jsx kt lisp lua m mjs ml mm mts nim php pl pm ps1 py r \
    rb rkt rs scala scm sh sol svelte swift t tcl ts tsx vb vue zig";

/// A step would fail on one of these when it is broken, whichever code it tests.
const BUILD_SCRIPTS: &str = "setup.py build.py build.rs build.sh build.zig mix.exs Package.swift";

/// What is under one of these is neither the project's own code nor a test of it.
const NOT_OWN: &str = "node_modules fixture fixtures __fixtures__ testdata test_data test-data";

/// Nor is what is under one of these, unless it is inside `src`, or the project has no other code.
const PASSED_OVER: &str =
    "bench benches benchmarks doc docs example examples samples third_party vendor";

/// A syntax error in every language.
const UNPARSABLE: &str = ") ] } broken by git gate doctor ' \"\n";

/// For each language that is not compiled, code that passes a syntax check and fails when it is run.
const FAILS_WHEN_RUN: [(&str, &str); 11] = [
    ("py", "raise RuntimeError\n"),
    (projects::JAVASCRIPT, "throw new Error();\n"),
    ("rb exs", "raise \"broken\"\n"),
    ("sh bash", "#!/bin/sh\nexit 1\n"),
    ("bats", "@test \"broken\" {\n  false\n}\n"),
    ("php", "<?php\n\nthrow new Exception();\n"),
    ("pl pm t", "die;\n"),
    ("lua jl", "error(\"broken\")\n"),
    ("R r", "stop(\"broken\")\n"),
    ("ps1", "throw\n"),
    ("tcl", "error broken\n"),
];

/// A verification with one of these words in its name does not claim to run tests.
const OTHER_CHECKS: &str = "audit build clippy doc docs eslint fmt format licence license licenses \
    links lint linter lints markdown markdownlint mypy prettier ruff secrets shellcheck spell \
    spelling style typecheck types typos vet";

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

pub fn is_source_code(path: &str) -> bool {
    is_in(CODE, ending(path))
}

fn has_word(text: &str, list: &str) -> bool {
    text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| is_in(list, word))
}

/// Whether a verification of this name is taken to run tests, as all are but linters and the like.
fn runs_tests(name: &str) -> bool {
    has_word(name, "test tests") || !has_word(name, OTHER_CHECKS)
}

pub fn broken_source(_path: &str) -> &'static str {
    UNPARSABLE
}

pub fn broken_test(path: &str) -> &'static str {
    FAILS_WHEN_RUN.iter().find(|it| is_in(it.0, ending(path))).map_or(UNPARSABLE, |it| it.1)
}

/// Sources and tests are broken apart. A step that only builds the code fails on the first alone.
#[derive(Debug, Default)]
pub struct Breakable {
    pub sources: Vec<String>,
    /// Those of each project.
    tests: Vec<Vec<String>>,
    /// The first source that holds tests.
    inline_tests: Option<String>,
    is_mostly_docs: bool,
}

/// Whether a verification failed on broken files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Noticed {
    No,
    /// As when `setup` fails on them first.
    Unknown,
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// It fails with the sources broken.
    Sources,
    /// There are none to break.
    NoSources,
    /// It fails with the sources broken, and the project has no test.
    NoTests,
    /// It passes with the sources broken, as a check of something else may.
    OtherFiles,
    MissesSources,
    Unknown,
}

impl Breakable {
    /// `paths` are all the files of a commit, and `read` gives one's text.
    pub fn among(paths: &[String], policy: &Policy, read: impl Fn(&str) -> String) -> Self {
        let of_setup = Vec::from_iter(policy.setup.iter().flat_map(|it| scripts_in(&it.run)));
        let is_own = |path: &&String| {
            let name = path.rsplit('/').next().unwrap_or(path);
            let builds =
                of_setup.contains(path) || is_in(BUILD_SCRIPTS, name) || name.contains(".config.");
            let is_foreign = |part: &str| part.starts_with('.') || is_in(NOT_OWN, part);
            is_source_code(path) && !builds && !path.split('/').any(is_foreign)
        };
        let is_test = |path: &str| {
            // A test of types is never run.
            let is_of_types = path.ends_with(".d.ts") || path.contains("test-d.");
            kind(path, policy) == Some(Kind::Test)
                && is_a_test(path, &policy.test_paths)
                && !(is_of_types || path.contains("test-d/"))
        };
        let is_source = |path: &str| matches!(kind(path, policy), None | Some(Kind::Rust));
        let own = paths.iter().filter(is_own).filter(|it| is_source(it) || is_test(it)).cloned();
        let (passed_over, own): (Vec<_>, Vec<_>) = own.partition(|path| {
            path.split('/').take_while(|it| *it != "src").any(|it| is_in(PASSED_OVER, it))
        });
        let docs = paths.iter().filter(|it| is_in("adoc md mdx rst", ending(it))).count();
        let is_mostly_docs = docs > 2 * own.iter().filter(|it| is_source(it)).count();
        let own = if own.is_empty() { passed_over } else { own };
        let (sources, mut tests): (Vec<_>, Vec<_>) = own.into_iter().partition(|it| is_source(it));

        let holds_tests = |path: &&String| match ending(path) {
            "rs" => ["#[test]", "::test]", "/// ```"].iter().any(|it| read(path).contains(it)),
            "zig" => read(path).contains("test \""),
            _ => false,
        };
        let inline = Vec::from_iter(sources.iter().filter(holds_tests).cloned());
        let inline_tests = inline.first().cloned();
        // Beside tests that are inside the sources, those in another language are extras.
        let endings = BTreeSet::from_iter(sources.iter().map(|it| ending(it)));
        tests.retain(|it| inline_tests.is_none() || endings.contains(ending(it)));
        let tests = projects::tests_of_each((tests, &inline), &sources, paths, read);
        Self { sources, tests, inline_tests, is_mostly_docs }
    }

    /// `own` is what this verification noticed of the broken sources, and `most` is the most that any did.
    pub fn coverage(&self, name: &str, own: Noticed, most: Noticed) -> Coverage {
        let may_miss_sources = !runs_tests(name) && (self.is_mostly_docs || most != Noticed::No);
        let has_tests = !self.tests.is_empty() || self.inline_tests.is_some();
        match own {
            _ if self.sources.is_empty() => Coverage::NoSources,
            Noticed::No if may_miss_sources => Coverage::OtherFiles,
            Noticed::No => Coverage::MissesSources,
            Noticed::Unknown => Coverage::Unknown,
            Noticed::Yes if runs_tests(name) && !has_tests => Coverage::NoTests,
            Noticed::Yes => Coverage::Sources,
        }
    }

    /// For each project's tests, whether a verification runs them. `try_on` breaks them and runs one.
    pub fn test_coverage(
        &self,
        commands: &[NamedCommand],
        mut try_on: impl FnMut(&[String], &NamedCommand) -> Noticed,
    ) -> Vec<(Vec<String>, Noticed)> {
        // A linter may fail on a broken test, and runs none. A build may only compile it.
        let can_show = |it: &NamedCommand| match () {
            () if runs_tests(&it.name) => Noticed::Yes,
            () if has_word(&it.name, "build") => Noticed::Unknown,
            () => Noticed::No,
        };
        let is_for_tests = |it: &NamedCommand| runs_tests(&it.name) || it.run.contains("test");
        if let Some(inline) = &self.inline_tests
            && !commands.iter().any(is_for_tests)
        {
            return vec![(vec![inline.clone()], Noticed::No)];
        }
        let of_project = |tests: &Vec<String>| {
            // The one that names the project's folder is the likeliest, and saves the others' runs.
            let folder = tests[0].split('/').next().unwrap_or_default();
            let mut commands = Vec::from_iter(commands);
            commands.sort_by_key(|it| !it.run.contains(folder));
            let noticed = commands.into_iter().fold(Noticed::No, |most, it| match can_show(it) {
                limit if limit > most => try_on(tests, it).clamp(most, limit),
                _ => most,
            });
            (tests.clone(), noticed)
        };
        self.tests.iter().map(of_project).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::Coverage::*;
    use super::*;

    fn among(paths: &str, text: &str) -> Breakable {
        let policy = b"setup: [sh install.sh]\nverification: [{name: test, run: sh check.sh}]";
        let paths = Vec::from_iter(paths.split_whitespace().map(str::to_owned));
        Breakable::among(&paths, &Policy::parse(policy).unwrap(), |_| text.to_owned())
    }

    #[test]
    fn sources_and_tests_are_told_apart_from_what_builds_and_runs_them() {
        let found = among(
            "pytest_cart/config.py latest.h setup.py noxfile.py check.sh install.sh vite.config.ts \
             docs/conf.py .ci/test.sh README.md tests/test_a.py tests/conftest.py tests/fixtures/a.py",
            "",
        );
        assert_eq!(found.sources, ["pytest_cart/config.py", "latest.h"]);
        assert_eq!(found.tests, [["tests/test_a.py"]]);
    }

    #[test]
    fn examples_are_passed_over_only_outside_src_and_beside_other_code() {
        let java = "src/main/java/com/example/A.java";
        assert_eq!(among(&format!("{java} examples/src/B.java"), "").sources, [java]);
        assert_eq!(among("example/a.py node_modules/b.js", "").sources, ["example/a.py"]);
    }

    #[test]
    fn each_project_has_its_own_tests() {
        for (paths, tests) in [
            ("a.c test.c", "test.c"),
            ("a.c test.c tests/a.c", "tests/a.c"),
            ("lib/a.c lib/test.c lib/tests/a.c", "lib/tests/a.c"),
            ("a.go a_test.go test/e2e.sh", "a_test.go"),
            ("a.go test/e2e.sh", "test/e2e.sh"),
            ("go.mod a.go a_test.go gen.py test/e2e.py", "a_test.go"),
            ("package.json a.js test.js ci/test-all.sh test/a.d.ts", "test.js"),
            (
                "package.json a.js a.test.js s/package.json s/b.js s/test/b.js",
                "a.test.js, s/test/b.js",
            ),
            ("package.json a.js a.test.js e2e/package.json e2e/b.spec.js", "a.test.js"),
            ("package.json a.js a.test.js setup.py b.py test_b.py", "test_b.py, a.test.js"),
            ("package.json a.js tests/static/a.js setup.py b.py test_b.py", "test_b.py"),
            ("package.json a.js a.test.js bin/release.py bin/load_test.py", "a.test.js"),
            ("a.py test_a.py w/package.json w/b.js w/b.test.js", "test_a.py, w/b.test.js"),
            (
                "setup.py a.py tests/requirements.txt tests/a.py package.json b.js b.test.js",
                "tests/a.py, b.test.js",
            ),
        ] {
            let found = Vec::from_iter(among(paths, "").tests.iter().map(|it| it.join(" ")));
            assert_eq!(found.join(", "), tests, "{paths}");
        }
    }

    #[test]
    fn a_crate_with_no_test_file_has_its_inline_tests() {
        let paths = "Cargo.toml src/lib.rs tests/a.rs b/Cargo.toml b/src/lib.rs b/src/c.rs";
        let tests = among(paths, "#[test]").tests;
        assert_eq!(tests, [&["tests/a.rs"][..], &["b/src/lib.rs", "b/src/c.rs"]]);
    }

    #[test]
    fn a_file_is_foreign_only_beside_a_project_at_the_top() {
        for (top, is_foreign) in [("Cargo.toml", true), ("package.json", false), ("a.py", false)] {
            assert_eq!(foreign_to_the_top(&[top.into()])("web/a.test.js"), is_foreign);
        }
    }

    fn commands<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<NamedCommand> {
        let policy = Policy::parse(b"verification: [{name: a, run: make}]").unwrap();
        let one = policy.verification("a").unwrap();
        Vec::from_iter(names.into_iter().map(|it| NamedCommand { name: it.into(), ..one.clone() }))
    }

    #[test]
    fn tests_inside_the_sources_count() {
        for (paths, text, name, coverage, is_missed) in [
            ("src/lib.rs tests/cli.sh", "#[test] fn a() {}", "test", Sources, false),
            ("src/lib.rs", "#[test] fn a() {}", "build", Sources, true),
            ("src/lib.rs tests/cli.sh", "", "test", Sources, true),
            ("src/lib.rs tests/cli.rs", "#[test] fn a() {}", "test", Sources, true),
            ("src/lib.rs", "", "test", NoTests, false),
            ("README.md", "", "test", NoSources, false),
        ] {
            let found = among(paths, text);
            assert_eq!(found.coverage(name, Noticed::Yes, Noticed::Yes), coverage, "{paths}");
            let tests = found.test_coverage(&commands([name]), |_, _| Noticed::No);
            assert_eq!(tests.iter().any(|it| it.1 == Noticed::No), is_missed, "{paths}");
        }
    }

    const NOTICED: &[Noticed] = &[Noticed::No, Noticed::Unknown, Noticed::Yes];

    proptest! {
        #[test]
        fn a_projects_tests_are_ok_only_if_a_test_run_fails_on_them(
            all in btree_map(select(&["unit", "Doc-Tests", "lint", "build"][..]), vec(select(NOTICED), 2), 0..4),
        ) {
            let found = among("a/go.mod a/a.go a/a_test.go b/go.mod b/b.go b/b_test.go", "");
            let tried = found.test_coverage(&commands(all.keys().copied()), |tests, it| {
                all[it.name.as_str()][usize::from(tests[0].starts_with('b'))]
            });
            prop_assert_eq!(tried.len(), 2);
            for (project, (_, noticed)) in tried.into_iter().enumerate() {
                let of = |name| all.get(name).map_or(Noticed::No, |it| it[project]);
                let by_tests = of("unit").max(of("Doc-Tests"));
                prop_assert_eq!(noticed == Noticed::Yes, by_tests == Noticed::Yes);
                prop_assert_eq!(noticed == Noticed::No, by_tests.max(of("build")) == Noticed::No);
            }
        }

        #[test]
        fn a_test_run_is_ok_only_if_it_fails_on_the_sources(own in select(NOTICED), other in select(NOTICED)) {
            let coverage = |name| among("a.py test_a.py", "").coverage(name, own, own.max(other));
            prop_assert_eq!(coverage("unit") == Sources, own == Noticed::Yes);
            prop_assert_eq!(coverage("unit") == MissesSources, own == Noticed::No);
            prop_assert_eq!(coverage("lint") == MissesSources, own.max(other) == Noticed::No);
        }
    }
}
