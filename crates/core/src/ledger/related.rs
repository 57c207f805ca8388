//! Changes that share work: which carries on from which, and which holds another back.

use std::collections::{BTreeMap, BTreeSet};

use super::{EditedTest, Ledger, ProvenTest, Target};
use crate::Result;
use crate::footprint::{ChangedLines, Footprint};
use crate::id::{ChangeId, CommitId};

/// For each head on which a test proved a blocker, or from which a repair edited a test, the heads
/// that followed it. After a rebase or an amend, git cannot tell that they hold the same work.
pub(super) type LaterHeads = BTreeMap<CommitId, BTreeSet<CommitId>>;

/// How a live change relates to another ledger, as git and the forge show it.
#[derive(Clone, Debug, Default)]
pub struct Overlap {
    /// Both are on a branch of the same name.
    pub same_name: bool,
    /// The live branch's reflog says that it had the ledger's name.
    pub renamed: bool,
    /// The live change has the ledger's head, or changes exactly the same lines.
    pub same_work: bool,
    /// The live head contains a head that the ledger has held, or that head's patch.
    pub contains_a_head: bool,
    /// What the ledger's own commits change, as far as the live head has them. `None` if it has none.
    pub shared: Option<Footprint>,
    /// What the live change changes.
    pub live: Footprint,
    /// The live change changes a file of the ledger's, which it or the base has renamed.
    pub shares_a_renamed_file: bool,
    /// The ledger's own branch or pull request is still there, beside the live change.
    pub goes_on_beside: bool,
    /// The ledger was merged, and the base still contains that merge.
    pub landed: bool,
}

/// Another change that keeps this one from landing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// This one is stacked on it, and it has not landed.
    Parent(ChangeId),
    /// This one contains its commits, and it is held, blocked or escalated.
    Contains(ChangeId),
}

impl Ledger {
    /// Whether it has something that another change with the same patch must not escape.
    pub fn is_unsettled(&self) -> bool {
        (self.state.is_open() || self.replaced)
            && (self.blockers().next().is_some()
                || self.hold.is_some()
                || !self.escalations.is_empty()
                || self.design_cap_reached())
    }

    /// What one of its versions changes, if `other` has those lines in every file, or in the file
    /// of a blocker.
    pub fn patch_in(&self, other: &Footprint) -> Option<&Footprint> {
        let mut versions = self.versions.iter().rev().map(|it| &*it.footprint);
        versions.find(|own| self.is_enough(own, |file| own.has_same_lines(other, file)))
    }

    /// As [`Self::patch_in`], where `other` may change more lines in those files. `read` gives the
    /// lines of a version, if the clone still has it.
    pub fn patch_among(
        &self,
        (footprint, other): (&Footprint, &ChangedLines),
        read: impl Fn(&Target) -> Result<Option<ChangedLines>>,
    ) -> Result<Option<&Footprint>> {
        for version in self.versions.iter().rev() {
            let own = &*version.footprint;
            if self.is_enough(own, |file| footprint.lines_in(file).is_some())
                && let Some(lines) = read(version)?
                && self.is_enough(own, |file| {
                    own.has_same_lines(footprint, file) || lines.are_among(other, file)
                })
            {
                return Ok(Some(own));
            }
        }
        Ok(None)
    }

    fn is_enough(&self, own: &Footprint, is_taken: impl Fn(&str) -> bool) -> bool {
        (own.files().next().is_some() && own.files().all(&is_taken))
            || self.blockers().filter_map(|it| own.file_of(it.key)).any(is_taken)
    }

    pub fn has_changed_a_file_of(&self, other: &Footprint) -> bool {
        self.versions.iter().any(|it| it.footprint.shares_a_file_with(other))
    }

    /// Whether `other` changes exactly the lines that this change does now.
    pub fn has_same_patch(&self, other: &Footprint) -> bool {
        let mut targets = self.round.target.iter().chain(&self.round.moved_to);
        targets.any(|it| it.footprint.is_part_of(other) && other.is_part_of(&it.footprint))
    }

    pub(super) fn note_version(&mut self, target: &Target) {
        self.note_head(&target.head);
        self.versions.pop_if(|last| last.footprint == target.footprint);
        self.versions.push(target.clone());
    }

    /// A squash or a rebase keeps the files, and a reword or an added commit keeps the commits.
    pub fn shares_work(&self, overlap: &Overlap) -> bool {
        let mut targets = self.round.target.iter().chain(&self.round.moved_to);
        overlap.shared.is_some()
            || overlap.shares_a_renamed_file
            || targets.any(|it| it.footprint.shares_a_file_with(&overlap.live))
            || self.blockers().any(|it| overlap.live.file_of(it.key).is_some())
    }

    /// Whether its branch now holds other work, which gets a ledger of its own. A hold is on the
    /// branch, whatever is done to its files.
    pub fn is_replaced_by(&self, overlap: &Overlap) -> bool {
        self.change().pr().is_none()
            && self.head().is_some()
            && self.hold.is_none()
            && !self.shares_work(overlap)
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
        (overlap.same_work && !overlap.same_name) || (follows && !overlap.goes_on_beside)
    }

    /// The commits about whose tests another change must ask this ledger, if it would land them.
    pub fn commits_with_tests(&self) -> BTreeSet<&CommitId> {
        let proven = self.proven_tests().flat_map(|test| self.heads_with_test(test));
        let edits = self.attempts.used.edited_tests.iter();
        proven.chain(edits.flat_map(|edit| self.heads_with_edit(edit))).collect()
    }

    /// The head on which it proved its blocker, and every later one.
    pub(super) fn heads_with_test<'a>(
        &'a self,
        ProvenTest { raised_on, .. }: &'a ProvenTest,
    ) -> impl Iterator<Item = &'a CommitId> {
        self.later_heads.get(raised_on).into_iter().flatten().chain([raised_on])
    }

    /// The repair that made it, and every later head.
    pub(super) fn heads_with_edit(&self, edit: &EditedTest) -> impl Iterator<Item = &CommitId> {
        self.later_heads.get(&edit.before).into_iter().flatten()
    }

    pub(super) fn note_head(&mut self, head: &CommitId) {
        for test in self.tests.proven.iter().filter(|it| it.raised_on != *head) {
            self.later_heads.entry(test.raised_on.clone()).or_default().insert(head.clone());
        }
        self.note_head_with_edits(head);
    }

    pub(super) fn note_head_with_edits(&mut self, head: &CommitId) {
        for edit in self.attempts.used.edited_tests.iter().filter(|it| it.before != *head) {
            self.later_heads.entry(edit.before.clone()).or_default().insert(head.clone());
        }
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
        self.hold.as_ref().is_some_and(|it| !other.seen.contains(&it.origin))
            || standing.escalations.iter().any(|it| !other.seen.contains(&it.origin))
            || blockers.any(|it| !other.seen.contains(&it.claim.origin))
    }
}
