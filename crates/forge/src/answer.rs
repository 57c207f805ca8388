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

/// A call that failed, for callers to whom some refusals mean something.
#[derive(Debug)]
pub(crate) struct Failed {
    pub refusal: Refusal,
    /// `None` without an answer, and for a passing fault, which says nothing about the request.
    pub status: Option<u16>,
    /// In the forge's own words.
    pub reason: String,
}

impl From<Refusal> for Failed {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, status: None, reason: String::new() }
    }
}

impl Failed {
    /// Not `From`: a second way into `Refusal` would keep other crates from inferring error types.
    pub fn refusal(self) -> Refusal {
        self.refusal
    }

    /// Whether the forge answered with this status, and with any of these words.
    pub fn is(&self, status: u16, words: &[&str]) -> bool {
        self.status == Some(status) && words.iter().any(|words| self.reason.contains(words))
    }

    pub fn with_code(self, code: Code) -> Refusal {
        Refusal { code, ..self.refusal }
    }
}

/// A base that has just moved, Gitea's check of a pull request, and a GraphQL query that broke off.
const PASSING: [(u16, &str); 4] = [
    (405, "base branch was modified"),
    (409, "merge push out of date"),
    (405, "try again later"),
    (200, "something went wrong"),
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
    pub fn failure(&self, host: &str, hint: String, now: Timestamp) -> Failed {
        let reason = self.reason();
        let kind = self.kind(&reason.to_lowercase(), now);
        let status =
            if self.is_success() { String::new() } else { format!(" (HTTP {})", self.status) };
        let message = format!("{host} answered: {}{status}", text::clip(&reason, 1000));
        let (status, hint) = match kind {
            FaultKind::Passing(time) => (None, network::when_to_retry(time)),
            FaultKind::Lasting | FaultKind::Unknown => (Some(self.status), hint),
        };
        Failed {
            refusal: Refusal::new(Code::ForgeFailed, message, hint).of_kind(kind),
            status,
            reason,
        }
    }

    /// A 422's message is only "Validation Failed", and GraphQL has nothing but `errors`.
    fn reason(&self) -> String {
        let json = self.json();
        let detail = |error: &Value| match error["message"].as_str().or(error.as_str()) {
            Some(message) => Some(message.to_owned()),
            None => Some(format!("{} is {}", error["field"].as_str()?, error["code"].as_str()?)),
        };
        let errors = json["errors"].as_array().into_iter().flatten();
        let parts: Vec<_> =
            [&json["message"]].into_iter().chain(errors).filter_map(detail).collect();
        if parts.is_empty() { "an error".to_owned() } else { parts.join(": ") }
    }

    fn kind(&self, reason: &str, now: Timestamp) -> FaultKind {
        let asked = self.header("retry-after");
        // Every answer of GitHub has the time of the reset, so it counts only when nothing is left.
        let is_spent = self.header("x-ratelimit-remaining") == Some("0");
        let reset = self.header("x-ratelimit-reset").filter(|_| is_spent);
        let reset = reset.and_then(|it| Timestamp::from_second(it.parse().ok()?).ok());
        let is_limited = match self.status {
            200 => {
                self.json()["errors"][0]["type"] == "RATE_LIMITED" || reason.contains("rate limit")
            }
            403 => asked.is_some() || is_spent || reason.contains("rate limit"),
            status => status == 429,
        };
        let is_known =
            |(status, words): &(u16, &str)| *status == self.status && reason.contains(words);
        if !(is_limited || matches!(self.status, 408 | 500..) || PASSING.iter().any(is_known)) {
            return FaultKind::Lasting;
        }
        let asked = asked.and_then(|header| network::retry_after(header, now));
        FaultKind::Passing(asked.max(reset.filter(|time| *time > now)))
    }
}

/// For a client that failed with no answer, or only a part of one. `said` is its own error.
pub(crate) fn unanswered(host: &str, said: &str, hint: String) -> Refusal {
    let says = |words: &[&str]| words.iter().any(|words| said.contains(words));
    // Go names the request in each error of its transport.
    let in_transport =
        ["Get \"", "Post \"", "Put \"", "Patch \"", "EOF", "stream error", "http2: "];
    let (kind, hint) = if says(&["x509: ", "escape sequences", "HTTP response to HTTPS"]) {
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
    Refusal::new(Code::ForgeFailed, message, hint).of_kind(kind)
}

/// JSON that ends too soon was cut short on its way.
pub(crate) fn kind_of_bad_json(error: &serde_json::Error) -> FaultKind {
    if error.is_eof() { FaultKind::Passing(None) } else { FaultKind::Lasting }
}
