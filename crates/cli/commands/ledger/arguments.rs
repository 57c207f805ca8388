use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use git_gate_core::formats::Verdict;
use git_gate_core::id::{BranchName, CommitId, GateName, Token};
use git_gate_core::key::Key;

use crate::commands::{Change, LiveChange};

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// Open a change's ledger, or find the one that is open
    Open {
        #[command(flatten)]
        change: LiveChange,

        /// A pull request's branch, so that it adopts that branch's ledger
        #[arg(long)]
        branch: Option<BranchName>,
    },
    /// Print a change's state, next command, blockers and permits
    Status(Change),
    /// Print the round brief, for every reviewer of this round
    Brief {
        #[command(flatten)]
        change: Change,

        /// Give this gate's scope [default: the widest]
        #[arg(long, value_parser = GateName::from_role)]
        gate: Option<GateName>,
    },
    /// Issue the permit for a review of this worktree's HEAD
    PermitReview {
        #[command(flatten)]
        change: Change,

        /// code-reviewer, security-reviewer, design-reviewer, or a gate's name
        #[arg(long, value_parser = GateName::from_role)]
        role: GateName,

        /// The head's full commit id
        #[arg(long, value_name = "SHA")]
        head: CommitId,

        /// The key of the blocker that a design review is about [default: the first that needs one]
        #[arg(long, value_parser = Key::parse)]
        key: Option<Key>,
    },
    /// Hand in a reviewer's result, and get its receipt
    CompleteReview {
        #[command(flatten)]
        change: Change,

        /// The role that the permit was issued for
        #[arg(long, value_parser = GateName::from_role)]
        role: GateName,

        /// The token that `permit-review` printed as review_phase_permit
        #[arg(long, value_name = "TOKEN")]
        phase_permit: Token,

        /// The review result (see `git gate schema review-result`); - for standard input
        #[arg(long, value_name = "FILE")]
        result: PathBuf,
    },
    /// Cancel a permit that has no result
    CancelPermit {
        #[command(flatten)]
        change: Change,

        /// The token that `permit-review` printed as review_phase_permit
        #[arg(long, value_name = "TOKEN")]
        phase_permit: Token,

        /// Why it is cancelled
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Record a completed review as its gate's verdict
    Record {
        #[command(flatten)]
        change: Change,

        /// The gate that reviewed
        #[arg(long, value_parser = GateName::from_role)]
        gate: GateName,

        /// The result that completed the permit
        #[arg(long, value_name = "FILE")]
        result: PathBuf,

        /// The full id of the head that was reviewed
        #[arg(long, value_name = "SHA")]
        head: CommitId,

        /// The token that `permit-review` printed as review_phase_permit
        #[arg(long, value_name = "TOKEN")]
        phase_permit: Token,

        /// GitHub's check-runs response, for a result with a ci_verified check
        #[arg(long, value_name = "FILE")]
        ci_evidence: Option<PathBuf>,

        /// Run the result's tests on a pull request that is, or may be, a fork's
        #[arg(long)]
        trust_fork: bool,
    },
    /// Record whether this round needs a security review
    RecordSecurityGate {
        #[command(flatten)]
        change: Change,

        /// The round's head, in full
        #[arg(long, value_name = "SHA")]
        head: CommitId,

        /// What `policy security-gate` printed. It can only make the gate's own decision stricter
        #[arg(long, value_name = "FILE")]
        decision: PathBuf,
    },
    /// Print the brief for the implementer: each open blocker, once
    RepairBrief(Change),
    /// Record a repair, and start the round that reviews it
    RecordRepair {
        #[command(flatten)]
        change: Change,

        /// The repair report (see `git gate schema repair-report`); - for standard input
        #[arg(long, value_name = "FILE")]
        report: PathBuf,
    },
    /// Confirm that the repaired round is complete
    CompleteRepairReview(Change),
    /// Start a new round at a new head that is not a repair, such as a rebase
    RebindGeneration {
        #[command(flatten)]
        change: Change,

        /// The new head's full commit id
        #[arg(long, value_name = "SHA")]
        head: CommitId,

        /// Why the head has moved
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Record a design review's verdict, on your word
    Redesign {
        #[command(flatten)]
        change: Change,

        /// The key of the blocker that survived a repair
        #[arg(long, value_parser = Key::parse)]
        key: Key,

        /// The verdict. A FAIL counts toward the policy's `max_design_rounds`
        #[arg(long, value_parser = PossibleValuesParser::new(["PASS", "FAIL"]).map(|it| Verdict::failing_if(it == "FAIL")))]
        verdict: Verdict,

        /// Go ahead without asking. Where the policy names a design reviewer, a PASS is a person's decision
        #[arg(long, short)]
        yes: bool,
    },
    /// Run the gates that are tools, such as diff-check, and record their verdicts
    RunTools(Change),
    /// Print what a person needs in order to decide, as Markdown
    Handoff(Change),
    /// Print each gate's counts, time and cost
    Metrics(Change),
}
