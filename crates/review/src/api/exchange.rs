//! Sends a request. It is sent again only when the provider has said that it did not take it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use git_gate_core::{Code, Refusal, text};
use git_gate_repo::environment;
use serde_json::Value;
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy, SendBody};

use super::endpoint::Endpoint;
use super::stream;
use crate::{Failure, Reach, redact};

const ATTEMPTS: u32 = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CONNECT_TIME: Duration = Duration::from_secs(30);
const ANSWER_LIMIT: u64 = 64 << 20;

struct Reply {
    status: u16,
    retry_after: Option<Duration>,
    /// Without the key.
    body: String,
}

/// The body of a successful answer. `timeout` covers every attempt and every wait.
pub(super) fn send(
    endpoint: &Endpoint,
    request: &Value,
    timeout: Duration,
) -> Result<String, Failure> {
    let (body, started) = (request.to_string(), Instant::now());
    let left = || timeout.saturating_sub(started.elapsed());
    let mut attempts = 0;
    loop {
        let reply = post(endpoint, body.as_bytes(), left())?;
        attempts += 1;
        if (200..300).contains(&reply.status) {
            return Ok(reply.body);
        }
        let wait = reply.retry_after.unwrap_or(Duration::from_secs(1 << (attempts - 1)));
        if !reply.is_busy() || attempts == ATTEMPTS || wait > LONGEST_WAIT || wait >= left() {
            return Err(reply.failure(endpoint, attempts));
        }
        std::thread::sleep(wait);
    }
}

fn post(endpoint: &Endpoint, body: &[u8], timeout: Duration) -> Result<Reply, Failure> {
    let mut request = agent(endpoint, timeout).post(&endpoint.uri);
    for (name, value) in endpoint.headers() {
        request = request.header(name, value);
    }
    let mut unsent = body;
    let sent =
        request.header("content-length", body.len()).send(SendBody::from_reader(&mut unsent));
    let mut response = sent.map_err(|error| {
        // No server acts on a part of a request.
        let reach = if unsent.is_empty() { Reach::Unknown } else { Reach::Unsent };
        broken(endpoint, &error, reach)
    })?;
    let status = response.status();
    let header = response.headers().get("retry-after").and_then(|value| value.to_str().ok());
    let retry_after = header.and_then(delay);
    let body = match response.body_mut().with_config().limit(ANSWER_LIMIT).read_to_vec() {
        Err(error @ ureq::Error::BodyExceedsLimit(_)) if status.is_success() => {
            let hint = "check that `base_url` names a model's server";
            return Err(Failure::answered(Refusal::new(Code::TooLarge, error.to_string(), hint)));
        }
        Err(error) if status.is_success() => return Err(broken(endpoint, &error, Reach::Unknown)),
        body => body.unwrap_or_default(),
    };
    let body = String::from_utf8_lossy(&body);
    // Joined first, because a key may be split between two events.
    let joined = stream::join(&body).map(|answer| answer.to_string());
    let body = endpoint.without_key(joined.as_deref().unwrap_or(&body));
    Ok(Reply { status: status.as_u16(), retry_after, body })
}

/// A new one for each attempt, so that no stale connection blurs whether a request was sent.
fn agent(endpoint: &Endpoint, timeout: Duration) -> Agent {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build())
        .proxy(Proxy::try_from_env().filter(|_| !endpoint.is_loopback()))
        .user_agent(format!("git-gate/{}", git_gate_core::VERSION))
        .http_status_as_error(false)
        // A redirect would take the key and the diff to an address that the policy does not name.
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_global(Some(timeout))
        .build()
        .new_agent()
}

/// `Retry-After` is a number of seconds, or a date.
fn delay(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    Some(then.duration_since(environment::now()).try_into().unwrap_or_default())
}

fn broken(endpoint: &Endpoint, error: &ureq::Error, reach: Reach) -> Failure {
    let (host, error) = (endpoint.host(), endpoint.without_key(&error.to_string()));
    let refusal = match reach {
        Reach::Unknown => unknown(&format!("{host} was sent the request, and then: {error}")),
        Reach::Unsent | Reach::Answered | Reach::InvalidFail => Refusal::new(
            Code::ApiUnreachable,
            format!("cannot reach {host}: {error}"),
            "check the network, `base_url` and that the server is up, then run the command again",
        ),
    };
    Failure { refusal, reach }
}

fn unknown(what: &str) -> Refusal {
    let message = format!("{what}; the outcome is unknown, so it is not sent again");
    Refusal::new(Code::ApiOutcomeUnknown, message, "git gate api reconcile")
}

impl Reply {
    /// A rate limit or an overload, which a short wait may end.
    fn is_busy(&self) -> bool {
        matches!(self.status, 429 | 503 | 529) && !self.is_a_usage_limit()
    }

    /// The account is out of credit, or over a limit that does not reset soon.
    fn is_a_usage_limit(&self) -> bool {
        let says = ["insufficient_quota", "credit balance", "usage limit"];
        self.status == 402
            || (self.status == 429 && self.retry_after > Some(LONGEST_WAIT))
            || (self.status < 500 && says.iter().any(|words| self.body.contains(words)))
    }

    fn failure(&self, endpoint: &Endpoint, attempts: u32) -> Failure {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let said = json["error"]["message"].as_str().or(json["error"].as_str());
        let said = text::clip(&text::line(&redact(said.unwrap_or(&self.body))), 400);
        let times =
            if attempts > 1 { format!(" after {attempts} attempts") } else { String::new() };
        let colon = if said.is_empty() { "" } else { ": " };
        let message = format!("{} answered {}{times}{colon}{said}", endpoint.host(), self.status);
        let refused = |code, hint: &str| Refusal::new(code, &message, hint);
        match self.status {
            _ if self.is_a_usage_limit() => Failure::unsent(refused(
                Code::UsageLimit,
                "wait for the provider's limit to reset, or add credit, then run the command again",
            )),
            _ if self.is_busy() => {
                let wait = self.retry_after.map_or(60, |wait| wait.as_secs().max(1));
                Failure::unsent(refused(
                    Code::ApiBusy,
                    &format!("run the command again in {wait}s"),
                ))
            }
            401 | 403 => Failure::unsent(refused(
                Code::ApiKeyRefused,
                &format!("check the key in {}", endpoint.key_variable),
            )),
            ..500 => Failure::unsent(refused(
                Code::ApiRefused,
                "check the account, and `model`, `base_url` and `max_tokens` in the policy",
            )),
            500 | 501 => Failure::answered(refused(Code::ApiFailed, "run the command again")),
            // A gateway gave up, and the model behind it may still be at work.
            _ => Failure { refusal: unknown(&message), reach: Reach::Unknown },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(delay("7"), Some(Duration::from_secs(7)));
        assert_eq!(delay("0.5"), Some(Duration::from_millis(500)));
        assert_eq!(delay("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
        assert!(delay("Tue, 31 Dec 2999 23:59:59 GMT").unwrap() > LONGEST_WAIT);
        for nonsense in ["-1", "NaN", "soon", ""] {
            assert_eq!(delay(nonsense), None);
        }
    }
}
