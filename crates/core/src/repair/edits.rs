//! Finds the edits that may weaken a check. Adding a test is none.

use std::collections::BTreeSet;

use super::imports::{is_an_import, redirects};
use super::test_cases::{Case, Cases, ending, is_code};
use super::test_files::{Kind, is_a_test, kind, may_hold_tests, settings_in};
use crate::policy::{PathSet, Policy};
use crate::text::{self, has_words};

/// One file before and after an edit, and as the base has it. `None` where it does not exist.
#[derive(Clone, Debug, Default)]
pub struct FileEdit {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub on_base: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// A test or a fixture was changed, skipped or deleted.
    Test,
    /// The old tests are as they were, but may no longer run: they have left this file or come into it,
    /// or it is a new file that can switch them off. A file with new tests also goes back with this.
    Move,
    /// As [`Self::Test`], in a file that also holds the code under test.
    InlineTest,
    Settings,
    /// CI's configuration, or the gate's.
    Ci,
}

/// All the files of one edit. A renamed file is one that was deleted, and one that was added.
pub struct Edits<'a> {
    files: Vec<File<'a>>,
    /// Reads any file as it is after the edit.
    read: &'a dyn Fn(&str) -> Option<String>,
}

struct File<'a> {
    edit: &'a FileEdit,
    before: Cases,
    after: Cases,
}

impl File<'_> {
    /// For a file that holds only tests.
    fn redirects(&self) -> bool {
        let texts = self.edit.before.as_deref().zip(self.edit.after.as_deref());
        texts.is_some_and(|it| redirects((it.0, &self.before.rest), (it.1, &self.after.rest)))
    }

    fn redirects_inline_tests(&self) -> bool {
        let [before, after] = [&self.before, &self.after].map(|it| {
            let code = it.tests.iter().map(|test| &test.body).chain(&it.helpers);
            text::list(code)
        });
        redirects((&before, &self.before.helpers), (&after, &self.after.helpers))
    }

    /// Whether a new helper of its inline tests has the name of a function that they could call.
    fn shadows_a_function(&self) -> bool {
        let name = |line: &'_ String| {
            Some(
                line.trim_start_matches("pub")
                    .strip_prefix("fn")?
                    .split(['(', '<'])
                    .next()?
                    .to_owned(),
            )
        };
        let new = self.after.helpers.iter().filter(|it| !self.before.helpers.contains(it));
        let code = Vec::from_iter(self.before.rest.iter().filter_map(name));
        !self.before.tests.is_empty() && new.filter_map(name).any(|it| code.contains(&it))
    }
}

impl FileEdit {
    /// Whether an edit of this path must be looked at.
    pub fn matters(path: &str, policy: &Policy) -> bool {
        kind(path, policy).is_some()
    }
}

impl<'a> Edits<'a> {
    pub fn new(files: &'a [FileEdit], read: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let file = |edit: &'a FileEdit| {
            let [before, after] =
                [&edit.before, &edit.after].map(|it| Cases::of(&edit.path, it.as_deref()));
            File { edit, before, after }
        };
        Self { files: files.iter().filter(|it| it.before != it.after).map(file).collect(), read }
    }

