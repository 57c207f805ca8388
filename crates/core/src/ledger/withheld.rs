//! What of a ledger may go to a remote: nothing that describes a security finding, and nothing of a
//! commit that was not pushed. A blocker always goes, if need be with no text and under another key.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::SignedDuration;

use super::exchange::{SharedBlocker, SharedRound};
use super::{
    Claim, Clearance, Dismissal, Escalation, InvalidAnswer, Ledger, ProvenTest, SharedState, Target,
};
use crate::formats::Finding;
use crate::id::{CommitId, Digest};
use crate::key::Key;

const TITLE: &str = "A finding whose text stays in another clone";
const EXPLANATION: &str = "Its text was not sent, since it may describe a security defect, a command's \
    output or work that was not pushed. `git gate show` prints it in the clone that found it. A \
    reviewer judges the whole change, and answers `fixed` only if it finds nothing to block on.";
const REASON: &str = "the reason stays in the clone where it was given";

/// In an escalation, what follows this is about a repair that never reached the branch.
pub(super) const LAST_FAILURE: &str = ". The last one failed: ";

/// What the user has pushed.
#[derive(Clone, Debug, Default)]
pub struct Pushed {
    /// The commits among [`Ledger::commits_to_share`] that the remote has.
    pub commits: BTreeSet<CommitId>,
    /// The normalised paths of the files that the remote has for this change.
    pub files: BTreeSet<String>,
}

/// What may be sent.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Shared {
    /// The round of a head that is not pushed has an empty footprint.
    pub standing: SharedState,
    pub dismissals: Vec<Dismissal>,
    /// `None` unless the gates are clear by this clone's own reviews, for a head that is pushed.
    pub clearance: Option<Clearance>,
}

impl SharedState {
    /// For a round whose head is not pushed: its blockers hold the head that is. A round with none
    /// says nothing of that head.
    #[must_use]
    pub fn held_against(mut self, pushed: Target) -> Self {
        let is_blocked = self.blockers.iter().any(|it| it.current);
        for blocker in self.blockers.iter_mut().filter(|it| it.current) {
            blocker.claim.head = pushed.head.clone();
        }
        let round = self.round.filter(|_| is_blocked).map(|round| {
            // So that the real round is the newer one, once its head is pushed.
            let started = round.started.checked_sub(SignedDuration::from_nanos(1));
            SharedRound { target: pushed, started: started.unwrap_or(round.started), ..round }
        });
        Self { round, ..self }
    }
}

impl Claim {
    pub(super) fn is_withheld(&self) -> bool {
        self.findings.iter().all(|finding| finding.explanation == EXPLANATION)
    }
}

impl Ledger {
    /// The commits of which [`Self::shared`] must know whether they are pushed.
    pub fn commits_to_share(&self) -> BTreeSet<&CommitId> {
        let targets = self.round.target.iter().chain(&self.round.kept);
        (targets.map(|target| &target.head))
            .chain(self.blockers().map(|blocker| &blocker.claim.head))
            .chain(self.proven_tests().map(|test| &test.raised_on))
            .chain(self.attempts.used.edited_tests.iter().map(|edit| &edit.before))
            .collect()
    }

    pub fn shared(&self, pushed: &Pushed) -> Shared {
        let filter = Filter { ledger: self, pushed, security: self.security_keys() };
        let is_pushed = self.head().is_some_and(|head| pushed.commits.contains(head));
        let dismissals = self.standing_dismissals().filter(|_| is_pushed);
        let clearance = (self.clearance())
            .filter(|it| !self.is_cleared_by_import() && pushed.commits.contains(&it.target.head));
        Shared {
            standing: filter.shared_state(self.shared_state(), is_pushed),
            dismissals: dismissals.map(|it| filter.dismissal(it.clone())).collect(),
            clearance: clearance.map(|it| filter.clearance(it)),
        }
    }

    /// The key under which this ledger holds the same claim without its text.
    pub(super) fn withheld_copy_of(
        &self,
        SharedBlocker { gate, claim, .. }: &SharedBlocker,
    ) -> Option<&Key> {
        let is_copy = |held: &Claim| held.origin == claim.origin && held.is_withheld();
        let mut keys = self.live.iter().filter(|_| !claim.is_withheld());
        keys.find(|key| self.open_claim(key, gate).is_some_and(is_copy))
    }

    /// Another clone's dismissal, for each claim that it names and that has another key here.
    pub(super) fn under_own_keys(&self, dismissal: &Dismissal) -> Vec<Dismissal> {
        let for_key = |key: &Key| {
            let mut findings = dismissal.findings.clone();
            findings.retain(|it| {
                let held = self.open_claim(key, &it.gate);
                held.is_some_and(|claim| Some(&claim.origin) == it.origin.as_ref())
            });
            findings.first()?;
            let lines = Dismissal::lines_of(key, &self.round.target.as_ref()?.footprint);
            let gates = findings.iter().map(|it| it.gate.clone()).collect();
            let renamed =
                Dismissal { key: key.clone(), gates, lines, findings, ..dismissal.clone() };
            Some(renamed.with_any_title())
        };
        self.live.iter().filter(|key| **key != dismissal.key).filter_map(for_key).collect()
    }
}

