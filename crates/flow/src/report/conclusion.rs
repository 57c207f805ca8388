//! Puts a state, or what keeps a change from being green, into words and a next command.

use git_gate_core::ci::{Ci, Status};
use git_gate_core::formats::Verdict;
use git_gate_core::green::{Obstacle, Offer};
use git_gate_core::id::{BranchName, GateName};
use git_gate_core::ledger::Held;
use git_gate_core::ledger::{Ledger, Next, NoNewRound};
use git_gate_core::machine::State;
use git_gate_core::people::ChangeRequest;
use git_gate_core::text;

use super::Outcome::{self, Blocked, Waiting};
use super::Verified;
use crate::change::{Change, push_remote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conclusion {
    pub outcome: Outcome,
    pub why: String,
    pub next: Next,
}

impl Conclusion {
    pub(crate) fn new(outcome: Outcome, why: impl Into<String>, next: Next) -> Self {
        Self { outcome, why: why.into(), next }
    }

    pub(super) fn of_state(ledger: &Ledger, no_new_round: Option<NoNewRound>) -> Self {
        let (next, run) = (ledger.next(), ledger.change().run_command());
        let blockers = text::count(ledger.open_keys().len(), "blocker");
        let (outcome, why) = match (ledger.state, no_new_round) {
            (State::Review, _) => (
                Waiting,
                format!("it has no verdict yet from {}", text::list(ledger.missing_gates())),
            ),
            (State::Repair, Some(NoNewRound::BaseOnly)) => (
                Blocked,
                "the new head has the same changes as the blocked one, so nothing was run"
                    .to_owned(),
            ),
            (
                State::Repair,
                Some(why @ (NoNewRound::BlockersUntouched | NoNewRound::OnlyResolved)),
            ) => {
                let why = match why {
                    NoNewRound::OnlyResolved => {
                        "the new commits resolve a conflict and repair no blocker, so nothing was run"
                    }
                    _ => "the new commits change no blocker's file, so nothing was run",
                };
                return Self::new(
                    Blocked,
                    why,
                    Next::new("if they are the repair", format!("{run} --repaired")),
                );
            }
            (State::Repair, Some(NoNewRound::ReportRequired)) => (
                Blocked,
                "the policy wants a report of the repair before the next round".to_owned(),
            ),
            (State::Repair, _) if ledger.is_ended_by_tests() => (
                Blocked,
                "a test that proves a blocker still fails, so no reviewer was run".to_owned(),
            ),
            (State::Repair, _) => (Blocked, format!("{blockers} to repair")),
            (State::Redesign, _) => (
                Outcome::Redesign,
                format!("{} survived a repair", text::list(ledger.redesign_required())),
            ),
            (State::EscalateHuman, _) => (Outcome::Escalated, ledger.why_escalated()),
            (State::GatesClear, _) => (Outcome::Clear, "it passed review".to_owned()),
            (State::Merged, _) => (Outcome::Merged, merged(ledger)),
            (State::Closed, _) => (Outcome::Error, "it was closed".to_owned()),
        };
        Self { outcome, why, next }
    }

    /// Where nobody is configured to judge a plan.
    pub(crate) fn without_design_reviewer(self, ledger: &Ledger) -> Self {
        let Some(key) = ledger.redesign_required().pop_first() else { return self };
        let advice = format!(
            "no {} is configured, so choose another approach yourself; to allow its repair",
            GateName::DESIGN_REVIEW
        );
        Self { next: Next::new(advice, ledger.redesign_command(&key, Verdict::Pass)), ..self }
    }

    /// Adds what is known of why this verification failed, if that is what stops the change.
    pub(crate) fn explain_failure(&mut self, failed: &Verified, base: &BranchName) {
        if self.why != verification_failed(&failed.name) {
            return;
        }
        if let Some((failure, advice)) = failed.failure.and_then(|it| Some((it, it.advice()?))) {
            self.why += &format!(": {failure}");
            self.next.advice = format!("{advice}, then run");
        }
        if failed.base_fails {
            self.why += &format!(", and {base} fails too");
            self.next.advice = format!("fix {base} or this machine's set-up, then run");
        }
    }

    pub(crate) fn green(change: &Change<'_>) -> Self {
        let identity = &change.span.identity;
        let next = match identity.own_branch() == Some(&identity.base) {
            true => Next::new("push it", push_command(change)),
            false => Next::new("merge it", format!("{} --merge", identity.change.run_command())),
        };
        Self::new(
            Outcome::Green,
            format!("{} may land on {}", change.span.head.short(), identity.base),
            next,
        )
    }

    /// Of the obstacle that matters most: what is red comes before what is only owed.
    pub(crate) fn of_obstacles(
        change: &Change<'_>,
        obstacles: &[Obstacle],
        ci: &Ci,
        conflicts: &[String],
    ) -> Self {
        // These are found before the reviewers start.
        let is_early =
            |it: &Obstacle| matches!(it, Obstacle::Conflict | Obstacle::VerificationFailed(_));
        let is_stopped_early =
            change.ledger.state == State::Review && obstacles.iter().any(is_early);
        if change.ledger.state != State::GatesClear && !is_stopped_early {
            return Self::of_state(&change.ledger, change.no_new_round);
        }
        let each =
            obstacles.iter().map(|obstacle| Self::of_obstacle(change, obstacle, ci, conflicts));
        each.min_by_key(|it| it.outcome.exit_code()).expect("what is not green has an obstacle")
    }

    fn of_obstacle(
        change: &Change<'_>,
        obstacle: &Obstacle,
        ci: &Ci,
        conflicts: &[String],
    ) -> Self {
        let (run, base) = (change.ledger.change().run_command(), &change.span.identity.base);
        let (outcome, why, advice, command) = match obstacle {
            Obstacle::NotClear(_) => return Self::of_state(&change.ledger, change.no_new_round),
            Obstacle::Offer(offer) => return Self::of_offer(change, *offer),
            Obstacle::Held(Held::Parent(parent)) => (
                Waiting,
                format!("it is stacked on {parent}, which has not landed"),
                "land that first".into(),
                format!("{} --merge", parent.run_command()),
            ),
            Obstacle::Held(Held::Contains(other)) => (
                Waiting,
                format!("it contains commits of {other}, which is blocked or escalated"),
                "settle that change first, or close it".into(),
                format!("git gate status {}", other.word()),
            ),
            Obstacle::PolicyChanged => {
                (Waiting, "the policy has changed".into(), "go on under it".into(), run)
            }
            Obstacle::Moved => {
                (Waiting, "the change has moved since its review".into(), "review it".into(), run)
            }
            Obstacle::GateTooOld => {
                let why = "the policy needs a newer git-gate".into();
                (
                    Outcome::Error,
                    why,
                    "upgrade, then check".into(),
                    "git gate policy version".into(),
                )
            }
            Obstacle::Conflict => {
                let why = format!(
                    "it conflicts with {base} in {}",
                    text::clip(&text::list(conflicts), 300)
                );
                (Blocked, why, format!("merge {base} into the branch, or rebase it, then run"), run)
            }
            Obstacle::VerificationFailed(name) => {
                (Blocked, verification_failed(name), after_failure(&change.ledger, name), run)
            }
            Obstacle::VerificationOwed(name) => (
                Waiting,
                format!("the verification {name} has not run on the tree that would land"),
                "run it".into(),
                run,
            ),
            Obstacle::ChangesRequested(ChangeRequest { author, body, url, .. }) => {
                let said =
                    Some(text::clip(&text::line(body.trim()), 500)).filter(|it| !it.is_empty());
                let said = said.map(|it| format!(": \"{it}\"")).unwrap_or_default();
                let advice = format!("answer it at {url}; once {author} has lifted it, run");
                (Outcome::Escalated, format!("{author} requested changes{said}"), advice, run)
            }
            Obstacle::Ci if ci.status == Status::Failure => (
                Blocked,
                format!("CI is red: {ci}"),
                "fix it or run it again, then run".into(),
                run,
            ),
            Obstacle::Ci if ci.status == Status::NoChecks => {
                let advice = "if this repository has no CI, set `ci: none` in the policy; otherwise wait for it";
                (Waiting, "CI has reported no check".into(), advice.into(), format!("{run} --wait"))
            }
            Obstacle::Ci => {
                (Waiting, format!("CI is {ci}"), "wait for it".into(), format!("{run} --wait"))
            }
        };
        let advice: String = advice;
        Self { outcome, why, next: Next::new(advice, command) }
    }

    fn of_offer(change: &Change<'_>, offer: Offer) -> Self {
        let (run, push) = (change.ledger.change().run_command(), push_command(change));
        let (branch, base) = (change.branch(), &change.span.identity.base);
        let url = change.ledger.identity.url.as_deref().unwrap_or_default();
        let (why, next) = match offer {
            Offer::Draft => (
                "the pull request is a draft",
                Next::new(format!("mark it ready at {url}, then run"), run),
            ),
            Offer::Closed => (
                "the pull request is closed",
                Next::new(
                    format!("reopen it at {url} or open another, then run"),
                    format!("git gate run {}", branch.word()),
                ),
            ),
            Offer::Unpushed => {
                ("this head has not been pushed", Next::new("push it", format!("{push} && {run}")))
            }
            Offer::NoPullRequest | Offer::Open if branch == base => (
                "this work is on the base branch, and has no pull request",
                Next::new("move it to a branch", "git switch -c NAME && git gate"),
            ),
            Offer::NoPullRequest | Offer::Open => (
                "the branch has no pull request",
                Next::new("push it and open one", format!("{run} --open-pr")),
            ),
        };
        Self::new(Waiting, why, next)
    }
}

/// A reviewer's test may ask for what the base has since changed on purpose.
pub(crate) fn after_failure(ledger: &Ledger, name: &str) -> String {
    let dismiss = ledger.proven_tests().find(|test| test.name() == name).map(|test| {
        let (change, key) = (ledger.change().word(), test.key().word());
        format!(
            " (or, if the test is wrong, `git gate dismiss {change} --key {key} --reason REASON`)"
        )
    });
    format!("read its log, commit a fix{}, then run", dismiss.unwrap_or_default())
}

fn verification_failed(name: &str) -> String {
    format!("the verification {name} failed")
}

fn merged(ledger: &Ledger) -> String {
    let Some(merge) = &ledger.merge else { return "it was merged".to_owned() };
    let commit =
        merge.commit.as_ref().map(|commit| format!(" as {}", commit.short())).unwrap_or_default();
    let how = match (merge.by_gate, merge.covered) {
        (true, true) => "",
        (false, true) => ", outside the gate but under its green marker",
        (_, false) => ", with no green marker for that head",
    };
    format!("{} landed on {}{commit}{how}", merge.head.short(), ledger.identity.base)
}

fn push_command(change: &Change<'_>) -> String {
    let project = &change.project;
    let of_pull = change
        .pull
        .as_ref()
        .and_then(|pull| push_remote(&project.repo, project.remote.as_ref(), pull));
    let remote =
        of_pull.as_ref().or(project.remote.as_ref()).map_or("origin".to_owned(), |it| it.word());
    let rewrites = (change.pull.as_ref())
        .is_some_and(|pull| project.repo.contains(&change.span.head, &pull.head) == Ok(false));
    let force = if rewrites { " --force-with-lease" } else { "" };
    let branch = git_gate_core::id::ChangeId::Branch(change.branch().clone()).word();
    format!("git push{force} {remote} {branch}")
}
