use git_gate_core::Result;
use git_gate_panel::Allowlist;

use crate::output::Verbs;
use crate::ui::{Exit, Ui};

/// Switch your allowlist on, and add verbs to it
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The verbs to allow
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let catalog = super::catalog()?;
    let (mut names, mut unusable) = (Vec::new(), Vec::new());
    for id in args.ids {
        match catalog.load(&id) {
            Ok(verb) => names.push(verb.cmd),
            Err(refusal) => {
                names.push(id);
                unusable.push(refusal);
            }
        }
    }
    let list = Allowlist::allow(&names)?;
    for refusal in unusable {
        ui.note(format_args!("warning: the name is allowed, but {refusal}"));
    }
    ui.answer(&Verbs { cmd: &list }, format_args!("The allowlist is {list}."));
    Ok(Exit::OK)
}
