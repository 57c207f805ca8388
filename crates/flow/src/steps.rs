//! The loop one step at a time, for an agent that brings its own reviewers. Asks no forge.

pub mod answers;
pub mod api;
mod diff_check;
mod moves;
mod overview;
mod reviews;
pub mod worktrees;

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Kind, Ledger, PendingEvents, Target, WithPlan};
use git_gate_core::{Code, Refusal, Result};

pub use self::overview::{Overview, overview, repair_brief};
pub use self::reviews::HandedIn;
pub use git_gate_review::brief::handoff;

use crate::change::{self, Access, Change, CommitRange, Writer};
use crate::jobs::review;
use crate::views::status;
use crate::{Project, Request, naming};

/// A ledger under today's policy.
pub struct StepByStep<'a> {
    request: Request<'a>,
    pub project: Project,
    pub ledger: Ledger,
}

impl<'a> StepByStep<'a> {
    /// Opens the change's ledger, or finds the one that is open. `branch` is a pull request's.
    pub fn open(request: &Request<'a>, branch: Option<BranchName>) -> Result<Self> {
        let project = request.project()?;
        let change = naming::resolve(&project.repo, request.change.as_deref())?;
        let branch = match &change {
            ChangeId::Branch(own) if project.repo.resolve(&own.to_ref())?.is_none() => {
                let message = format!("there is no branch {own}");
                return Err(Refusal::new(
                    Code::UnknownBranch,
                    message,
                    "`git branch` shows the branches",
                ));
            }
            ChangeId::Branch(own) => Some(own.clone()),
            ChangeId::Pr(_) => branch,
        };
        let base = request.base.clone().unwrap_or_else(|| project.integration());
        let identity = Identity { change, branch, base, url: None, fork: false, parent: None };
        let project = project.for_change(&identity)?;
        project.policy.check_version()?;
        project.base_tip(&identity)?;
        let known = project.store.find(&identity.change)?;
        let mut identity = known.as_ref().map_or(identity, |known| known.identity.clone());
        if let Some(asked) = request.base.as_ref().filter(|asked| **asked != identity.base) {
            // Once there is a head, a new base is a move, which a run takes up.
            if known.as_ref().and_then(Ledger::head).is_some() {
                let Identity { change, base, .. } = identity;
                let hint = format!("{} --base {}", change.run_command(), asked.word());
                return Err(Refusal::new(
                    Code::WrongBase,
                    format!("{change} is being reviewed against {base}"),
                    hint,
                ));
            }
            identity.base = asked.clone();
        }
        let (console, tip) =
            (request.console, identity.own_branch().map(|it| project.repo.resolve(&it.to_ref())));
        let writer = Writer::new(&project, console);
        let is_known_pull = identity.change.pr().is_some() && known.is_some();
        let tip = tip.transpose()?.flatten().filter(|_| !is_known_pull);
        let ledger =
            match tip.map(|tip| change::open(&project, writer, identity.clone(), tip, None)) {
                Some(Ok(opened)) => opened.ledger,
                Some(Err(refusal)) if refusal.code != Code::EmptyDiff => return Err(refusal),
                _ => writer.open(&project, &identity, None, |pending| {
                    pending.link(identity.clone()).and_then(|()| pending.follow())
                })?,
            };
        Ok(Self { request: request.clone(), project, ledger })
    }

    /// Runs the gates that are tools, on the change's live head.
    pub fn run_tools(request: &Request<'_>) -> Result<Ledger> {
        let mut change = Change::load(request, Access::Work)?.live()?;
        let fault = review::run(&mut change, &[Kind::Tool])?.errors.into_iter().next();
        fault.map_or(Ok(change.ledger), |fault| Err(fault.refusal.during(fault.task)))
    }

    pub fn load(request: &Request<'a>) -> Result<Self> {
        let project = request.project()?;
        let ledger = naming::ledger(&project.repo, request.change.as_deref())?;
        Ok(Self {
            request: request.clone(),
            project: project.for_change(&ledger.identity)?,
            ledger,
        })
    }

    fn answer<T>(&self, fields: T) -> WithPlan<T> {
        status::with_plan(&self.request, &self.ledger, fields)
    }

    pub fn brief(&mut self, gate: Option<&git_gate_core::id::GateName>) -> Result<String> {
        let rules = &self.project.rules;
        Writer::new(&self.project, self.request.console)
            .recording(false)
            .write(&mut self.ledger, PendingEvents::follow)?;
        if let Some(gate) = gate.filter(|gate| !rules.gates.contains_key(*gate)) {
            let hint = format!("name one of: {}", git_gate_core::text::list(rules.gates.keys()));
            return Err(Refusal::new(
                Code::UnknownGate,
                format!("the policy has no gate {gate}"),
                hint,
            ));
        }
        Ok(git_gate_review::brief::round(
            &self.ledger,
            gate,
            self.project.policy.worker_trust_profile,
        ))
    }

    /// The brief, with what a prompt would say of tests.
    pub fn brief_with_tests(
        &mut self,
        gate: Option<&git_gate_core::id::GateName>,
    ) -> Result<String> {
        let (brief, project) = (self.brief(gate)?, &self.project);
        if project.policy.reproduce.is_none() {
            return Ok(brief);
        }
        let paths = project.repo.paths_in(&project.base_tip(&self.ledger.identity)?, "", true)?;
        let how = git_gate_review::how_tests_are_run(&project.policy, &paths);
        Ok(format!("{brief}## Tests that prove a finding\n\n{how}\n"))
    }

    /// Under today's policy. That is taken up in a write of its own, which stands if `decide` refuses.
    fn update<T>(&mut self, decide: impl FnOnce(&mut PendingEvents) -> Result<T>) -> Result<T> {
        self.follow()?;
        self.write(decide)
    }

    fn follow(&mut self) -> Result<()> {
        self.write(PendingEvents::follow)
    }

    fn write<T>(&mut self, decide: impl FnOnce(&mut PendingEvents) -> Result<T>) -> Result<T> {
        Writer::new(&self.project, self.request.console).write(&mut self.ledger, decide)
    }

    fn preview<T>(&self, decide: impl FnOnce(&mut PendingEvents) -> Result<T>) -> Result<T> {
        Writer::new(&self.project, self.request.console)
            .recording(false)
            .write(&mut self.ledger.clone(), decide)
    }

    fn range(&self, head: &CommitId) -> Result<CommitRange> {
        let head = worktrees::commit(&self.project.repo, head.as_str())?;
        let range = CommitRange::new(&self.project, &self.ledger.identity, head)?;
        Ok(range
            .as_reviewed(&self.project.repo, &self.ledger)?
            .filter(|reviewed| reviewed.head == range.head)
            .unwrap_or(range))
    }

    /// For a head that is not the round's, a target that the ledger will refuse by name.
    fn target(&self, head: &CommitId) -> Result<Target> {
        match &self.ledger.round.target {
            Some(target) => Ok(Target { head: head.clone(), ..target.clone() }),
            None => self.range(head)?.target(&self.project.repo),
        }
    }
}
