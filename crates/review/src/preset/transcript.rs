//! What an agent's events add up to, and whether its run succeeded.

use std::sync::LazyLock;

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::process::Ending;
use regex::Regex;

use crate::program::Ran;
use crate::usage::Usage;

/// The agents pass on their providers' errors as prose, with no code.
static USAGE_LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)usage.limit|(hit|reached) your .{0,30}limit|rate.limit|\b429\b|credit balance|out of credits|quota exceeded|(exceeded|exhausted) your .{0,20}(quota|capacity)|resource.exhausted";
    Regex::new(words).expect("the pattern is valid")
});
static NOT_LOGGED_IN: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b401\b|authenticat|api.key|auth method|logged in|log ?in\b";
    Regex::new(words).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Transcript {
    /// The model's last message, also where the run then failed.
    pub answer: String,
    pub end: End,
    pub usage: Usage,
}

/// How the agent says that its run ended.
#[derive(Default)]
pub(super) enum End {
    Succeeded,
    Failed(String),
    #[default]
    NotReported,
}

impl Transcript {
    pub fn check(&self, ran: &Ran, login: &str) -> Result<()> {
        let failure = match &self.end {
            End::Succeeded if ran.ending.succeeded() => return Ok(()),
            End::NotReported if ran.ending.succeeded() => {
                let message = "it printed no JSON envelope and no last message";
                let hint = "update the program, and check that `args` sets no output format";
                return Err(ran.blame(Refusal::new(Code::BadResult, message, hint)));
            }
            End::Failed(cause) => ran.failure_saying(cause),
            End::Succeeded | End::NotReported => ran.failure(),
        };
        let but_first =
            |step: &str| format!("{step}, then run the command again; {}", failure.hint);
        Err(match &self.end {
            _ if matches!(ran.ending, Ending::TimedOut(_)) => failure,
            End::Failed(cause) if USAGE_LIMIT.is_match(cause) => Refusal::new(
                Code::UsageLimit,
                &failure.message,
                but_first("wait for the provider's limit to reset, or add credit"),
            ),
            _ if NOT_LOGGED_IN.is_match(&failure.message) => {
                let hint = but_first(&format!("check its API key, or log in with `{login}`"));
                failure.with_hint(hint)
            }
            _ => failure,
        })
    }
}
