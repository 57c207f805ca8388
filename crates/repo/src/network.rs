//! What git, the forges' clients and the agents have in common when a server fails them.

use std::time::Duration;

use jiff::Timestamp;

/// In the words of the system, curl, ssh, Go, Node and reqwest.
const NO_CONNECTION: &[&str] = &[
    "bad record mac",
    "broken pipe",
    "connection closed",
    "connection error",
    "connection refused",
    "connection reset",
    "connection timed out",
    "could not resolve host",
    "deadline exceeded",
    "dial tcp",
    "eai_again",
    "econnrefused",
    "econnreset",
    "empty reply from server",
    "enotfound",
    "error connecting to",
    "error sending request",
    "etimedout",
    "failed to connect",
    "failure in name resolution",
    "fetch failed",
    "handshake timeout",
    "i/o timeout",
    "name or service not known",
    "network is unreachable",
    "no route to host",
    "nodename nor servname",
    "operation timed out",
    "request timed out",
    "socket hang up",
    "stream disconnected",
    "unable to connect",
    "unexpected disconnect",
];

/// Whether a program's output says that it had no connection, or lost one.
pub fn is_connection_fault(said: &str) -> bool {
    let said = said.to_lowercase();
    // Only at the start of a word: Python's `FileNotFoundError` holds `enotfound`.
    let starts_a_word = |(at, _)| !said[..at].ends_with(char::is_alphabetic);
    NO_CONNECTION.iter().any(|words| said.match_indices(words).any(starts_a_word))
}

/// The time that a `Retry-After` header names, in seconds or as a date, if it is still to come.
pub fn retry_after(header: &str, now: Timestamp) -> Option<Timestamp> {
    let time = match header.trim().parse() {
        Ok(seconds) => now.checked_add(Duration::try_from_secs_f64(seconds).ok()?),
        Err(_) => jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header),
    };
    time.ok().filter(|time| *time > now)
}

/// The hint of a passing fault.
pub fn when_to_retry(time: Option<Timestamp>) -> String {
    let when = time.map_or("in a while".to_owned(), |time| format!("after {time:.0}"));
    format!("run the command again {when}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_lookup_is_a_connection_fault_in_each_systems_words() {
        for said in [
            "[Errno -3] Temporary failure in name resolution",
            "[Errno -2] Name or service not known",
            "[Errno 8] nodename nor servname provided, or not known",
        ] {
            assert!(is_connection_fault(said), "{said}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = Timestamp::from_second(60).unwrap();
        let read = |header| retry_after(header, now).map(Timestamp::as_millisecond);
        assert_eq!(read("7"), Some(67_000));
        assert_eq!(read("0.5"), Some(60_500));
        assert_eq!(read("Thu, 01 Jan 1970 00:02:00 GMT"), Some(120_000));
        for no_time in ["Thu, 01 Jan 1970 00:00:30 GMT", "0", "-1", "1e18", "NaN", "soon", ""] {
            assert_eq!(read(no_time), None, "{no_time}");
        }
    }
}
