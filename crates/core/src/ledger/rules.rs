//! The part of a policy that the machine needs, kept in the ledger so that replay needs no policy.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::{Digest, GateName};
use crate::policy::{OnRebase, Policy};
use crate::{Cost, is_unset};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    /// Where the policy was read, for people.
    pub source: String,
    pub digest: Digest,
    pub gates: BTreeMap<GateName, Gate>,
    pub max_repair_cycles: u32,
    pub max_design_rounds: u32,
    pub require_repair_report: bool,
    pub on_rebase: OnRebase,
    /// The digest of the command that runs reviewers' tests, if the policy has one.
    #[serde(default, skip_serializing_if = "crate::is_unset")]
    pub reproduce: Option<Digest>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub max_repair_attempts: Option<u32>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub max_cost: Option<Cost>,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub repair_may_edit_tests: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub kind: Kind,
    /// The digest of who reviews, and how. A PASS does not carry over to another definition.
    pub definition: Digest,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Tool,
    Reviewer,
}

impl Rules {
    pub fn new(policy: &Policy, source: String) -> Self {
        let gate = |name: &GateName| {
            let chain = policy.reviewers.get(name).into_iter().flatten();
            let routes: Vec<_> = chain.map(|reviewer| &reviewer.route).collect();
            let allowed =
                routes.iter().any(|it| it.is_diff_check()).then_some(&policy.diff_check_allow);
            let is_tool = routes.first().is_some_and(|route| route.is_tool());
            let is_set_up = is_tool && routes.iter().any(|it| it.is_a_program());
            let setup = is_set_up.then_some(&policy.setup);
            Gate {
                kind: if is_tool { Kind::Tool } else { Kind::Reviewer },
                definition: policy.digest_of(&(routes, allowed, setup)),
            }
        };
        Self {
            source,
            digest: policy.digest.clone(),
            gates: policy.gates.iter().map(|name| (name.clone(), gate(name))).collect(),
            max_repair_cycles: policy.max_repair_cycles,
            max_design_rounds: policy.max_design_rounds,
            require_repair_report: policy.require_repair_report,
            on_rebase: policy.on_rebase,
            reproduce: policy.reproduce_digest(),
            max_repair_attempts: policy.max_repair_attempts,
            max_cost: policy.max_cost,
            repair_may_edit_tests: policy.repair_may_edit_tests,
        }
    }

    /// A ledger that an earlier version wrote may lack `diff-check` under the same digest.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.digest == other.digest && self.gates.keys().eq(other.gates.keys())
    }

    /// A gate that has left the policy counts as a reviewer, the dearer kind.
    pub fn kind(&self, gate: &GateName) -> Kind {
        self.gates.get(gate).map_or(Kind::Reviewer, |gate| gate.kind)
    }

    pub fn has_security_review(&self) -> bool {
        self.gates.keys().any(GateName::is_security)
    }
}
