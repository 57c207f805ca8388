//! Who takes a role, as an orchestrating agent is told.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Policy, Provider, Route};
use crate::id::GateName;
use crate::text::{list, wire_name};
use crate::{Code, Refusal, Result};

const IMPLEMENTER: &str = "implementer";

pub(super) type Models = BTreeMap<GateName, (Provider, Option<String>)>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Routing {
    pub role: String,
    /// `desktop`, `api`, `preset`, `acp`, `run` or `diff-check`.
    pub execution: &'static str,
    /// For a preset, its name.
    pub provider: String,
    pub model: String,
    pub command: Option<String>,
    /// The `execution` that is tried next, or `none`.
    pub fallback: &'static str,
    pub fallback_before_provider_ack_only: bool,
    /// No policy key sets these two. Callers read them all the same.
    pub effort: &'static str,
    pub allowed_tools: [&'static str; 0],
}

impl Policy {
    pub fn routing(&self, role: &str) -> Result<Routing> {
        let gate = GateName::from_role(role)?;
        let chain = match self.reviewers.get(&gate) {
            Some(chain) => chain.as_slice(),
            None if role == IMPLEMENTER => self.implementer.as_slice(),
            None if gate.is_design() => &[],
            None => {
                let gates = self.gates.iter().map(GateName::role);
                let roles = list(gates.chain([GateName::design_review().role(), IMPLEMENTER]));
                let message = format!("the policy has no role {role}");
                return Err(Refusal::new(Code::NoRole, message, format!("name one of: {roles}")));
            }
        };
        let route = chain.first().map_or(&Route::Desktop, |reviewer| &reviewer.route);
        let (provider, model) = if route.is_outside() {
            let (provider, model) = self.desktop_models.get(&gate).cloned().unwrap_or_default();
            (wire_name(&provider), model)
        } else {
            route.provider_and_model()
        };
        let fallback = chain.get(1).map(|reviewer| reviewer.route.execution());
        Ok(Routing {
            role: gate.role().to_owned(),
            execution: route.execution(),
            provider,
            model: model.unwrap_or_default(),
            command: route.command().cloned(),
            fallback: fallback.unwrap_or("none"),
            fallback_before_provider_ack_only: fallback.is_some() && route.api().is_some(),
            effort: "",
            allowed_tools: [],
        })
    }
}
