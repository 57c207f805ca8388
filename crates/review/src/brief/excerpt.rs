//! Cuts a test's or a CI job's log to the part that says what failed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use git_gate_core::text;
use regex::Regex;

use crate::redact;

const LAST_LINES: usize = 60;
/// The most lines taken from around the failures before those.
const EARLIER_LINES: usize = 140;
const LINE_LENGTH: usize = 300;

/// The time that a CI runner puts before each line.
static TIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[0-9-]{10}T[0-9:.]+Z ").expect("it is valid"));

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i-u)\b(?:fail(?:ed|ure|s)?|fatal|panic(?:ked)?|traceback|not ok)\b|error\b";
    Regex::new(words).expect("it is valid")
});

/// The first failures with the lines around them, and the end of the log. Secrets are hidden.
pub fn excerpt(log: &str) -> String {
    let log = redact(&TIME.replace_all(&text::without_colour(text::without_bom(log)), ""));
    let lines: Vec<_> = log.lines().collect();
    // GitHub marks where a step failed, and what follows is the runner cleaning up.
    let end = lines.iter().rposition(|line| line.starts_with("##[error]"));
    let end = end.map_or(lines.len(), |at| at + 1);
    let last = end.saturating_sub(LAST_LINES);
    let mut shown = BTreeSet::new();
    for at in (0..last).filter(|at| FAILURE.is_match(lines[*at])) {
        if shown.len() >= EARLIER_LINES {
            break;
        }
        shown.extend(at.saturating_sub(3)..(at + 12).min(last));
    }
    let (mut cut, mut next) = (String::new(), 0);
    for at in shown.into_iter().chain(last..end) {
        if at > next {
            cut += &format!("[{} left out]\n", text::count(at - next, "line"));
        }
        cut += &format!("{}\n", text::clip(&text::terminal(lines[at]), LINE_LENGTH));
        next = at + 1;
    }
    cut
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn a_long_log_keeps_its_first_failure_and_its_end_and_no_secret() {
        let (quiet, token) = ("test ok\n".repeat(5000), format!("ghp_{}", "a1B2".repeat(9)));
        let cut = excerpt(&format!(
            "{quiet}\x1b[31mAssertionError\x1b[0m: 3 != 4\r\nusing {token}\n{quiet}\
             2026-01-02T03:04:05.678Z ##[error]exit code 1\nPost job cleanup\n"
        ));
        assert!(cut.contains("\nAssertionError: 3 != 4\nusing [redacted]\n"), "{cut}");
        assert!(cut.starts_with("[4997 lines left out]\n"), "{cut}");
        assert!(cut.ends_with("\n##[error]exit code 1\n") && cut.len() < 1000, "{cut}");
    }
}
