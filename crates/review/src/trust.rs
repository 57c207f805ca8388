//! Keeps a change from rewriting the script that judges it.

use std::collections::BTreeSet;

use git_gate_core::policy::{Reviewer, Route};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::diff::Diff;

use crate::describe;

/// Refuses a reviewer whose command names a file that the change edits.
pub fn check_trusted(reviewer: &Reviewer, diff: &Diff) -> Result<()> {
    let words = match &reviewer.route {
        Route::Run { command, .. } => shlex::Shlex::new(command).chain([command.clone()]).collect(),
        Route::Preset(preset) => preset.args.clone(),
        Route::DiffCheck | Route::Api(_) | Route::Desktop => return Ok(()),
    };
    let named: BTreeSet<_> = words.iter().flat_map(|word| paths_in(word)).collect();
    let Some(path) = diff.paths().find(|path| named.contains(&path.to_lowercase())) else {
        return Ok(());
    };
    let path = text::line(path);
    let name = path.strip_prefix(".orchestration/");
    let copy = name.unwrap_or_else(|| path.rsplit('/').next().unwrap_or(&path));
    let first = if name.is_some() { "" } else { "move the file into .orchestration/ and " };
    Err(Refusal::new(
        Code::UntrustedReviewer,
        format!("the command `{}` names {path}, which this change edits", describe(reviewer)),
        format!(
            "on the default branch, {first}name it in the policy as \
             \"$GIT_GATE_TRUSTED\"/.orchestration/{}",
            text::shell(copy)
        ),
    ))
}

/// The word, and each piece of it: it may be `--config=x`, `a&&b` or a script for `sh -c`.
fn paths_in(word: &str) -> Vec<String> {
    let bare = word.replace(['"', '\''], "");
    let pieces = bare.split(|c: char| c.is_whitespace() || ";&|<>()`=,".contains(c));
    let value = word.split_once('=').map(|(_, value)| value);
    pieces.chain([word]).chain(value).filter_map(from_root).collect()
}

/// Lower-cased, because a disk may ignore case. `None` for a path outside the worktree.
fn from_root(word: &str) -> Option<String> {
    let here = ["$PWD/", "${PWD}/"].iter().find_map(|prefix| word.strip_prefix(prefix));
    let word = here.unwrap_or(word);
    let mut parts = vec![];
    for part in word.split('/') {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            part => parts.push(part),
        }
    }
    (!word.starts_with('/')).then(|| parts.join("/").to_lowercase())
}
