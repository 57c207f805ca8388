//! What every use case is asked with.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use git_gate_core::budget::Budget;
use git_gate_core::caller::Caller;
use git_gate_core::id::{BranchName, ChangeId, CommitId, PrNumber};
use git_gate_core::next::{Goal, StopAt, Takes};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::Pull;
use git_gate_repo::{Repo, environment};
use jiff::Timestamp;

use crate::{Console, Project};

#[derive(Clone)]
pub struct Request<'a> {
    pub dir: PathBuf,
    /// The `--config` option.
    pub config: Option<PathBuf>,
    /// The `<change>` argument, as it was written.
    pub change: Option<String>,
    pub base: Option<BranchName>,
    /// Refuse the change at any other head.
    pub head: Option<CommitId>,
    pub trust_fork: bool,
    /// With no forge, a change has landed only once the remote has it.
    pub pushes: bool,
    /// Whether to take in other clones' ledgers first. `None` leaves it to the policy.
    pub receives: Option<bool>,
    /// How far the command takes a change.
    pub goal: Goal,
    /// Every clone of a request shares it.
    pub budget: Arc<Budget>,
    /// A change that a person closes after this is not opened again.
    pub started: Timestamp,
    pub console: &'a dyn Console,
}

impl<'a> Request<'a> {
    /// For the change that `dir` is on.
    pub fn new(dir: PathBuf, console: &'a dyn Console) -> Self {
        Self {
            dir,
            config: None,
            change: None,
            base: None,
            head: None,
            trust_fork: false,
            pushes: false,
            receives: None,
            goal: Goal::default(),
            budget: Arc::default(),
            started: environment::now(),
            console,
        }
    }

    pub fn caller(&self) -> Caller {
        environment::caller(&self.dir)
    }

    /// With the `--trust-fork` flag, which is for a person to give.
    pub fn with_trust_fork(self, trust_fork: bool) -> Result<Self> {
        if trust_fork {
            self.caller().check_may_decide("`--trust-fork`")?;
        }
        Ok(Self { trust_fork, ..self })
    }

    /// With how far the command goes, and how long it waits. Only a person can name a change.
    #[must_use]
    pub fn to(self, goal: Goal, wait: Option<Duration>) -> Self {
        // A run inside a test or a review would wait for the run that waits for it.
        let wait = wait.filter(|_| !environment::inside_a_gate());
        let deadline = wait.map(|wait| self.started.saturating_add(wait).unwrap_or(Timestamp::MAX));
        let is_named = goal.is_named && self.caller().check_may_decide("a landing").is_ok();
        Self { goal: Goal { deadline, is_named, ..goal }, ..self }
    }

    pub fn repo(&self) -> Result<Repo> {
        Repo::discover(&self.dir)
    }

    /// As last fetched.
    pub fn project(&self) -> Result<Project> {
        Project::read(self.repo()?, self.config.as_deref())
    }

    /// With their checks and reviews, in one request. Empty where the forge cannot do that, and where
    /// only a review is asked for, which a token may do that cannot read checks.
    pub(crate) fn pulls(&self, numbers: &[PrNumber]) -> Result<Vec<Pull>> {
        match self.goal.stop_at {
            StopAt::Clear => Ok(Vec::new()),
            _ => self.project()?.forge()?.pulls(numbers),
        }
    }

    /// Says whether anything new came.
    pub(crate) fn fetch_upstream(&self, project: &Project, base: &BranchName) -> Result<bool> {
        match self.pushes {
            true => project.fetch_upstream_or_fail(base),
            false => Ok(project.fetch_upstream(base, self.console)),
        }
    }

    /// A run that waits goes on once a person has seen to the base.
    pub(crate) fn check_may_push(&self, project: &Project, base: &BranchName) -> Result<()> {
        match self.pushes.then(|| project.check_may_push(base)) {
            // `--watch` tells a person, and tries again by itself.
            Some(Err(it)) if self.goal.takes == Takes::Submitted => Err(it),
            Some(Err(it)) if self.goal.deadline.is_some() && it.code != Code::NoRemote => {
                Err(Refusal { message: format!("{}; {}", it.message, it.hint), ..it }.passing())
            }
            checked => checked.unwrap_or(Ok(())),
        }
    }

    pub(crate) fn check_head(&self, change: &ChangeId, live: &CommitId) -> Result<()> {
        self.head.iter().try_for_each(|asked| check_head(change, asked, live))
    }

    /// Refuses to run a fork's code, unless the operator allows it.
    pub(crate) fn trust(&self, fork: &str, what: &str, again: &str) -> Result<()> {
        let question = format!("{what} runs code from the fork {fork} on this machine. Trust it?");
        if self.trust_fork {
            return Ok(());
        } else if self.console.ask(&question) == Some(true) {
            return self.caller().check_may_decide("trusting a fork");
        }
        Err(Refusal::new(
            Code::ForkUntrusted,
            format!("{what} would run code from the fork {fork}"),
            format!("read the change, and if you trust it: {again} --trust-fork"),
        ))
    }
}

/// Refuses any head but the one that was asked for.
pub(crate) fn check_head(change: &ChangeId, asked: &CommitId, live: &CommitId) -> Result<()> {
    if asked == live {
        return Ok(());
    }
    Err(Refusal::new(
        Code::WrongHead,
        format!("{change} is at {live}, not {asked}"),
        format!("push any new work, then look again: git gate pr info {}", change.word()),
    ))
}
