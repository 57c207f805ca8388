//! Puts into words what a change waits for.

use super::{Words, said};
use crate::ci::Status;
use crate::green::HeadStatus;
use crate::id::ChangeId;
use crate::ledger::Unfinished;
use crate::next::conclusion::Outcome::Waiting;
use crate::next::conclusion::{Conclusion, Standing};
use crate::next::table::MOST_BASES;
use crate::next::{ForgeObstacle, Takes, Until};
use crate::text;

impl ForgeObstacle {
    pub fn describe(&self) -> String {
        match self {
            Self::Unknown => {
                "the forge has not yet worked out whether its own rules are met".into()
            }
            Self::Behind => "the forge wants it up to date with its base first".into(),
            Self::Approval(asked) if asked.is_empty() => {
                "it lacks required approvals, and nobody has been asked for a review".into()
            }
            Self::Approval(asked) => format!(
                "it lacks required approvals, and waits for a review by {}",
                text::line(&text::list(asked))
            ),
            Self::Checks(ci) => {
                let kinds = [
                    (&ci.failed, "failed"),
                    (&ci.pending, "running"),
                    (&ci.missing, "not reported"),
                ];
                let each = kinds
                    .iter()
                    .flat_map(|(names, how)| names.iter().map(move |it| format!("{it} ({how})")));
                let names = text::clip(&text::line(&each.collect::<Vec<_>>().join(", ")), 300);
                format!("the forge requires checks that have not passed: {names}")
            }
            Self::Conflict => {
                "the forge finds a conflict with the base, where git finds none".into()
            }
            Self::Blocked(cause) => format!("the base branch's rules are not met, and {cause}"),
            Self::NewBase => "CI has not run since its base was changed".into(),
            Self::Rules(why) => why.clone(),
            Self::Updating => "the forge has been asked to update its branch".into(),
            Self::Merging => {
                "the forge has been asked to merge it, and has yet to show that".into()
            }
            Self::Queued => "it is in the merge queue".into(),
        }
    }
}

impl Words<'_> {
    pub(super) fn until(&self, until: &Until) -> Conclusion {
        let (run, base) = (&self.run, &self.ledger.identity.base);
        let (wait, land_later) = (format!("{run} --wait"), format!("{} --wait", self.land()));
        match until {
            Until::Submitted(why) => self.unfinished(why),
            Until::Ci(ci) if ci.status == Status::NoChecks => {
                let advice = "if this repository has no CI, set `ci: none` in the policy; otherwise wait for it";
                said(Waiting, "CI has reported no check", advice, wait)
            }
            Until::Ci(ci) if ci.pending.is_empty() && ci.missing.is_empty() => {
                said(Waiting, "CI is PENDING", "wait for it", wait)
            }
            Until::Ci(ci) => said(Waiting, format!("CI is {ci}"), "wait for it", wait),
            Until::Forge(obstacle @ (ForgeObstacle::Queued | ForgeObstacle::Merging)) => {
                said(Waiting, obstacle.describe(), "see whether it has landed", run)
            }
            Until::Forge(obstacle) => {
                let why = format!(
                    "{}{}",
                    if self.facts.is_marked { "it is green, but " } else { "" },
                    obstacle.describe()
                );
                match obstacle {
                    ForgeObstacle::Unknown | ForgeObstacle::Updating | ForgeObstacle::Checks(_) => {
                        said(Waiting, why, "wait for it", land_later)
                    }
                    ForgeObstacle::Behind | ForgeObstacle::NewBase => {
                        said(Waiting, why, "push to it, or let the gate update it", land_later)
                    }
                    _ => said(
                        Waiting,
                        why,
                        format!("see to that at {}, then run", self.url()),
                        format!("{run} --merge"),
                    ),
                }
            }
            Until::Landed(parent) => {
                let why = format!("it is stacked on {parent}, which has not landed");
                // Naming the parent to `land` would land it, finished or not.
                if self.ledger.submission.is_some() || self.goal.takes != Takes::Named {
                    return said(Waiting, why, "once that is finished", parent.submit_command());
                }
                let both = format!("{} {}", parent.land_command(), self.ledger.change().word());
                said(Waiting, why, "land that first", both)
            }
            Until::Settled(other) => said(
                Waiting,
                format!("it contains commits of {other}, which is held, blocked or escalated"),
                "settle that change first, or close it",
                format!("git gate status {}", other.word()),
            ),
            Until::BasePasses(name) => said(
                Waiting,
                format!(
                    "{base} fails too, so no change is to blame: the verification {name} failed"
                ),
                format!("fix {base} or this machine's set-up, or land a fix alone"),
                "git gate land FIX",
            ),
            Until::BaseRests => {
                let why = format!("{base} has moved during each of {MOST_BASES} test runs");
                said(Waiting, why, "try again", self.land())
            }
            Until::OtherRun(holder) => said(
                Waiting,
                format!("another run has this change: {holder}"),
                "wait for it, then go on",
                wait,
            )
            .standing(Standing::Running),
            Until::Turn(holder) => said(
                Waiting,
                format!("another run is landing changes: {holder}"),
                "try again",
                land_later,
            ),
            Until::OpenForMerging(head_status) => self.head_status(*head_status),
            Until::OutsideReview(gates) => {
                let gates = text::list(gates);
                let why = format!("{gates} needs a review from outside");
                said(Waiting, why, "save each result at its path, then run", run)
                    .in_a_list(format!("it waits for {gates}, reviewed from outside"))
            }
            Until::Time(at, fault) => Conclusion::of_pause(*at, fault, wait),
        }
    }

    pub(super) fn unfinished(&self, why: &Unfinished) -> Conclusion {
        let why = why.describe(self.ledger);
        said(Waiting, why, "once it is finished", self.ledger.change().submit_command())
    }

    pub(super) fn head_status(&self, head_status: HeadStatus) -> Conclusion {
        let (run, identity, url) = (&self.run, &self.ledger.identity, self.url());
        let (why, advice, command) = match head_status {
            HeadStatus::Draft => (
                "the pull request is a draft",
                format!("mark it ready at {url}, then run"),
                run.clone(),
            ),
            HeadStatus::Closed => (
                "the pull request is no longer open",
                format!("reopen it at {url} or open another, then run"),
                identity
                    .branch
                    .clone()
                    .map_or(run.clone(), |it| ChangeId::Branch(it).run_command()),
            ),
            HeadStatus::Unpushed => (
                "this head has not been pushed",
                "push it".into(),
                format!("{} && {run}", self.facts.push),
            ),
            HeadStatus::NoPullRequest | HeadStatus::Open
                if identity.branch.as_ref() == Some(&identity.base) =>
            {
                (
                    "this work is on the base branch, and has no pull request",
                    "move it to a branch".into(),
                    "git switch -c NAME && git gate".into(),
                )
            }
            HeadStatus::NoPullRequest | HeadStatus::Open => (
                "the branch has no pull request",
                "push it and open one".into(),
                format!("{run} --open-pr"),
            ),
        };
        said(Waiting, why, advice, command)
    }
}
