//! How long git, gh, tea and other short programs may run.

use std::sync::OnceLock;
use std::time::Duration;

use git_gate_core::{Code, Refusal, Result};

/// Which git config key limits a call.
#[derive(Clone, Copy, Debug)]
pub enum TimeLimit {
    Ordinary,
    /// For a call that may run the user's git hooks, such as a push whose hook runs the tests.
    WithHooks,
}

/// Indexed by [`TimeLimit`].
static CONFIGURED: OnceLock<[Option<Duration>; 2]> = OnceLock::new();

impl TimeLimit {
    /// Reads both keys. The first repository that this process opens decides.
    pub(crate) fn configure(config: impl Fn(&str) -> Option<String>) -> Result<()> {
        let read = |limit: Self| config(limit.key()).map(|text| limit.parse(&text)).transpose();
        let _ = CONFIGURED.set([read(Self::Ordinary)?, read(Self::WithHooks)?]);
        Ok(())
    }

    fn key(self) -> &'static str {
        match self {
            Self::Ordinary => "gate.timeout",
            Self::WithHooks => "gate.hookTimeout",
        }
    }

    fn parse(self, text: &str) -> Result<Duration> {
        let key = self.key();
        humantime::parse_duration(text).ok().filter(|time| !time.is_zero()).ok_or_else(|| {
            let message = format!("git config {key} is {text:?}, which is not a time such as 90s");
            Refusal::new(Code::BadGitConfig, message, format!("set a time: git config {key} 30m"))
        })
    }

    pub(super) fn duration(self) -> Duration {
        let configured = CONFIGURED.get().and_then(|limits| limits[self as usize]);
        configured.unwrap_or_else(|| match self {
            Self::Ordinary => Duration::from_mins(10),
            Self::WithHooks => Duration::from_hours(2).max(Self::Ordinary.duration()),
        })
    }

    pub(super) fn exceeded(self, call: &str) -> Refusal {
        let limit = humantime::format_duration(self.duration());
        let longer = humantime::format_duration(self.duration().saturating_mul(3));
        Refusal::new(
            Code::TimedOut,
            format!("{call} did not finish within {limit}, and was stopped"),
            format!(
                "run the command again, or allow more time: git config {} '{longer}'",
                self.key()
            ),
        )
        .passing()
    }
}
