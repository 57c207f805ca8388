use git_gate_core::key::Key;
use git_gate_core::{Result, text};
use git_gate_flow::advisories::{list, mark_done};

use crate::report::advisories::{brief, screen};
use crate::ui::{Exit, Ui};

/// List the advisories of landed changes, most severe first
///
/// It gives one for each key, and leaves out those whose code is gone from the base.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Remove the advisory with this key, until a later change raises it again
    #[arg(long, value_name = "KEY", conflicts_with = "format")]
    done: Vec<Key>,

    /// The shape of the list, unless --json is given
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// A brief for an agent
    Markdown,
}

pub fn run(Args { done, format }: Args, ui: &mut Ui) -> Result<Exit> {
    let request = ui.request(None)?;
    if !done.is_empty() {
        let marked = mark_done(&request, done)?;
        ui.answer(&marked, format!("Done: {}", text::line(&text::list(&marked.done))));
        return Ok(Exit::OK);
    }
    let listed = list(&request)?;
    let text = match format {
        _ if listed.advisories.is_empty() => "No landed change has an open advisory.".to_owned(),
        Format::Text => screen(&listed.advisories),
        Format::Markdown => brief(&listed.advisories),
    };
    ui.answer(&listed, text);
    Ok(Exit::OK)
}
