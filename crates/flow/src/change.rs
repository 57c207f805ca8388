//! A live change together with its ledger, brought up to date with each other.

pub(crate) mod cleanup;
pub(crate) mod edits;
mod ending;
mod head;
mod judgement;
mod load;
mod moves;
mod on_forge;
mod open;
mod range;
pub(crate) mod receive;
pub(crate) mod regenerated;
mod related;
pub(crate) mod repairs;
pub(crate) mod reverted;
mod secrets;
mod stack;
mod subject;
mod unclear;
pub(crate) mod unfinished;
pub(crate) mod updates;
mod writer;

use std::sync::{Arc, OnceLock};

use git_gate_core::ci::Ci;
use git_gate_core::green::HeadStatus;
use git_gate_core::id::{BranchName, ChangeId};
pub(crate) use git_gate_core::ledger::Moved;
use git_gate_core::ledger::{Dependency, Ledger, Move, MoveOutcome, NoNewRound, PendingEvents};
use git_gate_core::machine::State;
use git_gate_core::policy::MergeTerms;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::{Forge, Pull, PullState};
use git_gate_repo::lock::Lock;

pub(crate) use self::ending::settle_if_merged;
pub(crate) use self::head::{find_head, is_unpushed, push_remote};
pub(crate) use self::judgement::Batched;
pub use self::judgement::Judgement;
pub(crate) use self::load::lock_path;
use self::on_forge::OnForge;
pub(crate) use self::open::open;
pub use self::range::CommitRange;
pub use self::stack::Parent;
pub(crate) use self::stack::has_landed;
pub(crate) use self::subject::{Subject, adoptable_ledger};
pub(crate) use self::writer::Writer;
pub(crate) use crate::request::check_head;
use crate::{Project, Request};
pub(crate) use git_gate_forge::pull_ref;

pub struct Change<'a> {
    pub request: Request<'a>,
    pub project: Arc<Project>,
    pub forge: Box<dyn Forge>,
    pub pull: Option<Pull>,
    pub head_status: HeadStatus,
    pub range: CommitRange,
    pub ledger: Ledger,
    /// The other changes that keep it from landing.
    pub dependencies: Vec<Dependency>,
    /// How the change differs from its round, where that has left the state unchanged.
    pub moved: Option<Move>,
    pub no_new_round: Option<NoNewRound>,
    /// One run at a time works on a change. `None` if nothing is recorded.
    lock: Option<Lock>,
    trusted: OnceLock<Result<()>>,
    on_forge: OnceLock<Result<OnForge>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Records nothing and takes no lock: the ledger is as a run would leave it.
    Look,
    /// Gives way if another run has the change.
    Work,
    /// Waits for that run.
    Queue,
}

pub enum Gathered<'a> {
    Open(Box<Change<'a>>),
    Settled(Box<Settled>),
}

/// A change that has been merged or closed, or that another run has.
pub struct Settled {
    pub ledger: Ledger,
    /// The run that has it.
    pub busy: Option<String>,
}

impl Change<'_> {
    pub fn branch(&self) -> &BranchName {
        self.range.identity.branch.as_ref().expect("a live change is on a branch")
    }

    /// Decides under the ledger's lock; only in memory under [`Access::Look`].
    pub fn update<T>(&mut self, decide: impl FnOnce(&mut PendingEvents) -> Result<T>) -> Result<T> {
        let writer = Writer::new(&self.project, self.request.console).recording(self.records());
        writer.write(&mut self.ledger, decide)
    }

    /// What the policy asks of this change's merge.
    pub fn terms(&self) -> Result<MergeTerms> {
        Ok(self
            .project
            .policy
            .terms_for(&self.range.identity.base, &self.range.ruled_paths(&self.project)?))
    }

    /// How to find it again, whatever the checkout is on by then.
    pub(crate) fn name(&self) -> ChangeId {
        match self.head_status {
            HeadStatus::Unpushed if self.pull.is_some() => ChangeId::Branch(self.branch().clone()),
            _ => self.ledger.change().clone(),
        }
    }

    pub(crate) fn into_lock(self) -> Option<Lock> {
        self.lock
    }

    /// What the forge has said of CI, if it has been asked.
    pub(crate) fn asked_ci(&self) -> Option<Ci> {
        Some(self.forge_said()?.ci.clone())
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.state == PullState::Queued)
    }

    /// Whether the operator has let its fork's code run.
    pub(crate) fn is_trusted(&self) -> bool {
        self.request.trust_fork || self.trusted.get().is_some_and(Result::is_ok)
    }

    pub(crate) fn records(&self) -> bool {
        self.lock.is_some()
    }

    /// Reads what other threads and processes have recorded.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.update(|pending| pending.check_policy())
    }

    /// Takes up a move, as far as the state allows.
    pub(crate) fn take_move(&mut self, how: Moved) -> Result<()> {
        (self.moved, self.no_new_round) = (None, None);
        let moved = self.range.move_from(&self.project, &self.ledger)?;
        let Some(moved) = moved else {
            return self.recheck_waiver().and_then(|()| self.recheck_skips());
        };
        match self.update(|pending| pending.take_move(&moved, how))? {
            MoveOutcome::NewRound | MoveOutcome::Repair => return Ok(()),
            MoveOutcome::Kept => {}
            MoveOutcome::NoNewRound(why) => self.no_new_round = Some(why),
        }
        self.moved = Some(moved);
        self.recheck_skips()
    }

    /// Starts a round if the base has moved a file out from under the rule that skipped a gate.
    fn recheck_skips(&mut self) -> Result<()> {
        let Self { project, range, ledger, .. } = self;
        if ledger.state != State::GatesClear
            || ledger.skips().next().is_none()
            || !ledger.has_stale_skip(&project.policy, &range.ruled_paths(project)?)
        {
            return Ok(());
        }
        let same = range.as_move(project, ledger, true)?;
        self.moved = None;
        self.update(|pending| pending.rebind(&same, "a path rule no longer skips one of its gates"))
    }

    fn recheck_waiver(&mut self) -> Result<()> {
        let Self { project, range, ledger, .. } = self;
        let Some(decision) = range.overruled_waiver(project, ledger)? else { return Ok(()) };
        let same = range.as_move(project, ledger, true)?;
        self.update(|pending| match pending.state {
            State::Review => pending.decide_security(&same.target, decision),
            State::GatesClear => pending.rebind(&same, "it now requires a security review"),
            _ => Ok(()),
        })
    }

    /// Refuses to run a fork's code for `what`, unless the operator allows it. Asks once.
    pub(crate) fn trust(&self, what: &str) -> Result<()> {
        let Some(fork) = self.pull.as_ref().and_then(|pull| pull.fork.as_ref()) else {
            return Ok(());
        };
        let again = self.ledger.change().run_command();
        self.trusted.get_or_init(|| self.request.trust(fork, what, &again)).clone()
    }

    /// The same request, hinted as the way on.
    pub(crate) fn again(&self, code: Code, message: impl Into<String>) -> Refusal {
        Refusal::new(code, message, self.ledger.change().run_command())
    }
}
