//! Lands five branches, for real, in a throwaway repository.

mod repository;

use std::time::Duration;

use git_gate_core::next::{Goal, Takes};
use git_gate_core::{Code, Refusal, Result};
use git_gate_flow::commands::submit::{Submitted, submit};
use git_gate_flow::report::{Outcome, Report};
use git_gate_flow::schedule::{self, Lines, Summary};
use git_gate_flow::views::list::{List, list};
use git_gate_flow::views::status::status;
use git_gate_flow::{Console, Request, Silent};
use git_gate_repo::files::At;

/// What the demonstration does, as it does it.
pub enum Scene<'a> {
    Narration(&'a str),
    Command(&'a str),
    Report(&'a Report),
    Submitted(&'a Submitted),
    Landed(&'a Summary),
    Listed(&'a List),
}

/// Gives the report of the change that was blocked, repaired and merged.
pub fn demo(console: &dyn Console, show: &mut dyn FnMut(Scene<'_>)) -> Result<Report> {
    let scratch = tempfile::Builder::new()
        .prefix("git-gate-demo-")
        .tempdir()
        .at("create", &std::env::temp_dir())?;
    let dir = scratch.path();
    let branches = repository::create(dir)?;
    let request = Request::new(dir.to_owned(), console);
    let of = |branch: &str| Request { change: Some(branch.to_owned()), ..request.clone() };
    show(Scene::Narration(
        "Five agents have each finished a branch of a small shop. Here the reviewer and the\n\
         implementer are scripts with fixed answers, and no model is called. All the rest is real.\n\
         Each agent's last command is `git gate submit`.",
    ));
    show(Scene::Command(&format!("git gate submit {}", branches.join(" "))));
    show(Scene::Submitted(&submit(&request, &branches, false, None)?));

    show(Scene::Narration(
        "You start this once, and leave it running. Here --wait ends it when these are done.\n\
         discount has a bug, shipping and rounding fail a test, and receipt conflicts with tax.",
    ));
    show(Scene::Command("git gate land --watch --repair --push --wait=1s"));
    let goal = Goal { takes: Takes::Submitted, runs: true, repair: true, ..Goal::view() };
    let watch = Request { pushes: true, ..request.clone() }.to(goal, Some(Duration::from_secs(1)));
    let landed = schedule::land(&watch, &[], Default::default(), (&Lines::default(), &Silent))?;
    show(Scene::Landed(&landed));
    let outcomes = landed.changes.iter().map(|line| line.outcome);
    expect(outcomes.eq([Outcome::Merged; 4].into_iter().chain([Outcome::Escalated])))?;

    show(Scene::Narration("In the morning:"));
    show(Scene::Command("git gate list"));
    show(Scene::Listed(&list(&request, false)?));
    show(Scene::Narration(
        "The implementer made rounding pass by editing the test, so a person decides.",
    ));
    show(Scene::Command("git gate status rounding"));
    show(Scene::Report(&status(&of("rounding"))?));
    show(Scene::Narration("That repository is gone now. In your own, start with `git gate init`."));
    status(&of("discount"))
}

fn expect(went_as_planned: bool) -> Result<()> {
    let message = "the demonstration did not go as planned";
    went_as_planned
        .then_some(())
        .ok_or_else(|| Refusal::new(Code::DemoFailed, message, "check the set-up: git gate doctor"))
}
