//! `docs/commands.md`.

use clap::builder::StyledStr;
use clap::{Arg, Command};

use super::{EXIT_CODES, OTHER_COMMANDS, VERDICT_COMMANDS, commands, name, usage};

type Row = [String; 2];

/// An argument that this many commands take is described once.
const SHARED_FROM: usize = 4;

pub fn markdown() -> String {
    let all = commands();
    let (root, commands) = all.split_first().expect("the root is always there");
    let codes = EXIT_CODES.iter().enumerate().map(|(code, it)| [code.to_string(), it.to_string()]);
    let globals = root.get_arguments().filter(|it| it.is_global_set()).map(argument);
    let shared = shared_arguments(commands);
    let index = root.get_subcommands().filter(|child| !child.is_hide_set()).map(|child| {
        [format!("[`{0}`](#git-gate-{0})", child.get_name()), text(child.get_about())]
    });

    let mut blocks = vec![
        "# Commands".to_owned(),
        "<!-- Generated from the help texts in crates/cli by `git gate man --markdown`. -->".into(),
    ];
    blocks.extend(description(root));
    blocks.extend(table(["Command", "Does"], index));
    blocks.extend(["## Exit codes", VERDICT_COMMANDS].map(str::to_owned));
    blocks.extend(table(["Code", "Means"], codes));
    blocks.extend([OTHER_COMMANDS, "## Shared arguments"].map(str::to_owned));
    blocks.extend(table(["Every command takes", "Means"], globals));
    blocks.extend(table(["Several commands take", "Means"], shared.iter().cloned()));
    for command in commands {
        let depth = name(command).matches(' ').count();
        blocks.push(format!("{} {}", "#".repeat(depth), name(command)));
        blocks.extend(description(command));
        let (also, own): (Vec<_>, _) = arguments(command).partition(|row| shared.contains(row));
        blocks.extend(table(["Argument", "Means"], own.into_iter()));
        // The usage line already names a positional one.
        let also: Vec<_> =
            also.into_iter().map(|[it, _]| it).filter(|it| it.starts_with("`-")).collect();
        if !also.is_empty() {
            blocks.push(format!("[Shared](#shared-arguments): {}.", also.join(", ")));
        }
    }
    blocks.join("\n\n") + "\n"
}

fn shared_arguments(commands: &[Command]) -> Vec<Row> {
    let all: Vec<_> = commands.iter().flat_map(arguments).collect();
    let mut shared = Vec::new();
    for row in &all {
        if all.iter().filter(|it| *it == row).count() >= SHARED_FROM && !shared.contains(row) {
            shared.push(row.clone());
        }
    }
    shared
}

fn description(command: &Command) -> Vec<String> {
    let about = text(command.get_long_about().or(command.get_about()));
    let paragraphs = about.split("\n\n").map(|it| format!("{}.", it.trim_end_matches('.')));
    paragraphs.chain([format!("```\n{}\n```", usage(command))]).collect()
}

fn arguments(command: &Command) -> impl Iterator<Item = Row> {
    let mut arguments: Vec<_> = command.get_arguments().filter(|it| !it.is_hide_set()).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    arguments.into_iter().map(argument)
}

fn argument(argument: &Arg) -> Row {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let mut means = text(argument.get_long_help().or(argument.get_help()));
    if argument.get_action().takes_values() {
        for value in argument.get_possible_values().iter().filter(|value| !value.is_hide_set()) {
            means += &format!("<br>`{}`", value.get_name());
            means.extend(value.get_help().map(|help| format!(": {help}")));
            if argument.get_default_values().iter().any(|it| it == value.get_name()) {
                means += " (the default)";
            }
        }
    }
    [format!("`{short}{argument}`"), means]
}

fn text(help: Option<&StyledStr>) -> String {
    help.map(ToString::to_string).unwrap_or_default()
}

/// `None` if there is no row.
fn table(heads: [&str; 2], rows: impl Iterator<Item = Row>) -> Option<String> {
    let cell = |text: String| text.replace('|', r"\|").replace('\n', " ");
    let rows: String = rows.map(|row| format!("\n| {} |", row.map(cell).join(" | "))).collect();
    (!rows.is_empty()).then(|| format!("| {} |\n|---|---|{rows}", heads.join(" | ")))
}
