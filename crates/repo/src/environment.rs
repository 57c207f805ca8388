//! The one place that reads the environment, the clock and the source of randomness.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use git_gate_core::{Code, Refusal, Result, id};
use jiff::Timestamp;

/// A blank variable counts as unset.
#[expect(clippy::disallowed_methods)]
pub fn os_variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn variable(name: &str) -> Option<String> {
    os_variable(name).map(|value| value.to_string_lossy().into_owned())
}

pub fn variable_names() -> impl Iterator<Item = OsString> {
    std::env::vars_os().map(|(name, _)| name)
}

pub fn home() -> Result<PathBuf> {
    std::env::home_dir()
        .ok_or_else(|| Refusal::new(Code::NoHome, "there is no home folder", "set HOME"))
}

pub fn cache_dir() -> Result<PathBuf> {
    user_dir("XDG_CACHE_HOME", ".cache")
}

pub fn config_dir() -> Result<PathBuf> {
    user_dir("XDG_CONFIG_HOME", ".config")
}

fn user_dir(variable: &str, under_home: &str) -> Result<PathBuf> {
    let root = match os_variable(variable).map(PathBuf::from).filter(|dir| dir.is_absolute()) {
        Some(dir) => dir,
        None => home()?.join(under_home),
    };
    Ok(root.join("git-gate"))
}

/// Where a shell would find the program. A name with a slash is a path, from `dir`.
pub fn find_program(name: &str, dir: &Path) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(dir.join(name)).filter(runnable);
    }
    std::env::split_paths(&os_variable("PATH")?).map(|folder| folder.join(name)).find(runnable)
}

/// Whether this process was started, however indirectly, by a reviewer or an implementer.
pub fn inside_a_gate() -> bool {
    os_variable("GIT_GATE_RUN").is_some()
}

pub fn in_ci() -> bool {
    variable("CI").is_some_and(|value| !matches!(value.as_str(), "0" | "false"))
}

pub fn now() -> Timestamp {
    Timestamp::now()
}

/// A new id of `bytes` random bytes, in hex.
pub fn random_id<Id: FromStr<Err = Refusal>>(bytes: usize) -> Result<Id> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| {
        Refusal::new(Code::Io, format!("the system gave no random bytes: {error}"), "try again")
    })?;
    id::hex(&random).parse()
}
