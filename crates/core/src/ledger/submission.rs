//! Whether a change is finished: what `submit` and `hold` have said, and what its head suggests.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::id::{CommitId, Digest};
use crate::next::Takes;
use crate::{Code, Refusal, text};

/// The last `submit`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    pub time: Timestamp,
    pub first: bool,
    /// The head that was submitted, and then those that the gate has built on it.
    pub(super) heads: Vec<CommitId>,
    /// Where the local branch was, if a pull request with another head was submitted.
    pub(super) local_tip: Option<CommitId>,
}

/// It keeps a change from landing and from repairs, until the next `submit`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hold {
    pub by: String,
    /// Then no coding agent can lift it.
    pub by_person: bool,
    pub reason: Option<String>,
    /// The same in every ledger that takes it over.
    pub(super) origin: Digest,
}

/// Why `land` leaves a change alone until it is submitted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Unfinished {
    Held,
    NotSubmitted,
    /// Someone has committed to it since it was submitted.
    NewCommits,
    /// The subject of its head.
    Subject(String),
    /// This worktree has uncommitted edits of tracked files.
    Edits(String),
    Rebasing,
}

impl Unfinished {
    /// `Wipe the cache` is finished, and `[wip] Add tax` is not.
    pub fn of_subject(subject: &str) -> Option<Self> {
        let start = subject.trim_start_matches(['[', '(']).to_lowercase();
        let is_wip =
            start.strip_prefix("wip").is_some_and(|it| !it.starts_with(char::is_alphabetic));
        (is_wip || ["fixup!", "squash!", "amend!"].iter().any(|it| subject.starts_with(it)))
            .then(|| Self::Subject(subject.to_owned()))
    }

    pub fn describe(&self, ledger: &Ledger) -> String {
        match (self, &ledger.hold) {
            (_, Some(hold)) => {
                let who = if hold.by_person { hold.by.as_str() } else { "an agent" };
                let reason = hold.reason.as_ref().map(|it| format!(": {}", text::line(it)));
                format!("it is held by {who}{}", reason.unwrap_or_default())
            }
            (Self::Held | Self::NotSubmitted, _) => "it has not been submitted".into(),
            (Self::NewCommits, _) => "it has new commits since it was submitted".into(),
            (Self::Subject(subject), _) => format!(
                "it looks unfinished: its last commit is \"{}\"",
                text::clip(&text::line(subject), 100)
            ),
            (Self::Edits(worktree), _) => {
                format!("it looks unfinished: {} has uncommitted edits", text::line(worktree))
            }
            (Self::Rebasing, _) => "it looks unfinished: it is being rebased".into(),
        }
    }
}

impl Submission {
    /// The newest.
    pub fn head(&self) -> &CommitId {
        self.heads.last().expect("it starts with one head")
    }
}

impl Ledger {
    pub fn is_submitted(&self, head: &CommitId) -> bool {
        self.submission.as_ref().is_some_and(|it| it.heads.contains(head))
    }

    /// Whether it was merged, and a hold or a submit may be about commits that came after that head.
    pub fn may_go_on_after_merge(&self) -> bool {
        let is_beyond =
            |head| self.hold.is_some() || self.submission.is_some() && !self.is_submitted(head);
        self.merge.as_ref().is_some_and(|it| is_beyond(&it.head))
    }

    /// For a job that began before the hold.
    pub fn check_not_held(&self) -> crate::Result<()> {
        let refusal = |_| {
            let hint = format!("once it is finished: {}", self.change().submit_command());
            Err(Refusal::new(Code::LedgerChanged, format!("{} is now held", self.change()), hint))
        };
        self.hold.as_ref().map_or(Ok(()), refusal)
    }

    /// Why a command that takes these changes leaves this one. `local_tip` is that of its branch in
    /// this clone. `signs` looks at the head's subject and at the worktree.
    pub fn unfinished<E>(
        &self,
        takes: Takes,
        (head, local_tip): (&CommitId, Option<&CommitId>),
        signs: impl FnOnce() -> Result<Option<Unfinished>, E>,
    ) -> Result<Option<Unfinished>, E> {
        let stands = |it: &Submission| {
            it.heads.contains(head)
                && local_tip
                    .is_none_or(|tip| it.heads.iter().chain(&it.local_tip).any(|it| it == tip))
        };
        Ok(match (takes, &self.submission) {
            _ if self.hold.is_some() => Some(Unfinished::Held),
            (Takes::Named, _) => None,
            (_, Some(submission)) if stands(submission) => None,
            (_, Some(_)) => Some(Unfinished::NewCommits),
            (Takes::All, None) => signs()?,
            (Takes::Submitted, None) => Some(Unfinished::NotSubmitted),
        })
    }
}

#[test]
fn only_the_word_wip_and_the_marks_of_an_autosquash_look_unfinished() {
    for subject in ["WIP", "WIP: do not merge", "wip tax", "[WIP] Tax", "fixup! A", "squash! A"] {
        assert_eq!(Unfinished::of_subject(subject), Some(Unfinished::Subject(subject.into())));
    }
    for subject in ["Wipe the cache", "WIPE it", "Remove the WIP label", "Squash a bug", ""] {
        assert_eq!(Unfinished::of_subject(subject), None);
    }
}
