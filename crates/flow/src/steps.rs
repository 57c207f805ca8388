//! The loop one step at a time, for an agent that brings its own reviewers. Asks no forge.

pub mod api;
pub mod metrics;
mod moves;
mod overview;
mod reviews;

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Draft, Identity, Ledger, Target};
use git_gate_core::{Refusal, Result};
use serde_json::{Value, json};

pub use self::overview::{overview, repair_brief};
pub use self::reviews::Submission;
pub use git_gate_review::brief::handoff;

use crate::change::Span;
use crate::{Request, Site, earlier, leftovers, naming};

/// A ledger under today's policy.
pub struct Desk {
    pub site: Site,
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

impl Desk {
    /// Opens the change's ledger, or finds the one that is open. `branch` is a pull request's.
    pub fn open(request: &Request<'_>, branch: Option<BranchName>) -> Result<Self> {
        let site = request.site()?;
        let change = naming::resolve(&site.repo, request.change.as_deref())?;
        let branch = match &change {
            ChangeId::Branch(own) if site.repo.resolve(&own.to_ref())?.is_none() => {
                let message = format!("there is no branch {own}");
                return Err(Refusal::new(
                    "unknown-branch",
                    message,
                    "`git branch` shows the branches",
                ));
            }
            ChangeId::Branch(own) => Some(own.clone()),
            ChangeId::Pr(_) => branch,
        };
        let base = request.base.clone().unwrap_or_else(|| site.integration());
        let identity = Identity { change, branch, base, url: None, fork: false };
        let site = site.for_change(&identity)?;
        site.policy.check_version()?;
        site.base_tip(&identity)?;
        let earlier = earlier_ledger(&site, &identity)?;
        let mut desk = Self { ledger: site.store.open(&identity, &site.rules)?, site };
        // A new base is a move, which the next round or rebind takes up.
        let base = request.base.clone().filter(|_| desk.ledger.head().is_none());
        if request
            .base
            .as_ref()
            .is_some_and(|asked| base.is_none() && *asked != desk.ledger.identity.base)
        {
            let (change, base) = (desk.ledger.change(), &desk.ledger.identity.base);
            let hint = format!("{} --base {}", change.run_command(), identity.base.word());
            return Err(Refusal::new(
                "wrong-base",
                format!("{change} is being reviewed against {base}"),
                hint,
            ));
        }
        desk.update(|draft| {
            let known = draft.identity.clone();
            draft.link(Identity { base: base.unwrap_or(known.base), ..known })?;
            earlier.iter().try_for_each(|earlier| draft.import(&[earlier.legacy()]).map(drop))
        })?;
        if let Some(earlier) = earlier {
            earlier::retire(&desk.site, &desk.ledger, earlier, request.console)?;
        }
        Ok(desk)
    }

    pub fn load(request: &Request<'_>) -> Result<Self> {
        let site = request.site()?;
        let ledger = naming::ledger(&site.repo, request.change.as_deref())?;
        Ok(Self { site: site.for_change(&ledger.identity)?, ledger })
    }

    pub fn answer(&self, fields: Value) -> Value {
        with_plan(&self.ledger, fields)
    }

    pub fn brief(&mut self, gate: Option<&git_gate_core::id::GateName>) -> Result<String> {
        let rules = &self.site.rules;
        self.site.store.imagine(&mut self.ledger, |draft| draft.follow(rules))?;
        if let Some(gate) = gate.filter(|gate| !rules.gates.contains_key(*gate)) {
            let hint = format!("name one of: {}", git_gate_core::text::list(rules.gates.keys()));
            return Err(Refusal::new(
                "unknown-gate",
                format!("the policy has no gate {gate}"),
                hint,
            ));
        }
        Ok(git_gate_review::brief::round(&self.ledger, gate, self.site.policy.worker_trust_profile))
    }

    fn update<T>(&mut self, decide: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.follow()?;
        let answer = self.site.store.update(&mut self.ledger, decide)?;
        self.ledger
            .head()
            .map(|head| leftovers::keep(&self.site.repo, &self.ledger, head))
            .transpose()?;
        Ok(answer)
    }

    fn follow(&mut self) -> Result<()> {
        let rules = &self.site.rules;
        if self.ledger.rules.digest == rules.digest {
            return Ok(());
        }
        self.site.store.update(&mut self.ledger, |draft| draft.follow(rules))
    }

    fn span(&self, head: &CommitId) -> Result<Span> {
        let head = crate::lending::commit(&self.site.repo, head.as_str())?;
        let span = Span::new(&self.site, &self.ledger.identity, head)?;
        Ok(span
            .as_reviewed(&self.ledger)
            .filter(|reviewed| reviewed.head == span.head)
            .unwrap_or(span))
    }

    /// For a head that is not the generation's, a target that the ledger will refuse by name.
    fn target(&self, head: &CommitId) -> Result<Target> {
        match &self.ledger.generation.target {
            Some(target) => Ok(Target { head: head.clone(), ..target.clone() }),
            None => self.span(head)?.target(&self.site.repo),
        }
    }
}

/// For a branch whose ledger has no head yet. A pull request's is found when the forge is first asked.
fn earlier_ledger(site: &Site, identity: &Identity) -> Result<Option<Ledger>> {
    let known = site.store.find(&identity.change)?;
    let (ChangeId::Branch(branch), None) =
        (&identity.change, known.as_ref().and_then(Ledger::head))
    else {
        return Ok(None);
    };
    let Some(head) = site.repo.resolve(&branch.to_ref())? else { return Ok(None) };
    earlier::find(site, &Span::new(site, identity, head)?, None)
}
