//! Posts the gate's own commit status, where the policy has `publish_status`.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::ci::OWN_STATUS;
use git_gate_core::green::GreenMarker;
use git_gate_core::id::{ChangeId, CommitId};
use git_gate_forge::{CommitStatus, PostedStatus};

use super::Project;

/// Starts the description of a failure that every clone can see for itself, such as red CI.
pub(crate) const REVIEWED: &str = "reviewed, but ";

/// How late a forge may show a status.
const LAG: Duration = Duration::from_secs(60);

/// What this process last posted on each head, and when.
type Posted = BTreeMap<CommitId, (CommitStatus, String, Instant)>;

fn posted() -> MutexGuard<'static, Posted> {
    static POSTED: Mutex<Posted> = Mutex::new(BTreeMap::new());
    POSTED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a forge keeps of a description, unless it cuts off the end.
pub(crate) fn letters(description: &str) -> String {
    description.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// A failure that rests on what only the clone which posted it may know.
pub(crate) fn standing_failure(shown: Option<&PostedStatus>) -> Option<&PostedStatus> {
    shown.filter(|it| it.status == CommitStatus::Failure && !it.description.starts_with(REVIEWED))
}

/// Whether the head has this status already. `shown` may be older than this process's last post.
pub(crate) fn is_posted(
    head: &CommitId,
    shown: Option<&PostedStatus>,
    (status, description): (CommitStatus, &str),
) -> bool {
    let is_shown = shown.is_some_and(|it| {
        let was_cut = it.description.chars().count() < description.chars().count();
        let (theirs, ours) = (letters(&it.description), letters(description));
        it.status == status
            && (ours == theirs
                || (was_cut && it.description.len() > 130 && ours.starts_with(&theirs)))
    });
    match posted().get(head) {
        Some((last, words, at)) if (*last, words.as_str()) == (status, description) => {
            is_shown || (at.elapsed() < LAG && standing_failure(shown).is_none())
        }
        Some(_) => false,
        None => is_shown,
    }
}

impl Project {
    /// Takes back the success that was posted under a marker which is now void.
    pub(crate) fn retract_status(&self, void: &GreenMarker) -> Result<()> {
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
        let (shown, pending) = (self.posted_status(head)?, CommitStatus::Pending);
        let shown = shown.as_ref();
        if standing_failure(shown).is_some() || is_posted(head, shown, (pending, description)) {
            return Ok(());
        }
        self.post_status(head, pending, description, None)
    }

    pub(crate) fn posted_status(&self, head: &CommitId) -> Result<Option<PostedStatus>> {
        if !self.posts_statuses() {
            return Ok(None);
        }
        let read = self.forge()?.posted_status(head);
        read.map_err(|it| it.during(format_args!("reading the status {OWN_STATUS}")))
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
        posted().remove(head);
        let sent = self.forge()?.publish_status(head, status, description, link);
        sent.map_err(|failed| failed.during(format_args!("posting the status {OWN_STATUS}")))?;
        posted().retain(|_, (.., at)| at.elapsed() < 60 * LAG);
        posted().insert(head.clone(), (status, description.to_owned(), Instant::now()));
        Ok(())
    }
}
