//! Recognises a provider's passing faults. Agents pass them on as prose, with no code.

mod reset_time;

use std::sync::LazyLock;

use git_gate_core::{Code, FaultKind, Refusal};
use git_gate_repo::{environment, network};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::RegexSet;

/// The first that matches decides. A script's output may be about anything, so a bare number or
/// "rate limit" is not enough.
const FAULTS: [(Code, &str); 4] = [
    (Code::ApiBusy, "not your usage limit"),
    (
        Code::UsageLimit,
        r"usage.limit.(reached|exceeded|has been)|(hit|reached) your .{0,30}limit|(hour|session|daily|weekly|monthly) limit reached|out of (extra usage|usage|credits)|credit balance|insufficient_quota|quota exceeded|(exceeded|exhausted) your .{0,20}(quota|capacity)|reached .{0,30}usage limit",
    ),
    (
        Code::ApiBusy,
        r"rate.limit(ed\b|.(error|exceeded|reached))|exceed.{0,30}rate limit|too many requests|(status|code|error|http|rejected)\W{1,4}(429|503|529)\b|overloaded_error|\b(is|are|error:|529) overloaded|\Woverloaded\W*$|^overloaded|high demand|at capacity|service unavailable|resource.exhausted|request a quota increase",
    ),
    (
        Code::ApiFailed,
        r#"(status|code|error|http)\W{1,4}5\d\d\b|internal server error|bad gateway|gateway time.?out|"type": ?"(api|server)_error""#,
    ),
];

/// A fault that ends by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProviderFault {
    pub code: Code,
    pub until: Option<Timestamp>,
}

impl ProviderFault {
    pub fn read(said: &str) -> Option<Self> {
        static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
            RegexSet::new(FAULTS.map(|(_, words)| format!("(?im){words}")))
                .expect("the patterns are valid")
        });
        let code = PATTERNS.matches(said).iter().next().map(|first| FAULTS[first].0);
        let code = code.or(network::is_connection_fault(said).then_some(Code::ApiUnreachable))?;
        let now = environment::now().to_zoned_datetime(TimeZone::system());
        Some(Self { code, until: reset_time::find(said, &now) })
    }

    pub fn refusal(self, message: impl Into<String>) -> Refusal {
        let first = match self.code {
            Code::UsageLimit => "wait for the provider's limit to reset, or add credit, and ",
            Code::ApiUnreachable => "check the network, and ",
            _ => "",
        };
        let hint = format!("{first}{}", network::when_to_retry(self.until));
        Refusal::new(self.code, message, hint).of_kind(FaultKind::Passing(self.until))
    }
}
