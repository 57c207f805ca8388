//! The layout of each output, and gh's own words, are those of gh 2.23 and 2.102.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use git_gate_core::FaultKind;

use super::*;
use crate::ForgeKind;

const PASSING: FaultKind = FaultKind::Passing(None);

fn gh(host: &str) -> Gh {
    let (host, owner, name) = (host.into(), "acme".into(), "widgets".into());
    Gh {
        location: ForgeRepo { kind: ForgeKind::Github, host, port: None, owner, name, login: None },
    }
}

fn failing(code: i32, stdout: &str, stderr: &str) -> FailedCall {
    let status = ExitStatus::from_raw(code << 8);
    let output = Output { status, stdout: stdout.into(), stderr: stderr.into() };
    gh("github.com").judge(&output, true).err().unwrap()
}

fn answering(status: u16, headers: &str, body: &str) -> FailedCall {
    let head = format!("HTTP/1.1 {status} X\nContent-Type: application/json\r\n{headers}\r\n");
    failing(1, &(head + body), "gh: its own summary\n")
}

#[test]
fn an_answer_has_the_kind_of_its_status_and_reason() {
    let with_points = "X-Ratelimit-Remaining: 9\r\nX-Ratelimit-Reset: 9000000000\r\n";
    for (status, body, kind) in [
        (502, "<html>Bad</html>", PASSING),
        (429, "", PASSING),
        (403, r#"{"message":"You have exceeded a secondary rate limit."}"#, PASSING),
        (
            405,
            r#"{"message":"Base branch was modified. Review and try the merge again."}"#,
            PASSING,
        ),
        (
            200,
            r#"{"errors":[{"message":"Something went wrong while executing your query."}]}"#,
            PASSING,
        ),
        (
            200,
            r#"{"errors":[{"message":"Could not resolve to a PullRequest"}]}"#,
            FaultKind::Lasting,
        ),
        (401, r#"{"message":"Bad credentials"}"#, FaultKind::Lasting),
        (403, r#"{"message":"Must have admin rights"}"#, FaultKind::Lasting),
        (404, r#"{"message":"Not Found"}"#, FaultKind::Lasting),
        (405, r#"{"message":"Pull Request is not mergeable"}"#, FaultKind::Lasting),
    ] {
        assert_eq!(answering(status, with_points, body).refusal.kind, kind, "{status} {body}");
    }
}

#[test]
fn a_limit_has_its_time() {
    let spent = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 9000000000\r\n";
    let reset = FaultKind::Passing(jiff::Timestamp::from_second(9_000_000_000).ok());
    assert_eq!(answering(403, spent, "").refusal.kind, reset);
    assert_eq!(
        answering(200, spent, r#"{"errors":[{"type":"RATE_LIMITED"}]}"#).refusal.kind,
        reset
    );
    assert_eq!(answering(404, spent, "").refusal.kind, FaultKind::Lasting);

    let before = environment::now();
    let FaultKind::Passing(Some(time)) = answering(403, "Retry-After: 8\r\n", "").refusal.kind
    else {
        panic!("no time")
    };
    assert!(time.duration_since(before).as_secs() >= 8);
    assert!(time.duration_since(environment::now()).as_secs() <= 8);
}

#[test]
fn a_422_shows_its_reasons() {
    let body = r#"{"message":"Validation Failed","errors":[{"code":"custom","message":"No commits"},{"field":"head","code":"invalid"}]}"#;
    assert_eq!(
        answering(422, "", body).refusal.message,
        "github.com answered: Validation Failed: No commits: head is invalid (HTTP 422)"
    );
}

#[test]
fn a_lost_connection_passes_and_is_no_bad_login() {
    let head = "HTTP/1.1 200 X\nContent-Length: 14\r\n\r\n";
    for (stdout, stderr) in [
        ("", "Get \"https://api.github.com/a\": EOF\n"),
        ("", "Get \"https://api.github.com/a\": dial unix /s: connect: connection refused\n"),
        (head, "unexpected EOF\n"),
    ] {
        let FailedCall { refusal, status, .. } = failing(1, stdout, stderr);
        assert_eq!((refusal.code, refusal.kind, status), (Code::ForgeFailed, PASSING, None));
    }
    let logged_out = failing(4, "", "To get started with GitHub CLI, please run:  gh auth login\n");
    assert_eq!(
        (logged_out.refusal.code, logged_out.refusal.kind),
        (Code::ForgeLogin, FaultKind::Lasting)
    );
}

#[test]
fn a_refusal_says_whether_the_request_may_have_been_carried_out() {
    for (status, said, cause) in [
        (504, "We couldn't respond to your request in time.", FailureCause::OutcomeUnknown),
        (405, "Merge already in progress", FailureCause::OutcomeUnknown),
        (405, "Base branch was modified. Review and try the merge again.", FailureCause::NotNow),
        (403, "You have exceeded a secondary rate limit.", FailureCause::NotNow),
        (403, "Merging stacked PRs via this endpoint is not supported.", FailureCause::InStack),
        (405, "Required status check 'full-stack' is expected.", FailureCause::Refused),
    ] {
        let failed = answering(status, "", &json!({ "message": said }).to_string());
        assert_eq!((failed.status, failed.cause), (Some(status), cause), "{said}");
    }
    assert_eq!(failing(1, "", "Put \"https://a\": EOF").cause, FailureCause::OutcomeUnknown);
    assert_eq!(
        failing(1, "", "Put \"https://a\": dial tcp: no such host").cause,
        FailureCause::NotNow
    );
}

#[test]
fn nothing_is_sent_to_a_limited_forge_before_its_time() {
    let call =
        |host| rate_limit::within(&gh(host).location, || Ok(())).map_err(FailedCall::refusal);
    let limit = |host, failed: &FailedCall| {
        rate_limit::within::<()>(&gh(host).location, || Err(failed.clone())).unwrap_err();
    };
    let limited = answering(429, "Retry-After: 900\r\n", "");
    limit("limited.test", &limited);
    assert_eq!(call("limited.test"), Err(limited.refusal.clone()));
    assert_eq!(call("other.test"), Ok(()));

    limit("ended.test", &FailedCall { retry_after: Some(environment::now()), ..limited });
    assert_eq!(call("ended.test"), Ok(()));
}
