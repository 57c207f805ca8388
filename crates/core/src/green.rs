//! The green decision.

use semver::Version;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::VERSION;
use crate::ci::Ci;
use crate::id::{BranchName, ChangeId, CommitId, Digest, LedgerId, TreeId};
use crate::ledger::{Dependency, InBatch, Ledger, Move};
use crate::machine::State;
use crate::people::ChangeRequest;
use crate::policy::{MergeTerms, NamedCommand, Policy, Reviewer};

/// The change as git and the forge show it now.
#[derive(Clone, Copy, Debug)]
pub struct CurrentChange<'a> {
    pub branch: &'a BranchName,
    pub head: &'a CommitId,
    pub base: &'a BranchName,
    pub base_tip: &'a CommitId,
    /// How it differs from the round under review, if it does.
    pub moved: Option<&'a Move>,
    pub head_status: HeadStatus,
    /// The tree that verification must have passed on; `None` if the merge conflicts.
    pub tree: Option<&'a TreeId>,
    /// That tree with each of [`Ledger::old_versions`]. `None` if an old version cannot be run.
    pub old_tests: Option<&'a [TreeId]>,
    /// A generated file conflicts, and `tree` still has the base's version of it.
    pub regeneration_owed: bool,
    /// The forge's own merge would not give the tree that must land.
    pub forge_merge_differs: bool,
    pub ci: &'a Ci,
    pub dependencies: &'a [Dependency],
    /// All that it touches, under every name that either side gives them, where the policy has
    /// path rules.
    pub paths: &'a [String],
    /// Those that stand on its pull request.
    pub requests: &'a [ChangeRequest],
}

/// Whether this head is pushed, and has a pull request that may be merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadStatus {
    /// An open pull request, or a branch where there is no forge.
    Open,
    Draft,
    Closed,
    Unpushed,
    NoPullRequest,
}

/// Something that keeps a change from being green.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NotClear(State),
    PolicyChanged,
    GateTooOld,
    Moved,
    /// By `git gate hold`.
    OnHold,
    Dependency(Dependency),
    Conflict,
    /// A generated file conflicts, and its command has not run.
    RegenerationOwed,
    /// A forge would not resolve its conflicts, or would merge again what the base has of its work.
    ForgeMergeDiffers,
    VerificationFailed(String),
    VerificationOwed(String),
    HeadStatus(HeadStatus),
    Ci,
    ChangesRequested(ChangeRequest),
}

impl Obstacle {
    pub fn is_a_test(&self) -> bool {
        matches!(self, Self::VerificationFailed(_)) || self.is_owed()
    }

    /// Whether running the policy's commands on the tree that would land may remove it.
    pub fn is_owed(&self) -> bool {
        matches!(self, Self::VerificationOwed(_) | Self::RegenerationOwed)
    }
}

/// A record that a change was green.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GreenMarker {
    pub version: String,
    pub policy: Digest,
    pub branch: BranchName,
    pub head: CommitId,
    pub base: BranchName,
    pub base_tip: CommitId,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// What path rules ask of its merge, so that a hook needs no diff.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub approvals: Vec<String>,
}

impl GreenMarker {
    /// Whether it says that `head` may land on `base` now. With no `base_tip`, any tip will do.
    pub fn covers(
        &self,
        head: &CommitId,
        (base, base_tip): (&BranchName, Option<&CommitId>),
    ) -> bool {
        (&self.head, &self.base) == (head, base) && base_tip.is_none_or(|tip| *tip == self.base_tip)
    }

    /// Whether it was made under this policy, not too long ago, and by no later version than this.
    pub fn is_fresh(&self, policy: &Policy, now: Timestamp) -> bool {
        self.is_fresh_under(&policy.digest, policy.green_max_age, now)
    }

    /// A marker from the future is as doubtful as one from the past.
    fn is_fresh_under(&self, policy: &Digest, max_age: Duration, now: Timestamp) -> bool {
        let versions = Version::parse(&self.version).ok().zip(Version::parse(VERSION).ok());
        versions.is_some_and(|(its, ours)| its <= ours)
            && self.policy == *policy
            && now.duration_since(self.time).unsigned_abs() <= max_age
    }
}

