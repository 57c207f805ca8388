//! What a reviewer or an implementer is given, and what comes back.

use std::collections::BTreeMap;
use std::path::Path;

use git_gate_core::Refusal;
use git_gate_core::formats::{CiEvidence, ReviewResult, Verdict};
use git_gate_core::id::{ChangeId, CommitId, GateName, RunId};
use git_gate_core::ledger::InvalidAnswer;
pub use git_gate_core::ledger::Reach;
use git_gate_core::policy::Policy;
use git_gate_repo::diff::Diff;
use git_gate_repo::process::Command;

use crate::{Repository, reply};

/// One attempt at a review, a repair or a plan.
#[derive(Clone, Copy)]
pub struct AgentJob<'a> {
    pub change: &'a ChangeId,
    pub gate: &'a GateName,
    pub round: u32,
    pub head: &'a CommitId,
    pub merge_base: &'a CommitId,
    pub run: &'a RunId,
    pub worktree: &'a Path,
    /// An existing folder, private to this attempt, for its prompt, logs and answer.
    pub scratch: &'a Path,
    /// Holds `.orchestration/` from the policy's commit.
    pub trusted: &'a Path,
    /// The change: what it does to the base.
    pub diff: &'a Diff,
    /// From `merge_base` to `head`, so its names and line numbers are the worktree's.
    pub head_diff: &'a Diff,
    pub policy: &'a Policy,
    pub material: &'a Material,
    /// The paths of the head's files, for a prompt.
    pub paths: &'a [String],
    /// The round brief, the repair brief, or the design brief with its plan.
    pub brief: &'a str,
    /// Set for a reviewer that gets only what is new to it, in place of the whole diff.
    pub since: Option<&'a crate::Since>,
    /// Its name in progress messages.
    pub task: &'a str,
    pub listener: &'a dyn Listener,
    pub repository: &'a dyn Repository,
}

/// What every prompt of a round shares.
#[derive(Default)]
pub struct Material {
    /// From `.orchestration/briefs/<gate>.md`, in place of the built-in ones.
    pub role_briefs: BTreeMap<GateName, String>,
    /// For a repair.
    pub roles: crate::brief::Roles,
    /// Each one's path and text.
    pub rules_docs: Vec<(String, String)>,
    /// The instructions of the path rules that match.
    pub instructions: Vec<String>,
    /// What people have dismissed for good.
    pub decisions: Option<String>,
    /// Those of landed changes on the files that this one changes, the most severe first.
    pub advisories: Vec<git_gate_core::advisories::OpenAdvisory>,
    pub title: String,
    pub body: String,
    pub ci_evidence: Option<CiEvidence>,
}

/// Is told what an agent is doing, while it works.
pub trait Listener: Sync {
    fn doing(&self, task: &str, activity: &str);
}

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub refusal: Refusal,
    pub reach: Reach,
    /// An answer that its reviewer can be asked to correct.
    pub invalid: Option<Box<InvalidAnswer>>,
}

impl Failure {
    pub fn unsent(refusal: Refusal) -> Self {
        Self { refusal, reach: Reach::Unsent, invalid: None }
    }

    pub fn answered(refusal: Refusal) -> Self {
        Self { refusal, reach: Reach::Answered, invalid: None }
    }

    /// For a result that was read, and that the ledger refuses.
    pub fn refused(result: &ReviewResult, refusal: Refusal) -> Self {
        let answer = reply::invalid(&result.written().to_string(), &refusal);
        Self::invalid(answer, result.verdict(), refusal)
    }

    pub(crate) fn invalid(answer: InvalidAnswer, verdict: Verdict, refusal: Refusal) -> Self {
        let (refusal, reach) = match verdict {
            Verdict::Pass => (refusal, Reach::Answered),
            Verdict::Fail => {
                (refusal.during("the answer says FAIL, but cannot be recorded"), Reach::InvalidFail)
            }
        };
        Self { refusal, reach, invalid: Some(Box::new(answer)) }
    }
}

/// Adds the `GIT_GATE_*` variables that need no file of their own, and those of its worktree.
pub fn environment(job: AgentJob<'_>, command: Command) -> Command {
    let change = shlex::split(&job.change.word()).unwrap_or_default().concat();
    (job.repository.variables(job.worktree).apply(command))
        .env("GIT_GATE_CHANGE", change)
        .env("GIT_GATE_GATE", job.gate)
        .env("GIT_GATE_ROUND", job.round.to_string())
        .env("GIT_GATE_HEAD", job.head)
        .env("GIT_GATE_BASE", job.merge_base)
        .env("GIT_GATE_RUN", job.run)
        .env("GIT_GATE_TRUSTED", job.trusted)
}
