//! A forge's HTTP answer as its client prints it, and what kind of fault a refusal is.

use git_gate_core::{Code, FaultKind, Refusal, text};
use git_gate_repo::network;
use jiff::Timestamp;
use serde_json::Value;

pub(crate) struct Answer {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A call to a forge that failed.
#[derive(Clone, Debug)]
pub struct FailedCall {
    pub refusal: Refusal,
    /// `None` without an answer. GraphQL refuses with 200.
    pub status: Option<u16>,
    /// From `Retry-After`, or the reset of a limit that is spent.
    pub retry_after: Option<Timestamp>,
    pub cause: FailureCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureCause {
    /// Nothing was done, and a later try may work.
    NotNow,
    /// The request may have been carried out, or may still be.
    OutcomeUnknown,
    NotFound,
    Forbidden,
    /// gh's token cannot read that.
    Token,
    /// The forge will not do it to the pull request as it is.
    Refused,
    /// It wants the branch up to date first.
    Behind,
    /// The pull request is in one of GitHub's own stacks.
    InStack,
    Other,
}

impl From<Refusal> for FailedCall {
    fn from(refusal: Refusal) -> Self {
        let was_cut_off = refusal.is_passing() || refusal.code == Code::TimedOut;
        let cause = if was_cut_off { FailureCause::OutcomeUnknown } else { FailureCause::Other };
        Self { refusal, status: None, retry_after: None, cause }
    }
}

impl FailedCall {
    /// Not `From`: a second way into `Refusal` would keep other crates from inferring error types.
    pub fn refusal(self) -> Refusal {
        self.refusal
    }
}

/// The causes that share a status with others, and that only the forge's words tell apart.
const WORDS: [(&[u16], &str, FailureCause); 11] = [
    (&[405], "base branch was modified", FailureCause::NotNow),
    (&[409], "merge push out of date", FailureCause::NotNow),
    (&[405], "try again later", FailureCause::NotNow),
    (&[405], "merge already in progress", FailureCause::OutcomeUnknown),
    (&[200], "something went wrong", FailureCause::OutcomeUnknown),
    (&[200], "could not resolve to a pullrequest", FailureCause::NotFound),
    (&[200, 403], "not accessible by personal access token", FailureCause::Token),
    (&[405], "is behind", FailureCause::Behind),
    (&[200, 403, 422], "part of a stack", FailureCause::InStack),
    (&[200, 403, 422], "stacked p", FailureCause::InStack),
    (&[200, 403], "asynchronous merge", FailureCause::InStack),
];

impl Answer {
    /// Reads a status line, headers, an empty line and a body. Notices may come first.
    pub fn parse(printed: &[u8]) -> Option<Self> {
        let mut lines = printed.split_inclusive(|byte| *byte == b'\n');
        let first = lines.find(|line| line.starts_with(b"HTTP/"))?;
        let status = String::from_utf8_lossy(first).split_whitespace().nth(1)?.parse().ok()?;
        let headers = lines.by_ref().map_while(|line| {
            let line = String::from_utf8_lossy(line);
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
        });
        Some(Self { status, headers: headers.collect(), body: lines.collect::<Vec<_>>().concat() })
    }

    pub fn with_body(self, body: Vec<u8>) -> Self {
        Self { body, ..self }
    }

    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// For an answer that is an error. `hint` is for a lasting one.
    pub fn failure(&self, host: &str, hint: String, now: Timestamp) -> FailedCall {
        let reason = self.reason();
        let cause = self.cause(&reason.to_lowercase());
        let status =
            if self.is_success() { String::new() } else { format!(" (HTTP {})", self.status) };
        let message = format!("{host} answered: {}{status}", text::clip(&reason, 1000));
        let passes = matches!(cause, FailureCause::NotNow | FailureCause::OutcomeUnknown);
        let retry_after = self.retry_after(now).filter(|_| passes);
        let (kind, hint) = match passes {
            true => (FaultKind::Passing(retry_after), network::when_to_retry(retry_after)),
            false => (FaultKind::Lasting, hint),
        };
        let refusal = Refusal::new(Code::ForgeFailed, message, hint).of_kind(kind);
        FailedCall { refusal, status: Some(self.status), retry_after, cause }
    }

