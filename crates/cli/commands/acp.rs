use std::io;

use git_gate_core::Result;
use git_gate_panel::acp;
use git_gate_repo::process;

use crate::ui::{Exit, Ui};

/// Serve the verbs to an editor, as an Agent Client Protocol agent on stdin and stdout
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, _: &mut Ui) -> Result<Exit> {
    let stop = process::cancel_on_signal()?;
    acp::serve(&super::verb::catalog()?, io::stdin(), io::stdout(), &stop);
    Ok(Exit::OK)
}
