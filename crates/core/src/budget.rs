//! What one run has used, and what limits its agents, across all its threads and changes.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use crate::ledger::Usage;
use crate::next::pause;
use crate::policy::{Reviewer, Route};
use crate::totals::Totals;
use crate::{Code, Cost, FaultKind, Refusal, Result};

#[derive(Debug, Default)]
pub struct Budget {
    max_cost: Option<Cost>,
    used: Mutex<BudgetUsed>,
}

#[derive(Debug, Default)]
struct BudgetUsed {
    totals: Totals,
    outages: Vec<Outage>,
}

/// A provider that has reported a limit or an overload. No agent of it starts until the fault's time.
#[derive(Debug)]
struct Outage {
    route: Route,
    fault: Refusal,
    until: Timestamp,
    tries: u32,
}

/// A usage limit that gives no time does not end within seconds.
const FIRST_PAUSE_OF_A_LIMIT: u32 = 7;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

impl Budget {
    pub fn new(max_cost: Option<Cost>) -> Self {
        Self { max_cost, used: Mutex::default() }
    }

    /// Whether no further agent may start.
    pub fn is_spent(&self) -> bool {
        self.max_cost.is_some_and(|most| Cost::reported(self.used().totals.cost_usd) >= most)
    }

    /// Refuses if this agent may not start. Agents that are running are never stopped.
    pub fn check(&self, agent: &Reviewer, now: Timestamp) -> Result<()> {
        let (used, route) = (self.used(), &agent.route);
        let is_on = |it: &&Outage| it.route.shares_provider_with(route) && now < it.until;
        if let Some(Outage { fault, until, .. }) = used.outages.iter().find(is_on) {
            return Err(fault.clone().of_kind(FaultKind::Passing(Some(*until))));
        }
        let cost = Cost::reported(used.totals.cost_usd);
        match self.max_cost.filter(|most| cost >= *most && !route.is_tool()) {
            None => Ok(()),
            Some(most) => Err(Refusal::new(
                Code::CostLimit,
                format!("this run has cost {cost}, and --max-cost is {most}"),
                "run the command again to spend more",
            )),
        }
    }

    /// Counts one run of an agent, however it ended. A fault of its provider gets the time of the next try.
    pub fn charge(
        &self,
        agent: &Reviewer,
        usage: &Usage,
        failure: Option<&mut Refusal>,
        now: Timestamp,
    ) {
        let mut used = self.used();
        if !agent.route.is_tool() {
            used.totals += Totals::of_model_call(usage);
        }
        let earlier =
            used.outages.extract_if(.., |it| it.route.shares_provider_with(&agent.route)).next();
        let is_the_providers = |it: &&mut Refusal| it.code != Code::Io && !agent.route.is_tool();
        let Some(fault @ Refusal { kind: FaultKind::Passing(_), .. }) =
            failure.filter(is_the_providers)
        else {
            // An agent that started before the outage shows nothing of its end.
            return used.outages.extend(earlier.filter(|it| now < it.until));
        };
        // Agents that ran side by side count as one try.
        let tries = earlier.as_ref().map_or(1, |it| it.tries + u32::from(it.until <= now));
        let (steps, longest) = match fault.code {
            Code::UsageLimit => (FIRST_PAUSE_OF_A_LIMIT + tries, LONGEST_PAUSE),
            _ => (tries, LONGEST_PAUSE / 5),
        };
        let until = match fault.kind {
            FaultKind::Passing(Some(asked)) if now < asked => asked,
            _ => now + pause(steps, longest),
        };
        let until = until.max(earlier.map_or(now, |it| it.until));
        fault.kind = FaultKind::Passing(Some(until));
        used.outages.push(Outage {
            route: agent.route.clone(),
            fault: fault.clone(),
            until,
            tries,
        });
    }

    pub fn count_test_run(&self) {
        self.used().totals.test_runs += 1;
    }

    /// The time, model calls, cost and test runs of a run that began at `started`.
    pub fn totals(&self, started: Timestamp, now: Timestamp) -> Totals {
        let duration_ms = now.duration_since(started).as_millis().try_into().unwrap_or(0);
        Totals { duration_ms, ..self.used().totals }
    }

    fn used(&self) -> MutexGuard<'_, BudgetUsed> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::policy::Policy;

    fn agent(command: &str) -> Reviewer {
        let policy = format!("gates: [diff-check]\nimplementer: {{run: {command}}}");
        Policy::parse(policy.as_bytes()).unwrap().implementer.unwrap()
    }

    proptest! {
        #[test]
        fn an_outage_holds_back_its_own_provider_until_its_reset_and_no_longer(
            faults in vec((0..400u64, any::<bool>(), proptest::option::of(1..9000u64)), 1..12),
        ) {
            let (budget, [down, other]) = (Budget::default(), ["down", "other"].map(agent));
            let (mut now, mut reset) = (Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH);
            for (later, is_a_limit, asked) in faults {
                now += Duration::from_secs(later);
                let asked = asked.map(|it| now + Duration::from_secs(it));
                reset = reset.max(asked.unwrap_or(now));
                let code = if is_a_limit { Code::UsageLimit } else { Code::ApiBusy };
                let mut fault = Refusal::new(code, "", "").of_kind(FaultKind::Passing(asked));
                budget.charge(&down, &Usage::default(), Some(&mut fault), now);
                let FaultKind::Passing(Some(until)) = fault.kind else { panic!("{fault:?}") };
                assert!(now < until && reset <= until && until <= reset.max(now + LONGEST_PAUSE));
                assert_eq!(budget.check(&down, now).unwrap_err().kind, fault.kind);
                assert_eq!((budget.check(&down, until), budget.check(&other, now)), (Ok(()), Ok(())));
            }
        }
    }
}
