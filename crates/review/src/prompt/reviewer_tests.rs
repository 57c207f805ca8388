//! Tells a reviewer whether its tests are run, with which command, and where tests live.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use git_gate_core::policy::Policy;

const HOW: &str = include_str!("../../roles/reproduction.md");

const NOT_RUN: &str = "This project runs no tests that reviewers write, so every `reproduction` \
    is null.";

/// The most folders that are named.
const FOLDERS: usize = 8;

/// `paths` are those of the repository's files.
pub fn how_tests_are_run(policy: &Policy, paths: &[String]) -> String {
    let Some(reproduce) = &policy.reproduce else { return NOT_RUN.to_owned() };
    let how = HOW.replace("{command}", &reproduce.run.trim().replace('\n', "\n    "));
    match test_folders(paths).as_str() {
        "" => format!("{how}\nThe project has no test files yet. Use the runner's usual place."),
        folders => format!("{how}\nIts tests live here:\n\n{}", super::quoted("tests", folders)),
    }
}

/// A line for each folder that holds tests, the fullest first, with one file as an example.
fn test_folders(paths: &[String]) -> String {
    let mut folders: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths.iter().filter(|path| is_test(path)) {
        folders.entry(path.rsplit_once('/').map_or(".", |it| it.0)).or_default().push(path);
    }
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by_key(|(_, files)| Reverse(files.len()));
    let line = |(folder, files): &(&str, Vec<&str>)| {
        format!("{folder}/ holds {}, such as {}\n", files.len(), files[files.len() / 2])
    };
    folders.iter().take(FOLDERS).map(line).collect()
}

/// By its name alone.
pub fn is_test(path: &str) -> bool {
    let mut words = path.split(['/', '.', '_', '-']);
    words.any(|word| matches!(word, "test" | "tests" | "spec"))
}

#[test]
fn the_folders_with_the_most_tests_come_first() {
    let paths = "src/latest.py src/a.spec.ts tests/test_a.py tests/test_b.py cart_test.go";
    let paths: Vec<_> = paths.split(' ').map(str::to_owned).collect();
    assert_eq!(
        test_folders(&paths),
        "tests/ holds 2, such as tests/test_b.py\n./ holds 1, such as cart_test.go\n\
         src/ holds 1, such as src/a.spec.ts\n"
    );
}
