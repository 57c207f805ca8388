//! Keeps a change from rewriting the script or the settings that judge it.

mod settings;

use std::collections::BTreeSet;

use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::diff::Diff;

pub(crate) use self::settings::BaseSettings;
use crate::describe;
use crate::route::backend;
use crate::script::Script;

/// What the policy starts a reviewer with.
#[derive(Default)]
pub(crate) struct Words {
    pub script: Script,
    /// Whether it is given the merge base's copy of a settings file that they name.
    pub takes_base_settings: bool,
}

/// Refuses a reviewer whose command names a file that the change edits, unless that is a settings
/// file of which the command can be given the merge base's copy.
pub fn check_trusted(reviewer: &Reviewer, diff: &Diff) -> Result<()> {
    edited_settings(reviewer, diff).map(drop)
}

/// The settings files that the command names and the change edits.
fn edited_settings<'a>(reviewer: &Reviewer, diff: &'a Diff) -> Result<Vec<&'a str>> {
    let Words { script, takes_base_settings } = backend(reviewer).words();
    let (mut as_settings, mut otherwise) = (BTreeSet::new(), BTreeSet::new());
    for (index, word) in script.words.iter().enumerate() {
        let is_settings = takes_base_settings && settings::is_value(&script.words[..index], word);
        let named = if is_settings { &mut as_settings } else { &mut otherwise };
        named.extend(paths_in(word, &script));
    }
    let mut edited = vec![];
    for (file, path) in diff.files().flat_map(|file| file.paths().map(move |path| (file, path))) {
        let lower = path.to_lowercase();
        let is_settings = as_settings.contains(&lower);
        if otherwise.contains(&lower) || (is_settings && !settings::is_on_base(file, path)) {
            return Err(untrusted(reviewer, path));
        }
        edited.extend(is_settings.then_some(path));
    }
    Ok(edited)
}

fn untrusted(reviewer: &Reviewer, path: &str) -> Refusal {
    let path = text::line(path);
    let name = path.strip_prefix(".orchestration/");
    let copy = name.unwrap_or_else(|| path.rsplit('/').next().unwrap_or(&path));
    let first = if name.is_some() { "" } else { "move the file into .orchestration/ and " };
    Refusal::new(
        Code::UntrustedReviewer,
        format!("the command `{}` names {path}, which this change edits", describe(reviewer)),
        format!(
            "on the default branch, {first}name it in the policy as \
             \"$GIT_GATE_TRUSTED\"/.orchestration/{}",
            text::shell(copy)
        ),
    )
}

/// What a word may name, from the root and from each folder that the command goes to. The word may
/// be `--rules=a,b`.
fn paths_in(word: &str, script: &Script) -> Vec<String> {
    let value = word.split_once('=').map(|(_, value)| value);
    let pieces = word.split(['=', ',']).chain([word]).chain(value);
    let relative = pieces.filter(|piece| !piece.starts_with('/')).map(|piece| {
        ["$PWD/", "${PWD}/"].iter().find_map(|here| piece.strip_prefix(here)).unwrap_or(piece)
    });
    let in_each =
        |piece| ["."].into_iter().chain(script.folders()).map(move |it| format!("{it}/{piece}"));
    relative.flat_map(in_each).filter_map(|path| from_root(&path)).collect()
}

/// Lower-cased, because a disk may ignore case. `None` for a path outside the worktree.
fn from_root(word: &str) -> Option<String> {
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
