//! Adds a dismissal to the file that every later reviewer is given.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use git_gate_core::key::Key;
use git_gate_core::ledger::Ledger;
use git_gate_core::policy::DECISIONS;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::Repo;
use git_gate_repo::files::{self, At};

/// In this checkout, which may be an agent's: a link there could lead to any file of the user's.
pub(super) fn path(repo: &Repo) -> Result<PathBuf> {
    let path = repo.work_dir().map(|dir| dir.join(DECISIONS));
    path.filter(|path| !path.ancestors().take(2).any(Path::is_symlink)).ok_or_else(|| {
        Refusal::new(
            Code::Usage,
            format!(
                "--remember writes {DECISIONS}, but this is no checkout, or that path is a link"
            ),
            "run it in a checkout of the default branch, or without --remember",
        )
    })
}

/// `ledger` is from before the dismissal.
pub(super) fn append(path: &Path, ledger: &Ledger, key: &Key, reason: &str) -> Result<()> {
    let claims = ledger.keys.get(key).into_iter().flat_map(|it| it.claims.values());
    let titles = text::list(claims.flat_map(|claim| &claim.findings).map(|it| &it.title));
    let held = files::optional(fs::read(path)).at("read", path)?.unwrap_or_default();
    let lead = match held.last() {
        None => "# Findings that people have dismissed\n\n",
        Some(b'\n') => "",
        Some(_) => "\n",
    };
    let (finding, reason) = (text::line(&format!("`{key}`: {titles}")), text::line(reason));
    files::create_parent(path)?;
    let file = fs::OpenOptions::new().append(true).create(true).open(path);
    file.and_then(|mut file| write!(file, "{lead}- {finding}\n  Dismissed: {reason}\n"))
        .at("write", path)
}
