//! The loop one step at a time, for an agent that brings its own reviewers. Asks no forge.

pub mod api;
pub mod metrics;
mod moves;
mod overview;
mod reviews;
pub mod worktrees;

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Draft, Identity, Ledger, Target};
use git_gate_core::{Code, Refusal, Result};
use serde_json::{Value, json};

pub use self::overview::{overview, repair_brief};
pub use self::reviews::Submission;
pub use git_gate_review::brief::handoff;

use crate::change::{Span, cleanup, previous};
use crate::{Project, Request, naming};

/// A ledger under today's policy.
pub struct StepByStep {
    pub project: Project,
    pub ledger: Ledger,
}

/// The plan, which every ledger command's JSON holds, with the command's own fields.
pub fn with_plan(ledger: &Ledger, fields: Value) -> Value {
    let mut answer = json!(ledger.plan());
    if let (Value::Object(answer), Value::Object(fields)) = (&mut answer, fields) {
        answer.extend(fields);
    }
    answer
}

impl StepByStep {
    /// Opens the change's ledger, or finds the one that is open. `branch` is a pull request's.
    pub fn open(request: &Request<'_>, branch: Option<BranchName>) -> Result<Self> {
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
        let identity = Identity { change, branch, base, url: None, fork: false };
        let project = project.for_change(&identity)?;
        project.policy.check_version()?;
        project.base_tip(&identity)?;
        let earlier = earlier_ledger(&project, &identity)?;
        let mut steps = Self { ledger: project.store.open(&identity, &project.rules)?, project };
        // A new base is a move, which the next round or rebind takes up.
        let base = request.base.clone().filter(|_| steps.ledger.head().is_none());
        if request
            .base
            .as_ref()
            .is_some_and(|asked| base.is_none() && *asked != steps.ledger.identity.base)
        {
            let (change, base) = (steps.ledger.change(), &steps.ledger.identity.base);
            let hint = format!("{} --base {}", change.run_command(), identity.base.word());
            return Err(Refusal::new(
                Code::WrongBase,
                format!("{change} is being reviewed against {base}"),
                hint,
            ));
        }
        steps.update(|draft| {
            let known = draft.identity.clone();
            draft.link(Identity { base: base.unwrap_or(known.base), ..known })?;
            earlier.iter().try_for_each(|earlier| draft.import(&[earlier.legacy()]).map(drop))
        })?;
        if let Some(earlier) = earlier {
            previous::retire(&steps.project, &steps.ledger, earlier, request.console)?;
        }
        Ok(steps)
    }

    pub fn load(request: &Request<'_>) -> Result<Self> {
        let project = request.project()?;
        let ledger = naming::ledger(&project.repo, request.change.as_deref())?;
        Ok(Self { project: project.for_change(&ledger.identity)?, ledger })
    }

    pub fn answer(&self, fields: Value) -> Value {
        with_plan(&self.ledger, fields)
    }

    pub fn brief(&mut self, gate: Option<&git_gate_core::id::GateName>) -> Result<String> {
        let rules = &self.project.rules;
        self.project.store.preview(&mut self.ledger, |draft| draft.follow(rules))?;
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

    fn update<T>(&mut self, decide: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.follow()?;
        let answer = self.project.store.update(&mut self.ledger, decide)?;
        self.ledger
            .head()
            .map(|head| cleanup::keep(&self.project.repo, &self.ledger, head))
            .transpose()?;
        Ok(answer)
    }

    fn follow(&mut self) -> Result<()> {
        let rules = &self.project.rules;
        if self.ledger.rules.digest == rules.digest {
            return Ok(());
        }
        self.project.store.update(&mut self.ledger, |draft| draft.follow(rules))
    }

    fn span(&self, head: &CommitId) -> Result<Span> {
        let head = worktrees::commit(&self.project.repo, head.as_str())?;
        let span = Span::new(&self.project, &self.ledger.identity, head)?;
        Ok(span
            .as_reviewed(&self.ledger)
            .filter(|reviewed| reviewed.head == span.head)
            .unwrap_or(span))
    }

    /// For a head that is not the generation's, a target that the ledger will refuse by name.
    fn target(&self, head: &CommitId) -> Result<Target> {
        match &self.ledger.generation.target {
            Some(target) => Ok(Target { head: head.clone(), ..target.clone() }),
            None => self.span(head)?.target(&self.project.repo),
        }
    }
}

/// For a branch whose ledger has no head yet. A pull request's is found when the forge is first asked.
fn earlier_ledger(project: &Project, identity: &Identity) -> Result<Option<Ledger>> {
    let known = project.store.find(&identity.change)?;
    let (ChangeId::Branch(branch), None) =
        (&identity.change, known.as_ref().and_then(Ledger::head))
    else {
        return Ok(None);
    };
    let Some(head) = project.repo.resolve(&branch.to_ref())? else { return Ok(None) };
    previous::find(project, &Span::new(project, identity, head)?, None)
}
