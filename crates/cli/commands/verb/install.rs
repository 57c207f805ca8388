use git_gate_core::{Result, text};
use git_gate_panel::darkmux::{self, Dialect, Written};

use crate::ui::{Exit, Ui};

/// Write the built-in verbs where darkmux finds them
///
/// Files that you have edited are kept. darkmux's allowlist is left to you.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Install for darkmux
    #[arg(long, required = true)]
    darkmux: bool,

    /// The major version of darkmux to write for, instead of the installed one's: 2, 3, 4 or 5
    #[arg(long, value_name = "MAJOR")]
    dialect: Option<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let dialect = args.dialect.map_or_else(Dialect::installed, |major| major.parse())?;
    let installation = darkmux::install(super::BUILT_INS, dialect)?;
    if ui.json {
        ui.say_json(&installation);
        return Ok(Exit::OK);
    }
    for verb in &installation.verbs {
        let (status, remark) = match verb.status {
            Written::Created => ("created", ""),
            Written::Updated => ("updated", ""),
            Written::Unchanged => ("unchanged", ""),
            Written::Kept => ("kept", " (yours: remove it to get git-gate's)"),
        };
        ui.say(format_args!("{status:9}  {}{remark}", text::line(&verb.path.to_string_lossy())));
    }
    ui.say(format_args!(
        "\nThe verbs are in dialect {}. To allow them, run these, then restart `darkmux acp`:",
        installation.dialect
    ));
    for command in &installation.commands {
        ui.say(format_args!("  {}", text::terminal(command)));
    }
    Ok(Exit::OK)
}
