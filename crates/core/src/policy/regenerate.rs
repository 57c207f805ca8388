//! The commands that write a generated file again, where it conflicts.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{self, Checked, Fault};
use super::{NamedCommand, PathSet};

const TIMEOUT: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Debug, Serialize)]
pub struct Regenerate {
    pub paths: PathSet,
    pub command: NamedCommand,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Regenerate")]
#[serde(expecting = "a map such as {paths: [uv.lock], run: uv lock}")]
pub(super) struct Written {
    /// The generated files. The command may change no other.
    paths: Option<Vec<String>>,
    run: Option<String>,
    timeout: Option<String>,
    /// With `false`, it runs outside the sandbox.
    sandbox: Option<bool>,
}

pub(super) fn read(
    at: &str,
    Written { paths, run, timeout, sandbox }: Written,
) -> Checked<Regenerate> {
    let paths = PathSet::read(&format!("{at}.paths"), paths)?;
    if paths.is_empty() {
        return Err(Fault::new(at, "it needs `paths`, such as [uv.lock]"));
    }
    let command = NamedCommand {
        name: "regenerate".to_owned(),
        run: fault::command(&format!("{at}.run"), fault::needed(at, "run", run)?)?,
        timeout: fault::duration(&format!("{at}.timeout"), timeout, TIMEOUT)?,
        retries: 0,
        sandbox: sandbox.into(),
    };
    Ok(Regenerate { paths, command })
}
