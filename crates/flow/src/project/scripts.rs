//! A digest of the files that a policy's commands find under `GIT_GATE_TRUSTED`.

use std::collections::BTreeSet;
use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest};
use git_gate_core::policy::FOLDER;
use git_gate_repo::Repo;
use git_gate_repo::files::{self, At};

/// Editing these changes no script.
const SETTINGS: [&str; 3] = ["config.yaml", "allowed_signers", "decisions.md"];

pub(super) fn in_commit(repo: &Repo, commit: &CommitId) -> Result<Digest> {
    let mut entries = repo.objects_in(commit, FOLDER)?;
    entries.retain(|(name, _)| !SETTINGS.contains(&name.as_str()));
    Ok(Digest::of_json(&entries))
}

pub(super) fn on_disk(root: &Path) -> Result<Digest> {
    let folder = root.join(FOLDER);
    let mut paths = files::entries(&folder)?;
    paths.retain(|path| SETTINGS.iter().all(|name| *path != folder.join(name)));
    let (mut digests, mut linked) = (Vec::new(), BTreeSet::new());
    while let Some(path) = paths.pop() {
        if path.is_file() {
            let name = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().into_owned();
            digests.push((name, Digest::of(std::fs::read(&path).at("read", &path)?)));
        } else if !path.is_symlink()
            || (path.is_dir() && linked.insert(path.canonicalize().at("find", &path)?))
        {
            // Each link is followed once, so that a loop ends.
            paths.extend(files::entries(&path)?);
        }
    }
    digests.sort();
    Ok(Digest::of_json(&digests))
}
