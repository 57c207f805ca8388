//! Follows a merge or an update that the forge was asked for, so that it is never asked twice blindly.

use std::time::Duration;

use git_gate_core::id::TreeId;
use git_gate_core::next::{self, ForgeObstacle, Streak};
use git_gate_core::{Refusal, Result};
use git_gate_forge::{MergeProgress, MergeTicket};
use git_gate_repo::environment;
use jiff::Timestamp;

use super::Tracked;
use crate::change::Gathered;

/// For a request that the forge has accepted.
pub(super) const ACCEPTED: Duration = Duration::from_secs(80);

/// For a request that got no answer, or an error of the server.
pub(super) const UNANSWERED: Duration = Duration::from_secs(30);

/// Before a request that the forge has refused is made again.
const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub(crate) enum ForgeRequest {
    Update,
    /// With the tree that it must give.
    Merge(TreeId, Option<MergeTicket>),
}

/// What a run has asked of the forge for one head.
#[derive(Default)]
pub(crate) struct ForgeRequests {
    /// With when it is given up, and the fault that it is then.
    open: Option<(ForgeRequest, Timestamp, Refusal)>,
    given_up: Option<Streak>,
    /// With the forge's words, and when it may be asked for again.
    refused: Option<(ForgeRequest, String, Timestamp)>,
    refusals: u32,
}

impl ForgeRequests {
    pub(super) fn wait_for(&mut self, wanted: ForgeRequest, time: Duration, otherwise: Refusal) {
        self.open = Some((wanted, environment::now() + time, otherwise));
    }

    pub(super) fn refuse(&mut self, wanted: ForgeRequest, why: String) {
        self.refusals += 1;
        let pause = next::pause(2 * self.refusals + 1, LONGEST_PAUSE);
        (self.open, self.refused) = (None, Some((wanted, why, environment::now() + pause)));
    }

    /// `shown` is what the pull request itself shows. It may explain a merge that was refused.
    pub fn obstacle(&self, shown: Option<ForgeObstacle>) -> Option<ForgeObstacle> {
        let is_explained = !matches!(shown, None | Some(ForgeObstacle::Blocked(_)));
        match (&self.open, &self.refused) {
            _ if shown == Some(ForgeObstacle::Queued) => shown,
            (Some((ForgeRequest::Update, ..)), _) => Some(ForgeObstacle::Updating),
            (Some(_), _) => Some(ForgeObstacle::Merging),
            (_, Some((ForgeRequest::Merge(..), ..))) if is_explained => shown,
            (_, Some((_, why, _))) => Some(ForgeObstacle::Rules(why.clone())),
            (None, None) => shown,
        }
    }

    /// Whether time alone may have changed what comes next.
    pub fn is_due(&self) -> bool {
        self.open.is_some() || self.refused.as_ref().is_some_and(|it| it.2 <= environment::now())
    }

    pub(super) fn wake(&mut self) {
        self.refused.take_if(|it| it.2 <= environment::now());
    }
}

impl Tracked<'_> {
    /// After each reading. A new head has ended the wait by then.
    pub(super) fn follow_request(&mut self) -> Result<()> {
        let Some((wanted, until, fault)) = self.memory.asked.open.clone() else { return Ok(()) };
        match (&self.found, &wanted) {
            (Some(Gathered::Settled(ended)), ForgeRequest::Merge(tree, _))
                if ended.busy.is_none() =>
            {
                let (project, ledger) = (self.request.project()?, ended.ledger.clone());
                self.memory.asked.open = None;
                if let Some(merge) = &ledger.merge {
                    self.check_what_landed(
                        &project,
                        &ledger.identity,
                        tree.clone(),
                        merge.commit.clone(),
                    );
                }
            }
            (Some(Gathered::Open(change)), _) if change.is_queued() => {
                self.memory.asked.open = None
            }
            (Some(Gathered::Open(change)), _) => {
                let (asked, now) = (&mut self.memory.asked, environment::now());
                if let (ForgeRequest::Merge(tree, Some(ticket)), Some(pull)) =
                    (&wanted, &change.pull)
                {
                    match change.forge.merge_progress(pull.number, ticket)? {
                        MergeProgress::Pending => {}
                        MergeProgress::Ended => asked.wait_for(
                            ForgeRequest::Merge(tree.clone(), None),
                            UNANSWERED,
                            fault,
                        ),
                        MergeProgress::Failed(why) => asked.refuse(wanted, why),
                    }
                } else if until <= now {
                    let streak = Streak::after(asked.given_up.as_ref(), fault.into(), now);
                    (asked.open, asked.given_up) = (None, Some(streak.clone()));
                    self.fault = Some(streak);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
