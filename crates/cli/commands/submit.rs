use git_gate_core::id::BranchName;
use git_gate_core::{Result, text};
use git_gate_flow::Request;
use git_gate_flow::commands::submit::{Submitted, submit, submit_all};

use super::run::Intent;
use crate::report::layout::wrap;
use crate::ui::{Exit, GOOD, Ui, WARN};

/// Say that a change is finished, so that `land --watch` takes it
///
/// It runs nothing, and returns at once. It holds for this head and for the gate's own repairs of it:
/// after any other commit, submit again. It lifts a hold, though a coding agent cannot lift a person's.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Pull requests or branches [default: the one checked out here]
    #[arg(value_name = "CHANGE")]
    changes: Vec<String>,

    /// Every worktree's branch and your own open pull requests, unless they are held or look unfinished
    #[arg(long, conflicts_with_all = ["changes", "first", "base", "intent", "intent_file"])]
    all: bool,

    /// Put it before all others, as for a hotfix
    #[arg(long)]
    first: bool,

    #[command(flatten)]
    intent: Intent,

    /// The branch that a branch would merge into. It is remembered [default: the policy's integration branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<BranchName>,
}

pub fn run(Args { changes, all, first, intent, base }: Args, ui: &mut Ui) -> Result<Exit> {
    let request = Request { base, ..ui.request(None)? };
    let answer = match all {
        true => submit_all(&request)?,
        false => submit(&request, &changes, first, intent.read()?.as_deref())?,
    };
    ui.answer(&answer, screen(&answer));
    Ok(if answer.error.is_some() { Exit::REFUSED } else { Exit::OK })
}

pub fn screen(Submitted { submitted, left, watcher, .. }: &Submitted) -> String {
    let below = |said: &str| wrap(&format!("{:11}{}", "", text::line(said)), 11);
    let mut lines = Vec::new();
    for it in submitted {
        let name = text::line(&it.change.short());
        lines.push(format!("{GOOD}submitted{GOOD:#}  {name} at {}", it.head.short()));
        lines.extend(it.notes.iter().map(|note| below(note)));
    }
    for it in left {
        let (name, reason) = (text::line(&it.name), text::line(&it.reason));
        lines.extend([
            wrap(&format!("{WARN}left{WARN:#}       {name}: {reason}"), 11),
            below(&it.hint),
        ]);
    }
    lines.push(match watcher {
        _ if submitted.is_empty() => "Nothing was submitted.".to_owned(),
        Some(watcher) => format!("{} takes it from here.", text::line(watcher)),
        None => {
            "No run is watching, so it waits for `git gate land --watch` or `--all`.".to_owned()
        }
    });
    lines.join("\n")
}
