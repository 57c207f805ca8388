use git_gate_core::{Result, text};
use git_gate_panel::Allowlist;

use crate::output::Verbs;
use crate::ui::{Exit, Ui};

/// Remove verbs from your allowlist
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The verbs to remove
    #[arg(required_unless_present = "all", value_name = "ID")]
    ids: Vec<String>,

    /// Remove every verb, and switch the allowlist off
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let list = if args.all { Allowlist::deny_all()? } else { deny(args.ids, ui)? };
    ui.answer(&Verbs { cmd: &list }, format_args!("The allowlist is {list}."));
    Ok(Exit::OK)
}

fn deny(ids: Vec<String>, ui: &mut Ui) -> Result<Allowlist> {
    let (catalog, before) = (super::catalog()?, Allowlist::load()?);
    let mut names = Vec::new();
    for id in ids {
        let cmd = catalog.load(&id).map_or_else(|_| id.clone(), |verb| verb.cmd);
        if !before.allowed.contains(&id) && !before.allowed.contains(&cmd) {
            ui.note(format_args!("warning: {} was not on the list", text::line(&id)));
        }
        names.extend([id, cmd]);
    }
    Allowlist::deny(&names)
}