/// Proof that a change is green. Only [`decide`] makes one.
#[derive(Clone, Debug)]
pub struct Green {
    marker: GreenMarker,
    max_age: Duration,
    round: (LedgerId, u32),
    verified: Vec<(TreeId, Digest)>,
    guarded_tests: usize,
    /// No verification, CI check or test command has looked at it.
    pub(crate) is_untested: bool,
    /// A change that is green only together with others gets no marker.
    pub(crate) batch: Option<InBatch>,
}

impl Green {
    /// The marker that would record this.
    pub fn marker(&self) -> &GreenMarker {
        &self.marker
    }

    /// Whether a recorded marker says the same, and is fresh.
    pub fn is_marked_by(&self, marker: &GreenMarker) -> bool {
        let GreenMarker { policy, branch, head, base, base_tip, time, .. } = &self.marker;
        self.batch.is_none()
            && marker.branch == *branch
            && marker.covers(head, (base, Some(base_tip)))
            && marker.is_fresh_under(policy, self.max_age, *time)
    }

    pub(crate) fn still_holds(&self, ledger: &Ledger) -> bool {
        let passed =
            |(tree, command): &_| ledger.verification(tree, command).is_some_and(|run| run.passed);
        let is_verified = |test: Digest| self.verified.iter().any(|(_, command)| *command == test);
        ledger.state == State::GatesClear
            && ledger.hold.is_none()
            && (ledger.id.clone(), ledger.round.number) == self.round
            && ledger.rules.digest == self.marker.policy
            && self.verified.iter().all(passed)
            && ledger.proven_tests().all(|test| is_verified(ledger.test_digest(test)))
            && ledger.guarded_tests().len() <= self.guarded_tests
    }
}

/// Ends the name of a verification that ran with the tests as they were before an edit.
pub const WITH_OLD_TESTS: &str = " with the old tests";

/// What a verification's pass is kept under, beside its tree.
pub fn command_digest(verification: &NamedCommand, policy: &Policy) -> Digest {
    policy.digest_of(&(&policy.setup, &verification.run))
}

/// The name and digest of all that must pass on the tree that lands: the policy's verifications,
/// and the tests that have proven the change's blockers.
pub fn owed_on_the_tree(
    ledger: &Ledger,
    policy: &Policy,
    terms: &MergeTerms,
) -> Vec<(String, Digest)> {
    let commands =
        terms.verifications.iter().map(|it| (it.name.clone(), command_digest(it, policy)));
    commands.chain(ledger.proven_tests().map(|it| (it.name(), ledger.test_digest(it)))).collect()
}

/// What must pass with the old version of each edited test: the verifications, and the tools that had failed.
pub fn owed_with_old_tests(
    ledger: &Ledger,
    policy: &Policy,
    terms: &MergeTerms,
) -> Vec<NamedCommand> {
    let edits = ledger.guarded_tests();
    let tools = policy.gates.iter().filter(|gate| edits.iter().any(|it| it.tools.contains(gate)));
    let tools = tools.filter_map(|gate| {
        let (run, entry) = policy.exit_command(gate)?;
        Some(NamedCommand {
            name: gate.to_string(),
            run: run.clone(),
            timeout: entry.timeout,
            retries: 0,
            sandbox: entry.sandbox,
        })
    });
    let all = terms.verifications.iter().cloned().chain(tools).filter(|_| !edits.is_empty());
    all.map(|it| NamedCommand { name: it.name.clone() + WITH_OLD_TESTS, ..it }).collect()
}

/// What, if anything, keeps the review from standing for this head.
pub fn review_obstacle(
    ledger: &Ledger,
    policy: &Policy,
    (head, base): (&CommitId, &BranchName),
    moved: Option<&Move>,
) -> Option<Obstacle> {
    let reviewed = match moved {
        Some(moved) => Some(&moved.target).filter(|_| ledger.keeps_review(moved)),
        None => ledger.round.target.as_ref(),
    };
    if ledger.state != State::GatesClear {
        Some(Obstacle::NotClear(ledger.state))
    } else if ledger.rules.digest != policy.digest {
        Some(Obstacle::PolicyChanged)
    } else if policy.check_version().is_err() {
        Some(Obstacle::GateTooOld)
    } else if !reviewed.is_some_and(|target| target.head == *head && target.base == *base) {
        Some(Obstacle::Moved)
    } else {
        None
    }
}

