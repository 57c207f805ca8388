use git_gate_core::Result;
use git_gate_flow::commands::pr::{self, ShownPull, Subject};

use crate::output::Approved;
use crate::ui::{Exit, Ui};

/// Approve a pull request on the forge, naming the commit
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request or its branch [default: this worktree's]
    change: Option<String>,

    /// Refuse any other head
    #[arg(long, value_name = "SHA")]
    head: Option<String>,

    /// What `git gate pr info` printed: approve that change at that head, or refuse
    #[arg(long, value_name = "FACTS", conflicts_with_all = ["change", "head"])]
    shown: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let project = ui.request(None)?.project()?;
    let mut subject = match args.shown {
        Some(facts) => facts.parse::<ShownPull>()?.subject(&project)?,
        None => Subject::find(&project, args.change.as_deref())?,
    };
    if let Some(head) = args.head {
        subject = subject.at(&head.parse()?)?;
    }
    let (number, head) = (pr::approve(&project, &subject)?, &subject.head);
    let answer = Approved { pr: number, head, approved: true };
    ui.answer(&answer, format_args!("Approved PR #{number} at {head}."));
    Ok(Exit::OK)
}
