use git_gate_core::{Result, text};
use git_gate_flow::commands::pr;

use crate::output::{PullEntry, Pulls};
use crate::ui::{Exit, Ui};

/// List the open pull requests, newest first, and where each stands in the gate
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let pulls = pr::list(&ui.request(None)?.project()?)?;
    if ui.json {
        let pulls = pulls.iter().map(|(pull, gate)| PullEntry {
            number: pull.number,
            title: &pull.title,
            author: &pull.author,
            draft: pull.draft,
            branch: &pull.branch,
            base: &pull.base,
            head: &pull.head,
            url: &pull.url,
            gate,
        });
        ui.say_json(&Pulls { pulls: pulls.collect() });
        return Ok(Exit::OK);
    }
    for (pull, gate) in &pulls {
        let [title, branch, author, gate] =
            [&pull.title, pull.branch.as_str(), &pull.author, gate].map(text::line);
        let (number, draft) = (pull.number, if pull.draft { " (draft)" } else { "" });
        let title = text::clip(&title, 80);
        ui.say(format_args!("#{number}  {title}  [{branch}]{draft}  @{author}  {gate}"));
    }
    if pulls.is_empty() {
        ui.say("no open pull requests");
    }
    Ok(Exit::OK)
}
