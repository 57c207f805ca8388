use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::next::{Goal, StopAt};
use git_gate_flow::Request;
use git_gate_flow::jobs::{MergeOptions, Options};
use git_gate_flow::report::Report;
use git_gate_flow::schedule;

use super::LiveChange;
use crate::formats::Shape;
use crate::report::Detail;
use crate::ui::{Exit, Ui};

/// Merge a change that is green, under a fresh green marker only
///
/// It runs no reviewer or test: `git gate run` does, and records the marker.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: LiveChange,

    /// Refuse any head but this full commit id
    #[arg(long, value_name = "SHA")]
    head: Option<CommitId>,

    /// Refuse if the tree that would land lacks this path
    #[arg(long, value_name = "PATH")]
    verify_path: Option<String>,

    /// Push it to the base's upstream. With a forge, it has nothing to do
    #[arg(long)]
    push: bool,

    /// Then remove the branch and its worktree, unless either holds other work
    #[arg(long)]
    delete_branch: bool,

    #[command(flatten)]
    attestations: Attestations,

    #[command(flatten)]
    shape: Shape,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Attestations {
    /// Evidence that the policy asks for before a merge. Repeat it for each
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    evidence: Vec<(String, PathBuf)>,

    /// An approval that the policy asks for before a merge. Repeat it for each
    #[arg(long, value_name = "NAME")]
    approval: Vec<String>,

    /// The message of the merge or squash commit
    #[arg(short, long, value_name = "MESSAGE", value_parser = not_blank)]
    message: Option<String>,
}

impl Attestations {
    pub fn options(self, request: &Request<'_>) -> Result<MergeOptions> {
        let Self { evidence, approval: approvals, message } = self;
        if !approvals.is_empty() {
            request.caller().check_may_decide("`--approval`")?;
        }
        Ok(MergeOptions { evidence, approvals, message, ..MergeOptions::default() })
    }
}

fn not_blank(given: &str) -> Result<String, &'static str> {
    if given.trim().is_empty() { Err("it is blank") } else { Ok(given.to_owned()) }
}

fn named_file(given: &str) -> Result<(String, PathBuf), &'static str> {
    given
        .split_once('=')
        .map(|(name, file)| (name.to_owned(), file.into()))
        .ok_or("write it as NAME=FILE")
}

pub fn run(
    Args { change, head, verify_path, push, delete_branch, attestations, shape }: Args,
    ui: &mut Ui,
) -> Result<Exit> {
    let request = Request { head, pushes: push, ..change.request(ui)? };
    let merge = MergeOptions { verify_path, ..attestations.options(&request)? };
    let report = merge_marked(request, Options { merge, delete_branch, ..Options::default() })?;
    shape.show(&report, Detail::Screen, ui)
}

/// Merges under a fresh marker only, and runs nothing.
pub fn merge_marked(request: Request<'_>, options: Options) -> Result<Report> {
    let goal = Goal { stop_at: StopAt::Merged, is_named: true, ..Goal::default() };
    schedule::run(&request.to(goal, None), options)
}
