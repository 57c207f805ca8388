//! Lands five branches, for real, in a throwaway repository.

mod repository;

use git_gate_core::next::Goal;
use git_gate_core::{Code, Refusal, Result};
use git_gate_flow::report::{Outcome, Report};
use git_gate_flow::schedule::{self, Summary};
use git_gate_flow::views::status::status;
use git_gate_flow::{Console, Request, Silent};
use git_gate_repo::files::At;

use self::repository::git;

/// What the demonstration does, as it does it.
pub enum Scene<'a> {
    Narration(&'a str),
    Command(&'a str),
    Report(&'a Report),
    Landed(&'a Summary),
    /// What git printed.
    Output(&'a str),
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
        "A small shop has five branches. Here the reviewer and the implementer are scripts\n\
         with fixed answers, and no model is called. All the rest is real.\n\
         First, one branch alone. Its reviewer finds a bug, and writes a test that proves it.",
    ));
    show(Scene::Command("git gate run discount"));
    let blocked = schedule::run(
        &of("discount").to(Goal { runs: true, ..Goal::default() }, None),
        Default::default(),
    )?;
    show(Scene::Report(&blocked));
    expect(blocked.conclusion.outcome == Outcome::Blocked)?;

    show(Scene::Narration(
        "Now all five. Besides that bug, shipping and rounding fail a test, and receipt\n\
         conflicts with tax.",
    ));
    show(Scene::Command(&format!("git gate land --repair {}", branches.join(" "))));
    let goal = Goal { runs: true, repair: true, ..Goal::view() };
    let landed = schedule::land(
        &request.clone().to(goal, None),
        &branches,
        false,
        Default::default(),
        &Silent,
    )?;
    show(Scene::Landed(&landed));
    let outcomes = landed.changes.iter().map(|line| line.outcome);
    expect(outcomes.eq([Outcome::Merged; 4].into_iter().chain([Outcome::Escalated])))?;

    show(Scene::Narration(
        "The implementer made rounding pass by editing the test, so a person decides.",
    ));
    show(Scene::Command("git gate status rounding"));
    show(Scene::Report(&status(&of("rounding"))?));
    show(Scene::Command("git log --first-parent --oneline main"));
    show(Scene::Output(&git(
        dir,
        &["log", "--first-parent", "--format=%h %s", "--no-show-signature", "main"],
    )?));
    show(Scene::Narration("That repository is gone now. In your own, start with `git gate init`."));
    status(&of("discount"))
}

fn expect(went_as_planned: bool) -> Result<()> {
    let message = "the demonstration did not go as planned";
    went_as_planned
        .then_some(())
        .ok_or_else(|| Refusal::new(Code::DemoFailed, message, "check the set-up: git gate doctor"))
}
