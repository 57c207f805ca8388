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

/// Its row of [`LANGUAGES`].
fn language_of(path: &str) -> Option<usize> {
    LANGUAGES.iter().position(|it| is_in(it.0, ending(path)))
}

/// Tells whether the project at the top of `paths` is in other languages than a file.
pub fn foreign_to_the_top(paths: &[String]) -> impl Fn(&str) -> bool + use<> {
    let at_top = Vec::from_iter(paths.iter().filter(|it| !it.contains('/')));
    let is_marked = LANGUAGES.map(|(_, marks)| at_top.iter().any(|it| is_in(marks, it)));
    move |path| {
        is_marked.contains(&true)
            && language_of(path).is_some_and(|row| !LANGUAGES[row].1.is_empty() && !is_marked[row])
    }
}

/// Tests of no project are extras, unless there are no others. A project with no test file has its
/// sources with `inline` tests. No list is empty.
pub(super) fn tests_of_each(
    (tests, inline): (Vec<String>, &[String]),
    sources: &[String],
    paths: &[String],
    read: impl Fn(&str) -> String,
) -> Vec<Vec<String>> {
    let files = BTreeSet::from_iter(paths.iter().map(Path::new));
    let is_foreign = foreign_to_the_top(paths);
    let with_sources: BTreeSet<_> = (sources.iter())
        .filter_map(|it| Some((Path::new(it), language_of(it)?)))
        .flat_map(|(path, row)| path.ancestors().map(move |folder| (folder, row)))
        .collect();
    let is_named_as_a_test = |path: &str, folders: usize| {
        let start = path.rmatch_indices('/').nth(folders).map_or(0, |it| it.0 + 1);
        is_a_test(&path[start..], &PathSet::default())
    };
    let project_of = |test: &str| {
        let row = language_of(test)?;
        let marks = LANGUAGES[row].1;
        let is_marked =
            |folder: &&Path| marks.split_whitespace().any(|it| files.contains(&*folder.join(it)));
        // In a folder of Python's tests, such a file is only for their settings or requirements.
        let is_a_project = |it: &&Path| ending(test) != "py" || with_sources.contains(&(*it, row));
        let nearest = Path::new(test).ancestors().filter(is_marked).find(is_a_project);
        let is_of_the_top =
            || marks.is_empty() || (is_named_as_a_test(test, 0) && !is_foreign(test));
        let folder = nearest.or_else(|| is_of_the_top().then_some(Path::new("")))?;
        with_sources.contains(&(folder, row)).then(|| (folder.to_owned(), row))
    };
    let by_project = |tests: &[String]| {
        let mut projects = BTreeMap::<_, Vec<String>>::new();
        for (project, test) in tests.iter().filter_map(|it| Some((project_of(it)?, it))) {
            projects.entry(project).or_default().push(test.clone());
        }
        projects
    };
    let mut with_files = by_project(&tests);
    // What is deep in a folder of tests may be only their data.
    let is_surely_a_test = |path: &String| is_named_as_a_test(path, 1) || is_assertion(&read(path));
    with_files.retain(|_, tests| tests.iter().any(is_surely_a_test));
    let mut projects = by_project(inline);
    projects.extend(with_files);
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
