use git_gate_core::key::Key;
use git_gate_core::{Result, text};
use git_gate_flow::views::show::{show, write_tests};

use super::Change;
use crate::report;
use crate::ui::{Exit, Ui};

/// Show a change's findings with their code, the reviewers' checks, and the repairs
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,

    /// Also show what has changed since the last review, without what came from the base
    #[arg(long)]
    diff: bool,

    /// Write the test of this finding into the checkout, and show nothing else
    #[arg(long, value_name = "KEY", conflicts_with = "diff")]
    reproduction: Option<Key>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let request = args.change.request(ui)?;
    if let Some(key) = args.reproduction {
        let tests = write_tests(&request, &key)?;
        let paths = text::list(tests.written.iter().map(|it| text::line(&it.path)));
        ui.answer(
            &tests,
            format!("Wrote {paths}. A reviewer wrote it, so read it before you run it."),
        );
        return Ok(Exit::OK);
    }
    let (report, shown) = show(&request, args.diff)?;
    let text = report::whole(&report, &shown);
    ui.answer(&report.ledger.with_plan(report.conclusion.next.command.clone(), shown), text);
    Ok(Exit::OK)
}
