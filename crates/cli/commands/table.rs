use git_gate_core::{Result, machine};

use crate::output::Diagram;
use crate::ui::{Exit, Ui};

/// Print the table of states that a change moves through
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A Markdown table, JSON, or a Mermaid state diagram
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Mermaid,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    match args.format {
        Format::Text if !ui.json => ui.say(machine::table_text()),
        Format::Text | Format::Json => ui.say_json(&machine::table_json()),
        Format::Mermaid => {
            let diagram = machine::table_mermaid();
            ui.answer(&Diagram { mermaid: &diagram }, &diagram);
        }
    }
    Ok(Exit::OK)
}
