use git_gate_core::Result;
use git_gate_core::machine::State;
use git_gate_core::text::{count, line, list};
use git_gate_flow::sync::{self, Exchanged, Sent, Synced};

use super::LiveChange;
use crate::ui::{Exit, HINT, Ui};

/// Exchange a change's ledger with other clones, through a git remote
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: LiveChange,

    /// A remote's name or URL [default: the one that changes land on]
    #[arg(long, value_name = "REMOTE")]
    remote: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let synced = sync::sync(&args.change.request(ui)?, args.remote)?;
    let Synced { remote, exchanged, removed } = &synced;
    let mut lines = match exchanged {
        Some(exchanged) => rows(remote, exchanged),
        None => vec![format!("There is no open change here to sync with {}", line(remote))],
    };
    lines.extend(
        (*removed > 0).then(|| format!("  removed   {} of ended changes", count(*removed, "ref"))),
    );
    ui.answer(&synced, lines.join("\n"));
    let open = exchanged.as_ref().filter(|it| it.state.is_open() && !ui.json);
    if let Some(Exchanged { change, .. }) = open {
        ui.note(format_args!("{HINT}next:{HINT:#}  git gate check {}", line(&change.word())));
    }
    Ok(Exit::OK)
}

fn rows(remote: &str, Exchanged { change, state, received, sent }: &Exchanged) -> Vec<String> {
    let news = match (received.ledgers, received.imported) {
        (0, _) => "",
        (_, true) => ", with news",
        (_, false) => ", with nothing stricter than this one",
    };
    let mut rows = vec![
        line(&format!("Synced {change} with {remote}: {}", state.in_words())),
        format!("  received  {}{news}", count(received.ledgers, "other ledger")),
    ];
    if !received.cleared_by.is_empty() {
        rows.push(format!("  cleared   by {}", line(&list(&received.cleared_by))));
    } else if *state == State::Review {
        rows.push("  cleared   by nobody: no clearance counts for this head".to_owned());
    }
    rows.extend(received.passed_over.iter().map(|why| format!("  ignored   {why}")));
    let sent = match sent {
        Sent::Nothing => "nothing, since no work on it is recorded here",
        Sent::Ledger => "this clone's ledger",
        Sent::Unsigned => {
            "this clone's ledger, but no clearance: set user.signingkey to an SSH key to sign one"
        }
        Sent::Unpushed => "this clone's ledger, but no clearance: push the head, then sync again",
        Sent::Clearance => "this clone's ledger and a signed clearance",
    };
    rows.extend(state.is_open().then(|| format!("  sent      {sent}")));
    rows
}
