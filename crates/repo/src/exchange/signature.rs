//! Signs a clearance, and finds who signed one. Git does both, on a commit that holds nothing else.

use std::path::Path;

use git_gate_core::id::{CommitId, Digest};
use git_gate_core::ledger::Clearance;
use git_gate_core::{Code, Refusal, Result};
use serde::{Deserialize, Serialize};

use super::snapshot::{commit_tree, read_file, tree_of};
use crate::files::At;
use crate::{Repo, environment};

/// In the default branch, in the format of ssh-keygen(1).
pub const SIGNERS: &str = ".orchestration/allowed_signers";

const FILE: &str = "git-gate-clearance.json";

#[derive(PartialEq, Serialize, Deserialize)]
struct Signed {
    clearance: Clearance,
    /// The digest of the `user.signingkey` setting, so that choosing another key signs anew.
    setting: Digest,
}

pub enum Signer {
    Allowed(String),
    /// The key's fingerprint.
    Unknown(String),
}

/// `None` where no SSH signing key is set. `earlier` is given back if it says the same, since
/// signing may ask for a passphrase or a touch.
pub fn sign(
    repo: &Repo,
    clearance: Clearance,
    earlier: Option<&CommitId>,
) -> Result<Option<CommitId>> {
    let is_ssh = |key: &String| match repo.config("gpg.format") {
        Some(format) => format == "ssh",
        None => key.contains('/') || key.starts_with("key::") || key.starts_with("ssh-"),
    };
    let Some(key) = repo.config("user.signingkey").filter(is_ssh) else { return Ok(None) };
    let signed = Signed { clearance, setting: Digest::of(key) };
    let tree = tree_of(repo, FILE, &signed)?;
    if earlier.map(|commit| repo.tree_of(commit)).transpose()?.as_ref() == Some(&tree) {
        return Ok(earlier.cloned());
    }
    commit_tree(repo, &tree, "A git-gate clearance").arg("-S").parse().map(Some).map_err(
        |failed: Refusal| {
            let hint = "check the key, then sync again: git config user.signingkey";
            Refusal::new(
                Code::SigningFailed,
                format!("the clearance cannot be signed: {failed}"),
                hint,
            )
        },
    )
}

pub fn clearance_in(repo: &Repo, commit: &CommitId) -> Result<Clearance> {
    read_file(repo, commit, FILE).map(|signed: Signed| signed.clearance)
}

/// `allowed` is the text of [`SIGNERS`].
pub fn signer(repo: &Repo, commit: &CommitId, allowed: &[u8]) -> Result<Signer> {
    // People sign ordinary commits with the same key, and others may have written their files.
    let raw = repo.git().args(["cat-file", "commit"]).arg(commit).text()?;
    let has_parent = raw.lines().nth(1).is_some_and(|line| line.starts_with("parent "));
    if has_parent || repo.paths_in(commit, "", false)? != [FILE] {
        return Err(forged("its commit was not made as one"));
    }
    if environment::find_program("ssh-keygen", repo.top()).is_none() {
        let message = "ssh-keygen is needed to check its signature, and is not on PATH";
        return Err(Refusal::new(
            Code::ProgramMissing,
            message,
            "install OpenSSH, then sync again",
        ));
    }

    let list =
        git_gate_core::text::without_bom(&String::from_utf8_lossy(allowed)).replace('\r', "");
    let file = tempfile::NamedTempFile::new().at("create", Path::new("a temporary file"))?;
    std::fs::write(&file, list).at("write", file.path())?;
    let list = format!("gpg.ssh.allowedSignersFile={}", file.path().display());
    // Otherwise git would take the word of the user's own GnuPG keyring.
    let only_ssh = ["gpg.ssh.program=ssh-keygen", "gpg.program=false", "gpg.x509.program=false"];
    let git = repo.git().config(only_ssh).config([list.as_str()]);
    let show = ["log", "-1", "--no-show-signature", "--format=%G?%n%GK%n%GS"];
    let said = git.args(show).arg(commit).arg("--").text();
    match said.as_deref().unwrap_or_default().lines().collect::<Vec<_>>()[..] {
        ["G", _, name] => Ok(Signer::Allowed(name.to_owned())),
        ["U", key, ..] => Ok(Signer::Unknown(key.to_owned())),
        _ => Err(forged("its signature does not hold")),
    }
}

fn forged(cause: &str) -> Refusal {
    Refusal::new(Code::SyncForged, format!("its clearance is forged: {cause}"), "")
}
