//! Where a change stands and what comes next, as every ledger command reports it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Design, Kind, Ledger, Scope};
use crate::formats::{Finding, Verdict};
use crate::id::{BranchName, CommitId, GateName, PrNumber};
use crate::key::Key;
use crate::machine::State;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Plan {
    pub pr: Option<PrNumber>,
    pub branch: Option<BranchName>,
    pub state: State,
    pub next_action: State,
    /// From the table of what comes next, which needs more than the ledger.
    pub next_command: Option<String>,
    #[serde(rename = "review_generation")]
    pub review_round: u32,
    #[serde(rename = "generation_head")]
    pub round_head: Option<CommitId>,
    pub next_scope_mode: Scope,
    pub uncertainty_rule: &'static str,
    #[serde(rename = "fix_cycles")]
    pub repair_cycles: u32,
    #[serde(rename = "fix_cycles_remaining")]
    pub repair_cycles_remaining: u32,
    pub max_rounds: u32,
    pub open_blocking: BTreeSet<Key>,
    pub redesign_required: BTreeSet<Key>,
    pub required_gates: Vec<GateName>,
    pub missing_gates: Vec<GateName>,
    pub gate_verdicts: BTreeMap<GateName, Verdict>,
    pub repair_pending_review: bool,
    pub cap_reached: bool,
    pub security_gate_decision: SecurityStatus,
}

/// A command's own fields, in one JSON object with the plan's.
#[derive(Clone, Debug, Serialize)]
pub struct WithPlan<T> {
    #[serde(flatten)]
    pub plan: Plan,
    #[serde(flatten)]
    pub fields: T,
}

/// A derived schema would repeat the plan for every command.
impl<T: JsonSchema> JsonSchema for WithPlan<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}WithPlan", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "allOf": [generator.subschema_for::<Plan>(), T::json_schema(generator)] })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SecurityStatus {
    NotConfigured,
    Missing,
    Required,
    NotRequired,
}

/// What to do next: in words, and as a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hint {
    pub advice: String,
    pub command: Option<String>,
}

impl Hint {
    pub fn new(advice: impl Into<String>, command: impl Into<String>) -> Self {
        Self { advice: advice.into(), command: Some(command.into()) }
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.advice)?;
        self.command.iter().try_for_each(|command| write!(f, ": {command}"))
    }
}

impl Ledger {
    pub fn plan(&self) -> Plan {
        let verdicts =
            self.round.verdicts.iter().filter(|(gate, _)| self.rules.gates.contains_key(*gate));
        let widest = self.required_gates().map(|gate| self.scope(gate)).max();
        Plan {
            pr: self.change().pr(),
            branch: self.identity.branch.clone(),
            state: self.state,
            next_action: if self.state == State::Repair { State::Review } else { self.state },
            next_command: None,
            review_round: self.round.number,
            round_head: self.head().cloned(),
            next_scope_mode: widest.unwrap_or(Scope::FullAuthority),
            uncertainty_rule: if self.has_been_repaired() {
                "advisory-on-doubt"
            } else {
                "investigate-on-doubt"
            },
            repair_cycles: self.spent_cycles,
            repair_cycles_remaining: self.cycles_left(),
            max_rounds: self.max_cycles(),
            open_blocking: self.open_keys(),
            redesign_required: self.redesign_required(),
            required_gates: self.required_gates().cloned().collect(),
            missing_gates: self.missing_gates().cloned().collect(),
            gate_verdicts: verdicts
                .map(|(gate, record)| (gate.clone(), record.effective_verdict))
                .collect(),
            repair_pending_review: self.repair_pending_review,
            cap_reached: self.cycles_left() == 0,
            security_gate_decision: self.security_status(),
        }
    }

    pub fn with_plan<T>(&self, next_command: Option<String>, fields: T) -> WithPlan<T> {
        WithPlan { plan: Plan { next_command, ..self.plan() }, fields }
    }

    pub fn has_been_repaired(&self) -> bool {
        !self.repairs.is_empty()
    }

    /// Whether the round under review still owes that verdict.
    pub fn lacks_diff_check(&self) -> bool {
        let gate = GateName::diff_check();
        self.state == State::Review && self.missing_gates().any(|missing| *missing == gate)
    }

    /// Whether reviewers have passed this round, and only what costs nothing may be left of it.
    pub(super) fn is_reviewed_but_for_diff_check(&self) -> bool {
        let is_undecided = |gate: &GateName| gate.is_security() && self.round.security.is_none();
        self.lacks_diff_check()
            && self.blockers().next().is_none()
            && self.round.verdicts.values().any(|record| record.kind == Kind::Reviewer)
            && self.missing_gates().all(|it| *it == GateName::diff_check() || is_undecided(it))
    }

    pub fn security_status(&self) -> SecurityStatus {
        match &self.round.security {
            _ if !self.rules.has_security_review() => SecurityStatus::NotConfigured,
            None => SecurityStatus::Missing,
            Some(_) if self.security_is_waived() => SecurityStatus::NotRequired,
            Some(_) => SecurityStatus::Required,
        }
    }

    pub fn hint(&self) -> Hint {
        let (run, change) = (self.change().run_command(), self.change().word());
        match self.state {
            State::Review => Hint::new("finish the review", run),
            State::Repair if self.rules.require_repair_report => Hint::new(
                "commit a repair, then report it",
                format!("git gate ledger record-repair {change} --report FILE"),
            ),
            State::Repair => Hint::new("commit a repair, then run", run),
            State::Redesign => {
                Hint::new("write a plan for what survived, then run", format!("{run} --plan FILE"))
            }
            State::EscalateHuman => {
                Hint::new("a person must decide", format!("git gate ledger handoff {change}"))
            }
            State::GatesClear => Hint::new("verify and merge", format!("{run} --merge")),
            State::Merged | State::Closed => Hint {
                advice: format!("nothing is left to do: it is {}", self.state),
                command: None,
            },
        }
    }

    /// Why the loop is with a person.
    pub fn why_escalated(&self) -> String {
        match self.escalations.last() {
            Some(escalation) => escalation.reason.clone(),
            None if self.design_cap_reached() => {
                format!(
                    "{} failed",
                    crate::text::count(self.design_failures as usize, "design review")
                )
            }
            None => format!(
                "blockers are open, and {0} of {0} repair cycles are spent",
                self.spent_cycles
            ),
        }
    }

    /// The key's last design review, if it failed.
    pub fn rejected_design(&self, key: &Key) -> Option<&Design> {
        let last = self.designs.iter().rfind(|design| design.key == *key);
        last.filter(|design| design.verdict == Verdict::Fail)
    }

    /// What the next plans must answer.
    pub fn design_objections(&self) -> Vec<&Finding> {
        let keys = self.redesign_required();
        let rejected = keys.iter().filter_map(|key| self.rejected_design(key));
        rejected.flat_map(|design| &design.findings).collect()
    }

    pub fn redesign_command(&self, key: &Key, verdict: Verdict) -> String {
        format!(
            "git gate ledger redesign {} --key {} --verdict {verdict}",
            self.change().word(),
            key.word()
        )
    }
}
