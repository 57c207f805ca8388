//! Runs verifications on the tree that would land.

mod apart;
mod old_tests;
mod run;

use git_gate_core::batch::Company;
use git_gate_core::green::command_digest;
use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::Verification;
use git_gate_core::machine::State;
use git_gate_core::next::{self, Goal, Next, Seen, StopAt, TestFailure};
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::history::MergedTree;

pub(crate) use self::apart::{first_failure, with_steps};
pub(crate) use self::run::take_slot;
pub use self::run::{base_failure, last_lines, on_commit};
use crate::Request;
use crate::change::{Access, Change};
use crate::jobs::{regenerate, reviewer_tests};
use crate::report::{Report, Verified, runs};

pub(crate) const TASK: &str = "verification";

/// Runs the named verification, or all that apply, whether or not they have passed before.
pub fn verify(request: &Request<'_>, name: Option<&str>) -> Result<(Report, Vec<Verified>)> {
    // No forge need be asked.
    let request =
        Request { goal: Goal { stop_at: StopAt::Clear, ..Goal::default() }, ..request.clone() };
    let mut change = Change::load(&request, Access::Work)?.live()?;
    let policy = &change.project.policy;
    let commands = match name {
        None => change.terms()?.verifications,
        Some(name) => vec![policy.verification(name).cloned().ok_or_else(|| {
            let hint = match policy.verification_names().as_slice() {
                [] => "add one under `verification:` in the policy".to_owned(),
                names => format!("name one of: {}", text::list(names)),
            };
            Refusal::new(
                Code::UnknownVerification,
                format!("the policy has no verification {name}"),
                hint,
            )
        })?],
    };
    if change.ledger.state == State::GatesClear {
        regenerate::merge_into(&change, &change.range.base_tip)?;
    }
    let judgement = change.judge()?;
    let facts = change.facts(&judgement)?;
    let (Next::Done, MergedTree::Clean(tree)) =
        (next::next(&change.ledger, &facts, &request.goal), &judgement.tree)
    else {
        let next = next::next(&change.ledger, &facts, &Goal::default());
        return Err(Report::judged(&change, &judgement, &next, &facts).refusal());
    };
    let runs = run(&mut change, &commands, tree)?;
    run_the_changes_own(&mut change, tree)?;
    let shown = |run: &Verification| {
        Verified::new(&change.project.repo, &run.name, Some(run)).beside_base(&change)
    };
    let verified = runs.iter().map(shown).collect();
    Ok((Report::of(&change), verified))
}

/// Runs those that have not passed on the tree that would land, and gives the first failure.
pub(crate) fn run_owed(change: &mut Change<'_>) -> Result<Option<TestFailure>> {
    regenerate::merge_into(change, &change.range.base_tip)?;
    let (mut owed, MergedTree::Clean(tree)) =
        (change.terms()?.verifications, change.tree_to_verify()?)
    else {
        return Ok(None);
    };
    owed.retain(|command| {
        let run =
            change.ledger.verification(&tree, &command_digest(command, &change.project.policy));
        run.is_none_or(|run| !run.passed)
    });
    run(change, &owed, &tree)?;
    run_the_changes_own(change, &tree)?;
    let seen = if change.request.goal.confirms_failures() { Seen::Twice } else { Seen::Once };
    let failure = change.failure(&change.judge()?);
    Ok(failure.map(|it| TestFailure { seen, base_fails: runs::base_fails(change, &it.name), ..it }))
}

/// The tests that proved its blockers, and the verifications with the tests from before a repair.
fn run_the_changes_own(change: &mut Change<'_>, tree: &TreeId) -> Result<()> {
    // Until the gates are clear, the review runs them on the head.
    if change.ledger.state == State::GatesClear && change.ledger.proven_tests().next().is_some() {
        reviewer_tests::on_landing_commit(change, &commit_of(change, tree)?)?;
    }
    old_tests::run_owed(change, tree)
}

/// One at a time, since tests tend to want the whole machine.
fn run(
    change: &mut Change<'_>,
    commands: &[NamedCommand],
    tree: &TreeId,
) -> Result<Vec<Verification>> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let commit = commit_of(change, tree)?;
    let run_one = |change: &mut Change<'_>, command: &NamedCommand, company| {
        let run = on_commit(change, command, &commit, company)?;
        let earlier = change.ledger.verification(tree, &run.command);
        let run = run.after(earlier);
        change.update(|pending| pending.record_verification(run.clone())).map(|()| run)
    };
    let mut runs =
        commands.iter().map(|it| run_one(change, it, Company::Any)).collect::<Result<Vec<_>>>()?;
    for (command, run) in commands.iter().zip(&mut runs).filter(|(_, run)| !run.passed) {
        let (base, confirms) =
            (&change.range.identity.base, change.request.goal.confirms_failures());
        let on_base = match base_failure(change, command) {
            // The change may be the fix of a base that cannot be set up.
            Err(refusal) if !(confirms && refusal.is_passing()) => {
                let note = format!("cannot try {} on {base}: {refusal}", command.name);
                change.request.console.note(&note);
                None
            }
            on_base => on_base?,
        };
        if on_base.is_none() && confirms {
            *run = run_one(change, command, Company::Alone)?;
        }
    }
    Ok(runs)
}

fn commit_of(change: &Change<'_>, tree: &TreeId) -> Result<CommitId> {
    let (repo, range) = (&change.project.repo, &change.range);
    if repo.tree_of(&range.head)? == *tree {
        return Ok(range.head.clone());
    }
    repo.scratch_commit(tree, &[&range.base_tip, &range.head])
}
