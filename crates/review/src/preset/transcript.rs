//! What an agent's events add up to, and whether its run succeeded.

use git_gate_core::{Code, Refusal, Result};

use crate::program::Ran;
use crate::usage::Usage;

#[derive(Default)]
pub(super) struct Transcript {
    /// The model's messages, oldest first.
    pub earlier: Vec<String>,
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
        let log_in = format!("log in with `{login}`");
        match &self.end {
            End::Succeeded if ran.ending.succeeded() => Ok(()),
            End::NotReported if ran.ending.succeeded() => {
                let message = "it printed no JSON envelope and no last message";
                let hint = "update the program, and check that `args` sets no output format";
                Err(ran.blame(Refusal::new(Code::BadResult, message, hint)))
            }
            End::Failed(cause) => Err(ran.agent_failure(Some(cause), &log_in)),
            End::Succeeded | End::NotReported => Err(ran.agent_failure(None, &log_in)),
        }
    }
}
