//! The one place that reads the environment, the clock and the source of randomness.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use git_gate_core::caller::{AGENT_VARIABLES, Caller, POLICY_KEYS, StartedBy};
use git_gate_core::{Code, Refusal, Result, id};
use jiff::Timestamp;

use crate::Repo;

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

/// Whether this process was started, however indirectly, by a program that the gate runs.
pub fn inside_a_gate() -> bool {
    os_variable("GIT_GATE_RUN").is_some()
}

/// Who runs this command on the repository in `dir`.
pub fn caller(dir: &Path) -> Caller {
    let parent = match inside_a_gate() {
        false => StartedBy::Outside,
        true if is_test_on_scratch_repository(dir) => StartedBy::TestOnScratchRepository,
        true => StartedBy::Gate,
    };
    let agent_variable = AGENT_VARIABLES.into_iter().find(|name| is_on(name));
    Caller { parent, agent_variable, has_terminal: has_terminal() }
}

/// The first of [`POLICY_KEYS`] that `git -c` or a `GIT_CONFIG_KEY_n` sets for this command alone.
pub fn policy_setting() -> Option<&'static str> {
    let count = variable("GIT_CONFIG_COUNT").and_then(|it| it.trim().parse().ok()).unwrap_or(0);
    let keys = (0usize..count).map_while(|n| variable(&format!("GIT_CONFIG_KEY_{n}")));
    let given: Vec<_> = keys.chain(variable("GIT_CONFIG_PARAMETERS")).collect();
    let given = given.join(" ").to_lowercase();
    POLICY_KEYS.into_iter().find(|key| given.split([' ', '\'', '=']).any(|word| word == *key))
}

/// Every worktree and full clone of the project has the merge base, so one that lacks it is neither.
fn is_test_on_scratch_repository(dir: &Path) -> bool {
    let is_a_step = os_variable("GIT_GATE_GATE").is_none();
    let base = variable("GIT_GATE_BASE").and_then(|base| base.parse().ok());
    let lacks = |base| {
        Repo::discover(dir).is_ok_and(|it| !it.is_shallow() && it.has_commit(&base) == Ok(false))
    };
    is_a_step && base.is_some_and(lacks)
}

/// Whether a person could see a question, and type the answer.
pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn in_ci() -> bool {
    is_on("CI")
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| !matches!(value.as_str(), "0" | "false"))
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
