//! What kind of fault an agent's failed run is.

use std::sync::LazyLock;

use git_gate_core::{FaultKind, Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::process::ProcessEnding;
use regex::Regex;

use super::Ran;
use crate::provider_fault::ProviderFault;
use crate::reply::RESULT_MARK;

/// An agent's error is the last thing that it prints. Earlier lines are about its work.
const LAST_LINES: usize = 5;

static NOT_LOGGED_IN: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)\b401\b|authenticat|api.key|auth method|logged in|log ?in\b";
    Regex::new(words).expect("the pattern is valid")
});

impl Ran {
    /// For a `run:` command that is no tool. It may be a script around an agent.
    pub fn check_script(&self) -> Result<()> {
        if self.ending.succeeded() {
            return Ok(());
        }
        let printed = files::tail(&self.stdout, 64 << 10).unwrap_or_default();
        // What a result says is about the change.
        let said =
            if printed.contains(RESULT_MARK) && self.stderr.is_some() { "" } else { &printed };
        Err(self.with_kind(self.failure(), end_of(said), "log it in"))
    }

    /// `cause` is the error that the agent reported, if any, and `log_in` says how to log in.
    pub fn agent_failure(&self, cause: Option<&str>, log_in: &str) -> Refusal {
        let failure = cause.map_or_else(|| self.failure(), |cause| self.failure_saying(cause));
        self.with_kind(failure, cause.unwrap_or_default(), log_in)
    }

    /// Judges by `said`, and then by standard error.
    fn with_kind(&self, failure: Refusal, said: &str, log_in: &str) -> Refusal {
        if matches!(self.ending, ProcessEnding::TimedOut(_) | ProcessEnding::Flooded(_))
            || self.ending.never_ran()
        {
            return failure;
        }
        let errors = self.stderr.as_deref().and_then(|log| files::tail(log, 64 << 10).ok());
        for said in [said, end_of(&errors.unwrap_or_default())] {
            if let Some(fault) = ProviderFault::read(said) {
                let passing = fault.refusal(failure.message);
                return Refusal { hint: format!("{}; {}", passing.hint, failure.hint), ..passing };
            } else if NOT_LOGGED_IN.is_match(said) {
                let fix = format!("check its API key, or {log_in}, then run the command again");
                return Refusal { hint: format!("{fix}; {}", failure.hint), ..failure };
            }
        }
        if self.ending.succeeded() || self.denied.is_some() {
            failure
        } else {
            failure.of_kind(FaultKind::Unknown)
        }
    }
}

fn end_of(log: &str) -> &str {
    log.rmatch_indices('\n').nth(LAST_LINES - 1).map_or(log, |(at, _)| &log[at..])
}
