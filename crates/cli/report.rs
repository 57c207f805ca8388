//! Renders reports as text.

pub mod advisories;
mod checks;
mod escalation;
mod findings;
pub mod landed;
pub mod layout;
mod list;
mod screen;
mod show;
mod stats;
mod totals;

use git_gate_flow::report::Report;

pub use self::layout::duration;
pub use self::list::list;
pub use self::screen::{Detail, screen};
pub use self::show::whole;
pub use self::stats::stats;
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
