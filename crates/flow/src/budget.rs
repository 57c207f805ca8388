//! What limits the agents of one run, across all its threads and changes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use git_gate_core::ledger::Usage;
use git_gate_core::policy::{Reviewer, Route};
use git_gate_core::{Code, Cost, Refusal, Result};

#[derive(Debug, Default)]
pub struct Budget {
    max_cost: Option<Cost>,
    used: Mutex<Used>,
}

#[derive(Debug, Default)]
struct Used {
    cost: Cost,
    /// The agents whose provider has reported a usage limit, and what it said.
    limited: Vec<(Route, Refusal)>,
}

impl Budget {
    pub fn new(max_cost: Option<Cost>) -> Self {
        Self { max_cost, used: Mutex::default() }
    }

    pub fn is_capped(&self) -> bool {
        self.max_cost.is_some()
    }

    /// What agents have reported so far.
    pub fn cost(&self) -> Cost {
        self.used().cost
    }

    /// Refuses if this agent may not start. Agents that are running are never stopped.
    pub(crate) fn check(&self, agent: &Reviewer) -> Result<()> {
        let (used, route) = (self.used(), &agent.route);
        if let Some((_, limit)) = used.limited.iter().find(|(it, _)| is_one_provider(it, route)) {
            return Err(limit.clone());
        }
        match self.max_cost.filter(|most| used.cost >= *most && !route.is_tool()) {
            None => Ok(()),
            Some(most) => Err(Refusal::new(
                Code::CostLimit,
                format!("this run has cost {}, and --max-cost is {most}", used.cost),
                "run the command again to spend more",
            )),
        }
    }

    /// Counts one run of an agent, however it ended.
    pub(crate) fn charge(&self, agent: &Reviewer, usage: &Usage, failure: Option<&Refusal>) {
        let mut used = self.used();
        used.cost = used.cost.plus(Cost::reported(usage.cost_usd));
        let limit = failure.filter(|failure| failure.code == Code::UsageLimit);
        used.limited.extend(limit.map(|limit| (agent.route.clone(), limit.clone())));
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A fallback with another provider may still run.
fn is_one_provider(a: &Route, b: &Route) -> bool {
    match (a, b) {
        (Route::Preset(a), Route::Preset(b)) => a.vendor == b.vendor,
        (Route::Api(a), Route::Api(b)) => (a.provider, &a.base_url) == (b.provider, &b.base_url),
        _ => a == b,
    }
}
