//! One trait for whatever answers a prompt, and the one place that chooses among them.

use std::path::Path;

use git_gate_core::formats::ReviewResult;
use git_gate_core::policy::{Reviewer, Route, Vendor};
use git_gate_core::{Code, Refusal, Result, text};

use crate::acp::AcpAgent;
use crate::command::ShellCommand;
use crate::implementer::Task;
use crate::preset::CliAgent;
use crate::program::Ran;
use crate::trust::Words;
use crate::{AgentJob, Failure, acp, diff_check, preset, prompt, redact};

/// A command, an agent, an API or `diff-check`. `entry` is its entry in the policy.
pub(crate) trait Backend {
    fn name(&self) -> String;

    /// Checks that its program exists or its key is set. `dir` is the user's checkout.
    fn check_installed(&self, _dir: &Path) -> Result<()> {
        Ok(())
    }

    /// The words of the policy's that it is started with. They may name a file of the change.
    fn words(&self) -> Words {
        Words::default()
    }

    /// The most bytes of diff that it is sent, unless the policy says otherwise.
    fn diff_limit(&self) -> u64 {
        prompt::PROGRAM_LIMIT
    }

    fn review(&self, entry: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure>;

    /// Gives its report or its plan, as it wrote it.
    fn implement(&self, _entry: &Reviewer, _: AgentJob<'_>, _: Task) -> Result<(Ran, String)> {
        let hint = "give `implementer` a `run`, a `preset` or an `acp` in the policy";
        Err(Refusal::new(Code::BadPolicy, "the implementer is not a program", hint))
    }
}

pub(crate) fn backend(entry: &Reviewer) -> Box<dyn Backend + '_> {
    match &entry.route {
        Route::DiffCheck => Box::new(DiffCheck),
        Route::Run { command, format } => Box::new(ShellCommand { script: command, format }),
        Route::Preset(preset) => match preset.vendor {
            Vendor::Claude => Box::new(CliAgent { preset, cli: preset::CLAUDE }),
            Vendor::Codex => Box::new(CliAgent { preset, cli: preset::CODEX }),
            Vendor::Gemini => Box::new(CliAgent { preset, cli: preset::GEMINI }),
            Vendor::Opencode => Box::new(AcpAgent::Preset(preset, &acp::OPENCODE)),
            Vendor::Copilot => Box::new(AcpAgent::Preset(preset, &acp::COPILOT)),
            Vendor::Qwen => Box::new(AcpAgent::Preset(preset, &acp::QWEN)),
        },
        Route::Acp(agent) => Box::new(AcpAgent::Any(agent)),
        Route::Api(api) => Box::new(api),
        Route::Desktop => Box::new(Outside),
    }
}

/// Refuses a review from outside.
pub fn review(reviewer: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure> {
    backend(reviewer).review(reviewer, job)
}

/// A short name for reports and the ledger.
pub fn describe(reviewer: &Reviewer) -> String {
    text::clip(&text::line(&redact(&backend(reviewer).name())), 60)
}

/// Checks that the program exists or the key is set. `dir` is the user's checkout.
pub fn check_installed(reviewer: &Reviewer, dir: &Path) -> Result<()> {
    backend(reviewer).check_installed(dir)
}

struct DiffCheck;

impl Backend for DiffCheck {
    fn name(&self) -> String {
        "built-in".to_owned()
    }

    fn review(&self, _: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure> {
        diff_check::review(job).map_err(Failure::answered)
    }
}

struct Outside;

impl Backend for Outside {
    fn name(&self) -> String {
        "desktop".to_owned()
    }

    fn review(&self, _: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure> {
        Err(Failure::unsent(Refusal::new(
            Code::DesktopRoute,
            format!("{} is reviewed from outside", job.gate),
            format!("`{}` prints the commands that do it", job.change.run_command()),
        )))
    }
}
