//! The log of commands that `--verbose` shows. It never holds their input or environment.

use std::fmt::Display;
use std::sync::OnceLock;
use std::time::Instant;

use git_gate_core::text;

use super::Command;

static WRITER: OnceLock<fn(&str)> = OnceLock::new();

/// From now on, `write` gets a line for each command that ends or takes long.
pub fn log_commands(write: fn(&str)) {
    let _ = WRITER.set(write);
}

impl Command {
    pub(super) fn log(&self, state: impl Display, started: Instant) {
        let Some(write) = WRITER.get() else { return };
        let words = [&self.program].into_iter().chain(&self.args);
        let words = words.map(|word| text::shell(&without_logins(&word.to_string_lossy())));
        let seconds = started.elapsed().as_secs_f64();
        write(&format!("[{seconds:.3}s, {state}] {}", words.collect::<Vec<_>>().join(" ")));
    }
}

/// Hides the user and the password of each URL. The user is often a token.
fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |hidden, rest| {
        let authority = rest.split(['/', ' ']).next().unwrap_or_default();
        match authority.rfind('@') {
            Some(end) => format!("{hidden}://[redacted]{}", &rest[end..]),
            None => format!("{hidden}://{rest}"),
        }
    })
}

#[test]
fn a_login_is_hidden_and_the_rest_of_a_url_is_kept() {
    assert_eq!(
        without_logins("get https://me:p@ss@example.invalid/a@b file:///c@d"),
        "get https://[redacted]@example.invalid/a@b file:///c@d"
    );
}
