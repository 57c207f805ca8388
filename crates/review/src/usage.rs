//! The tokens and the cost that an agent or an API reported.
//!
//! They are saved in the attempt's folder, so they are known however the attempt ends.

use std::path::Path;

pub(crate) use git_gate_core::ledger::Usage;
use git_gate_repo::files;
use serde_json::Value;

const FILE: &str = "usage.json";

/// What was reported for the attempt in this folder. Empty if nothing was.
pub fn reported_usage(scratch: &Path) -> Usage {
    let saved = files::read_limited(&scratch.join(FILE), 4096).unwrap_or_default();
    serde_json::from_slice(&saved).unwrap_or_default()
}

/// A full disk must not cost the verdict, so a failure to save is not an error.
pub(crate) fn save(scratch: &Path, usage: &Usage) {
    let _ = files::write(&scratch.join(FILE), serde_json::to_vec(usage).unwrap_or_default());
}

/// `tokens` is a `usage` object of Anthropic, OpenAI or Gemini CLI. Input includes cached tokens.
pub(crate) fn of(tokens: &Value, cost_usd: &Value) -> Usage {
    let sum = |keys: &[&str]| {
        keys.iter().filter_map(|key| tokens[key].as_u64()).reduce(u64::saturating_add)
    };
    // Only Anthropic counts cached tokens apart from the rest.
    let anthropic = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Usage {
        input_tokens: sum(&["prompt_tokens"]).or(sum(&anthropic)),
        output_tokens: sum(&["completion_tokens"]).or(sum(&["output_tokens"])),
        cost_usd: cost_usd.as_f64().filter(|cost| *cost >= 0.0),
        ..Usage::default()
    }
}
