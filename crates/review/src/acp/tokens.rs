//! Adds up the tokens and the cost that an agent reports.

use git_gate_acp::schema::{self, Cost};

use crate::usage::Usage;

#[derive(Default)]
pub(super) struct Tokens {
    /// Copilot gives the session's totals after each turn, where others give the turn's.
    pub turns_give_totals: bool,
    of_turns: Option<(u64, u64)>,
    /// Qwen Code reports each request to its model instead.
    of_requests: Option<(u64, u64)>,
    cost_usd: Option<f64>,
}

impl Tokens {
    pub fn add_turn(&mut self, usage: &schema::Usage) {
        self.of_turns = Some(plus(self.of_turns.filter(|_| !self.turns_give_totals), usage));
    }

    pub fn add_request(&mut self, usage: &schema::Usage) {
        self.of_requests = Some(plus(self.of_requests, usage));
    }

    /// An agent that knows no price for its model reports 0.
    pub fn set_cost(&mut self, so_far: &Cost) {
        if so_far.currency == "USD" && so_far.amount > 0.0 {
            self.cost_usd = Some(so_far.amount);
        }
    }

    pub fn usage(&self) -> Usage {
        let (input_tokens, output_tokens) = self.of_turns.or(self.of_requests).unzip();
        Usage { input_tokens, output_tokens, cost_usd: self.cost_usd, ..Usage::default() }
    }
}

/// Input includes cached tokens, and output thinking. Some agents count those only in the total.
fn plus(so_far: Option<(u64, u64)>, usage: &schema::Usage) -> (u64, u64) {
    let written = usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or_default());
    let input = usage.input_tokens.max(usage.total_tokens.saturating_sub(written));
    let output = usage.output_tokens.max(usage.total_tokens.saturating_sub(input));
    let so_far = so_far.unwrap_or_default();
    (so_far.0.saturating_add(input), so_far.1.saturating_add(output))
}
