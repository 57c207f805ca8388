//! Who reviews a gate, or repairs a change.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Sandboxed;
use crate::formats::ResultVersion;
use crate::id::GateName;
use crate::text::wire_name;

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
    Acp(Acp),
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

    pub fn is_diff_check(&self) -> bool {
        matches!(self, Self::DiffCheck)
    }

    pub fn is_outside(&self) -> bool {
        matches!(self, Self::Desktop)
    }

    /// Whether it starts a program in a worktree. The others read the diff alone.
    pub fn is_a_program(&self) -> bool {
        matches!(self, Self::Run { .. } | Self::Preset(_) | Self::Acp(_))
    }

    pub fn api(&self) -> Option<&Api> {
        if let Self::Api(api) = self { Some(api) } else { None }
    }

    /// The shell command that the policy gives it.
    pub fn command(&self) -> Option<&String> {
        match self {
            Self::Run { command, .. } | Self::Acp(Acp { command, .. }) => Some(command),
            _ => None,
        }
    }

    /// The command of a tool with `format: exit`.
    pub fn exit_command(&self) -> Option<&String> {
        self.command().filter(|_| matches!(self, Self::Run { format: Format::Exit, .. }))
    }

    /// The key that chooses it in the policy.
    pub(super) fn execution(&self) -> &'static str {
        match self {
            Self::DiffCheck => GateName::DIFF_CHECK,
            Self::Run { .. } => "run",
            Self::Preset(_) => "preset",
            Self::Acp(_) => "acp",
            Self::Api(_) => "api",
            Self::Desktop => "desktop",
        }
    }

    pub(super) fn provider_and_model(&self) -> (String, Option<String>) {
        match self {
            Self::Api(api) => (wire_name(&api.provider), Some(api.model.clone())),
            Self::Preset(preset) => (wire_name(&preset.vendor), preset.model.clone()),
            Self::Acp(agent) => (String::new(), agent.model.clone()),
            Self::DiffCheck | Self::Run { .. } | Self::Desktop => Default::default(),
        }
    }

    /// Whether a limit or an outage of the one also stops the other.
    pub(crate) fn shares_provider_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Preset(a), Self::Preset(b)) => a.provider() == b.provider(),
            (Self::Api(a), Self::Api(b)) => (a.provider, &a.base_url) == (b.provider, &b.base_url),
            _ => self == other,
        }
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

impl Preset {
    /// opencode serves many providers, and names a model `provider/model`.
    fn provider(&self) -> (Vendor, Option<&str>) {
        let model = self.model.as_deref().filter(|_| self.vendor == Vendor::Opencode);
        (self.vendor, model.and_then(|it| it.split('/').next()))
    }
}

/// Any agent that speaks the Agent Client Protocol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Acp {
    pub command: String,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Vendor {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Copilot,
    Qwen,
}

impl Vendor {
    /// In the order in which `init` prefers them.
    pub const ALL: [Self; 6] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Copilot, Self::Qwen];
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
