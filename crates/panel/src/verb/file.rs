//! A verb as it is written, in any of darkmux's dialects.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// The keys that a struct here does not name.
pub(super) type Rest = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(expecting = "a verb")]
pub(super) struct File {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub schema_version: Option<String>,
    pub cmd: Option<String>,
    /// What darkmux 2 calls `cmd`.
    pub gh_verb: Option<String>,
    #[serde(default)]
    pub inputs: Vec<Parameter>,
    pub panel: Option<Panel>,
    pub phases: Vec<Phase>,
    #[serde(flatten)]
    pub rest: Rest,
}

#[derive(Deserialize)]
#[serde(expecting = "an input")]
pub(super) struct Parameter {
    pub name: String,
    /// True when absent.
    pub required: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a panel block")]
pub(super) struct Panel {
    pub description: Option<String>,
    pub hint: Option<String>,
    pub accepts_args: Option<bool>,
}

#[derive(Deserialize)]
#[serde(expecting = "a phase")]
pub(super) struct Phase {
    pub id: String,
    #[serde(default)]
    pub tasks: Vec<Task>,
    #[serde(flatten)]
    pub rest: Rest,
}

#[derive(Deserialize)]
#[serde(expecting = "a task")]
pub(super) struct Task {
    pub id: String,
    #[serde(default)]
    pub depends_on: Vec<String>,
    #[serde(default)]
    pub reads: Vec<String>,
    pub steps: Vec<Step>,
    #[serde(flatten)]
    pub rest: Rest,
}

#[derive(Deserialize)]
#[serde(expecting = "a step")]
pub(super) struct Step {
    pub id: String,
    pub kind: String,
    pub config: Option<Config>,
    pub gate: Option<String>,
    #[serde(flatten)]
    pub rest: Rest,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a step's config")]
pub(super) struct Config {
    pub command: Option<String>,
    #[serde(alias = "workdir")]
    pub cwd: Option<String>,
    pub output: Option<String>,
    #[serde(flatten)]
    pub rest: Rest,
}

impl Task {
    /// For a shell verb the two relations act alike.
    pub fn references(&self) -> impl Iterator<Item = &str> {
        self.depends_on.iter().chain(&self.reads).map(String::as_str)
    }
}
