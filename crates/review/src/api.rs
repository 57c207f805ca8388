//! Reviews through Anthropic's Messages API, or OpenAI-compatible chat completions.

mod endpoint;
mod exchange;
mod wire;

use std::path::Path;

use git_gate_core::formats::ReviewResult;
use git_gate_core::id::GateName;
use git_gate_core::policy::{Api, Reviewer};
use git_gate_core::{Refusal, Result};
use git_gate_repo::files::{self, At};
use serde_json::Value;

use self::endpoint::Endpoint;
use crate::prompt::{self, Access};
use crate::{Answer, Failure, Job, describe, redact, reply};

const REQUEST: &str = "request.json";
const ANSWER: &str = "answer.json";

/// The body of the request, which holds no key.
pub fn payload(api: &Api, job: Job<'_>) -> Result<Value> {
    Ok(request(api, job, &prompt::diff_for_api(api, job)?))
}

fn request(api: &Api, job: Job<'_>, diff: &[u8]) -> Value {
    wire::request(api, job.gate, &prompt::for_reviewer(job, diff, Access::PromptOnly))
}

pub(crate) fn check_key(api: &Api) -> Result<()> {
    Endpoint::of(api).map(drop)
}

pub(crate) fn review(
    reviewer: &Reviewer,
    api: &Api,
    job: Job<'_>,
) -> Result<Answer<ReviewResult>, Failure> {
    let diff = prompt::diff_for(reviewer, job).map_err(Failure::unsent)?;
    send(reviewer, api, &request(api, job, &diff), job.scratch, job.gate)
}

/// Sends a request such as [`payload`] makes.
pub fn send(
    reviewer: &Reviewer,
    api: &Api,
    request: &Value,
    scratch: &Path,
    gate: &GateName,
) -> Result<Answer<ReviewResult>, Failure> {
    let (endpoint, body) = (Endpoint::of(api).map_err(Failure::unsent)?, request.to_string());
    files::write(&scratch.join(REQUEST), &body).map_err(Failure::unsent)?;
    let named = |refusal: Refusal| refusal.during(describe(reviewer));
    let answer = exchange::send(&endpoint, body.as_bytes(), reviewer.timeout)
        .map_err(|failure| Failure { refusal: named(failure.refusal), ..failure })?;
    // It has been paid for, so it is made to survive a crash before anything else is done.
    files::replace(&scratch.join(ANSWER), answer, 0o666)
        .and_then(|()| read(scratch, gate))
        .map_err(|refusal| Failure::answered(named(refusal)))
}

/// The provider's answer, if one was saved in the attempt's folder.
pub fn saved_result(scratch: &Path, gate: &GateName) -> Result<Option<Answer<ReviewResult>>> {
    scratch.join(ANSWER).exists().then(|| read(scratch, gate)).transpose()
}

fn read(scratch: &Path, gate: &GateName) -> Result<Answer<ReviewResult>> {
    let (request, answer) = (scratch.join(REQUEST), scratch.join(ANSWER));
    let json = |path: &Path| -> Result<Value> {
        Ok(serde_json::from_slice(&std::fs::read(path).at("read", path)?).unwrap_or_default())
    };
    let said = wire::answer(&json(&request)?, &json(&answer)?);
    said.and_then(|said| said.try_map(|text| reply::result(&text, gate))).map_err(|why| {
        let hint = format!("{}; the answer is in {}", why.hint, files::word(&answer));
        Refusal::new(why.code, redact(&why.message), hint)
    })
}