    /// Each file with what was done to it, and whether that was done to something that the base has.
    pub fn that_may_weaken(&self, policy: &Policy) -> Vec<(&'a str, Edit, bool)> {
        let judge = |file: &File<'a>| {
            let FileEdit { path, before, after, on_base } = file.edit;
            let settings =
                |text: &Option<String>| settings_in(path, text.as_deref().unwrap_or_default());
            let (edit, is_the_bases) = match kind(path, policy)? {
                Kind::Ci => (Edit::Ci, after != on_base),
                Kind::Settings => (Edit::Settings, after != on_base),
                Kind::Manifest if settings(before) == settings(after) => return None,
                Kind::Manifest => (Edit::Settings, settings(after) != settings(on_base)),
                Kind::Test => (self.of_a_test_file(file, policy)?, self.touches_the_base(file)),
                Kind::Rust => {
                    let base = Cases::of(path, on_base.as_deref());
                    let (lost, helpers) = (self.lost(file), self.lost_helpers(file));
                    let calls_other_code =
                        file.redirects_inline_tests() || file.shadows_a_function();
                    (!lost.is_empty() || !helpers.is_empty() || calls_other_code).then_some(())?;
                    let has = |it: &&Case| {
                        base.tests.iter().chain(&base.modules).any(|own| own.name == it.name)
                    };
                    (
                        Edit::InlineTest,
                        lost.iter().any(has)
                            || helpers.iter().any(|it| base.helpers.contains(it))
                            || (calls_other_code && !base.tests.is_empty()),
                    )
                }
            };
            Some((path.as_str(), edit, is_the_bases))
        };
        let mut found: Vec<_> = self.files.iter().filter_map(judge).collect();
        // A new test may need the new fixture or setting, so the old version is run without it.
        let goes_back =
            found.iter().filter(|it| matches!(it.1, Edit::Test | Edit::Settings | Edit::Move));
        if let Some(is_the_bases) = goes_back.map(|it| it.2).max() {
            let adds = self.files.iter().filter(|it| it.after.tests.len() > it.before.tests.len());
            let paths = adds
                .map(|it| it.edit.path.as_str())
                .filter(|it| kind(it, policy) == Some(Kind::Test));
            let others: Vec<_> =
                paths.filter(|path| found.iter().all(|it| it.0 != *path)).collect();
            found.extend(others.into_iter().map(|path| (path, Edit::Move, is_the_bases)));
        }
        found
    }

    /// The tests that are deleted or skipped, as in `tests/cart.py: test_total`.
    pub fn removed_tests(&self, test_paths: &PathSet) -> Vec<String> {
        let mut removed = Vec::new();
        for file in self.files.iter().filter(|it| may_hold_tests(&it.edit.path, test_paths)) {
            let path = &file.edit.path;
            let runs_on = |old: &Case| {
                let mut later = self.later_tests(file);
                later.any(|it| it.name == old.name && it.skips.is_subset(&old.skips))
            };
            let lost = self.lost(file).into_iter().filter(|it| !runs_on(it));
            removed.extend(lost.map(|it| format!("{path}: {}", it.name)));
            // A script is one test.
            let is_gone = file.edit.after.is_none() && file.before.tests.is_empty();
            if is_gone && is_a_test(path, test_paths) && self.renamed(file).is_none() {
                removed.push(path.clone());
            }
        }
        removed
    }

    /// Those of the file itself, and those that are new in another where they would be found.
    fn later_tests<'b>(&'b self, own: &'b File<'a>) -> impl Iterator<Item = &'b Case> {
        let others = self.files.iter().filter(|it| {
            it.edit.path != own.edit.path && is_found_as(own, it) && self.is_compiled(it)
        });
        let new = others.flat_map(|file| {
            let is_new = |it: &&Case| file.before.tests.iter().all(|old| old.name != it.name);
            file.after.tests.iter().filter(is_new)
        });
        own.after.tests.iter().chain(new)
    }

    /// Cargo finds a new file only at a few paths, or where a `mod` names it.
    fn is_compiled(&self, File { edit, .. }: &File<'a>) -> bool {
        let Some(path) = edit.path.strip_suffix(".rs").filter(|_| edit.before.is_none()) else {
            return true;
        };
        let mut parts = path.strip_suffix("/mod").unwrap_or(path).rsplit('/');
        let (name, folder) = (parts.next().unwrap_or_default(), parts.next());
        let mut modules = self.files.iter().flat_map(|it| &it.after.modules);
        matches!(name, "lib" | "main")
            || (folder == Some("tests") && !path.contains("src/"))
            || modules.any(|it| it.name == name && it.skips.is_empty())
    }

    /// Whether a new file can switch off the tests beside it, or give them other code.
    fn may_interfere(&self, File { edit, after, .. }: &File<'a>) -> bool {
        let name = edit.path.rsplit('/').next().unwrap_or_default();
        let hides_a_module = name.strip_suffix(".py").is_some_and(|module| {
            let files = ["", "src/"]
                .map(|top| [format!("{top}{name}"), format!("{top}{module}/__init__.py")]);
            files.iter().flatten().any(|it| *it != edit.path && (self.read)(it).is_some())
        });
        edit.before.is_none()
            && (after.tests.iter().any(|it| it.name == "TestMain")
                || (name == "__init__.py" && !after.rest.is_empty())
                || (hides_a_module && after.tests.is_empty() && name != "__init__.py"))
    }

    /// The tests that are nowhere as they were, and the modules with tests that are no longer compiled.
    fn lost<'b>(&'b self, file: &'b File<'a>) -> Vec<&'b Case> {
        let tests = file
            .before
            .tests
            .iter()
            .filter(|old| !self.later_tests(file).any(|it| old.is_kept_as(it)));
        let is_declared = |old: &Case| {
            let mut declared = self.files.iter().flat_map(|other| {
                let is_own = other.edit.path == file.edit.path;
                other.after.modules.iter().filter(move |it| {
                    is_own || other.before.modules.iter().all(|old| old.name != it.name)
                })
            });
            declared.any(|it| old.is_kept_as(it))
        };
        let has_tests = |module: &Case| {
            let (path, name) = (&file.edit.path, &module.name);
            let folders = [
                &path[..path.rfind('/').map_or(0, |at| at + 1)],
                &format!("{}/", path.trim_end_matches(".rs")),
            ];
            let mut paths = folders
                .iter()
                .flat_map(|it| [format!("{it}{name}.rs"), format!("{it}{name}/mod.rs")]);
            paths.any(|path| {
                let cases = Cases::of(&path, (self.read)(&path).as_deref());
                !cases.tests.is_empty()
                    || cases
                        .modules
                        .iter()
                        .any(|it| it.name.contains("test") || name.contains("test"))
            })
        };
        tests
            .chain(file.before.modules.iter().filter(|it| !is_declared(it) && has_tests(it)))
            .collect()
    }

    /// The lines beside a file's inline tests, such as expected values, that are nowhere now.
    fn lost_helpers<'b>(&'b self, file: &'b File<'a>) -> Vec<&'b String> {
        let others = self.files.iter().filter(|it| it.edit.path != file.edit.path);
        let moved = others
            .flat_map(|it| it.after.rest.iter().filter(|line| !it.before.rest.contains(line)));
        let mut later: Vec<_> = file.after.helpers.iter().chain(moved).collect();
        let is_gone = |line: &&String| {
            later.iter().position(|it| it == line).map(|at| later.swap_remove(at)).is_none()
        };
        let opens_the_module = |line: &str| {
            ["#[cfg(", "mod", "pubmod"].iter().any(|it| line.starts_with(it))
                && line.ends_with([']', '{'])
        };
        let counts = |it: &&String| !is_an_import(it) && !is_structure(it) && !opens_the_module(it);
        file.before.helpers.iter().filter(counts).filter(is_gone).collect()
    }

    /// The new file that has all of a deleted one.
    fn renamed(&self, old: &File<'a>) -> Option<&File<'a>> {
        let has_it =
            |new: &&File<'a>| new.edit.before.is_none() && new.edit.after == old.edit.before;
        self.files
            .iter()
            .find(|new| old.edit.after.is_none() && has_it(new) && is_found_as(old, new))
    }

    fn of_a_test_file(&self, file: &File<'a>, policy: &Policy) -> Option<Edit> {
        let is_taken_from = |old: &File<'a>| {
            let has_left = |it: &&Case| !old.after.tests.iter().any(|later| it.is_kept_as(later));
            let mut left = old.before.tests.iter().filter(has_left);
            old.edit.path != file.edit.path
                && kind(&old.edit.path, policy) == Some(Kind::Test)
                && (self.renamed(old).is_some_and(|new| new.edit.path == file.edit.path)
                    || left.any(|it| file.after.tests.iter().any(|new| it.is_kept_as(new))))
        };
        if file.redirects() {
            return Some(Edit::Test);
        } else if file.edit.before.is_none() || only_adds_tests(file) {
            let may_not_run = self.may_interfere(file) || self.files.iter().any(is_taken_from);
            return may_not_run.then_some(Edit::Move);
        }
        let later: BTreeSet<_> = self.files.iter().flat_map(|it| &it.after.rest).collect();
        let is_harmless = |line: &String| is_an_import(line) || is_structure(line);
        let has_left = |old: &Case| !file.after.tests.iter().any(|it| old.is_kept_as(it));
        let has_moved = file.before.tests.iter().any(has_left)
            && self.lost(file).is_empty()
            && file.before.rest.iter().all(|it| is_harmless(it) || later.contains(it))
            && file.after.rest.iter().all(|it| is_harmless(it) || file.before.rest.contains(it));
        Some(if has_moved || self.renamed(file).is_some() { Edit::Move } else { Edit::Test })
    }

    /// An author may do as they like with the tests that they have added themselves.
    fn touches_the_base(&self, file: &File<'a>) -> bool {
        let FileEdit { path, after, on_base, .. } = file.edit;
        if on_base.is_none() || after == on_base || after.is_none() || !is_code(path) {
            // Where tests were moved to a new file, that must go back with the rest.
            return after != on_base && (on_base.is_some() || file.edit.before.is_none());
        }
        let base = Cases::of(path, on_base.as_deref());
        let has_left = |old: &&Case| !file.after.tests.iter().any(|it| old.is_kept_as(it));
        let mut left = file.before.tests.iter().filter(has_left);
        let removed =
            Vec::from_iter(file.before.rest.iter().filter(|it| !file.after.rest.contains(it)));
        let is_new =
            |it: &&String| !file.before.rest.contains(it) && !is_an_import(it) && !is_structure(it);
        let may_end_the_run =
            |line: &&String| ["exit", "return", "skip", "true"].iter().any(|it| line.contains(it));
        let mut added = file.after.rest.iter().filter(is_new);
        left.any(|it| base.tests.iter().any(|own| own.name == it.name))
            || removed.iter().any(|it| base.rest.contains(it))
            || added.any(|it| removed.is_empty() || may_end_the_run(&it))
            || file.redirects()
            || has_a_name_twice(&file.after) > has_a_name_twice(&file.before)
    }
}

