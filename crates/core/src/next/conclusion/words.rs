//! Puts each answer of the table into words.

mod waits;

use super::Outcome::{Blocked, Error, Escalated, Waiting};
use super::{Conclusion, Outcome, Standing};
use crate::formats::Verdict;
use crate::green::{HeadStatus, Obstacle};
use crate::id::GateName;
use crate::ledger::{Hint, Ledger, NoNewRound, Unfinished};
use crate::machine::State;
use crate::next::{
    Facts, ForgeObstacle, Goal, Job, Next, Repair, StopAt, TestFailure, Unread, Until, Why,
};
use crate::policy::{FOLDER, Unmet};
use crate::{Code, text};

impl Conclusion {
    pub fn of(next: &Next, ledger: &Ledger, facts: &Facts, goal: &Goal) -> Self {
        let words = Words { ledger, facts, goal, run: ledger.change().run_command() };
        let mut conclusion = match next {
            Next::Do(job) => words.job(*job),
            Next::Wait(until) => words.until(until),
            Next::NeedsPerson(why) | Next::Stopped(why) => words.why(why),
            Next::Done => words.done(),
        };
        conclusion.next_in_a_list = words.next_in_a_list(next);
        if goal.batches && ledger.submission.is_some() {
            conclusion = conclusion.for_a_submitted_change(ledger.change());
        }
        let remarks: String = ledger.remarks().iter().map(|it| format!("; {it}")).collect();
        for why in conclusion.in_a_list.iter_mut().chain([&mut conclusion.why]) {
            why.push_str(&remarks);
        }
        conclusion
    }
}

struct Words<'a> {
    ledger: &'a Ledger,
    facts: &'a Facts,
    goal: &'a Goal,
    run: String,
}

fn said(
    outcome: Outcome,
    why: impl Into<String>,
    advice: impl Into<String>,
    command: impl Into<String>,
) -> Conclusion {
    Conclusion::new(outcome, why, Hint::new(advice, command))
}

