//! Reviews through Anthropic's Messages API, or OpenAI-compatible chat completions.

mod endpoint;
mod exchange;
mod retry;
mod stream;
mod wire;

use std::path::Path;
use std::time::Duration;

use git_gate_core::formats::{ResultVersion, ReviewResult, schema};
use git_gate_core::id::GateName;
use git_gate_core::policy::{Api, Reviewer};
use git_gate_core::{Refusal, Result, text};
use git_gate_repo::files::{self, At};
use serde_json::Value;

use self::endpoint::Endpoint;
use crate::prompt::{self, Access};
use crate::route::Backend;
use crate::{AgentJob, Failure, describe, redact, reply, usage};

const REQUEST: &str = "request.json";
const ANSWER: &str = "answer.json";

/// The body of the request, which holds no key.
pub fn payload(api: &Api, job: AgentJob<'_>, version: ResultVersion) -> Result<Value> {
    Ok(request(api, job, &prompt::diff_for_api(api, job)?, version))
}

fn request(api: &Api, job: AgentJob<'_>, diff: &[u8], version: ResultVersion) -> Value {
    let prompt = prompt::for_reviewer(job, diff, Access::PromptOnly, version);
    wire::request(api, &schema::review_result(Some(job.gate), version), &prompt)
}

impl Backend for &Api {
    fn name(&self) -> String {
        format!("{} API {}", text::wire_name(&self.provider), self.model)
    }

    fn check_installed(&self, _: &Path) -> Result<()> {
        Endpoint::of(self).map(drop)
    }

    fn diff_limit(&self) -> u64 {
        prompt::MODEL_LIMIT
    }

    fn review(&self, entry: &Reviewer, job: AgentJob<'_>) -> Result<ReviewResult, Failure> {
        let diff = prompt::diff_for(entry, job).map_err(Failure::unsent)?;
        let request = request(self, job, &diff, entry.asked_version());
        send_by(exchange::send, entry, self, &request, job.scratch, job.gate)
    }
}

/// Sends a request such as [`payload`] makes, and again while the provider is busy. This is for
/// `git gate api run`, which has no fallback and no scheduler.
pub fn send(
    reviewer: &Reviewer,
    api: &Api,
    request: &Value,
    scratch: &Path,
    gate: &GateName,
) -> Result<ReviewResult, Failure> {
    send_by(retry::send, reviewer, api, request, scratch, gate)
}

fn send_by(
    send: fn(&Endpoint, &Value, Duration) -> Result<String, Failure>,
    reviewer: &Reviewer,
    api: &Api,
    request: &Value,
    scratch: &Path,
    gate: &GateName,
) -> Result<ReviewResult, Failure> {
    let endpoint = Endpoint::of(api).map_err(Failure::unsent)?;
    files::write(&scratch.join(REQUEST), request.to_string()).map_err(Failure::unsent)?;
    let named = |failure: Failure| Failure {
        refusal: failure.refusal.during(describe(reviewer)),
        ..failure
    };
    let answer = send(&endpoint, request, reviewer.timeout);
    // It has been paid for, so it is made to survive a crash before anything else is done.
    files::replace(&scratch.join(ANSWER), answer.map_err(named)?, 0o666)
        .map_err(Failure::answered)
        .and_then(|()| read(scratch, gate))
        .map_err(named)
}

/// The provider's answer, if one was saved in the attempt's folder.
pub fn saved_result(scratch: &Path, gate: &GateName) -> Result<Option<ReviewResult>, Failure> {
    scratch.join(ANSWER).exists().then(|| read(scratch, gate)).transpose()
}

fn read(scratch: &Path, gate: &GateName) -> Result<ReviewResult, Failure> {
    let json = |name: &str| -> Result<Value, Failure> {
        let path = scratch.join(name);
        let bytes = std::fs::read(&path).at("read", &path).map_err(Failure::answered)?;
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    };
    let (request, answer) = (json(REQUEST)?, json(ANSWER)?);
    usage::save(scratch, &usage::of(&answer["usage"], &answer["usage"]["cost"]));
    let blame = |why: Refusal| {
        let hint = format!("{}; the answer is in {}", why.hint, files::word(&scratch.join(ANSWER)));
        Refusal { message: redact(&why.message), hint, ..why }
    };
    let ended = wire::check_finished(&request, &answer).map_err(blame);
    reply::verdict(&wire::text(&answer), ended, gate, blame)
}
