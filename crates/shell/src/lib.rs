//! Finds every program that a shell command line would run, without running any.

pub mod options;
mod parse;
mod scope;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;
mod words;
mod wrappers;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::scope::Scope;
use self::walk::Walker;

/// Stands for text that only running the command would tell.
pub const UNKNOWN: &str = "\u{fffd}";

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Why a command line could not be followed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable(pub String);

/// One run of a program, with its wrappers taken off.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// Without its folder.
    pub program: &'a str,
    /// As it is written.
    pub word: &'a str,
    pub args: &'a [String],
    pub scope: &'a Scope,
    pub stdin: Option<&'a str>,
}

/// Gives `visit` each call, in the order in which they stand, up to the first fault.
pub fn walk(script: &str, dir: &Path, visit: &mut dyn FnMut(Call<'_>)) -> Result<(), Unreadable> {
    let mut scope = Scope { dir: Some(dir.to_owned()), variables: BTreeMap::new() };
    Walker::new(visit).script(script, &mut scope, None).map(drop)
}
