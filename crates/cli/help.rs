//! The text of `-h`: the commands in groups, and every line fitted to the terminal.

use clap::Command;

use crate::report::layout::wrap;
use crate::ui::BOLD;

/// Any other command is plumbing.
const GROUPS: [(&str, &str); 5] = [
    ("Every day", "run land list show"),
    ("Look closer", "status log check stats"),
    ("Decide, as a person", "dismiss resume skip close escalate"),
    ("Set up and tidy", "demo init doctor hooks policy sync gc completions man"),
    ("Editors and panels", "verb acp pr"),
];
const PLUMBING: &str = "Plumbing, for scripts and agents";

/// clap lists commands under one heading only, so the list is written into its template.
pub fn grouped(cli: Command) -> Command {
    let is_grouped = |name| GROUPS.iter().any(|(_, names)| names.split(' ').any(|it| it == name));
    let named = |names: &str| names.split(' ').filter_map(|it| cli.find_subcommand(it)).collect();
    let rest = cli.get_subcommands().filter(|it| !it.is_hide_set() && !is_grouped(it.get_name()));
    let groups = GROUPS.iter().map(|(title, names)| (*title, named(names)));
    let group = |(title, commands): (&str, Vec<&Command>)| {
        let lines = commands.iter().map(|it| {
            let about = it.get_about().map(ToString::to_string).unwrap_or_default();
            format!("  {BOLD}{:<11}{BOLD:#}  {about}\n", it.get_name())
        });
        format!("{}\n{}\n", heading(title), lines.collect::<String>())
    };
    let commands: String = groups.chain([(PLUMBING, rest.collect())]).map(group).collect();
    let (arguments, options) = (heading("Arguments"), heading("Options"));
    cli.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{commands}\
         {arguments}\n{{positionals}}\n\n{options}\n{{options}}{{after-help}}"
    ))
}

fn heading(title: &str) -> String {
    format!("{0}{title}:{0:#}", BOLD.underline())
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
