//! Where a change stands, in one word: who or what can move it next.

mod stop;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::stop::Stop;
use crate::green::{owed_on_the_tree, review_obstacle};
use crate::id::{CommitId, TreeId};
use crate::ledger::{Held, Ledger, Move, Stage};
use crate::machine::State;
use crate::policy::{Offered, Policy, Unmet};
use crate::{Refusal, text};

/// Ordered as `git gate list` sorts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// Only a person can move it.
    NeedsYou,
    Blocked,
    Running,
    Waiting,
    Unreviewed,
    /// Reviewed, and nothing is known against it. That is less than green: tests may not have run.
    Ready,
    Ungated,
    Landed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    pub standing: Standing,
    pub reason: String,
    /// The command to run next.
    pub next: Option<String>,
}

/// What git shows of an open change now.
#[derive(Clone, Copy, Debug)]
pub enum Live<'a> {
    Compared(Compared<'a>),
    /// The base contains it, though the ledger has recorded no merge.
    Merged,
    BranchGone,
    /// The forge has a head that this clone has not fetched.
    NotFetched,
    Unknown(&'a Refusal),
}

#[derive(Clone, Copy, Debug)]
pub struct Compared<'a> {
    pub policy: &'a Policy,
    pub head: &'a CommitId,
    /// How it differs from the round under review, if it does.
    pub moved: Option<&'a Move>,
    /// The tree to verify, or else the files that conflict with the base.
    pub tree: Result<&'a TreeId, &'a [String]>,
    pub held: &'a [Held],
    /// As in [`crate::green::Live`].
    pub paths: &'a [String],
    /// The round waived the security review, and the policy now requires it.
    pub has_stale_waiver: bool,
}

/// `ledger` is as a run would leave it on seeing the live head. `stop` is why the last run on that
/// head stopped.
pub fn decide(ledger: &Ledger, live: Live<'_>, stop: Option<&Stop>, running: bool) -> Assessment {
    use Standing::{NeedsYou, Running, Unreviewed, Waiting};
    let (change, run) = (ledger.change().word(), ledger.change().run_command());
    let show = format!("git gate show {change}");
    match live {
        Live::Merged if !running => {
            Waiting.because(format!("{} contains it already", ledger.identity.base), "git gate gc")
        }
        _ if ledger.state == State::EscalateHuman => NeedsYou.because(ledger.why_escalated(), show),
        _ if running => Assessment { standing: Running, reason: task(ledger, live), next: None },
        Live::Merged | Live::NotFetched => Unreviewed.because("the forge has new commits", run),
        Live::BranchGone => NeedsYou
            .because("its branch is gone", format!("git gate close {change} --reason REASON")),
        Live::Unknown(refusal) => NeedsYou.because(&refusal.message, run),
        Live::Compared(live) => {
            let stop = stop.map(|stop| stop.assess(ledger));
            let found = [blocked(ledger, live), unreviewed(ledger, live), held(ledger, live), stop];
            let first = found.into_iter().flatten().min_by_key(|it| it.standing);
            with_skips(ledger, first.unwrap_or_else(|| reviewed(ledger, live)))
        }
    }
}

/// For a ledger that has recorded a merge.
pub fn landed(ledger: &Ledger) -> Assessment {
    let base = &ledger.identity.base;
    let reason = match &ledger.merge {
        Some(merge) if !merge.covered => format!("on {base}, without being green"),
        _ => format!("on {base}"),
    };
    with_skips(ledger, Assessment { standing: Standing::Landed, reason, next: None })
}

fn with_skips(ledger: &Ledger, mut assessment: Assessment) -> Assessment {
    let gates = text::list(ledger.skips_by_people().map(|skip| &skip.gate));
    if !gates.is_empty() {
        assessment.reason += &format!("; a person skipped {gates}");
    }
    assessment
}

impl Standing {
    pub fn because(self, reason: impl Into<String>, next: impl Into<String>) -> Assessment {
        Assessment { standing: self, reason: reason.into(), next: Some(next.into()) }
    }
}

/// What the run that has the change is doing.
fn task(ledger: &Ledger, live: Live<'_>) -> String {
    match (ledger.state, live) {
        (State::Review, _) => text::list(ledger.missing_gates()),
        (State::Repair, _) => "a repair".to_owned(),
        (State::Redesign, _) => "a design review".to_owned(),
        (_, Live::Compared(live)) if let Some(name) = unverified(ledger, live) => {
            format!("the verification {name}")
        }
        (_, Live::Compared(Compared { tree: Err(_), .. })) => "a repair".to_owned(),
        _ if ledger.change().pr().is_some() => "CI and the merge".to_owned(),
        _ => "the merge".to_owned(),
    }
}

