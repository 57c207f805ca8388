//! The environment of a shell step.

use std::ffi::OsString;

use git_gate_core::caller::AGENT_VARIABLES;
use git_gate_repo::environment;
use git_gate_repo::process::Command;

use crate::verb::INPUT_PREFIX;

pub(super) fn command(script: &str) -> Command {
    // A verb that another verb started must not see that one's inputs.
    let inherited = environment::variable_names()
        .filter(|name| name.as_encoded_bytes().starts_with(INPUT_PREFIX.as_bytes()));
    let command = inherited.fold(Command::shell(script), Command::env_remove);
    // A step has no terminal of its own, so a person at this one would be taken for an agent.
    let hidden = AGENT_VARIABLES.iter().filter(|_| environment::has_terminal());
    let command = hidden.fold(command, Command::env_remove);
    match path_with_this_program() {
        Some(path) => command.env("PATH", path),
        None => command,
    }
}

/// An editor starts us by our full path, often with a PATH that does not lead here.
fn path_with_this_program() -> Option<OsString> {
    let here = std::env::current_exe().ok()?.parent()?.to_owned();
    let path = environment::os_variable("PATH")?;
    let others = std::env::split_paths(&path);
    let is_missing = !std::env::split_paths(&path).any(|folder| folder == here);
    std::env::join_paths(others.chain(is_missing.then_some(here))).ok()
}
