//! The text of `-h`: the daily commands, and every line fitted to the terminal.

use clap::Command;

use crate::report::layout::wrap;
use crate::ui::BOLD;

const DAILY: [&str; 7] = ["land", "submit", "list", "show", "hold", "revert", "run"];

/// clap would list every command, and the options of a bare `git gate`, which are those of `run`.
pub fn short(cli: Command) -> Command {
    let daily = DAILY.iter().filter_map(|it| cli.find_subcommand(it)).map(|it| {
        let about = it.get_about().map(ToString::to_string).unwrap_or_default();
        format!("  {BOLD}{:<6}{BOLD:#}  {about}\n", it.get_name())
    });
    let rest = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name);
    let rest = Vec::from_iter(rest.filter(|it| !DAILY.contains(it))).join(", ");
    let (daily, style) = (daily.collect::<String>(), BOLD.underline());
    cli.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{style}Every day:{style:#}\n{daily}\n\
         {style}The rest:{style:#}  {rest}{{after-help}}"
    ))
}

/// Wraps each description under its own first word.
pub fn fitted(help: &clap::Error) -> String {
    let help = help.render().ansi().to_string();
    let fit = |line: &str| {
        let plain = console::strip_ansi_codes(line);
        let term = plain.trim_start();
        let description = term.split_once("  ").map_or(term, |(_, rest)| rest.trim_start());
        wrap(line, plain.len() - description.len())
    };
    help.lines().map(fit).collect::<Vec<_>>().join("\n")
}
