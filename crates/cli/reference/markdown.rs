//! `docs/commands.md`.

use clap::builder::StyledStr;
use clap::{Arg, Command};

use super::{EXIT_CODES, OTHER_COMMANDS, VERDICT_COMMANDS, commands, name, usage};

pub fn markdown() -> String {
    let all = commands();
    let (root, commands) = all.split_first().expect("the root is always there");
    let codes = EXIT_CODES.iter().enumerate().map(|(code, it)| [code.to_string(), it.to_string()]);
    let mut blocks = vec![
        "# Commands".to_owned(),
        "<!-- Generated from the help texts in crates/cli by `git gate man --markdown`. -->".into(),
    ];
    blocks.extend(body(root));
    blocks.extend(["## Exit codes", VERDICT_COMMANDS].map(str::to_owned));
    blocks.extend(table(["Code", "Means"], codes));
    blocks.push(OTHER_COMMANDS.to_owned());
    for command in commands {
        let depth = name(command).matches(' ').count();
        blocks.push(format!("{} {}", "#".repeat(depth), name(command)));
        blocks.extend(body(command));
    }
    blocks.join("\n\n") + "\n"
}

fn body(command: &Command) -> Vec<String> {
    let about = text(command.get_long_about().or(command.get_about()));
    let paragraphs = about.split("\n\n").map(|it| format!("{}.", it.trim_end_matches('.')));
    let mut arguments: Vec<_> = command.get_arguments().filter(|it| !it.is_hide_set()).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    let children = command.get_subcommands().filter(|child| !child.is_hide_set()).map(|child| {
        let anchor = format!("{} {}", name(command), child.get_name()).replace(' ', "-");
        [format!("[`{}`](#{anchor})", child.get_name()), text(child.get_about())]
    });
    paragraphs
        .chain([format!("```\n{}\n```", usage(command))])
        .chain(table(["Argument", "Means"], arguments.into_iter().map(argument)))
        .chain(table(["Command", "Does"], children))
        .collect()
}

fn argument(argument: &Arg) -> [String; 2] {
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
fn table(heads: [&str; 2], rows: impl Iterator<Item = [String; 2]>) -> Option<String> {
    let cell = |text: String| text.replace('|', r"\|").replace('\n', " ");
    let rows: String = rows.map(|row| format!("\n| {} |", row.map(cell).join(" | "))).collect();
    (!rows.is_empty()).then(|| format!("| {} |\n|---|---|{rows}", heads.join(" | ")))
}
