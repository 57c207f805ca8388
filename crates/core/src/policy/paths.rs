//! Sets of paths, written as in `.gitignore`.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use serde::{Serialize, Serializer};

use super::fault::{self, Checked, Fault};
use crate::{Code, Refusal, Result};

/// `*.lock` matches at any depth, `docs/*.md` from the root, and a folder matches all under it.
#[derive(Clone, Debug, Default)]
pub struct PathSet {
    globs: Vec<Glob>,
    /// Compiled on first use, since the hooks read the policy and match no path.
    compiled: OnceLock<Option<GlobSet>>,
}

impl PathSet {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut globs = vec![];
        for pattern in patterns {
            let pattern = pattern.as_ref();
            globs.extend(path_globs(pattern).map_err(|why| {
                let message = format!("{pattern:?} is not a path pattern: {why}");
                Refusal::new(Code::BadPolicy, message, "write it as in .gitignore, such as *.lock")
            })?);
        }
        Ok(Self { globs, compiled: OnceLock::new() })
    }

    pub(super) fn read(at: &str, patterns: Option<Vec<String>>) -> Checked<Self> {
        let sets = fault::each(at, patterns, |at, pattern| {
            Self::new([fault::name(at, pattern)?]).map_err(|why| Fault::new(at, why))
        })?;
        Ok(Self { globs: sets.into_iter().flat_map(|set| set.globs).collect(), ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    /// `path` is a file's, from the repository's root.
    pub fn matches(&self, path: &str) -> bool {
        !self.is_empty() && self.compiled().is_some_and(|set| set.is_match(path))
    }

    /// As [`Self::matches`], for a set that adds a duty.
    pub fn may_match(&self, path: &str) -> bool {
        self.compiled().is_none_or(|set| set.is_match(path))
    }

    /// A set that is too large to compile grants no exemption, and lifts no duty.
    fn compiled(&self) -> Option<&GlobSet> {
        self.compiled.get_or_init(|| GlobSet::new(&self.globs).ok()).as_ref()
    }
}

impl Serialize for PathSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.globs.iter().map(Glob::glob))
    }
}

/// The globs that a pattern stands for: the files that it names, and those in a folder it names.
fn path_globs(pattern: &str) -> Result<Vec<Glob>, String> {
    if pattern.starts_with('!') {
        return Err("a pattern cannot be negated".to_owned());
    }
    let stem = pattern.trim_end_matches('/');
    let stem = match stem.strip_prefix("./").or_else(|| stem.strip_prefix('/')) {
        Some(rooted) => rooted.to_owned(),
        None if stem.is_empty() => return Err("it names nothing".to_owned()),
        None if stem.contains('/') => stem.to_owned(),
        None => format!("**/{stem}"),
    };
    let inside = format!("{stem}/**");
    let itself = (!pattern.ends_with('/')).then_some(stem);
    let build = |glob: String| {
        let built = GlobBuilder::new(&glob).literal_separator(true).build();
        built.map_err(|error| error.kind().to_string())
    };
    itself.into_iter().chain([inside]).map(build).collect()
}
