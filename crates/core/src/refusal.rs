//! The one error type.

use crate::Code;
use jiff::Timestamp;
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
    #[serde(skip)]
    pub kind: FaultKind,
}

/// Whether trying again can help.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FaultKind {
    /// Someone must fix it, as with a bad login.
    #[default]
    Lasting,
    /// It ends by itself, as an outage does. With a time, not before then.
    Passing(Option<Timestamp>),
    /// A program failed, and did not say why.
    Unknown,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), kind: FaultKind::Lasting }
    }

    #[must_use]
    pub fn of_kind(self, kind: FaultKind) -> Self {
        Self { kind, ..self }
    }

    /// Marks it as a fault that ends by itself, at no known time.
    #[must_use]
    pub fn passing(self) -> Self {
        self.of_kind(FaultKind::Passing(None))
    }

    pub fn is_passing(&self) -> bool {
        matches!(self.kind, FaultKind::Passing(_))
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