/// Whether a runner that found the tests of `old` would look in `new`, to judge by their names.
fn is_found_as(old: &File<'_>, new: &File<'_>) -> bool {
    let [old, new] =
        [old, new].map(|it| it.edit.path.rsplit('/').next().unwrap_or_default().to_lowercase());
    let says_so = |name: &str| match ending(name) {
        "py" => name.starts_with("test") || name.ends_with("_test.py"),
        "go" => name.ends_with("_test.go"),
        _ => name.contains("test") || name.contains("spec"),
    };
    let is_script = |name| matches!(ending(name), "js" | "jsx" | "ts" | "tsx" | "mjs" | "cjs");
    (ending(&old) == ending(&new) || (is_script(&old) && is_script(&new)))
        && (ending(&new) == "rs" || says_so(&new) || !says_so(&old))
}

/// A later test of the same name takes the place of an earlier one, in some languages.
fn has_a_name_twice(cases: &Cases) -> usize {
    cases.tests.len() - BTreeSet::from_iter(cases.tests.iter().map(|it| &it.name)).len()
}

/// Whether all else is as it was, but for its layout, its comments and unused imports.
fn only_adds_tests(File { edit, before, after }: &File<'_>) -> bool {
    let adds = after.tests.len() > before.tests.len() || after.modules.len() > before.modules.len();
    let counts = |line: &&String| {
        has_words(line.as_bytes())
            && *line != "end"
            && (!is_an_import(line) || line.contains("test"))
    };
    let is_for_new_tests = |line: &&String| {
        adds && !before.rest.contains(line)
            && (is_an_import(line) || is_structure(line) || is_a_module(line, after))
    };
    let is_kept =
        |old: &Case| after.tests.iter().any(|it| it.name == old.name && old.is_kept_as(it));
    !(before.tests.is_empty() && before.modules.is_empty())
        && edit.after.is_some()
        && before.tests.iter().all(is_kept)
        && after.tests.iter().all(|it| {
            !it.body.contains(".only(") || before.tests.iter().any(|old| old.body == it.body)
        })
        && has_a_name_twice(after) <= has_a_name_twice(before)
        && before.rest.iter().filter(counts).eq(after
            .rest
            .iter()
            .filter(counts)
            .filter(|it| !is_for_new_tests(it)))
        && (adds || after.rest.iter().all(|it| before.rest.contains(it)))
}

fn is_a_module(line: &str, cases: &Cases) -> bool {
    cases.modules.iter().any(|it| line == format!("mod{};", it.name))
}

/// It only opens or closes a group of tests.
fn is_structure(line: &str) -> bool {
    let opens = line.starts_with("describe(") || line.starts_with("classTest");
    let may_skip = ["skip", "only", "todo", "return"].iter().any(|it| line.contains(it));
    !has_words(line.as_bytes()) || line == "end" || (opens && !may_skip)
}
