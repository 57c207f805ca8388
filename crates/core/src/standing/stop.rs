//! Why a run stopped, where neither the ledger nor git can tell.

use serde::{Deserialize, Serialize};

use super::{Assessment, Standing};
use crate::ci::{Ci, Status};
use crate::green::Offer;
use crate::ledger::Ledger;
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    ForkUntrusted,
    /// A task gave no result.
    Failed {
        task: String,
        message: String,
    },
    /// The names of the checks.
    CiFailed(Vec<String>),
    CiPending,
    Draft,
    NotOpen,
    Unpushed,
    NoPullRequest,
    Queued,
    /// Why the forge's own rules hold the merge back.
    Held(String),
    /// By this person.
    ChangesRequested(String),
    /// A blocker that no implementer can repair, such as a secret in the history.
    ByHand {
        why: String,
        command: String,
    },
}

impl Stop {
    /// What the forge holds against a reviewed head.
    pub fn on_forge(offer: Offer, ci: Option<&Ci>, queued: bool) -> Option<Self> {
        match (offer, ci) {
            (_, Some(ci)) if ci.status == Status::Failure => {
                Some(Self::CiFailed(ci.failed.clone()))
            }
            _ if queued => Some(Self::Queued),
            (Offer::Draft, _) => Some(Self::Draft),
            (Offer::Closed, _) => Some(Self::NotOpen),
            (Offer::Unpushed, _) => Some(Self::Unpushed),
            (Offer::NoPullRequest, _) => Some(Self::NoPullRequest),
            (Offer::Open, ci) => ci.filter(|ci| !ci.is_green()).map(|_| Self::CiPending),
        }
    }

    pub(super) fn assess(&self, ledger: &Ledger) -> Assessment {
        use Standing::{Blocked, NeedsYou, Waiting};
        let run = ledger.change().run_command();
        match self {
            Self::ForkUntrusted => {
                NeedsYou.because("it would run code from a fork", format!("{run} --trust-fork"))
            }
            Self::Failed { task, message } => Blocked.because(format!("{task}: {message}"), run),
            Self::CiFailed(checks) => {
                Blocked.because(format!("CI failed: {}", text::list(checks)), run)
            }
            Self::ChangesRequested(author) => {
                NeedsYou.because(format!("{author} requested changes"), run)
            }
            Self::ByHand { why, command } => NeedsYou.because(why, command),
            Self::CiPending => Waiting.because("for CI", format!("{run} --wait")),
            Self::Draft => Waiting.because("its pull request is a draft", run),
            Self::NotOpen => Waiting.because("its pull request is no longer open", run),
            Self::Unpushed => Waiting.because("for a push of this head", run),
            Self::NoPullRequest => Waiting.because("for a pull request", run),
            Self::Held(why) => Waiting.because(why, run),
            Self::Queued => Waiting.because("in the merge queue", run),
        }
    }
}
