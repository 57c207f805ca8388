//! The shapes of a report that CI reads.

mod github;
mod markdown;
mod sarif;

use git_gate_core::Result;
use git_gate_flow::report::Report;

use crate::report::{self, Detail};
use crate::ui::{Exit, Ui};

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Shape {
    /// The shape of the report, unless --json is given
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// A job summary
    Markdown,
    /// Annotations, for GitHub Actions and Gitea Actions
    Github,
    /// A file for code scanning
    Sarif,
}

impl Shape {
    /// Prints the report, and gives the exit code of its outcome.
    pub fn show(&self, report: &Report, detail: Detail, ui: &mut Ui) -> Result<Exit> {
        let placed = |ui: &Ui| report.placed(&ui.repo()?);
        match if ui.json { Format::Text } else { self.format } {
            Format::Text => return Ok(report::show(report, detail, ui)),
            Format::Markdown => ui.say(markdown::render(report, &placed(ui)?)),
            Format::Github => ui.say_to_ci(github::render(report, &placed(ui)?)),
            Format::Sarif => ui.say_standard_json(&sarif::render(report, &placed(ui)?)),
        }
        Ok(Exit(report.conclusion.outcome.exit_code()))
    }
}
