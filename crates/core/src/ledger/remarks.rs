//! What was let through on a change's way, which its line must say.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Kind, Ledger};
use crate::id::CommitId;
use crate::text;

/// How many tests a line names.
const MOST_NAMES: usize = 10;

/// Why a person may want to look at a landing again. Both are false until it has landed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Marks {
    /// The implementer added commits to it, and something of them has landed.
    pub altered: bool,
    /// A test passed on what landed only after it had failed there.
    pub flaky: bool,
}

impl Ledger {
    pub fn marks(&self) -> Marks {
        let has_landed = self.merge.is_some();
        Marks {
            altered: self.merge.as_ref().is_some_and(|it| !it.without_repairs)
                && self.attempts.all.iter().any(|it| it.work().is_some()),
            flaky: has_landed && self.flaky_steps().next().is_some(),
        }
    }

    fn flaky_steps(&self) -> impl Iterator<Item = &String> {
        self.round.verified.iter().filter(|(_, run)| run.flaky).map(|(name, _)| name)
    }

    /// They name no finding, so they can be published.
    pub fn remarks(&self) -> Vec<String> {
        let dismissed: BTreeSet<_> = self.dismissals.iter().map(|it| &it.key).collect();
        let demoted = self.records.iter().flat_map(|it| &it.demoted_to_advisory);
        let demoted: BTreeSet<_> = demoted.filter(|key| !dismissed.contains(key)).collect();
        let blockers =
            |keys: BTreeSet<_>| (!keys.is_empty()).then(|| text::count(keys.len(), "blocker"));
        let skipped =
            Some(text::list(self.skips_by_people().map(|it| &it.gate))).filter(|it| !it.is_empty());
        let landed = self.merge.as_ref().filter(|it| it.covered);
        let is_reviewed = self.round.verdicts.values().any(|it| it.kind == Kind::Reviewer);
        let is_untested = self.merge_attempt.as_ref().is_some_and(|it| it.untested);
        let removed = self.newest().map(|it| &it.removed_tests).filter(|it| !it.is_empty());
        let Marks { altered, flaky } = self.marks();
        let remarks = [
            altered.then(|| "the implementer altered it".to_owned()),
            flaky.then(|| format!("{} passed as flaky", text::list(self.flaky_steps()))),
            removed.map(|tests| {
                let more = tests.len().checked_sub(MOST_NAMES).filter(|it| *it > 0);
                let more = more.map(|count| format!(" and {count} more")).unwrap_or_default();
                format!("it deletes or skips {}{more}", text::list(tests.iter().take(MOST_NAMES)))
            }),
            blockers(demoted).map(|them| format!("{them} demoted to advisory")),
            blockers(dismissed).map(|them| format!("a person dismissed {them}")),
            skipped.map(|gates| format!("a person skipped {gates}")),
            landed.filter(|_| !is_reviewed).map(|_| "no reviewer looked at it".to_owned()),
            landed.filter(|_| is_untested).map(|_| "no test ran on it".to_owned()),
        ];
        let resolved = self.resolutions.iter().map(|it| format!("resolved {}", it.describe()));
        remarks.into_iter().flatten().chain(resolved).collect()
    }

    /// A commit has landed, or is on the branch. If it is one of the gate's merges, that is now said.
    pub(super) fn note_resolutions(&mut self, commit: &CommitId) {
        let merges = self.own_merges.iter().filter(|(_, merge)| merge.commit == *commit);
        for resolution in merges.flat_map(|(_, merge)| &merge.resolutions) {
            if !self.resolutions.contains(resolution) {
                self.resolutions.push(resolution.clone());
            }
        }
    }
}