    /// A 422's message is only "Validation Failed", and GraphQL has nothing but `errors`.
    fn reason(&self) -> String {
        let json = self.json();
        let detail = |error: &Value| match error["message"].as_str().or(error.as_str()) {
            Some(message) => Some(message.to_owned()),
            None => Some(format!("{} is {}", error["field"].as_str()?, error["code"].as_str()?)),
        };
        let errors = json["errors"].as_array().into_iter().flatten();
        let parts: Vec<_> = [&json["message"], &json["details"]]
            .into_iter()
            .chain(errors)
            .filter_map(detail)
            .collect();
        if parts.is_empty() { "an error".to_owned() } else { parts.join(": ") }
    }

    fn cause(&self, reason: &str) -> FailureCause {
        let is_limited = reason.contains("rate limit");
        let said = WORDS.iter().find(|it| it.0.contains(&self.status) && reason.contains(it.1));
        match self.status {
            200 if is_limited || self.json()["errors"][0]["type"] == "RATE_LIMITED" => {
                FailureCause::NotNow
            }
            403 if is_limited || self.is_spent() || self.header("retry-after").is_some() => {
                FailureCause::NotNow
            }
            429 => FailureCause::NotNow,
            408 | 500.. => FailureCause::OutcomeUnknown,
            _ if let Some((.., cause)) = said => *cause,
            // An asynchronous merge that was asked for earlier.
            409 if self.json()["status"] == "pending" => FailureCause::OutcomeUnknown,
            403 => FailureCause::Forbidden,
            404 => FailureCause::NotFound,
            200 | 400 | 405 | 409 | 422 => FailureCause::Refused,
            _ => FailureCause::Other,
        }
    }

    fn is_spent(&self) -> bool {
        self.header("x-ratelimit-remaining") == Some("0")
    }

    fn retry_after(&self, now: Timestamp) -> Option<Timestamp> {
        // Every answer of GitHub has the time of the reset, so it counts only when nothing is left.
        let reset = self.header("x-ratelimit-reset").filter(|_| self.is_spent());
        let reset = reset.and_then(|it| Timestamp::from_second(it.parse().ok()?).ok());
        let asked = self.header("retry-after").and_then(|it| network::retry_after(it, now));
        asked.max(reset.filter(|time| *time > now))
    }
}

/// For a client that failed with no answer, or only a part of one. `said` is its own error.
pub(crate) fn unanswered(host: &str, said: &str, hint: String) -> FailedCall {
    let says = |words: &[&str]| words.iter().any(|words| said.contains(words));
    // Go names the request in each error of its transport.
    let in_transport =
        ["Get \"", "Post \"", "Put \"", "Patch \"", "EOF", "stream error", "http2: "];
    let (kind, hint) = if says(&["x509: ", "HTTP response to HTTPS"]) {
        (FaultKind::Lasting, hint)
    } else if says(&in_transport) || network::is_connection_fault(said) {
        (
            FaultKind::Passing(None),
            format!("check the network, and {}", network::when_to_retry(None)),
        )
    } else {
        (FaultKind::Unknown, hint)
    };
    let message = format!("the call to {host} failed: {}", text::clip(said.trim(), 1000));
    let cause = match kind {
        FaultKind::Lasting => FailureCause::Other,
        _ if says(&["dial ", "error connecting to"]) => FailureCause::NotNow,
        _ => FailureCause::OutcomeUnknown,
    };
    FailedCall { cause, ..Refusal::new(Code::ForgeFailed, message, hint).of_kind(kind).into() }
}

/// JSON that ends too soon was cut short on its way.
pub(crate) fn kind_of_bad_json(error: &serde_json::Error) -> FaultKind {
    if error.is_eof() { FaultKind::Passing(None) } else { FaultKind::Lasting }
}
