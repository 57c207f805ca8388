//! Who runs a command, and what is left to a person.

use crate::ledger::{Ledger, Rules};
use crate::{Code, Refusal, Result};

/// Each is set by a coding agent for the commands that it runs. A variable that an editor sets in
/// its user's terminal, or that a user sets to configure an agent, does not belong here.
pub const AGENT_VARIABLES: [&str; 19] = [
    "CLAUDECODE",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "COPILOT_AGENT",
    "COPILOT_AGENT_SESSION_ID",
    "COPILOT_CLI",
    "OPENCODE",
    "OPENCODE_CLIENT",
    "AMP_CURRENT_THREAD_ID",
    "ANTIGRAVITY_AGENT",
    "AUGMENT_AGENT",
    "CLINE_ACTIVE",
    "GOOSE_TERMINAL",
    "QWEN_CODE",
    "ROO_CODE_TASK_ID",
    "AI_AGENT",
];

/// The git settings that say where the policy is read from, in lower case.
pub const POLICY_KEYS: [&str; 3] = ["gate.policy", "gate.defaultbranch", "gate.remote"];

/// A policy that a caller who may not decide has chosen for one command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChosenPolicy {
    /// The flag or the setting.
    pub how: &'static str,
    /// The repository has, or may have, another one.
    pub replaces_another: bool,
}

impl ChosenPolicy {
    /// It may serve a repository that has no policy, unless another policy has stopped the change.
    pub fn check_may_record(self, ledger: &Ledger, rules: &Rules) -> Result<()> {
        let is_stopped = ledger.is_unsettled() && ledger.rules.digest != rules.digest;
        let what = match (self.replaces_another, is_stopped) {
            (true, _) => "the repository's policy".to_owned(),
            (false, true) => format!("the policy that has stopped {}", ledger.change()),
            (false, false) => return Ok(()),
        };
        Err(Refusal::new(
            Code::PersonOnly,
            format!("{} would replace {what}, which is a person's decision", self.how),
            "go on without it, or ask your user, who can run this command in their own terminal",
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller {
    pub parent: StartedBy,
    /// The first of [`AGENT_VARIABLES`] that is set.
    pub agent_variable: Option<&'static str>,
    pub has_terminal: bool,
}

/// What started the command, however indirectly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartedBy {
    /// No program of the gate's.
    Outside,
    /// A reviewer, a tool, the implementer, a step of the policy or a hook.
    Gate,
    /// A step of the policy, and the command is for a repository other than the project's. That is
    /// a project's test of its own use of git gate.
    TestOnScratchRepository,
}

impl Caller {
    /// `what` names the command or the flag.
    pub fn check_outside_the_gate(self, what: &str) -> Result<()> {
        if self.parent != StartedBy::Gate {
            return Ok(());
        }
        Err(Refusal::new(
            Code::InsideAGate,
            format!("a program that the gate started may not decide this: {what}"),
            "go on without it, and say in your answer what a person must decide",
        ))
    }

    /// For a person's decision. No flag stands in for the person.
    pub fn check_may_decide(self, what: &str) -> Result<()> {
        self.check_outside_the_gate(what)?;
        match self.agent_variable {
            Some(variable) if self.parent == StartedBy::Outside && !self.has_terminal => {
                Err(Refusal::new(
                    Code::PersonOnly,
                    format!(
                        "{what} is a person's decision, and a coding agent is running this: \
                         {variable} is set, and there is no terminal"
                    ),
                    "stop and ask your user, who can run this command in their own terminal",
                ))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_is_refused_inside_the_gate_and_to_an_agent_with_no_terminal() {
        let (inside, agent) = (Some(Code::InsideAGate), Some(Code::PersonOnly));
        // With neither, a terminal, an agent's variable, and both.
        for (parent, expected) in [
            (StartedBy::Outside, [None, None, agent, None]),
            (StartedBy::Gate, [inside; 4]),
            (StartedBy::TestOnScratchRepository, [None; 4]),
        ] {
            let callers = [(None, false), (None, true), (Some("A"), false), (Some("A"), true)].map(
                |(agent_variable, has_terminal)| Caller { parent, agent_variable, has_terminal },
            );
            let code = |checked: Result<()>| checked.err().map(|refusal| refusal.code);
            assert_eq!(callers.map(|it| code(it.check_may_decide("skip"))), expected);
            let of_config = callers.map(|it| code(it.check_outside_the_gate("--config")));
            assert_eq!(of_config, [expected[0]; 4]);
        }
    }
}
