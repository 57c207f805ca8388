//! Which files `doctor --run` breaks, and what it means when a verification passes all the same.

use std::collections::BTreeSet;

use super::scripts::scripts_in;
use super::test_cases::ending;
use super::test_files::{Kind, is_a_test, kind};
use crate::policy::Policy;

const CODE: &str = "R bash bats c cc cjs clj cljc cljs cpp cr cs cts cxx dart el elm erl ex exs f90 fs \
    gleam go groovy h hh hpp hs hxx java jl js jsx kt lisp lua m mjs ml mm mts nim php pl pm ps1 py r \
    rb rkt rs scala scm sh sol svelte swift t tcl ts tsx vb vue zig";

/// A step would fail on one of these when it is broken, whichever code it tests.
const BUILD_SCRIPTS: &str = "setup.py build.py build.rs build.sh build.zig mix.exs Package.swift";

/// What is under one of these is neither the project's own code nor a test of it.
const PASSED_OVER: &str = "bench benches benchmarks doc docs example examples samples node_modules \
    third_party vendor fixture fixtures __fixtures__ testdata test_data test-data";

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

/// Whether a verification of this name is taken to run tests, as all are but linters and the like.
pub fn runs_tests(name: &str) -> bool {
    let name = name.to_lowercase();
    let has = |list| name.split(|c: char| !c.is_alphanumeric()).any(|word| is_in(list, word));
    has("test tests") || !has(OTHER_CHECKS)
}

/// The two sets are broken apart. A step that only builds the code fails on the first, and not on
/// the second.
#[derive(Debug, Default)]
pub struct Breakable {
    pub sources: Vec<String>,
    pub tests: Vec<String>,
    has_inline_tests: bool,
    is_mostly_docs: bool,
}

/// What one verification, which passes on the base, did with each set broken.
#[derive(Clone, Copy, Debug)]
pub struct Noticed<'a> {
    pub name: &'a str,
    pub sources: bool,
    pub tests: bool,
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
    /// Neither it nor any other verification fails with the tests broken.
    MissesTests,
}

impl Breakable {
    /// `paths` are all the files of a commit, and `read` gives one's text.
    pub fn among(paths: &[String], policy: &Policy, read: impl Fn(&str) -> String) -> Self {
        let of_setup = Vec::from_iter(policy.setup.iter().flat_map(|it| scripts_in(&it.run)));
        let is_own = |path: &&String| {
            is_source_code(path)
                && !of_setup.contains(path)
                && !path.split('/').any(|part| part.starts_with('.') || is_in(PASSED_OVER, part))
        };
        let mut found = Self::default();
        for path in paths.iter().filter(is_own) {
            let name = path.rsplit('/').next().unwrap_or(path);
            match kind(path, policy) {
                _ if is_in(BUILD_SCRIPTS, name) || name.contains(".config.") => {}
                None | Some(Kind::Rust) => found.sources.push(path.clone()),
                Some(Kind::Test) if is_a_test(path, &policy.test_paths) => {
                    found.tests.push(path.clone());
                }
                Some(_) => {}
            }
        }
        found.has_inline_tests = found.sources.iter().any(|path| match ending(path) {
            "rs" => ["#[test]", "::test]", "/// ```"].iter().any(|it| read(path).contains(it)),
            "zig" => read(path).contains("test \""),
            _ => false,
        });
        // Beside tests that are inside the sources, those in another language are extras.
        let endings = BTreeSet::from_iter(found.sources.iter().map(|it| ending(it)));
        found.tests.retain(|it| !found.has_inline_tests || endings.contains(ending(it)));
        // Beside a folder of tests, a `test.c` at the top is often only a demo.
        let is_at_the_top = |path: &String| !path.contains('/') && path.starts_with("test.");
        if found.tests.iter().filter(|it| !is_at_the_top(it)).count() > 1 {
            found.tests.retain(|it| !is_at_the_top(it));
        }
        let docs = paths.iter().filter(|it| is_in("adoc md mdx rst", ending(it))).count();
        found.is_mostly_docs = docs > 2 * found.sources.len();
        found
    }

    /// `all` has every verification, with `own` among them.
    pub fn coverage(&self, own: Noticed<'_>, all: &[Noticed<'_>]) -> Coverage {
        let (claims_tests, has_sources) = (runs_tests(own.name), !self.sources.is_empty());
        let may_miss_sources =
            !claims_tests && (self.is_mostly_docs || all.iter().any(|it| it.sources));
        // A linter fails on a broken test too, and runs none.
        let tests_run = all.iter().any(|it| it.tests && runs_tests(it.name));
        match () {
            () if has_sources && !own.sources && may_miss_sources => Coverage::OtherFiles,
            () if has_sources && !own.sources => Coverage::MissesSources,
            () if claims_tests && !self.tests.is_empty() && !tests_run => Coverage::MissesTests,
            () if !has_sources => Coverage::NoSources,
            () if claims_tests && self.tests.is_empty() && !self.has_inline_tests => {
                Coverage::NoTests
            }
            () => Coverage::Sources,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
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
        assert_eq!(found.tests, ["tests/test_a.py"]);
    }

    #[test]
    fn a_lone_test_at_the_top_counts_unless_a_folder_has_more() {
        assert_eq!(among("a.c test.c tests/a.c tests/b.c", "").tests, ["tests/a.c", "tests/b.c"]);
        assert_eq!(among("a.c test.c", "").tests, ["test.c"]);
        assert_eq!(among("a.go a_test.go test/e2e.sh", "").tests, ["a_test.go", "test/e2e.sh"]);
    }

    #[test]
    fn tests_inside_the_sources_count() {
        let own = Noticed { name: "test", sources: true, tests: false };
        for (paths, text, coverage) in [
            ("src/lib.rs tests/cli.sh", "#[test] fn a() {}", Sources),
            ("src/lib.rs tests/cli.sh", "", MissesTests),
            ("src/lib.rs tests/cli.rs", "#[test] fn a() {}", MissesTests),
            ("src/lib.rs", "", NoTests),
            ("README.md docs/conf.py", "", NoSources),
        ] {
            assert_eq!(among(paths, text).coverage(own, &[own]), coverage, "{paths}");
        }
    }

    proptest! {
        #[test]
        fn with_no_fault_the_sources_are_checked_and_the_tests_are_run(
            all in vec((select(&["unit", "Doc-Tests", "lint", "docs"][..]), any::<[bool; 2]>()), 1..4),
        ) {
            let found = among("a.py tests/test_a.py", "");
            let all = Vec::from_iter(all.iter().map(|&(name, [sources, tests])| Noticed { name, sources, tests }));
            let is_fault = |own: &Noticed<'_>| matches!(found.coverage(*own, &all), MissesSources | MissesTests);
            let runners = Vec::from_iter(all.iter().filter(|it| matches!(it.name, "unit" | "Doc-Tests")));
            let is_sound = all.iter().any(|it| it.sources)
                && runners.iter().all(|it| it.sources)
                && (runners.is_empty() || runners.iter().any(|it| it.tests));
            prop_assert_eq!(all.iter().any(is_fault), !is_sound);
        }
    }
}
