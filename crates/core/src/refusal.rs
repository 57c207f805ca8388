//! The one error type.

use crate::Code;
use schemars::JsonSchema;
use serde::Serialize;

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Why something was not done, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error, JsonSchema)]
#[error("{message}")]
pub struct Refusal {
    // Later versions add codes.
    #[schemars(with = "String")]
    pub code: Code,
    pub message: String,
    /// The way on: where there is one, a command that can be pasted.
    pub hint: String,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// Says what was being done when this was refused.
    #[must_use]
    pub fn during(self, what: impl std::fmt::Display) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }
}
