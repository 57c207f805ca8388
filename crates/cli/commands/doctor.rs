use git_gate_core::{Result, text};
use git_gate_panel::Allowlist;
use git_gate_setup::doctor::{Diagnosis, Health, doctor};
use git_gate_setup::manual;

use crate::output::Doctor;
use crate::reference;
use crate::ui::{BAD, Exit, GOOD, HINT, Ui, WARN};

/// Check the set-up, and say how to fix each fault. Exits 2 if there is one
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also run setup and the verifications on the base, in a fresh worktree, check that they fail on broken code, and try `reproduce`
    #[arg(long)]
    run: bool,
}

pub fn run(Args { run }: Args, ui: &mut Ui) -> Result<Exit> {
    run.then(|| ui.stop_children_on_signal()).transpose()?;
    let mut found = doctor(&ui.request(None)?, run);
    found.push(Diagnosis::of("verbs", Allowlist::summary()));
    found.push(manual::diagnose(&reference::man_page()));
    let healthy = found.iter().all(|it| it.health != Health::Fault);
    let lines: Vec<_> = found.iter().map(line).collect();
    ui.answer(&Doctor { healthy, checks: found }, lines.join("\n"));
    Ok(if healthy { Exit::OK } else { Exit::REFUSED })
}

fn line(Diagnosis { name, health, detail, fix }: &Diagnosis) -> String {
    let style = match health {
        Health::Ok => GOOD,
        Health::Advice => WARN,
        Health::Fault => BAD,
    };
    let indent = format!("\n{:24}", "");
    let indented = |said: &str| text::terminal(said.trim_end()).replace('\n', &indent);
    let fix = fix.as_ref().map(|fix| format!("{indent}{HINT}{}{HINT:#}", indented(fix)));
    format!(
        "{style}{:<7}{style:#}{name:<16} {}{}",
        text::wire_name(health),
        indented(detail),
        fix.unwrap_or_default()
    )
}
