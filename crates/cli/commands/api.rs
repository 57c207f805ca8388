use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::formats::ResultVersion;
use git_gate_core::id::{CommitId, GateName, RunId, Token};
use git_gate_core::ledger::WithPlan;
use git_gate_flow::steps::StepByStep;
use git_gate_flow::steps::api::{Payload, Sending, reconcile};

use crate::output::ApiSent;
use crate::ui::{Exit, Ui};

/// Review through a provider's API, step by step
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Print the request for a role's review. It holds no key
    Payload {
        #[command(flatten)]
        change: Reviewed,

        /// code-reviewer, security-reviewer, design-reviewer, or a gate's name
        #[arg(long, value_parser = GateName::from_role)]
        role: GateName,

        /// The full id of the head to review [default: the round's head]
        #[arg(long, value_name = "SHA")]
        review_head: Option<CommitId>,

        /// GitHub's check-runs response for that head
        #[arg(long, value_name = "FILE")]
        ci_evidence: Option<PathBuf>,

        /// Ask the forge for that head's checks
        #[arg(long, conflicts_with = "ci_evidence")]
        fetch_ci_evidence: bool,

        /// The plan that a design review judges
        #[arg(long, value_name = "FILE")]
        plan: Option<PathBuf>,

        /// The version of the review result to ask for
        #[arg(long, value_name = "N", default_value = "1")]
        result_version: ResultVersion,
    },
    /// Send a request under a permit, and complete that permit with the answer
    Run {
        #[command(flatten)]
        change: Reviewed,

        /// What `api payload` printed; - for standard input
        #[arg(long, value_name = "FILE")]
        request: PathBuf,

        /// The permit from `ledger permit-review`
        #[arg(long, value_name = "TOKEN")]
        review_authorization: Token,

        /// A name of your choice for this request, for `api reconcile`
        #[arg(long, value_name = "ID")]
        run_id: RunId,

        /// Refuse a permit for any other role
        #[arg(long, value_parser = GateName::from_role)]
        role: Option<GateName>,

        /// Write the result here too
        #[arg(long, value_name = "FILE")]
        result: Option<PathBuf>,

        /// The caller's name for the work, which is printed back
        #[arg(long)]
        ticket: Option<String>,
    },
    /// Settle a request whose outcome is unknown: take its saved answer, or cancel its permit
    Reconcile {
        /// The id that the error or `ledger status` names
        #[arg(long, value_name = "ID")]
        run_id: RunId,
    },
}

#[derive(Debug, clap::Args)]
struct Reviewed {
    /// A pull request or a branch [default: the one checked out here]
    change: Option<String>,

    /// The change, given as an option instead
    #[arg(long, value_name = "CHANGE", conflicts_with = "change")]
    review_pr: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.command {
        Command::Payload {
            change,
            role,
            review_head: head,
            ci_evidence,
            fetch_ci_evidence,
            plan,
            result_version,
        } => {
            let request = ui.request(change.change.or(change.review_pr))?;
            let asked = Payload { head, ci_evidence, fetch_ci_evidence, plan, result_version };
            ui.say_standard_json(
                &StepByStep::load(&request)?.api_payload(&request, &role, &asked)?,
            );
        }
        Command::Run {
            change,
            request,
            review_authorization: token,
            run_id: run,
            role,
            result,
            ticket,
        } => {
            let mut steps = StepByStep::load(&ui.request(change.change.or(change.review_pr))?)?;
            let WithPlan { plan, fields: run } =
                steps.api_run(role.as_ref(), &Sending { request, token, run, result })?;
            ui.say_json(&WithPlan { plan, fields: ApiSent { run, ticket } });
        }
        Command::Reconcile { run_id } => ui.say_json(&reconcile(&ui.request(None)?, &run_id)?),
    }
    Ok(Exit::OK)
}
