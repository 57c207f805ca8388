//! The `git gate` command line: arguments in, rendering out. It decides nothing.

mod board;
mod commands;
mod formats;
mod help;
mod output;
mod progress;
mod reference;
mod report;
mod stdout;
mod ui;

use std::process::ExitCode;

use git_gate_core::{Code, Refusal};

use crate::commands::Cli;
use crate::ui::{Exit, Ui};

fn main() -> ExitCode {
    let (mut ui, outcome) = match Cli::read() {
        Ok(cli) => {
            let mut ui = Ui::new(cli.json, cli.config.clone());
            let outcome = cli.run(&mut ui);
            (ui, outcome)
        }
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let message = usage.to_string();
            let cause =
                message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            (Ui::new(true, None), Err(Refusal::new(Code::Usage, cause, "git gate -h")))
        }
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => {
            let mut ui = Ui::new(false, None);
            ui.say(help::fitted(&help));
            (ui, Ok(Exit::OK))
        }
    };
    let Exit(code) = outcome.unwrap_or_else(|refusal| ui.refuse(&refusal));
    if let Err(refusal) = stdout::finish() {
        ui.note_refusal(&refusal);
        return ExitCode::from(Exit::REFUSED.0);
    }
    ExitCode::from(code)
}
