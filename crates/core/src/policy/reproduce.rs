//! How the tests that reviewers write are run.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{self, Checked, Fault, each};
use super::{Policy, Sandboxed};
use crate::id::Digest;

const TIMEOUT: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reproduce {
    pub run: String,
    /// For one run of one test.
    pub timeout: Duration,
    /// The variables that a test gets besides the built-in list.
    pub env: Vec<String>,
    #[serde(skip_serializing_if = "crate::is_unset")]
    pub sandbox: Sandboxed,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a map such as {run: 'pytest -q \"$GIT_GATE_REPRODUCTION\"'}")]
pub(super) struct WrittenReproduce {
    /// Runs the one test file that `$GIT_GATE_REPRODUCTION` names.
    run: Option<String>,
    timeout: Option<String>,
    /// The names of more variables to pass on to the test.
    env: Option<Vec<String>>,
    /// With `false`, it runs outside the sandbox.
    sandbox: Option<bool>,
}

impl WrittenReproduce {
    pub fn checked(self) -> Checked<Reproduce> {
        let variable = |at: &str, name: String| {
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if name.is_empty() || !is_name {
                return Err(Fault::new(at, "it must be the name of a variable, such as NODE_ENV"));
            }
            Ok(name)
        };
        Ok(Reproduce {
            run: fault::command("reproduce.run", fault::needed("reproduce", "run", self.run)?)?,
            timeout: fault::duration("reproduce.timeout", self.timeout, TIMEOUT)?,
            env: each("reproduce.env", self.env, variable)?,
            sandbox: self.sandbox.into(),
        })
    }
}

impl Policy {
    /// Changes with all in the policy that a test's outcome depends on.
    pub fn reproduce_digest(&self) -> Option<Digest> {
        self.reproduce.as_ref().map(|it| self.digest_of(&(&self.setup, &it.run, &it.env)))
    }
}
