//! Sends a request, and says how far a failed one got and whether its fault will pass.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use git_gate_core::{Code, FaultKind, Refusal, text};
use git_gate_repo::{environment, network};
use jiff::Timestamp;
use serde_json::Value;
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy, SendBody};

use super::endpoint::Endpoint;
use super::stream;
use crate::provider_fault::ProviderFault;
use crate::{Failure, Reach, redact};

/// A limit that lasts longer is one on usage, and not on the rate.
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CONNECT_TIME: Duration = Duration::from_secs(30);
const ANSWER_LIMIT: u64 = 64 << 20;

struct Reply {
    status: u16,
    retry_after: Option<Timestamp>,
    /// Without the key.
    body: String,
}

/// The body of a successful answer.
pub(super) fn send(
    endpoint: &Endpoint,
    request: &Value,
    timeout: Duration,
) -> Result<String, Failure> {
    let post = |request: &Value| post(endpoint, request.to_string().as_bytes(), timeout);
    let mut reply = post(&stream::request(endpoint.provider, request))?;
    if reply.refuses_to_stream() {
        reply = post(request)?;
    }
    if (200..300).contains(&reply.status) { Ok(reply.body) } else { Err(reply.failure(endpoint)) }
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
    let retry_after = header.and_then(|header| network::retry_after(header, environment::now()));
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

fn broken(endpoint: &Endpoint, error: &ureq::Error, reach: Reach) -> Failure {
    let kind = match error {
        // A certificate that is not trusted, or a server that does not speak TLS.
        ureq::Error::Io(cause) if cause.kind() == ErrorKind::InvalidData => FaultKind::Lasting,
        ureq::Error::Tls(_) | ureq::Error::Rustls(_) | ureq::Error::BadUri(_) => FaultKind::Lasting,
        _ => FaultKind::Passing(None),
    };
    let (host, error) = (endpoint.host(), endpoint.without_key(&error.to_string()));
    let refusal = match reach {
        Reach::Unknown => unknown(&format!("{host} was sent the request, and then: {error}")),
        Reach::Unsent | Reach::Answered | Reach::InvalidFail => Refusal::new(
            Code::ApiUnreachable,
            format!("cannot reach {host}: {error}"),
            "check the network, `base_url` and that the server is up, then run the command again",
        )
        .of_kind(kind),
    };
    Failure { refusal, reach, invalid: None }
}

fn unknown(what: &str) -> Refusal {
    let message = format!("{what}; the outcome is unknown, so it is not sent again");
    Refusal::new(Code::ApiOutcomeUnknown, message, "git gate api reconcile")
}

impl Reply {
    /// Some accounts and servers may not stream.
    fn refuses_to_stream(&self) -> bool {
        matches!(self.status, 400 | 404..500)
            && self.limit().is_none()
            && self.said().contains("stream")
    }

    fn said(&self) -> String {
        let json: Value = serde_json::from_str(&self.body).unwrap_or_default();
        json["error"]["message"]
            .as_str()
            .or(json["error"].as_str())
            .unwrap_or(&self.body)
            .to_owned()
    }

    /// A usage limit, a rate limit or an overload.
    fn limit(&self) -> Option<ProviderFault> {
        let in_words = ProviderFault::read(&self.body);
        let until = self.retry_after.or(in_words.and_then(|it| it.until));
        let code = match self.status {
            402 => Code::UsageLimit,
            429 if until.is_some_and(|time| time > environment::now() + LONGEST_WAIT) => {
                Code::UsageLimit
            }
            400..500 if in_words.is_some_and(|it| it.code == Code::UsageLimit) => Code::UsageLimit,
            429 | 503 | 529 => Code::ApiBusy,
            _ => return None,
        };
        Some(ProviderFault { code, until })
    }

    fn failure(&self, endpoint: &Endpoint) -> Failure {
        let said = text::clip(&text::line(&redact(&self.said())), 400);
        let colon = if said.is_empty() { "" } else { ": " };
        let message = format!("{} answered {}{colon}{said}", endpoint.host(), self.status);
        if let Some(limit) = self.limit() {
            return Failure::unsent(limit.refusal(message));
        }
        let refused = |code, hint: &str| Failure::unsent(Refusal::new(code, &message, hint));
        match self.status {
            401 | 403 => {
                refused(Code::ApiKeyRefused, &format!("check the key in {}", endpoint.key_variable))
            }
            ..500 => refused(
                Code::ApiRefused,
                "check the account, and `model`, `base_url` and `max_tokens` in the policy",
            ),
            500 | 501 => {
                let fault = ProviderFault { code: Code::ApiFailed, until: self.retry_after };
                Failure::answered(fault.refusal(message))
            }
            // A gateway gave up, and the model behind it may still be at work.
            _ => Failure { refusal: unknown(&message), reach: Reach::Unknown, invalid: None },
        }
    }
}
