use std::io::IsTerminal;
use std::time::Duration;

use console::Term;
use git_gate_core::Result;
use git_gate_flow::views::list::{List, list};
use git_gate_repo::environment;

use crate::ui::{DIM, Exit, Ui};
use crate::{report, stdout};

/// Show every change, what it needs, and the next command
///
/// The changes are sorted by standing: needs-you, blocked, running, waiting, unreviewed, ready.
/// Below them come the worktrees' branches that have no review, and what landed in the last day.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Ask the forge too: for new heads, for CI, and for open pull requests that have no review
    #[arg(long)]
    remote: bool,

    /// Keep it up to date, until Ctrl-C. In a pipe or with --json, print it again when it changes
    #[arg(long)]
    watch: bool,
}

const EMPTY: &str = "No change is open. Run `git gate` on a branch to start one.";

pub fn run(Args { remote, watch }: Args, ui: &mut Ui) -> Result<Exit> {
    let request = ui.request(None)?;
    let mut listed = list(&request, remote)?;
    if !watch {
        return Ok(print(&listed, ui));
    }
    let (redraws, mut printed) = (!ui.json && std::io::stdout().is_terminal(), None);
    let mut failure = None;
    while stdout::is_read() {
        let json = serde_json::json!(listed);
        if redraws {
            redraw(&listed, failure.as_deref(), ui);
        } else if printed.replace(json.clone()) != Some(json) {
            print(&listed, ui);
            if !ui.json {
                ui.say("");
            }
        }
        std::thread::sleep(Duration::from_secs(if remote { 30 } else { 1 }));
        // A night's watch outlasts a dropped connection.
        failure = list(&request, remote).map(|it| listed = it).err().map(|it| it.message);
        if let (Some(failure), false) = (&failure, redraws) {
            ui.note(stale(failure));
        }
    }
    Ok(Exit::OK)
}

fn print(listed: &List, ui: &mut Ui) -> Exit {
    if ui.json {
        ui.say_json(listed);
    } else {
        match report::list(listed, environment::now()) {
            screen if screen.is_empty() => ui.note(EMPTY),
            screen => ui.say(screen),
        }
        listed.damaged.iter().for_each(|refusal| ui.note_refusal(refusal));
    }
    if listed.damaged.is_empty() { Exit::OK } else { Exit::REFUSED }
}

fn stale(failure: &str) -> String {
    format!("This is out of date: {}", git_gate_core::text::line(failure))
}

fn redraw(listed: &List, failure: Option<&str>, ui: &mut Ui) {
    let screen = Some(report::list(listed, environment::now())).filter(|it| !it.is_empty());
    let damaged = listed.damaged.iter().map(|it| git_gate_core::text::line(&it.message));
    let faults =
        failure.map(stale).into_iter().chain(damaged).map(|it| report::layout::wrap(&it, 2));
    let screen = faults.chain([screen.unwrap_or(EMPTY.to_owned())]).collect::<Vec<_>>().join("\n");
    let mut lines: Vec<_> = screen.lines().map(str::to_owned).collect();
    let room = usize::from(Term::stdout().size().0).saturating_sub(2);
    if lines.len() > room + 1 {
        let hidden = lines.split_off(room).len();
        lines.push(format!("{DIM}and {hidden} more lines{DIM:#}"));
    }
    ui.redraw(&lines);
}
