use git_gate_core::Result;
use git_gate_setup::demo::{Scene, demo};

use crate::progress::PROGRESS;
use crate::report::{Detail, screen};
use crate::ui::{BOLD, Exit, HINT, Ui};

/// Show a review, a repair and a merge in a throwaway repository
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    ui.stop_children_on_signal()?;
    let mut show = |scene: Scene<'_>| {
        let shown = match scene {
            Scene::Narration(said) => format!("{HINT}# {said}{HINT:#}"),
            Scene::Command(command) => format!("{BOLD}$ {command}{BOLD:#}"),
            Scene::Report(report) => format!("\n{}\n", screen(report, Detail::Screen)),
            Scene::Output(printed) => format!("{printed}\n"),
        };
        if ui.json { ui.note(shown) } else { ui.say(shown) }
    };
    let merged = demo(&PROGRESS, &mut show)?;
    if ui.json {
        ui.say_json(&merged.json());
    }
    Ok(Exit::OK)
}
