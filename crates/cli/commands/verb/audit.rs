use std::io::{self, Write};

use git_gate_core::{Result, text};
use git_gate_panel::audit::{self, Record};

use crate::ui::{Exit, Ui};

/// Show the verbs that ran in this repository's worktrees, oldest first
///
/// With --json, prints one record a line.
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let history = audit::read(&ui.repo()?)?;
    for record in &history.records {
        if ui.json {
            let line = serde_json::to_string(record).expect("our types have string keys");
            crate::stdout::check(writeln!(io::stdout(), "{line}"));
        } else {
            ui.say(row(record));
        }
    }
    for line in &history.damaged {
        let place = text::line(&format!("{}:{line}", history.path.display()));
        ui.note(format_args!("warning: {place} is not an audit record, and was skipped"));
    }
    if history.records.is_empty() {
        ui.note("No verb has run in this repository.");
    }
    Ok(Exit::OK)
}

fn row(Record { ts, handle, payload, .. }: &Record) -> String {
    let outcome = match (payload.success, payload.confirmed) {
        (true, None) => "succeeded",
        (true, Some(_)) => "approved, succeeded",
        (false, None) => "failed",
        (false, Some(true)) => "approved, failed",
        (false, Some(false)) => "declined",
    };
    let [ts, handle, worktree] = [ts, handle, &payload.worktree].map(|field| text::line(field));
    format!("{ts}  {:18}  {outcome:19}  {worktree}", text::clip(&handle, 80))
}
