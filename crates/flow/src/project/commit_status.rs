//! Posts the gate's own commit status, where the policy has `publish_status`.

use git_gate_core::Result;
use git_gate_core::ci::OWN_STATUS;
use git_gate_core::green::Marker;
use git_gate_core::id::{ChangeId, CommitId};
use git_gate_forge::CommitStatus;

use super::Project;

impl Project {
    /// Takes back the success that was posted under a marker which is now void.
    pub(crate) fn retract_status(&self, void: &Marker) -> Result<()> {
        self.post_status(&void.head, CommitStatus::Pending, "its green marker is void", None)
    }

    /// Replaces a success that another clone may have posted on an escalated pull request.
    pub(crate) fn hold_status(&self, change: &ChangeId) -> Result<()> {
        let Some(number) = change.pr().filter(|_| self.policy.publish_status) else {
            return Ok(());
        };
        let head = self.forge()?.pull(number)?.head;
        self.post_status(&head, CommitStatus::Pending, "a person must decide", None)
    }

    pub(crate) fn post_status(
        &self,
        head: &CommitId,
        status: CommitStatus,
        description: &str,
        link: Option<&str>,
    ) -> Result<()> {
        if !self.policy.publish_status || self.location.is_none() {
            return Ok(());
        }
        let posted = self.forge()?.publish_status(head, status, description, link);
        posted.map_err(|failed| failed.during(format_args!("posting the status {OWN_STATUS}")))
    }
}
