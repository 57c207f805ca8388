//! What `--remote` asks of the forge: the open pull requests, and CI for those that are reviewed.

use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::Result;
use git_gate_core::ci::Ci;
use git_gate_core::id::{ChangeId, CommitId, PrNumber};
use git_gate_core::ledger::Ledger;
use git_gate_core::next::{ForgeObstacle, RecordedStop};
use git_gate_core::protection::MergeState;
use git_gate_forge::{Pull, PullState};

use super::cache::in_parallel;
use crate::Project;

pub(super) struct OpenPulls {
    pub pulls: Vec<Pull>,
    stops: BTreeMap<PrNumber, Option<RecordedStop>>,
}

impl OpenPulls {
    /// `None` where there is no forge.
    pub fn ask(project: &Project, ledgers: &[Ledger]) -> Result<Option<Self>> {
        if project.location.is_none() {
            return Ok(None);
        }
        for base in ledgers.iter().map(|it| &it.identity.base).collect::<BTreeSet<_>>() {
            // A base that is gone is a fault of its own changes only.
            let _ = project.fetch_base(base);
        }
        let forge = project.forge()?;
        let mut open = Self { pulls: forge.open_pulls(None)?, stops: BTreeMap::new() };
        let reviewed = ledgers.iter().filter_map(|ledger| {
            open.of(ledger).filter(|pull| ledger.holds_clear(&pull.head, &pull.base))
        });
        let stops = in_parallel(&reviewed.collect::<Vec<_>>(), |pull| {
            let required = project.policy.terms(&pull.base).ci_checks;
            let ci =
                Ci::judge(&forge.checks(&pull.head)?, &required, project.policy.ci_may_be_absent);
            let stop = match pull.merge_state {
                _ if !ci.failed.is_empty() => Some(RecordedStop::CiFailed(ci.failed)),
                _ if pull.state == PullState::Queued => Some(RecordedStop::Queued),
                _ if pull.draft => Some(RecordedStop::Draft),
                _ if !ci.is_green() => Some(RecordedStop::Ci(ci)),
                MergeState::Behind => Some(RecordedStop::Forge(ForgeObstacle::Behind.describe())),
                MergeState::Blocked => Some(RecordedStop::Forge(
                    "the base branch's rules are not met: a review or a required check is owed"
                        .into(),
                )),
                _ => None,
            };
            Ok((pull.number, stop))
        });
        open.stops = stops.into_iter().collect::<Result<_>>()?;
        Ok(Some(open))
    }

    /// The user's own that have no ledger. `None` where there is no forge.
    pub fn own_ungated(project: &Project, ledgers: &[Ledger]) -> Result<Option<Self>> {
        if project.location.is_none() {
            return Ok(None);
        }
        let forge = project.forge()?;
        let mut open = Self { pulls: forge.open_pulls(None)?, stops: BTreeMap::new() };
        let gated: BTreeSet<_> =
            ledgers.iter().filter_map(|it| Some(open.of(it)?.number)).collect();
        let was_ended = |it: &Pull| project.store.latest(&ChangeId::Pr(it.number)) != Ok(None);
        open.pulls.retain(|it| !gated.contains(&it.number) && !was_ended(it));
        if !open.pulls.is_empty() {
            let user = forge.user()?;
            open.pulls.retain(|it| it.author.eq_ignore_ascii_case(&user));
        }
        Ok(Some(open))
    }

    /// The ledger's pull request, or the one that will take over its branch's ledger.
    pub fn of(&self, ledger: &Ledger) -> Option<&Pull> {
        self.pulls.iter().find(|pull| match ledger.change() {
            ChangeId::Pr(number) => pull.number == *number,
            ChangeId::Branch(branch) => pull.fork.is_none() && pull.branch == *branch,
        })
    }

    /// The forge's head, and what the forge holds against it.
    pub fn facts(&self, ledger: &Ledger) -> Option<(Option<CommitId>, Option<RecordedStop>)> {
        match self.of(ledger) {
            Some(pull) => {
                Some((Some(pull.head.clone()), self.stops.get(&pull.number).cloned().flatten()))
            }
            None => ledger.change().pr().map(|_| (None, Some(RecordedStop::NotOpen))),
        }
    }
}
