//! The command reference, generated from the arguments that clap parses.

mod markdown;
mod roff;

use clap::{Command, CommandFactory};

pub use self::markdown::markdown;
pub use self::roff::man_page;
use crate::commands::Cli;

const VERDICT_COMMANDS: &str = "`git gate`, `run`, `check` and `merge` exit with their verdict.";
const EXIT_CODES: [&str; 6] = [
    "Green, or merged",
    "Blocked: a repair is needed, verification or CI is red, or the merge conflicts",
    "An error or a refusal: bad usage, a bad policy, a reviewer that failed to review, an empty diff",
    "Redesign: a blocker survived a repair, and needs a plan",
    "Escalated: the loop has stopped, and a person must decide",
    "Waiting: a review, verification or CI is still pending, the marker is stale, or the merge is queued",
];
const OTHER_COMMANDS: &str = "Every other command exits 0 on success and 2 on a refusal, unless its \
    description says otherwise. A run that is interrupted exits 130.";

/// `git gate` itself, then every command below it. Only the first has the global options.
fn commands() -> Vec<Command> {
    fn walk(command: Command, all: &mut Vec<Command>) {
        let mut built = command.clone().disable_help_subcommand(true);
        built.build();
        all.push(built);
        for child in command.get_subcommands().filter(|child| !child.is_hide_set()) {
            let words = format!("{} {}", name(&command), child.get_name());
            walk(child.clone().bin_name(words).disable_help_flag(true), all);
        }
    }
    let mut all = Vec::new();
    walk(Cli::command(), &mut all);
    all
}

/// As it is typed: `git gate ledger open`.
fn name(command: &Command) -> &str {
    command.get_bin_name().expect("every command is given one")
}

/// One line for each way to call it.
fn usage(command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    usage.trim_start_matches("Usage:").lines().map(str::trim).collect::<Vec<_>>().join("\n")
}
