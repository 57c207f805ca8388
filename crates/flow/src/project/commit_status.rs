//! Posts the gate's own commit status, where the policy has `publish_status`.

use git_gate_core::Result;
use git_gate_core::ci::OWN_STATUS;
use git_gate_core::green::Marker;
use git_gate_core::id::{ChangeId, CommitId};
use git_gate_forge::{CommitStatus, PostedFailure};

use super::Project;

/// Starts the description of a failure that every clone can see for itself, such as red CI.
pub(crate) const REVIEWED: &str = "reviewed, but ";

impl Project {
    /// Takes back the success that was posted under a marker which is now void.
    pub(crate) fn retract_status(&self, void: &Marker) -> Result<()> {
        self.post_pending(&void.head, "its green marker is void")
    }

    /// Replaces a success that another clone may have posted on an escalated pull request.
    pub(crate) fn hold_status(&self, change: &ChangeId) -> Result<()> {
        let Some(number) = change.pr().filter(|_| self.policy.publish_status) else {
            return Ok(());
        };
        let head = self.forge()?.pull(number)?.head;
        self.post_pending(&head, "a person must decide")
    }

    fn post_pending(&self, head: &CommitId, description: &str) -> Result<()> {
        match self.standing_failure(head)? {
            Some(_) => Ok(()),
            None => self.post_status(head, CommitStatus::Pending, description, None),
        }
    }

    /// A failure on the head that rests on what only the clone which posted it may know.
    pub(crate) fn standing_failure(&self, head: &CommitId) -> Result<Option<PostedFailure>> {
        if !self.posts_statuses() {
            return Ok(None);
        }
        let read = self.forge()?.posted_failure(head);
        let read = read.map_err(|it| it.during(format_args!("reading the status {OWN_STATUS}")))?;
        Ok(read.filter(|failure| !failure.description.starts_with(REVIEWED)))
    }

    pub(crate) fn posts_statuses(&self) -> bool {
        self.policy.publish_status && self.location.is_some()
    }

    pub(crate) fn post_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
        link: Option<&str>,
    ) -> Result<()> {
        if !self.posts_statuses() {
            return Ok(());
        }
        let posted = self.forge()?.publish_status(head, status, description, link);
        posted.map_err(|failed| failed.during(format_args!("posting the status {OWN_STATUS}")))
    }
}
