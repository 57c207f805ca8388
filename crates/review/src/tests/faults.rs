use git_gate_core::{Code, FaultKind, Refusal};

use super::*;
use crate::implementer::{plan, repair};
use crate::provider_fault::ProviderFault;
use crate::route::review;

const LIMIT: &str = "echo 'Claude AI usage limit reached|9000000000'";

#[test]
fn the_agents_own_words_are_recognised() {
    let read = |said| ProviderFault::read(said).map(|fault| fault.code);
    for (said, code) in [
        ("API Error: 529 Overloaded. This is a server-side issue", Code::ApiBusy),
        ("API Error: Request rejected (429) · Over the limit", Code::ApiBusy),
        ("Server is temporarily limiting requests (not your usage limit)", Code::ApiBusy),
        ("API Error: 500 Oops. This is a server-side issue", Code::ApiFailed),
        (
            "API Error: Connection refused — a firewall or proxy may be blocking it",
            Code::ApiUnreachable,
        ),
        ("Credit balance is too low", Code::UsageLimit),
        ("You're out of extra usage · resets 5pm", Code::UsageLimit),
        ("You've hit your session limit · resets 2:30pm (Pacific/Auckland)", Code::UsageLimit),
        ("You’ve hit your usage limit. Upgrade to Pro", Code::UsageLimit),
        (
            "We’re currently experiencing high demand, which may cause temporary errors.",
            Code::ApiBusy,
        ),
        (
            "unexpected status 503 Service Unavailable: Overloaded, url: http://127.0.0.1",
            Code::ApiBusy,
        ),
        ("exceeded retry limit, last status: 429 Too Many Requests", Code::ApiBusy),
        ("[API Error: Overloaded]", Code::ApiBusy),
        ("{\n  status: 500\n}", Code::ApiFailed),
        ("[API Error: exception TypeError: fetch failed sending request]", Code::ApiUnreachable),
        ("To increase your limits, request a quota increase through AI Studio", Code::ApiBusy),
        ("[API Error: You have exhausted your daily quota on this model.]", Code::UsageLimit),
    ] {
        assert_eq!(read(said), Some(code), "{said}");
    }
    for said in [
        "Failed to authenticate. API Error: 401 Wrong key",
        "unexpected status 401 Unauthorized: Wrong key",
        "I added a rate limit and a usage limit at cart.py:429, and an overloaded method.",
        "FileNotFoundError: cart.py, line 503",
        r#"{"type":"rate_limit_event"}"#,
    ] {
        assert_eq!(read(said), None, "{said}");
    }
}

/// As a reviewer, an implementer and a planner.
fn in_each_role(script: &str) -> [Refusal; 3] {
    let (bench, agent) = (Bench::adding(&[("a", "a")]), running(script, Format::Result));
    [
        review(&agent, bench.job()).unwrap_err().refusal,
        repair(&agent, bench.job()).unwrap_err(),
        plan(&agent, bench.job()).unwrap_err(),
    ]
}

#[test]
fn a_script_fails_with_the_kind_of_its_last_words() {
    let reset = FaultKind::Passing(jiff::Timestamp::from_second(9_000_000_000).ok());
    for (script, code, kind) in [
        (format!("{LIMIT}; echo notice >&2; exit 1"), Code::UsageLimit, reset),
        (format!("{LIMIT} >&2; exit 1"), Code::UsageLimit, reset),
        (format!("{LIMIT}; seq 9; exit 1"), Code::ReviewerFailed, FaultKind::Unknown),
        ("exit 1".into(), Code::ReviewerFailed, FaultKind::Unknown),
        ("echo 'Not logged in'; exit 1".into(), Code::ReviewerFailed, FaultKind::Lasting),
        (format!("{LIMIT}; no-such-agent"), Code::ProgramMissing, FaultKind::Lasting),
    ] {
        for refusal in in_each_role(&script) {
            assert_eq!((refusal.code, refusal.kind), (code, kind), "{script}");
        }
    }
}

#[test]
fn a_result_a_tool_and_a_time_out_are_no_passing_fault() {
    let bench = Bench::adding(&[("a", "a")]);
    let kind = |agent: &Reviewer| review(agent, bench.job()).unwrap_err().refusal.kind;
    let result = r#"echo '{"verdict": "PASS", "summary": "Handles usage limit reached"}'; exit 1"#;
    assert_eq!(kind(&running(result, Format::Result)), FaultKind::Lasting);
    let linter = Format::Sarif { block_on: git_gate_core::policy::Level::Error };
    assert_eq!(kind(&running(&format!("{LIMIT}; exit 2"), linter)), FaultKind::Lasting);
    let slow = running(&format!("{LIMIT}; sleep 600"), Format::Result);
    assert_eq!(kind(&Reviewer { timeout: Duration::from_millis(200), ..slow }), FaultKind::Lasting);
}
