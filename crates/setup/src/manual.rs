//! Puts the man page where `git gate --help` finds it: git turns that flag into `man git-gate`.

use std::path::{self, Path, PathBuf};

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::environment;
use git_gate_repo::files::{self, At};
use git_gate_repo::process::Command;

use crate::doctor::Diagnosis;

const NAME: &str = "man page";

/// Writes the page under `root`, or else where man looks for the `git-gate` on PATH.
pub fn install(page: &str, root: Option<PathBuf>) -> Result<PathBuf> {
    let root = root.map_or_else(beside_the_program, |root| absolute(&root))?;
    let file = root.join("man1/git-gate.1");
    files::replace(&file, page, 0o644).map_err(|refusal| {
        refusal.with_hint("run it as that folder's owner, or name another: --dir DIR")
    })?;
    Ok(file)
}

/// Whether man finds this version's page. The gate works without it.
pub fn diagnose(page: &str) -> Diagnosis {
    match found() {
        Err(refusal) => Diagnosis::advice(NAME, refusal.message, "git gate -h"),
        Ok(None) => {
            let missing = "man finds none, so `git gate --help` fails";
            Diagnosis::advice(NAME, missing, "git gate man --install")
        }
        Ok(Some(file)) if is_outdated(&file, page) => Diagnosis::advice(
            NAME,
            format!("{} describes another version", file.display()),
            format!("git gate man --install --dir {}", files::word(root_of(&file))),
        ),
        Ok(Some(file)) => Diagnosis::of(NAME, Ok(file.display().to_string())),
    }
}

/// The shell line that makes man show this file, unless it does already.
pub fn setting_needed(file: &Path) -> Option<String> {
    let shown = found().ok()?.and_then(|shown| shown.canonicalize().ok());
    (shown != file.canonicalize().ok())
        .then(|| format!("export MANPATH={}:\"$MANPATH\"", files::word(root_of(file))))
}

/// Unless MANPATH is set, man searches `../share/man` from each folder on PATH.
fn beside_the_program() -> Result<PathBuf> {
    let program = environment::find_program("git-gate", Path::new(".")).ok_or_else(|| {
        let hint = "put its folder on PATH, or name a folder that man searches: --dir DIR";
        Refusal::new(Code::ProgramMissing, "git-gate is not on PATH", hint)
    })?;
    Ok(root_of(&absolute(&program)?).join("share/man"))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).at("find", path)
}

fn root_of(file: &Path) -> &Path {
    file.ancestors().nth(2).unwrap_or(Path::new("/"))
}

fn found() -> Result<Option<PathBuf>> {
    let said = Command::new("man").args(["-w", "git-gate"]).output()?.stdout;
    Ok(String::from_utf8_lossy(&said).lines().next().map(PathBuf::from).filter(|it| it.is_file()))
}

/// A compressed page came from a package, which keeps it current.
fn is_outdated(file: &Path, page: &str) -> bool {
    file.ends_with("git-gate.1") && std::fs::read(file).is_ok_and(|held| held != page.as_bytes())
}
