//! The pre-push shim, and the hook that was there before it.
//!
//! That hook is kept under its own name in a folder beside the hooks folder, among links to its
//! neighbours. So it still finds what it looks for by its name, its folder or a relative link.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files::{self, At};

use super::{Check, INSTALL, is_executable, manager, text_of};

const SHIM: &str = include_str!("../../../../hooks/pre-push");
const MARK: &str = "# git-gate's pre-push shim.";

pub struct Shim {
    hooks: PathBuf,
    path: PathBuf,
    kept_dir: PathBuf,
    kept: PathBuf,
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Shim {
    pub fn in_folder(hooks: &Path) -> Self {
        // pre-commit moves the hook that it finds to this name, and runs it first.
        let is_theirs = manager::is_pre_commits(&text_of(&hooks.join("pre-push")));
        let path = hooks.join(if is_theirs { "pre-push.legacy" } else { "pre-push" });
        let kept_dir = hooks.with_file_name("git-gate-kept-hooks");
        Self { hooks: hooks.to_owned(), path, kept: kept_dir.join("pre-push"), kept_dir }
    }

    pub fn is_installed(&self) -> bool {
        text_of(&self.path).contains(MARK)
    }

    pub fn check(&self) -> Check {
        let path = self.path.display();
        if !self.is_installed() {
            Check::inactive("not installed", INSTALL)
        } else if !is_executable(&self.path) || !is_executable(&self.hooks.join("pre-push")) {
            Check::inactive(format!("{path} is not executable"), INSTALL)
        } else if is_executable(&self.kept) {
            Check::active(format!("{path}, which then runs {}", self.kept.display()))
        } else {
            Check::active(path.to_string())
        }
    }

    pub fn install(&self) -> Result<()> {
        if self.is_installed() {
            // An edited shim holds someone's work.
            if !is_executable(&self.path) {
                files::replace(&self.path, fs::read(&self.path).at("read", &self.path)?, 0o777)?;
            }
        } else {
            if exists(&self.path) {
                self.keep()?;
            }
            files::replace(&self.path, SHIM, 0o777)?;
        }
        self.link_neighbours()
    }

    /// By a second link, so that at no moment is there no hook.
    fn keep(&self) -> Result<()> {
        if !exists(&self.kept) {
            files::create_dir(&self.kept_dir)?;
            return fs::hard_link(&self.path, &self.kept).at("keep", &self.path);
        }
        if self.kept.is_file() && fs::read(&self.kept).ok() == fs::read(&self.path).ok() {
            return Ok(());
        }
        Err(self.two_hooks("has replaced the shim"))
    }

    fn link_neighbours(&self) -> Result<()> {
        let folder = Path::new("..").join(self.hooks.file_name().unwrap_or_default());
        let neighbours = if exists(&self.kept) { files::entries(&self.hooks)? } else { Vec::new() };
        for neighbour in neighbours.iter().filter(|it| **it != self.path) {
            let name = neighbour.file_name().unwrap_or_default();
            let link = self.kept_dir.join(name);
            if !exists(&link) && neighbour.extension().is_none_or(|it| it != "sample") {
                symlink(folder.join(name), &link).at("create", &link)?;
            }
        }
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        if self.is_installed() && text_of(&self.path) != SHIM {
            let copy = self.path.with_extension("edited");
            return Err(Refusal::new(
                Code::HookInTheWay,
                format!(
                    "{} differs from this version's shim, so it may hold edits",
                    self.path.display()
                ),
                format!(
                    "set it aside: mv {} {} && git gate hooks uninstall",
                    files::word(&self.path),
                    files::word(&copy)
                ),
            ));
        }
        let is_ours = self.is_installed() || !exists(&self.path);
        match (is_ours, exists(&self.kept)) {
            (true, true) => fs::rename(&self.kept, &self.path).at("restore", &self.kept)?,
            (true, false) => {
                _ = files::optional(fs::remove_file(&self.path)).at("remove", &self.path)?
            }
            (false, true) => return Err(self.two_hooks("is not the shim")),
            (false, false) => {}
        }
        for link in files::entries(&self.kept_dir)?.iter().filter(|entry| entry.is_symlink()) {
            fs::remove_file(link).at("remove", link)?;
        }
        // It stays if anything else was put there.
        _ = fs::remove_dir(&self.kept_dir);
        Ok(())
    }

    fn two_hooks(&self, what: &str) -> Refusal {
        let (path, kept) = (files::word(&self.path), files::word(&self.kept));
        Refusal::new(
            Code::HookInTheWay,
            format!("{path} {what}, and an earlier hook is still kept in {kept}"),
            format!(
                "join the two in the first, remove the kept one, and try again: diff {path} {kept}"
            ),
        )
    }
}
