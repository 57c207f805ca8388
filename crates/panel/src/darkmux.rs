//! Living beside darkmux: where its verbs are, and how to add ours.

mod dialect;
mod install;

use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_repo::environment;

pub use self::dialect::Dialect;
pub use self::install::{Installation, Installed, Written, install};

fn home() -> Result<PathBuf> {
    folder("DARKMUX_HOME")?.map_or_else(|| Ok(environment::home()?.join(".darkmux")), Ok)
}

pub(crate) fn verbs_dir() -> Result<PathBuf> {
    Ok(folder("DARKMUX_CREW_DIR")?.map_or_else(home, Ok)?.join("mission-configs"))
}

/// A relative path counts as unset, since it would lead into a checkout.
fn folder(variable: &str) -> Result<Option<PathBuf>> {
    let Some(path) = environment::os_variable(variable).map(PathBuf::from) else { return Ok(None) };
    Ok(match path.strip_prefix("~") {
        Ok(under_home) => Some(environment::home()?.join(under_home)),
        Err(_) => path.is_absolute().then_some(path),
    })
}
