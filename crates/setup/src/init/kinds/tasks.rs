//! A `test` task that the project wrote itself.

use super::Build;
use crate::init::checkout::Folder;

pub(super) fn just(folder: Folder<'_>) -> Option<Build> {
    task(folder, ["justfile", "Justfile", ".justfile"], "just test")
}

pub(super) fn make(folder: Folder<'_>) -> Option<Build> {
    task(folder, ["GNUmakefile", "makefile", "Makefile"], "make test")
}

fn task(folder: Folder<'_>, files: [&str; 3], run: &str) -> Option<Build> {
    let has_task = |file: &&str| folder.read(file).lines().any(is_test_task);
    (folder.path.is_empty() && files.iter().any(has_task)).then(|| Build::new(run))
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
