//! Tells whether a program failed because of the sandbox, and what would let it pass.

use std::path::Path;

use git_gate_core::sandbox::{Denial, denials};
use git_gate_core::{Code, Refusal, Result, text};
use rustix::fs::{Access, access};

use super::{Sandbox, paths, resolved};
use crate::process::{Command, ProcessEnding};
use crate::{environment, files};

/// How much of the end of a log is searched for a denied path.
const LOG_END: u64 = 256 << 10;

/// Folders in the home folder that many programs share. No hint offers one whole.
const SHARED: [&str; 6] = ["", ".cache", ".config", ".local", ".local/share", ".local/state"];

impl Command {
    /// Refuses if the program failed, and its log names a path that the sandbox denies. That says
    /// nothing of the change. `name` is what the refusal calls the program.
    pub fn check_not_denied(&self, name: &str, ending: ProcessEnding, log: &Path) -> Result<()> {
        let has_failed = !ending.succeeded() && !ending.never_ran();
        let (Some(sandbox), Some(dir), true) = (&self.sandbox, &self.dir, has_failed) else {
            return Ok(());
        };
        for Denial { path, is_folder } in denials(&files::tail(log, LOG_END).unwrap_or_default()) {
            let path = resolved(&dir.join(path));
            if let Some(hint) = sandbox.hint_for(&path, is_folder) {
                let (path, log) = (text::line(&path.to_string_lossy()), log.display());
                let message = format!(
                    "{name} failed, and the sandbox had denied it {path}; its output is in {log}"
                );
                return Err(Refusal::new(Code::SandboxDenied, message, hint));
            }
        }
        Ok(())
    }
}

impl Sandbox {
    /// `None` unless the user may use the path, and the sandbox may not.
    fn hint_for(&self, path: &Path, is_folder: bool) -> Option<String> {
        let allow = |key: &str, path: &Path| {
            format!(
                "keep it to its worktree and $TMPDIR, or allow that path: git config --add {key} {}",
                files::word(path)
            )
        };
        if paths::is_in(path, &self.unreadable) && !paths::is_in(path, &self.readable) {
            return Some(allow("gate.readable", path));
        }
        let existing =
            path.ancestors().find(|it| it.exists()).filter(|it| it.parent().is_some())?;
        if access(existing, Access::WRITE_OK).is_err() || paths::is_in(path, &self.writable) {
            return None;
        } else if paths::is_in(path, &self.protected) {
            let hint = "keep it to its worktree and $TMPDIR: gate.writable cannot allow a checkout or \
                        git's folder. If it must write there, give it `sandbox: false` in the policy";
            return Some(hint.to_owned());
        }
        // A program that makes one file mostly makes others beside it.
        let home = environment::home().map(|home| resolved(&home)).unwrap_or_default();
        let shared = SHARED.iter().map(|it| home.join(it)).chain(self.protected.iter().cloned());
        let folder = path.parent().filter(|dir| shared.clone().all(|it| !it.starts_with(dir)));
        let folder = folder.or(is_folder.then_some(path)).map(|folder| folder.join(""));
        Some(allow("gate.writable", folder.as_deref().unwrap_or(path)))
    }
}
