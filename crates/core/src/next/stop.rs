//! Why a run stopped or waits, where neither the ledger nor git can tell. It is stored for the views.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Fault, ForgeObstacle, Next, Until, Why};
use crate::ci::{Ci, Status};
use crate::green::HeadStatus;
use crate::ledger::Hint;
use crate::people::ChangeRequest;
use crate::{Code, Refusal};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordedStop {
    ForkUntrusted,
    /// A task gave no result.
    Failed {
        task: String,
        message: String,
        /// When the run tries it again.
        #[serde(default, skip_serializing_if = "crate::is_unset")]
        retry_at: Option<Timestamp>,
    },
    /// The names of the checks.
    CiFailed(Vec<String>),
    /// With no names of checks.
    CiPending,
    Ci(Ci),
    Draft,
    NotOpen,
    Unpushed,
    NoPullRequest,
    Queued,
    LeftQueue,
    /// Why the forge's own rules hold the merge back.
    #[serde(rename = "held")]
    Forge(String),
    /// By this person.
    ChangesRequested(String),
    /// The base fails this verification too.
    BaseFails(String),
    /// A blocker that no implementer can repair, such as a secret in the history.
    ByHand {
        why: String,
        command: String,
    },
}

impl RecordedStop {
    pub fn of(next: &Next) -> Option<Self> {
        let failed = |Fault { task, refusal }: &Fault, retry_at: Option<_>| {
            let mut message = refusal.message.lines().next().unwrap_or_default().to_owned();
            // Nobody may have seen the run's own output, and a list gives only the command to go on.
            if retry_at.is_none() && !refusal.hint.starts_with("git gate") {
                message += &format!("; {}", crate::text::line(&refusal.hint));
            }
            Self::Failed { task: task.clone(), message, retry_at }
        };
        Some(match next {
            Next::Stopped(Why::Fault(it)) if it.refusal.code == Code::ForkUntrusted => {
                Self::ForkUntrusted
            }
            // The policy's terms for a merge are read again by every view.
            Next::Stopped(Why::Fault(it))
                if matches!(it.refusal.code, Code::AttestationMissing | Code::MergeForbidden) =>
            {
                return None;
            }
            Next::Stopped(Why::Fault(fault)) => failed(fault, None),
            Next::Wait(Until::Time(at, fault)) => failed(fault, Some(*at)),
            Next::Stopped(Why::CiFailed(checks)) => Self::CiFailed(checks.clone()),
            Next::Stopped(Why::LeftQueue) => Self::LeftQueue,
            Next::Wait(Until::Ci(ci)) => Self::Ci(ci.clone()),
            Next::Wait(Until::OpenForMerging(HeadStatus::Draft)) => Self::Draft,
            Next::Wait(Until::OpenForMerging(HeadStatus::Closed)) => Self::NotOpen,
            Next::Wait(Until::OpenForMerging(HeadStatus::Unpushed)) => Self::Unpushed,
            Next::Wait(Until::OpenForMerging(HeadStatus::NoPullRequest)) => Self::NoPullRequest,
            Next::Wait(Until::Forge(ForgeObstacle::Queued)) => Self::Queued,
            Next::Wait(Until::Forge(obstacle)) => Self::Forge(obstacle.describe()),
            Next::Wait(Until::BasePasses(name)) => Self::BaseFails(name.clone()),
            Next::Stopped(Why::TestFailed(it)) if it.base_fails => Self::BaseFails(it.name.clone()),
            Next::NeedsPerson(Why::ChangesRequested(it)) => {
                Self::ChangesRequested(it.author.clone())
            }
            Next::NeedsPerson(Why::Rewrite(why, hint)) => {
                Self::ByHand { why: why.clone(), command: hint.command.clone()? }
            }
            _ => return None,
        })
    }

    /// Whether it is the forge's word, which asking the forge again replaces.
    pub fn is_the_forges(&self) -> bool {
        !self.is_a_fault() && !matches!(self, Self::ChangesRequested(_) | Self::BaseFails(_))
    }

    pub(super) fn is_a_fault(&self) -> bool {
        matches!(self, Self::Failed { .. } | Self::ForkUntrusted | Self::ByHand { .. })
    }

    /// `again` is the command that runs the change.
    pub(super) fn next(&self, again: &str, now: Timestamp) -> Next {
        let offered = |head_status| Next::Wait(Until::OpenForMerging(head_status));
        match self.clone() {
            Self::ForkUntrusted => {
                let refusal =
                    Refusal::new(Code::ForkUntrusted, "it would run code from a fork", again);
                Next::Stopped(Why::Fault(refusal.into()))
            }
            Self::Failed { task, message, retry_at } => {
                let fault = Fault::new(task, Refusal::new(Code::StepFailed, message, again));
                match retry_at.filter(|at| now <= *at) {
                    Some(at) => Next::Wait(Until::Time(at, fault)),
                    None => Next::Stopped(Why::Fault(fault)),
                }
            }
            Self::CiFailed(checks) => Next::Stopped(Why::CiFailed(checks)),
            Self::CiPending => {
                Next::Wait(Until::Ci(Ci { status: Status::Pending, ..Ci::not_required() }))
            }
            Self::Ci(ci) => Next::Wait(Until::Ci(ci)),
            Self::Draft => offered(HeadStatus::Draft),
            Self::NotOpen => offered(HeadStatus::Closed),
            Self::Unpushed => offered(HeadStatus::Unpushed),
            Self::NoPullRequest => offered(HeadStatus::NoPullRequest),
            Self::Queued => Next::Wait(Until::Forge(ForgeObstacle::Queued)),
            Self::LeftQueue => Next::Stopped(Why::LeftQueue),
            Self::Forge(why) => Next::Wait(Until::Forge(ForgeObstacle::Rules(why))),
            Self::ChangesRequested(author) => {
                let (id, body, url) = Default::default();
                Next::NeedsPerson(Why::ChangesRequested(ChangeRequest { id, author, body, url }))
            }
            Self::BaseFails(name) => Next::Wait(Until::BasePasses(name)),
            Self::ByHand { why, command } => {
                Next::NeedsPerson(Why::Rewrite(why, Hint::new("rewrite the branch", command)))
            }
        }
    }
}