struct Filter<'a> {
    ledger: &'a Ledger,
    pushed: &'a Pushed,
    /// By key, since another gate's words on the same code would describe the finding too.
    security: BTreeSet<&'a Key>,
}

impl Filter<'_> {
    /// It is made from a permit's token, which never travels, so no guess at the key can be checked.
    fn alias(&self, key: &Key) -> Key {
        if key.as_str().starts_with("withheld:") {
            return key.clone();
        }
        let origin = self.ledger.keys.get(key).and_then(|it| {
            it.first_origin.as_ref().or(it.claims.values().map(|claim| &claim.origin).next())
        });
        let name = origin.map_or("advisory", Digest::short);
        Key::parse(&format!("withheld:finding-{name}")).expect("it is not blank")
    }

    /// An invalid FAIL's text is a whole answer, which may be about any key.
    fn is_secret(&self, key: &Key) -> bool {
        self.security.contains(key)
            || self.ledger.rules.gates.keys().any(|it| InvalidAnswer::key(it) == *key)
    }

    fn key(&self, key: &Key) -> Key {
        if self.is_secret(key) { self.alias(key) } else { key.clone() }
    }

    fn shared_state(&self, mut standing: SharedState, is_pushed: bool) -> SharedState {
        standing.blockers.iter_mut().for_each(|blocker| self.blocker(blocker));
        standing.escalations.iter_mut().for_each(|it| self.escalation(it, is_pushed));
        standing.used.edited_tests.retain(|edit| self.pushed.commits.contains(&edit.before));
        if let Some(round) = standing.round.as_mut().filter(|_| !is_pushed) {
            round.target.footprint = Arc::default();
        }
        standing
    }

    fn blocker(&self, SharedBlocker { key, gate, claim, correction, .. }: &mut SharedBlocker) {
        *correction = None;
        let is_pushed = self.pushed.commits.contains(&claim.head);
        let is_output = key.is_exit_of(gate);
        let may_name =
            is_pushed || is_output || key.paths().any(|it| self.pushed.files.contains(it));
        let is_hidden = self.is_secret(key) || !may_name;
        if is_hidden {
            *key = self.alias(key);
        }
        for finding in &mut claim.findings {
            if is_hidden || is_output || !is_pushed {
                withhold_text(finding);
                finding.proof = None;
            }
            if is_hidden {
                (finding.key, finding.title) = (key.clone(), TITLE.to_owned());
            }
        }
    }

    fn escalation(&self, escalation: &mut Escalation, is_pushed: bool) {
        let Escalation { reason, tests, diff, .. } = escalation;
        reason.truncate(reason.find(LAST_FAILURE).unwrap_or(reason.len()));
        if !self.security.is_empty() || !(is_pushed || tests.is_empty()) {
            REASON.clone_into(reason);
        }
        if !self.security.is_empty() || !is_pushed {
            diff.clear();
        }
        tests.retain(|edit| self.pushed.commits.contains(&edit.before));
    }

    fn dismissal(&self, dismissal: Dismissal) -> Dismissal {
        if !self.is_secret(&dismissal.key) {
            return dismissal;
        }
        // The digest of its lines would name the file, through the footprint.
        let (key, reason) = (self.alias(&dismissal.key), REASON.to_owned());
        Dismissal { key, reason, lines: None, ..dismissal.with_any_title() }
    }

    fn clearance(&self, mut clearance: Clearance) -> Clearance {
        for record in &mut clearance.verdicts {
            // These may be keys of earlier heads.
            record.resolved_this_round.clear();
            let lists = [
                &mut record.accepted_blocking,
                &mut record.demoted_to_advisory,
                &mut record.held_by_tests,
            ];
            let proven = record.proofs.iter_mut().map(|proof| &mut proof.key);
            lists.into_iter().flatten().chain(proven).for_each(|key| *key = self.key(key));
        }
        clearance.dismissals =
            clearance.dismissals.into_iter().map(|it| self.dismissal(it)).collect();
        clearance.tests.retain(|test| !self.is_secret(test.key()));
        for test in &mut clearance.tests {
            if !self.pushed.commits.contains(&test.raised_on) {
                withhold_text(&mut test.finding);
            }
        }
        let hidden: BTreeSet<_> =
            self.security.iter().map(|key| ProvenTest::name_for(key)).collect();
        clearance.verifications.retain(|pass| !hidden.contains(&pass.name));
        for skip in
            clearance.skips.iter_mut().filter(|it| it.by.is_some() && !self.security.is_empty())
        {
            REASON.clone_into(&mut skip.reason);
        }
        clearance
    }
}

fn withhold_text(finding: &mut Finding) {
    EXPLANATION.clone_into(&mut finding.explanation);
    (finding.reproduction, finding.location, finding.line) = (None, None, None);
}
