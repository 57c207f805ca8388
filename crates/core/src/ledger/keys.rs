//! Defects: who claims them, and which still block.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Ledger};
use crate::formats::Finding;
use crate::id::{CommitId, Digest, GateName};
use crate::key::Key;

/// A key on which some gate has blocked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyHistory {
    pub claims: BTreeMap<GateName, Claim>,
    /// It was open before a repair, and no round has closed it since.
    pub repaired: bool,
    pub(super) design_passed: bool,
    /// Zero if it was imported.
    pub(super) first_raised: u32,
    /// The origin of its first claim, which names it where its key is withheld.
    pub(super) first_origin: Option<Digest>,
    /// For each open claim, every head that it has been raised on.
    pub(super) heads: BTreeMap<GateName, BTreeSet<CommitId>>,
}

impl KeyHistory {
    pub(super) fn close(&mut self, gate: &GateName) -> Option<()> {
        self.heads.remove(gate);
        self.claims.get_mut(gate).map(|claim| claim.open = false)
    }
}

/// One gate's claim that a key blocks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub open: bool,
    pub kind: Kind,
    pub findings: Vec<Finding>,
    pub strikes: u32,
    /// The round that last raised it; zero if that was another ledger's.
    #[serde(rename = "generation")]
    pub round: u32,
    pub head: CommitId,
    /// The same in every ledger that the claim travels to.
    pub origin: Digest,
}

/// An open claim that counts: its gate is in the policy, and no dismissal covers it.
#[derive(Clone, Copy, Debug)]
pub struct Blocker<'a> {
    pub key: &'a Key,
    pub gate: &'a GateName,
    pub claim: &'a Claim,
    pub history: &'a KeyHistory,
    /// Raised in this round.
    pub current: bool,
}

impl Blocker<'_> {
    pub fn costs_a_cycle(&self) -> bool {
        self.current && self.claim.kind == Kind::Reviewer
    }

    pub fn survived(&self) -> bool {
        self.current && self.history.repaired
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Advisory<'a> {
    pub gate: &'a GateName,
    pub finding: &'a Finding,
    /// The one that was reviewed.
    pub head: &'a CommitId,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Advised {
    pub finding: Finding,
    pub head: CommitId,
}

impl Ledger {
    /// By key, then by gate.
    pub fn blockers(&self) -> impl Iterator<Item = Blocker<'_>> {
        self.live_keys().flat_map(move |(key, history)| {
            let counts = move |(gate, claim): &(&GateName, &Claim)| {
                claim.open && self.rules.gates.contains_key(*gate) && !self.is_dismissed(key, gate)
            };
            history.claims.iter().filter(counts).map(move |(gate, claim)| {
                let current = claim.round == self.round.number || self.fails_unreviewed(key, gate);
                Blocker { key, gate, claim, history, current }
            })
        })
    }

    /// Among them are all that have an open claim.
    pub(super) fn live_keys(&self) -> impl Iterator<Item = (&Key, &KeyHistory)> {
        self.live.iter().map(|key| (key, &self.keys[key]))
    }

    pub(super) fn open_claim(&self, key: &Key, gate: &GateName) -> Option<&Claim> {
        self.keys.get(key)?.claims.get(gate).filter(|claim| claim.open)
    }

    pub fn open_keys(&self) -> BTreeSet<Key> {
        self.blockers().map(|blocker| blocker.key.clone()).collect()
    }

    /// The keys that need a design PASS before the next repair.
    pub fn redesign_required(&self) -> BTreeSet<Key> {
        self.blockers()
            .filter(|it| it.costs_a_cycle() && it.survived() && !it.history.design_passed)
            .filter(|it| !self.fails_unreviewed(it.key, it.gate) || self.is_upheld(it.key, it.gate))
            .map(|blocker| blocker.key.clone())
            .collect()
    }

    /// The keys that `diff-check`, or a gate with `security` in its name, has said anything about.
    pub fn security_keys(&self) -> BTreeSet<&Key> {
        let is_security =
            |gate: &GateName| gate.as_str().contains("security") || *gate == GateName::diff_check();
        let claimed = self.keys.iter().filter(|(_, it)| it.claims.keys().any(is_security));
        let advised = self.advisories.iter().filter(|(gate, _)| is_security(gate));
        let advised = advised.flat_map(|(_, findings)| findings.keys().map(|(key, _)| key));
        // A clearance brings a dismissal without its finding.
        let dismissed = self.dismissals.iter().filter(|it| it.gates.iter().any(is_security));
        claimed.map(|(key, _)| key).chain(advised).chain(dismissed.map(|it| &it.key)).collect()
    }

    /// By key. What two gates both said is given once, at the higher severity.
    pub fn advisories(&self) -> Vec<Advisory<'_>> {
        let mut said = BTreeMap::new();
        for (gate, findings) in &self.advisories {
            for (what, Advised { finding, head }) in findings {
                let kept = said.entry(what).or_insert(Advisory { gate, finding, head });
                if finding.severity > kept.finding.severity {
                    *kept = Advisory { gate, finding, head };
                }
            }
        }
        said.into_values().collect()
    }
}
