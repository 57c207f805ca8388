use std::path::PathBuf;

use git_gate_core::{Result, text};
use git_gate_setup::manual;

use crate::output::Man;
use crate::reference;
use crate::ui::{Exit, Ui};

/// Print or install the man page, which is what `git gate --help` shows
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write it where man looks: ../share/man, from the folder that holds git-gate
    #[arg(long)]
    install: bool,

    /// Install it under this folder instead, as DIR/man1/git-gate.1
    #[arg(long, requires = "install")]
    dir: Option<PathBuf>,

    /// Print it as Markdown
    #[arg(long, conflicts_with = "install")]
    markdown: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let page = if args.markdown { reference::markdown() } else { reference::man_page() };
    if !args.install {
        ui.answer(&Man::Page(&page), page.trim_end());
        return Ok(Exit::OK);
    }
    let file = manual::install(&page, args.dir)?;
    let path = file.to_string_lossy();
    ui.answer(&Man::Path(&path), format_args!("Wrote {}.", text::terminal(&path)));
    if let Some(setting) = manual::setting_needed(&file) {
        let setting = text::terminal(&setting);
        ui.note(format_args!("For man to find it, add this to your shell's profile:\n  {setting}"));
    }
    Ok(Exit::OK)
}
