//! Renders a report.

mod findings;
mod screen;

use std::time::Duration;

use git_gate_flow::report::Report;

pub use self::screen::{Detail, screen};
use crate::ui::{Exit, Ui};

/// Prints the report, and gives the exit code of its outcome.
pub fn show(report: &Report, detail: Detail, ui: &mut Ui) -> Exit {
    if ui.json {
        ui.say_json(&report.json());
    } else {
        ui.say(screen(report, detail));
    }
    Exit(report.conclusion.outcome.exit_code())
}

pub fn duration(took: Duration) -> String {
    match took.as_secs() {
        0..60 => format!("{:.1}s", took.as_secs_f64()),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}
