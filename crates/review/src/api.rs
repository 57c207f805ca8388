//! Reviews through a provider's HTTP API.

use std::path::Path;

use git_gate_core::formats::ReviewResult;
use git_gate_core::id::GateName;
use git_gate_core::policy::Api;
use git_gate_core::{Refusal, Result};
use serde_json::Value;

use crate::{Answer, Job};

pub fn payload(_: &Api, _: Job<'_>) -> Result<Value> {
    Err(Refusal::new("unsupported", "there is no API route", "use a `run:` reviewer"))
}

pub fn saved_result(_: &Path, _: &GateName) -> Result<Option<Answer<ReviewResult>>> {
    Ok(None)
}
