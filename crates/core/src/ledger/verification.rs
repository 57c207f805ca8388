//! One run of a verification, as a ledger stores it.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::{Digest, TreeId};
use crate::{is_unset, text};

/// How many rewritten files a failure names.
const MOST_FILES: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    pub name: String,
    pub tree: TreeId,
    pub command: Digest,
    pub passed: bool,
    /// From the gate's folder in the common dir. `None` if it ran in another clone.
    pub log: Option<String>,
    pub duration_ms: u64,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub failure: Option<StepFailure>,
    /// It passed after a failure on the same tree.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub flaky: bool,
}

impl Verification {
    /// `earlier` is the last run of the same command on the same tree.
    #[must_use]
    pub fn after(self, earlier: Option<&Self>) -> Self {
        let has_failed = earlier.is_some_and(|earlier| !earlier.passed || earlier.flaky);
        Self { flaky: self.passed && (self.flaky || has_failed), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum StepFailure {
    Exited {
        code: i32,
    },
    Killed {
        signal: i32,
    },
    TimedOut {
        limit_ms: u64,
    },
    TooMuchOutput {
        limit_bytes: u64,
    },
    /// `setup` failed before it, and passes on the base.
    Setup,
    /// It passed, but only after it had changed these tracked files.
    Rewrote {
        files: Vec<String>,
    },
}

impl StepFailure {
    /// For a step that passed. What it rewrites on the base too is not the change's doing.
    pub fn of_rewrites(rewritten: &[String], on_base: &[String]) -> Option<Self> {
        let own = rewritten.iter().filter(|file| !on_base.contains(file));
        let files: Vec<_> = own.take(MOST_FILES).cloned().collect();
        (!files.is_empty()).then_some(Self::Rewrote { files })
    }

    /// What to do about it, where that is more than to fix the code.
    pub fn advice(&self) -> Option<&'static str> {
        match self {
            Self::Exited { .. } => None,
            Self::Setup => Some("read its log, and commit what `setup` needs, such as a lock file"),
            Self::Killed { .. } => Some("read its log, and check that it had enough memory"),
            Self::TimedOut { .. } => Some("fix what hangs, or raise its `timeout` in the policy"),
            Self::TooMuchOutput { .. } => Some("make it print less"),
            Self::Rewrote { .. } => Some("run it yourself, and commit what it writes"),
        }
    }
}

impl fmt::Display for StepFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited { code: 126 } => f.write_str("exit 126, a file is not executable"),
            Self::Exited { code: 127 } => f.write_str("exit 127, a command was not found"),
            Self::Exited { code } => write!(f, "exit {code}"),
            Self::Rewrote { ref files } => write!(f, "rewrote {}", text::line(&text::list(files))),
            Self::Setup => f.write_str("the change breaks `setup`"),
            Self::Killed { signal } => write!(f, "killed by signal {signal}"),
            Self::TimedOut { limit_ms } => {
                let limit = humantime::format_duration(Duration::from_millis(limit_ms));
                write!(f, "timed out after {limit}")
            }
            Self::TooMuchOutput { limit_bytes } => {
                write!(f, "printed more than {} MiB", limit_bytes >> 20)
            }
        }
    }
}