impl Words<'_> {
    fn land(&self) -> String {
        self.ledger.change().land_command()
    }

    fn url(&self) -> &str {
        self.ledger.identity.url.as_deref().unwrap_or("the forge")
    }

    fn next_in_a_list(&self, next: &Next) -> Option<Hint> {
        let (Next::NeedsPerson(why) | Next::Stopped(why)) = next else { return None };
        let show = format!("git gate show {}", self.ledger.change().word());
        match why {
            Why::Escalated => Some(Hint::new("see the question", show)),
            _ if self.goal.runs => None,
            Why::Blockers | Why::Redesign | Why::Conflict | Why::TestFailed(_)
                if self.facts.has_implementer =>
            {
                Some(Hint::new("have it repaired", format!("{} --repair", self.run)))
            }
            Why::Blockers | Why::Redesign | Why::TestFailed(_) => Some(Hint::new("see why", show)),
            _ => None,
        }
    }

    fn done(&self) -> Conclusion {
        let (ledger, base) = (self.ledger, &self.ledger.identity.base);
        let Some(merge) = &ledger.merge else {
            return if self.goal.stop_at == StopAt::Clear { self.clear() } else { self.green() };
        };
        let commit =
            merge.commit.as_ref().map(|it| format!(" as {}", it.short())).unwrap_or_default();
        let how = match (merge.by_gate, merge.covered) {
            (true, true) => "",
            (false, true) => ", outside the gate but under its green marker",
            (_, false) => ", with no green marker for that head",
        };
        let why = format!("{} landed on {base}{commit}{how}", merge.head.short());
        Conclusion::new(Outcome::Merged, why, ledger.hint())
    }

    fn clear(&self) -> Conclusion {
        Conclusion::new(Outcome::Clear, "it passed review", self.ledger.hint())
            .in_a_list(self.passed())
    }

    fn passed(&self) -> &'static str {
        let is_verified = self.facts.has_tests && self.facts.obstacles.is_empty();
        if is_verified { "reviewed and verified" } else { "reviewed" }
    }

    fn green(&self) -> Conclusion {
        let identity = &self.ledger.identity;
        let head = self.facts.head.as_ref().map_or("it", |head| head.short());
        let why = format!("{head} may land on {}", identity.base);
        match identity.own_branch() == Some(&identity.base) {
            true => said(Outcome::Green, why, "push it", &self.facts.push),
            false => said(Outcome::Green, why, "merge it", format!("{} --merge", self.run)),
        }
        .in_a_list(self.passed())
    }

    /// For a job that is yet to be done.
    fn job(&self, job: Job) -> Conclusion {
        let failure = self.facts.failure.clone().map(Why::TestFailed);
        match (job, self.ledger.state) {
            (Job::Plan, _) | (Job::Tools, State::Redesign) => self.why(&Why::Redesign),
            (Job::Repair(Repair::Blockers), _) | (Job::Tools, State::Repair) => {
                self.why(&Why::Blockers)
            }
            (Job::Repair(Repair::Conflict), _) => self.why(&Why::Conflict),
            (Job::Repair(Repair::Ci), _) => self.why(&Why::CiFailed(
                self.facts.ci.iter().flat_map(|it| it.failed.clone()).collect(),
            )),
            (Job::Repair(Repair::ChangesRequested), _) => said(
                Blocked,
                "changes were requested",
                "make them",
                format!("{} --repair", self.run),
            ),
            (Job::Repair(Repair::Verification) | Job::Verify | Job::Land, _)
                if let Some(why) = &failure =>
            {
                self.why(why)
            }
            (_, State::Review) => self.obstacle(&Obstacle::NotClear(State::Review)),
            (Job::Push | Job::OpenPull, _) => self.head_status(HeadStatus::Unpushed),
            (Job::MergeBase, _) => self.obstacle(&Obstacle::ForgeMergeDiffers),
            (Job::UpdateBranch, _) => said(
                Waiting,
                ForgeObstacle::Behind.describe(),
                "go on",
                format!("{} --wait", self.land()),
            ),
            (Job::StartCi, _) => self.until(&Until::Forge(ForgeObstacle::NewBase)),
            _ if self.facts.is_marked => self.green(),
            _ => self.clear(),
        }
    }

    fn why(&self, why: &Why) -> Conclusion {
        let (ledger, run, base) = (self.ledger, &self.run, &self.ledger.identity.base);
        match why {
            Why::Closed => Conclusion::new(Error, "it was closed", ledger.hint()),
            Why::Unread(unread) => self.unread(unread),
            Why::Fault(fault) if fault.refusal.code == Code::ForkUntrusted => {
                let next = Hint::new(
                    "read the change, and if you trust it",
                    format!("{run} --trust-fork"),
                );
                Conclusion { next, ..Conclusion::of_fault(fault).standing(Standing::NeedsYou) }
            }
            Why::Fault(fault) if fault.refusal.hint == *run => {
                Conclusion { next: Hint::new("try again", run), ..Conclusion::of_fault(fault) }
            }
            Why::Fault(fault) => Conclusion::of_fault(fault),
            Why::Rewrite(why, how) => Conclusion::new(Escalated, why, how.clone()),
            Why::Escalated => Conclusion::new(Escalated, ledger.why_escalated(), ledger.hint()),
            Why::MovedMeanwhile => {
                said(Waiting, "the change has moved during this run", "go on from here", run)
                    .standing(Standing::Unreviewed)
            }
            Why::Redesign => self.redesign(),
            Why::Blockers => self.blockers(),
            Why::Conflict => {
                let files = text::clip(&text::list(&self.facts.conflicts), 300);
                let why = match self.facts.conflicts_with.as_slice() {
                    [] => format!("it conflicts with {base} in {files}"),
                    others => {
                        format!("it conflicts with {}, now landed, in {files}", text::list(others))
                    }
                };
                let advice = match self.facts.only_rebases {
                    true => format!("only a rebase can land there, so rebase it onto {base}"),
                    false => format!("merge {base} into the branch, or rebase it"),
                };
                said(Blocked, why, format!("{advice}, then run"), run)
            }
            Why::TestFailed(failure) => self.test_failed(failure),
            Why::CiFailed(checks) => {
                let why =
                    format!("CI failed: {}", text::clip(&text::line(&text::list(checks)), 200));
                said(Blocked, why, "fix it or run it again, then run", run)
            }
            Why::ChangesRequested(request) => {
                let (author, words) =
                    (&request.author, text::clip(&text::line(request.body.trim()), 500));
                let words = if words.is_empty() { words } else { format!(": \"{words}\"") };
                let url = if request.url.is_empty() { self.url() } else { &request.url };
                let advice = format!("answer it at {url}; once {author} has lifted it, run");
                said(Escalated, format!("{author} requested changes{words}"), advice, run)
            }
            Why::Obstacle(obstacle) => self.obstacle(obstacle),
            Why::Unmet(unmet) => {
                let outcome = if matches!(unmet, Unmet::Forbidden(_)) { Error } else { Escalated };
                let (why, next) = unmet.explain(&ledger.identity);
                Conclusion::new(outcome, why, next).standing(Standing::NeedsYou)
            }
            Why::EditsPolicy => said(
                Escalated,
                format!("it edits {FOLDER}/, so it lands only when a person names it"),
                "read that edit, or ask your user to, then run",
                self.land(),
            ),
            Why::NoMarker if ledger.marker.is_some() => {
                said(Waiting, "its green marker is stale", "record one", run)
            }
            Why::NoMarker => said(Waiting, "it has no green marker", "record one", run),
            Why::LeftQueue => {
                let advice = format!("see why at {}, then run", self.url());
                said(Blocked, "the merge queue did not merge it", advice, self.land())
            }
        }
    }

    fn unread(&self, unread: &Unread) -> Conclusion {
        let (change, run) = (self.ledger.change().word(), &self.run);
        match unread {
            Unread::OtherRun(holder) => self.until(&Until::OtherRun(holder.clone())),
            Unread::OnTheBase => {
                let why = format!("{} contains it already", self.ledger.identity.base);
                said(Waiting, why, "end its ledger", "git gate gc")
            }
            Unread::BranchGone => {
                let close = format!("git gate close {change} --reason REASON");
                said(Error, "its branch is gone", "if it is done with", close)
                    .standing(Standing::NeedsYou)
            }
            Unread::NotFetched => said(Waiting, "the forge has new commits", "review them", run)
                .standing(Standing::Unreviewed),
            Unread::Refused(why) => {
                said(Error, why, "see what to do", run).standing(Standing::NeedsYou)
            }
        }
    }

    fn obstacle(&self, obstacle: &Obstacle) -> Conclusion {
        let (ledger, run, base) = (self.ledger, &self.run, &self.ledger.identity.base);
        let unreviewed =
            |why: &str, advice| said(Waiting, why, advice, run).standing(Standing::Unreviewed);
        match obstacle {
            Obstacle::OnHold => self.unfinished(&Unfinished::Held),
            Obstacle::PolicyChanged => unreviewed("the policy has changed", "go on under it"),
            Obstacle::GateTooOld => said(
                Error,
                "the policy needs a newer git-gate",
                "upgrade, then check",
                "git gate policy version",
            ),
            Obstacle::ForgeMergeDiffers => said(
                Waiting,
                format!("the forge cannot merge it into {base} as the gate would"),
                format!("let the gate bring it up to date with {base} first"),
                self.land(),
            ),
            Obstacle::RegenerationOwed => {
                let why =
                    format!("a generated file conflicts with {base}, and has not been regenerated");
                said(Waiting, why, "have that done", run).standing(Standing::Ready)
            }
            Obstacle::VerificationOwed(name) => {
                let why =
                    format!("the verification {name} has not run on the tree that would land");
                said(Waiting, why, "run it", run).standing(Standing::Ready)
            }
            _ if ledger.state == State::GatesClear => {
                unreviewed("the change has moved since its review", "review it")
            }
            _ => {
                let gates = text::list(ledger.missing_gates());
                let has_changed = ledger.round.number > 1 && ledger.round.verdicts.is_empty();
                let is_submitted = self.facts.head.iter().any(|it| ledger.is_submitted(it));
                unreviewed(&format!("it has no verdict yet from {gates}"), "finish the review")
                    .in_a_list(match has_changed {
                        _ if is_submitted => format!("submitted; no verdict yet from {gates}"),
                        true => "it has changed since its review".to_owned(),
                        false => format!("no verdict from {gates}"),
                    })
            }
        }
    }

    fn redesign(&self) -> Conclusion {
        let (ledger, keys) = (self.ledger, self.ledger.redesign_required());
        let next = match keys.first() {
            Some(key) if !self.facts.has_design_reviewer => Hint::new(
                format!(
                    "no {} is configured, so choose another approach yourself; to allow its repair",
                    GateName::DESIGN_REVIEW
                ),
                ledger.redesign_command(key, Verdict::Pass),
            ),
            Some(key) if ledger.rejected_design(key).is_some() => {
                Hint::new("revise the plan, then run", format!("{} --plan FILE", self.run))
            }
            _ => ledger.hint(),
        };
        Conclusion::new(Outcome::Redesign, format!("{} survived a repair", text::list(keys)), next)
    }

    fn blockers(&self) -> Conclusion {
        let ledger = self.ledger;
        let count = text::count(ledger.open_keys().len(), "blocker");
        let if_repaired = Hint::new("if they are the repair", format!("{} --repaired", self.run));
        let (more, next) = match self.facts.no_new_round {
            Some(NoNewRound::BaseOnly) => (
                "; the new head has the same changes as the blocked one, so nothing was run",
                ledger.hint(),
            ),
            Some(NoNewRound::OnlyResolved) => (
                "; the new commits resolve a conflict and repair no blocker, so nothing was run",
                if_repaired,
            ),
            Some(NoNewRound::BlockersUntouched) => {
                ("; the new commits change no blocker's file, so nothing was run", if_repaired)
            }
            Some(NoNewRound::ReportRequired) => {
                ("; the policy wants a report of the repair before the next round", ledger.hint())
            }
            _ if ledger.is_ended_by_tests() => (
                "; a test that proves a blocker still fails, so no reviewer was run",
                ledger.hint(),
            ),
            _ => ("", ledger.hint()),
        };
        let first = ledger.blockers().next().and_then(|it| it.claim.findings.first());
        let title = first.map_or(String::new(), |it| text::line(&it.title));
        Conclusion::new(Blocked, format!("{count} to repair{more}"), next)
            .in_a_list(format!("{count}: {title}"))
    }

    fn test_failed(
        &self,
        TestFailure { name, how, base_fails, only_with, .. }: &TestFailure,
    ) -> Conclusion {
        let (ledger, base) = (self.ledger, &self.ledger.identity.base);
        // A reviewer's test may ask for what the base has since changed on purpose.
        let dismiss = ledger.proven_tests().find(|test| test.name() == *name).map(|test| {
            let (change, key) = (ledger.change().word(), test.key().word());
            format!(" (or, if the test is wrong, `git gate dismiss {change} --key {key} --reason REASON`)")
        });
        let mut why = format!("the verification {name} failed");
        let mut advice = format!("read its log, commit a fix{}", dismiss.unwrap_or_default());
        if let Some((how, its_advice)) = how.as_ref().and_then(|it| Some((it, it.advice()?))) {
            (why, advice) = (format!("{why}: {how}"), its_advice.to_owned());
        }
        if *base_fails {
            why += &format!(", and {base} fails too");
            advice = format!("fix {base} or this machine's set-up");
        } else if let Some(other) = only_with {
            why += &format!(", but only together with {other}, which has landed");
        }
        said(Blocked, why, format!("{advice}, then run"), &self.run)
    }
}
