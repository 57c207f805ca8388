use git_gate_core::Result;
use git_gate_repo::environment;
use git_gate_setup::demo::{Scene, demo};

use crate::progress::PROGRESS;
use crate::report::{Detail, landed, list, screen};
use crate::ui::{BOLD, Exit, HINT, Ui};

/// Review, repair and land five branches in a throwaway repository
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    ui.stop_children_on_signal()?;
    let mut show = |scene: Scene<'_>| {
        let shown = match scene {
            Scene::Narration(said) => format!("{HINT}# {}{HINT:#}", said.replace('\n', "\n# ")),
            Scene::Command(command) => format!("{BOLD}$ {command}{BOLD:#}"),
            Scene::Report(report) => format!("\n{}\n", screen(report, Detail::Screen)),
            Scene::Landed(summary) => format!("\n{}\n", landed::screen(summary)),
            Scene::Submitted(submitted) => format!("\n{}\n", super::submit::screen(submitted)),
            Scene::Listed(listed) => format!("\n{}\n", list(listed, environment::now())),
        };
        if ui.json { ui.note(shown) } else { ui.say(shown) }
    };
    let merged = demo(&PROGRESS, &mut show)?;
    if ui.json {
        ui.say_json(&merged.json());
    }
    Ok(Exit::OK)
}
