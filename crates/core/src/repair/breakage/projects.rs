//! Sorts test files by project, since a run of one project's tests says nothing of another's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::is_in;
use crate::policy::PathSet;
use crate::repair::test_cases::ending;
use crate::repair::test_files::{is_a_test, is_assertion};

pub(super) const JAVASCRIPT: &str = "js jsx cjs mjs ts tsx cts mts";

/// A language's endings, and the files that mark a project's folder. With none, it has one project.
const LANGUAGES: [(&str, &str); 10] = [
    ("py", "pyproject.toml setup.cfg setup.py pytest.ini tox.ini requirements.txt"),
    (JAVASCRIPT, "package.json deno.json deno.jsonc"),
    ("rs", "Cargo.toml"),
    ("go", "go.mod"),
    ("java kt scala groovy", "pom.xml build.gradle build.gradle.kts build.sbt"),
    ("rb", "Gemfile"),
    ("ex exs", "mix.exs"),
    ("php", "composer.json"),
    ("c cc cpp cxx h hh hpp hxx", ""),
    ("cs fs vb", ""),
];

/// Tests of no project are extras, unless there are no others. No list is empty.
pub(super) fn tests_of_each(
    tests: Vec<String>,
    sources: &[String],
    paths: &[String],
    read: impl Fn(&str) -> String,
) -> Vec<Vec<String>> {
    let paths = BTreeSet::from_iter(paths.iter().map(Path::new));
    let mut projects = BTreeMap::<_, Vec<String>>::new();
    for test in &tests {
        let row = LANGUAGES.iter().position(|it| is_in(it.0, ending(test)));
        let project = row.and_then(|row| {
            let marks = LANGUAGES[row].1;
            let is_marked = |folder: &&Path| match marks {
                "" => folder.parent().is_none(),
                _ => marks.split(' ').any(|it| paths.contains(&*folder.join(it))),
            };
            Some((Path::new(test).ancestors().find(is_marked)?, row))
        });
        project.into_iter().for_each(|it| projects.entry(it).or_default().push(test.clone()));
    }
    // What is deep in a folder of tests may be only their data.
    let is_surely_a_test = |path: &String| {
        let start = path.rmatch_indices('/').nth(1).map_or(0, |it| it.0 + 1);
        is_a_test(&path[start..], &PathSet::default()) || is_assertion(&read(path))
    };
    projects.retain(|(folder, row), tests| {
        let is_own =
            |it: &String| Path::new(it).starts_with(folder) && is_in(LANGUAGES[*row].0, ending(it));
        sources.iter().any(is_own) && tests.iter().any(is_surely_a_test)
    });
    let mut all = Vec::from_iter(projects.into_values());
    if all.is_empty() && !tests.is_empty() {
        all.push(tests);
    }
    all.iter().map(|tests| without_demos(tests)).collect()
}

/// Beside a folder of tests, a `test.c` is often only a demo.
fn without_demos(tests: &[String]) -> Vec<String> {
    let is_demo = |path: &str| {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |it| it + 1));
        let is_below = |it: &String| it.strip_prefix(folder).is_some_and(|it| it.contains('/'));
        name.starts_with("test.") && tests.iter().any(is_below)
    };
    tests.iter().filter(|it| !is_demo(it)).cloned().collect()
}
