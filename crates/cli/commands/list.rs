use git_gate_core::ledger::Ledger;
use git_gate_core::{Result, text};
use git_gate_flow::status::list;
use git_gate_flow::steps::with_plan;
use serde_json::json;

use crate::ui::{BOLD, Exit, Ui};

/// List the open changes of all worktrees
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let listed = list(&ui.request(None)?)?;
    let (open, damaged) =
        (listed.iter().flatten(), listed.iter().filter_map(|it| it.as_ref().err()));
    if ui.json {
        let entry = |it: &Ledger| {
            with_plan(it, json!({ "id": it.id, "base": it.identity.base, "updated": it.updated }))
        };
        let mut answer = json!({ "changes": open.map(entry).collect::<Vec<_>>() });
        damaged.clone().take(1).for_each(|first| answer["error"] = json!(first));
        ui.say_json(&answer);
    } else {
        table(&open.map(cells).collect::<Vec<_>>(), ui);
        damaged.clone().for_each(|refusal| ui.note_refusal(refusal));
    }
    Ok(if damaged.count() == 0 { Exit::OK } else { Exit::REFUSED })
}

fn cells(ledger: &Ledger) -> [String; 7] {
    [
        ledger.change().pr().map_or("-".to_owned(), |number| format!("#{number}")),
        ledger
            .identity
            .branch
            .as_ref()
            .map_or("-".to_owned(), |branch| text::line(branch.as_str())),
        ledger.state.to_string(),
        ledger.generation.number.to_string(),
        ledger.open_keys().len().to_string(),
        format!("{}/{}", ledger.spent_cycles, ledger.max_cycles()),
        text::terminal(&ledger.next().command.unwrap_or_default()),
    ]
}

fn table(rows: &[[String; 7]], ui: &mut Ui) {
    if rows.is_empty() {
        return ui.note("No change is open. Run `git gate` on a branch to start one.");
    }
    let titles =
        ["PR", "BRANCH", "STATE", "ROUND", "BLOCKERS", "CYCLES", "NEXT"].map(str::to_owned);
    let width =
        |column: usize| rows.iter().chain([&titles]).map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..titles.len()).filter_map(width).collect();
    let line = |row: &[String; 7]| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    ui.say(format_args!("{BOLD}{}{BOLD:#}", line(&titles)));
    rows.iter().for_each(|row| ui.say(line(row)));
}