/// Green, or every obstacle, in the order in which they would be met.
pub fn decide(
    ledger: &Ledger,
    policy: &Policy,
    live: CurrentChange<'_>,
    now: Timestamp,
) -> Result<Green, Vec<Obstacle>> {
    let stale_skip = || ledger.has_stale_skip(policy, live.paths).then_some(Obstacle::Moved);
    let unreviewed = review_obstacle(ledger, policy, (live.head, live.base), live.moved);
    let mut obstacles = Vec::from_iter(unreviewed.or_else(stale_skip));
    obstacles.extend(ledger.hold.as_ref().map(|_| Obstacle::OnHold));
    obstacles.extend(live.dependencies.iter().cloned().map(Obstacle::Dependency));
    obstacles.extend(live.tree.is_none().then_some(Obstacle::Conflict));
    obstacles.extend(live.regeneration_owed.then_some(Obstacle::RegenerationOwed));
    obstacles.extend(live.forge_merge_differs.then_some(Obstacle::ForgeMergeDiffers));
    let (mut verified, guarded_tests) = (Vec::new(), ledger.guarded_tests().len());
    let terms = policy.terms_for(live.base, live.paths);
    let on_the_tree =
        owed_on_the_tree(ledger, policy, &terms).into_iter().map(|it| (live.tree, it));
    let repeated = owed_with_old_tests(ledger, policy, &terms);
    let with_old_tests = live.old_tests.unwrap_or_default().iter().flat_map(|tree| {
        repeated.iter().map(move |it| (Some(tree), (it.name.clone(), command_digest(it, policy))))
    });
    if guarded_tests > 0 && live.old_tests.is_none() && live.tree.is_some() {
        obstacles.push(Obstacle::VerificationOwed(WITH_OLD_TESTS.trim().to_owned()));
    }
    for (tree, (name, command)) in on_the_tree.chain(with_old_tests).filter(|_| live.tree.is_some())
    {
        match tree.and_then(|tree| ledger.verification(tree, &command)) {
            Some(run) if run.passed => verified.push((run.tree.clone(), command)),
            Some(_) => obstacles.push(Obstacle::VerificationFailed(name)),
            None => obstacles.push(Obstacle::VerificationOwed(name)),
        }
    }
    obstacles.extend(
        (live.head_status != HeadStatus::Open).then_some(Obstacle::HeadStatus(live.head_status)),
    );
    obstacles.extend((!live.ci.is_green()).then_some(Obstacle::Ci));
    obstacles.extend(live.requests.iter().cloned().map(Obstacle::ChangesRequested));

    if !obstacles.is_empty() {
        return Err(obstacles);
    }
    let marker = GreenMarker {
        version: VERSION.to_owned(),
        policy: policy.digest.clone(),
        branch: live.branch.clone(),
        head: live.head.clone(),
        base: live.base.clone(),
        base_tip: live.base_tip.clone(),
        time: now,
        approvals: policy.approvals(live.paths),
    };
    let (max_age, round) = (policy.green_max_age, (ledger.id.clone(), ledger.round.number));
    let is_a_test = |it: &Reviewer| it.route.exit_command().is_some();
    let mut reviewers =
        ledger.round.verdicts.keys().filter_map(|gate| policy.reviewers.get(gate)).flatten();
    let is_untested = verified.is_empty() && live.ci.passed.is_empty() && !reviewers.any(is_a_test);
    Ok(Green { marker, max_age, round, verified, guarded_tests, is_untested, batch: None })
}

/// As [`decide`], for a change that lands together with others: `live.tree` holds them all. A parent
/// that is `ahead` of it in the batch does not hold it back.
pub fn decide_in_batch(
    ledger: &Ledger,
    policy: &Policy,
    live: CurrentChange<'_>,
    (ahead, place): (&[ChangeId], InBatch),
    now: Timestamp,
) -> Result<Green, Vec<Obstacle>> {
    let is_lifted =
        |it: &&Dependency| matches!(it, Dependency::Parent(parent) if ahead.contains(parent));
    let left: Vec<_> = live.dependencies.iter().filter(|it| !is_lifted(it)).cloned().collect();
    let green = decide(ledger, policy, CurrentChange { dependencies: &left, ..live }, now)?;
    Ok(Green { batch: Some(place), ..green })
}
