//! What a commit does not hold in the clear: the ignored files that the policy's `copy` names, and
//! the files that git-crypt decrypts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use git_gate_core::id::{CommitId, Digest};
use git_gate_core::{Code, Refusal, Result, text};

use super::Worktree;
use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;
use crate::{Repo, mask};

/// In a worktree's git dir: the paths that were ever copied into it.
const COPIED: &str = "gate-copied.json";
const KEYS: &str = "git-crypt";

#[derive(Default)]
pub struct PrivateFiles {
    /// Each file's path from the root, and where the user has it.
    copies: BTreeMap<String, PathBuf>,
    /// The entries of `copy` under which no checkout has an ignored file.
    pub missing: Vec<String>,
    /// git-crypt's folder, if the repository is unlocked.
    keys: Option<PathBuf>,
}

impl Repo {
    /// Looks in this checkout, then in the main one, since an agent's worktree seldom has a `.env`.
    /// From here on, secrets are masked, the values in these files too, but for those that `public` holds.
    pub fn private_files(
        &self,
        copy: &[String],
        public: Option<&CommitId>,
    ) -> Result<PrivateFiles> {
        mask::start(self, public)?;
        let keys = self.crypt_keys();
        let mut found = PrivateFiles { keys, ..PrivateFiles::default() };
        if copy.is_empty() && found.keys.is_none() {
            return Ok(found);
        }
        let all = self.users_worktrees()?;
        let here = all.iter().find(|dir| self.work_dir() == Some(dir));
        let checkouts: Vec<_> = here.into_iter().chain(all.first()).collect();
        for entry in copy {
            let mut each = checkouts.iter().map(|dir| ignored_files(dir, entry));
            match each.find(|files| !files.as_ref().is_ok_and(Vec::is_empty)) {
                Some(files) => found.copies.extend(files?),
                None => found.missing.push(entry.clone()),
            }
        }
        mask::values_in(found.copies.values().cloned(), mask::Extent::Values)?;
        checkouts.iter().try_for_each(|dir| found.mask_decrypted(dir))?;
        Ok(found)
    }

    /// git-crypt looks for its keys in each worktree's own git dir.
    fn crypt_keys(&self) -> Option<PathBuf> {
        let dirs = [self.common_dir(), self.git_dir()].map(|dir| dir.join(KEYS));
        dirs.into_iter().find(|dir| dir.join("keys").is_dir())?.canonicalize().ok()
    }

    /// Settings under which git leaves encrypted files as they are, and needs no key.
    pub(super) fn without_decryption(&self) -> Vec<String> {
        let named = self.crypt_keys().map(|keys| filters(&keys)).unwrap_or_default();
        let plain = self.config("filter.git-crypt.smudge").map(|_| KEYS.to_owned());
        let off = |name: String| {
            ["smudge=", "clean=", "required=false"]
                .map(|setting| format!("filter.{name}.{setting}"))
                .into_iter()
                .chain([format!("diff.{name}.textconv=cat")])
        };
        BTreeSet::from_iter(named.into_iter().chain(plain)).into_iter().flat_map(off).collect()
    }
}

fn ignored_files(checkout: &Path, entry: &str) -> Result<Vec<(String, PathBuf)>> {
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", entry];
    let listed = Git::at(checkout).args(list).bytes()?;
    let placed = fields(&listed).map(|path| (path.clone(), checkout.join(path)));
    Ok(placed.filter(|(_, file)| file.is_file()).collect())
}

/// The name of the filter for each key.
fn filters(keys: &Path) -> Vec<String> {
    let name = |key: PathBuf| match key.file_name()?.to_str()? {
        "default" => Some(KEYS.to_owned()),
        name => Some(format!("{KEYS}-{name}")),
    };
    files::entries(&keys.join("keys")).into_iter().flatten().filter_map(name).collect()
}

impl PrivateFiles {
    pub fn is_empty(&self) -> bool {
        self.copies.is_empty() && self.keys.is_none()
    }

    pub(super) fn is_copied(&self, path: &str) -> bool {
        self.copies.contains_key(path)
    }

    /// Changes whenever a copied file does.
    pub fn digest(&self) -> Result<Digest> {
        let each = self.copies.iter().map(|(path, file)| {
            fs::read(file).map(|contents| (path, Digest::of(contents))).at("read", file)
        });
        Ok(Digest::of_json(&each.collect::<Result<Vec<_>>>()?))
    }

    /// Before a checkout with that git dir.
    pub(super) fn link_keys(&self, git_dir: &Path) -> Result<()> {
        let link = git_dir.join(KEYS);
        files::remove_dir(&link)?;
        self.keys.iter().try_for_each(|keys| symlink(keys, &link).at("link", &link))
    }

    /// Masks what the encrypted files of this checkout hold.
    pub fn mask_decrypted(&self, dir: &Path) -> Result<()> {
        for filter in self.keys.iter().flat_map(|keys| filters(keys)) {
            let list = ["ls-files", "-z", "--", &format!(":(attr:filter={filter})")];
            let listed = Git::at(dir).args(list).bytes()?;
            let decrypted = fields(&listed).map(|path| dir.join(path));
            mask::values_in(decrypted, mask::Extent::Lines)?;
        }
        Ok(())
    }
}

impl Worktree {
    /// After a reset. A file that the commit tracks stays as the commit has it.
    pub(super) fn copy_in(&self, private: &PrivateFiles) -> Result<()> {
        if private.copies.is_empty() {
            return Ok(());
        }
        let tracked: BTreeSet<_> = fields(&self.git().args(["ls-files", "-z"]).bytes()?).collect();
        let mut copied = self.copied();
        copied.extend(private.copies.keys().cloned());
        files::write(&self.git_dir.join(COPIED), serde_json::json!(copied).to_string())?;
        for (path, from) in private.copies.iter().filter(|(path, _)| !tracked.contains(*path)) {
            let to = self.path.join(path);
            let folders = to.ancestors().skip(1).take_while(|dir| *dir != self.path);
            if folders.into_iter().any(Path::is_symlink) {
                return Err(Refusal::new(
                    Code::SetupFailed,
                    format!("cannot copy {}: a folder on its path is a link", text::line(path)),
                    "make that a real folder, or take the file out of the policy's `copy`",
                ));
            }
            files::create_parent(&to)?;
            files::optional(fs::remove_file(&to)).at("remove", &to)?;
            fs::copy(from, &to).at("copy", from)?;
        }
        Ok(())
    }

    pub(super) fn copied(&self) -> BTreeSet<String> {
        let saved = fs::read(self.git_dir.join(COPIED)).unwrap_or_default();
        serde_json::from_slice(&saved).unwrap_or_default()
    }
}