/// The first verification that has not passed on the tree that would land.
fn unverified(ledger: &Ledger, live: Compared<'_>) -> Option<String> {
    let tree = live.tree.ok()?;
    let terms = live.policy.terms_for(&ledger.identity.base, live.paths);
    let mut needed = owed_on_the_tree(ledger, live.policy, &terms).into_iter();
    let has_passed = |command: &_| ledger.verification(tree, command).is_some_and(|run| run.passed);
    needed.find(|(_, command)| !has_passed(command)).map(|(name, _)| name)
}

fn blocked(ledger: &Ledger, live: Compared<'_>) -> Option<Assessment> {
    let (run, show) =
        (ledger.change().run_command(), format!("git gate show {}", ledger.change().word()));
    // In a new round, an earlier round's blocker may have been repaired.
    let mut blockers = ledger.blockers().filter(|it| it.current || ledger.state != State::Review);
    // A failure stands when the base moves. Only a pass, or a new round, ends it.
    let failed =
        ledger.generation.verified.values().find(|it| !it.passed && ledger.marker.is_none());
    let (reason, by_hand) = if ledger.state == State::Redesign {
        (format!("{} survived a repair", text::list(ledger.redesign_required())), show)
    } else if let Some(first) = blockers.next() {
        let title = first.claim.findings.first().map_or(first.key.as_str(), |it| &it.title);
        (format!("{}: {title}", text::count(ledger.open_keys().len(), "blocker")), show)
    } else if let Err(files) = live.tree {
        let files = text::clip(&text::list(files), 200);
        (format!("conflicts with {} in {files}", ledger.identity.base), run.clone())
    } else {
        (format!("the verification {} failed", failed?.name), show)
    };
    let next = if live.policy.implementer.is_some() { format!("{run} --repair") } else { by_hand };
    Some(Standing::Blocked.because(reason, next))
}

fn unreviewed(ledger: &Ledger, live: Compared<'_>) -> Option<Assessment> {
    let obstacle =
        review_obstacle(ledger, live.policy, (live.head, &ledger.identity.base), live.moved);
    let is_stale = live.has_stale_waiver || ledger.has_stale_skip(live.policy, live.paths);
    if obstacle.is_none() && !is_stale {
        return None;
    }
    let run = ledger.change().run_command();
    // A run starts its own permits at once, so one that is only issued is with someone else.
    let outside = ledger.unspent_permits().filter(|it| it.stage == Stage::Issued);
    let (outside, missing) = (text::list(outside.map(|it| &it.gate)), ledger.missing_gates());
    Some(match text::list(missing) {
        _ if !outside.is_empty() => {
            Standing::Waiting.because(format!("for {outside}, reviewed from outside"), run)
        }
        missing if missing.is_empty() => Standing::Unreviewed.because("its review is stale", run),
        _ if ledger.generation.number > 1 && ledger.generation.verdicts.is_empty() => {
            Standing::Unreviewed.because("it has changed since its review", run)
        }
        missing => Standing::Unreviewed.because(format!("no verdict from {missing}"), run),
    })
}

/// A change can be reviewed while another holds it back, so this counts only once it is.
fn held(ledger: &Ledger, live: Compared<'_>) -> Option<Assessment> {
    Some(match live.held.first().filter(|_| ledger.state == State::GatesClear)? {
        Held::Parent(parent) => Standing::Waiting.because(
            format!("for {parent}, which it is stacked on"),
            format!("git gate land {} {}", parent.word(), ledger.change().word()),
        ),
        Held::Contains(other) => Standing::Waiting.because(
            format!("for {other}, whose blocked commits it contains"),
            format!("git gate show {}", other.word()),
        ),
    })
}

fn reviewed(ledger: &Ledger, live: Compared<'_>) -> Assessment {
    let (change, base) = (ledger.change().word(), &ledger.identity.base);
    let land = match ledger.identity.own_branch() == Some(base) {
        true => ledger.change().run_command(),
        false => format!("git gate land {change}"),
    };
    let terms = live.policy.terms_for(base, live.paths);
    match terms.unmet(&Offered::default()) {
        Some(Unmet::Forbidden(why)) => {
            Standing::NeedsYou.because(why, format!("git gate run {change} --base BRANCH"))
        }
        Some(Unmet::Missing { evidence, approvals }) => {
            let names = (approvals.iter().map(|it| format!("the approval {it}")))
                .chain(evidence.iter().map(|it| format!("the evidence {it}")));
            let flags = (approvals.iter().map(|it| format!(" --approval {}", text::shell(it))))
                .chain(evidence.iter().map(|it| format!(" --evidence {}=FILE", text::shell(it))));
            let reason = format!("it needs {}", text::list(names));
            Standing::NeedsYou.because(reason, land + &flags.collect::<String>())
        }
        None => {
            let has_tests = !terms.verifications.is_empty();
            let is_verified = has_tests && unverified(ledger, live).is_none();
            let reason = if is_verified { "reviewed and verified" } else { "reviewed" };
            Standing::Ready.because(reason, land)
        }
    }
}
