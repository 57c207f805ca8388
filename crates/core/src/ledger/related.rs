//! Changes that share work: which carries on from which, and which holds another back.

use std::collections::BTreeSet;

use super::Ledger;
use crate::footprint::Footprint;
use crate::id::{ChangeId, CommitId};

/// How a live change relates to another ledger, as git and the forge show it.
#[derive(Clone, Debug, Default)]
pub struct Overlap {
    /// Both are on a branch of the same name.
    pub same_name: bool,
    /// The live branch's reflog says that it had the ledger's name.
    pub renamed: bool,
    pub same_head: bool,
    /// The live head contains a head that the ledger has held.
    pub contains_a_head: bool,
    /// What the ledger's own commits change, as far as the live head has them. `None` if it has none.
    pub shared: Option<Footprint>,
    /// What the live change changes.
    pub live: Footprint,
    /// The base has renamed a file of the ledger's, and the live change changes it.
    pub shares_a_renamed_file: bool,
    /// The ledger's own branch or pull request is still there, beside the live change.
    pub goes_on_beside: bool,
    /// The ledger was merged, and the base still contains that merge.
    pub landed: bool,
}

/// Another change that keeps this one from landing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Held {
    /// This one is stacked on it, and it has not landed.
    Parent(ChangeId),
    /// This one contains its commits, and it is blocked or escalated.
    Contains(ChangeId),
}

impl Ledger {
    /// A squash or a rebase keeps the files, and a reword or an added commit keeps the commits.
    pub fn shares_work(&self, overlap: &Overlap) -> bool {
        let mut targets = self.generation.target.iter().chain(&self.generation.moved_to);
        overlap.shared.is_some()
            || overlap.shares_a_renamed_file
            || targets.any(|it| it.footprint.shares_a_file_with(&overlap.live))
            || self.blockers().any(|it| overlap.live.file_of(it.key).is_some())
    }

    /// Whether its branch now holds other work, which gets a ledger of its own.
    pub fn is_replaced_by(&self, overlap: &Overlap) -> bool {
        self.change().pr().is_none() && self.head().is_some() && !self.shares_work(overlap)
    }

    /// Whether a change with no ledger yet takes over this one's blockers, cycles and escalations.
    pub fn is_carried_on_by(&self, overlap: &Overlap) -> bool {
        if !self.state.is_open() {
            let counts_again = self.replaced || (self.merge.is_some() && !overlap.landed);
            return counts_again
                && (overlap.contains_a_head || (overlap.same_name && self.shares_work(overlap)));
        }
        // While it goes on, work on top of it is another change, in a stack.
        let follows = overlap.same_name || overlap.renamed || overlap.shared.is_some();
        (overlap.same_head && !overlap.same_name) || (follows && !overlap.goes_on_beside)
    }

    /// The commits whose tests go wherever they go: those on which a test proved a blocker, and the
    /// repairs whose edits of tests no person has accepted.
    pub fn commits_with_tests(&self) -> BTreeSet<&CommitId> {
        let edits = self.unaccepted_edits().map(|(repair, _)| repair);
        self.proven_tests().map(|test| &test.raised_on).chain(edits).collect()
    }

    /// Whether the change of `other`, which has some of this one's commits, may not land them.
    /// What `other` has taken over is its own to settle.
    pub fn holds_back(&self, other: &Self, overlap: &Overlap) -> bool {
        let Some(shared) = overlap.shared.as_ref().filter(|_| self.state.is_open()) else {
            return false;
        };
        let standing = self.legacy();
        let names_a_file =
            |key| self.newest().is_some_and(|it| it.footprint.file_of(key).is_some());
        let mut blockers = standing.blockers.iter().filter(|it| {
            overlap.contains_a_head || shared.file_of(&it.key).is_some() || !names_a_file(&it.key)
        });
        standing.escalations.iter().any(|it| !other.seen.contains(&it.origin))
            || blockers.any(|it| !other.seen.contains(&it.claim.origin))
    }
}
