//! Who reviews a gate, or repairs a change.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sandboxed;
use crate::formats::ResultVersion;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reviewer {
    pub route: Route,
    pub timeout: Duration,
    /// The largest diff that it is sent, where the policy sets one.
    pub max_diff_bytes: Option<u64>,
    #[serde(skip_serializing_if = "crate::is_unset")]
    pub result_version: Option<ResultVersion>,
    #[serde(skip_serializing_if = "crate::is_unset")]
    pub sandbox: Sandboxed,
}

impl Reviewer {
    /// The version of the result that it is asked for. Either version is accepted.
    pub fn asked_version(&self) -> ResultVersion {
        self.result_version.unwrap_or(ResultVersion::V2)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    DiffCheck,
    Run {
        command: String,
        format: Format,
    },
    Preset(Preset),
    Api(Api),
    /// Reviewed from outside, through the step-by-step commands.
    Desktop,
}

impl Route {
    /// A tool gives the same answer twice and costs nothing, so fixing what it finds is free.
    pub fn is_tool(&self) -> bool {
        matches!(
            self,
            Self::DiffCheck | Self::Run { format: Format::Sarif { .. } | Format::Exit, .. }
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Result,
    /// Results at `block_on` or above block.
    Sarif {
        block_on: Level,
    },
    Exit,
}

/// SARIF's levels, from the least to the most severe.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    None,
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Preset {
    pub vendor: Vendor,
    pub model: Option<String>,
    pub args: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Api {
    pub provider: Provider,
    pub model: String,
    pub base_url: Option<String>,
    /// The variable that holds the key, where it is not the provider's usual one.
    pub api_key_env: Option<String>,
    pub max_tokens: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    #[default]
    Anthropic,
    Openai,
}
