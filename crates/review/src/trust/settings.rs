//! Gives a command the merge base's copy of a settings file that the change edits.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::formats::{Disposition, Finding, Location, Severity};
use git_gate_core::key::Key;
use git_gate_core::policy::Reviewer;
use git_gate_repo::diff::FileDiff;
use git_gate_repo::files::{self, At};

use super::{edited_settings, untrusted};
use crate::AgentJob;
use crate::script::program_name;

const LONG_OPTIONS: [&str; 5] =
    ["--config", "--config-file", "--configfile", "--configuration", "--rcfile"];

/// For these, what follows `-c` is a script or the file to check, and an old copy would hide a fault.
const OTHER_MEANING: &str = "sh bash dash zsh ksh fish node php perl ruby prettier jq yq grep wc";

const SETTINGS_ENDINGS: [&str; 8] = ["toml", "yaml", "yml", "json", "ini", "cfg", "conf", "xml"];

/// Whether `word`, after the words `before`, gives the value of a settings option.
pub(super) fn is_value(before: &[String], word: &str) -> bool {
    let (option, value) = match word.split_once('=') {
        Some(joined) if word.starts_with('-') => joined,
        _ => (before.last().map_or("", String::as_str), word),
    };
    let name = program_name(value).to_lowercase();
    let looks_like_settings = name.starts_with('.')
        || name.contains("config")
        || name.rsplit('.').next().is_some_and(|ending| SETTINGS_ENDINGS.contains(&ending));
    let program = before.iter().rev().find(|word| !word.starts_with('-'));
    let means_settings =
        program.is_some_and(|it| OTHER_MEANING.split(' ').all(|other| other != program_name(it)));
    LONG_OPTIONS.contains(&option) || (option == "-c" && looks_like_settings && means_settings)
}

/// Whether the merge base has a plain file at this path of the diff.
pub(super) fn is_on_base(file: FileDiff<'_>, path: &str) -> bool {
    let mut header = file.patch.lines().skip(1).take_while(|line| !line.starts_with(b"@@"));
    file.renamed_from.is_none_or(|old| old == path)
        && !header.any(|line| line.starts_with(b"new file") || line.ends_with(b" 120000"))
}

/// The copies stand where the change's files were, so that paths in them mean what they did. The
/// change's files are put back when this is dropped; after a crash, the worktree's reset does that.
pub(crate) struct BaseSettings<'a> {
    worktree: &'a Path,
    swapped: Vec<Swapped<'a>>,
}

struct Swapped<'a> {
    path: &'a str,
    copy: Vec<u8>,
    /// `None` if the change deletes the file.
    own: Option<Vec<u8>>,
}

impl<'a> BaseSettings<'a> {
    pub fn put_in(reviewer: &Reviewer, job: AgentJob<'a>) -> Result<Self> {
        let mut settings = Self { worktree: job.worktree, swapped: vec![] };
        for path in edited_settings(reviewer, job.head_diff)? {
            let file = job.worktree.join(path);
            // A link that the change adds must not lead the copy out of the worktree.
            let parts = Path::new(path).ancestors().filter(|part| *part != Path::new(""));
            let is_linked =
                parts.map(|part| job.worktree.join(part)).any(|it: PathBuf| it.is_symlink());
            let copy = job.repository.read_file(job.merge_base, path)?.filter(|_| !is_linked);
            let copy = copy.ok_or_else(|| untrusted(reviewer, path))?;
            let own = files::optional(fs::read(&file)).at("read", &file)?;
            files::write(&file, &copy)?;
            settings.swapped.push(Swapped { path, copy, own });
        }
        Ok(settings)
    }

    /// Tells the reader that the edits to these files were not tried.
    pub fn advisories(&self) -> Result<Vec<Finding>> {
        let advisory = |Swapped { path, .. }: &Swapped<'_>| {
            Ok(Finding {
                key: Key::parse(&format!("{path}:base-settings"))?,
                disposition: Disposition::Advisory,
                severity: Severity::Low,
                title: "The command ran with the base's copy of this settings file".to_owned(),
                explanation: "The change edits the file. Those edits apply once it is merged."
                    .to_owned(),
                regression: false,
                line: None,
                reproduction: None,
                proof: None,
                location: Some(Location { path: (*path).to_owned(), line: None }),
            })
        };
        self.swapped.iter().map(advisory).collect()
    }
}

impl Drop for BaseSettings<'_> {
    /// A copy that the command edited stays, and so does one that cannot be replaced. Either shows
    /// as a changed worktree.
    fn drop(&mut self) {
        for Swapped { path, copy, own } in &self.swapped {
            let file = self.worktree.join(path);
            if fs::read(&file).is_ok_and(|now| now == *copy) {
                let _ = own
                    .as_ref()
                    .map_or_else(|| fs::remove_file(&file), |own| fs::write(&file, own));
            }
        }
    }
}
