use git_gate_core::formats::Verdict;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{Failure, reply};

fn written(blocker: Option<(&str, &str)>) -> String {
    let findings = blocker.iter().map(|(key, explanation)| {
        json!({"component": key, "disposition": "blocking", "severity": "high",
               "title": "Wrong", "explanation": explanation, "regression": false})
    });
    json!({"schema_version": 1, "gate": "code-review", "checks": [],
           "verdict": Verdict::failing_if(blocker.is_some()),
           "findings": findings.collect::<Vec<_>>()})
    .to_string()
}

fn read(reply: &str) -> Result<Verdict, String> {
    let result = reply::result(reply, &GateName::code_review());
    result.map(|result| result.verdict()).map_err(|refusal| refusal.message)
}

#[test]
fn a_result_is_bare_or_in_one_fence() {
    let fail = written(Some(("a.rs:f", "It holds ``` and a \"verdict\".")));
    for reply in [
        format!("\u{feff}\r\n{fail}\r\n"),
        format!("```json\n{fail}\n```"),
        format!("Look:\r\n```rust\r\nf()\r\n```\r\nSo:\r\n  ````\r\n{fail}\r\n  ````\r\nBye."),
    ] {
        assert_eq!(read(&reply), Ok(Verdict::Fail), "{reply}");
    }
}

#[test]
fn a_quoted_pass_never_wins() {
    let (pass, fail) = (written(None), written(Some(("a.rs:f", "Why."))));
    for (reply, why) in [
        (format!("It says\n```\n{pass}\n```\nbut\n```\n{fail}\n```"), "ambiguous"),
        (format!("It says\n```\n{pass}\n```\nbut {fail}"), "ambiguous"),
        (format!("It says\n```\n{pass}\n```\nbut\n```\n{}", &fail[..fail.len() / 2]), "ambiguous"),
        (format!("{pass}\n{fail}"), "trailing characters"),
        (format!("I would say {pass}"), "fenced block"),
        (format!("```\n{pass}"), "fenced block"),
        ("PASS".to_owned(), "fenced block"),
        (" \n".to_owned(), "empty"),
    ] {
        assert!(read(&reply).is_err_and(|message| message.contains(why)), "{reply}");
    }
}

#[test]
fn a_reviewer_that_could_not_review_gives_no_verdict() {
    let reply = written(Some(("code-review:not-reviewed", "The sandbox did not start.")));
    assert!(read(&reply).unwrap_err().ends_with("The sandbox did not start."));
}

#[test]
fn a_secret_that_a_reviewer_quotes_is_hidden() {
    let reply = written(Some(("a.rs:f", &format!("It holds {}.", token("a")))));
    let result = reply::result(&reply, &GateName::code_review()).unwrap();
    assert_eq!(result.findings[0].explanation, "It holds [redacted].");
}

fn judge(answer: &str) -> Result<Verdict, Failure> {
    reply::verdict(answer, Ok(()), &GateName::code_review(), |why| why).map(|it| it.verdict())
}

#[test]
fn thinking_and_the_case_of_a_choice_do_not_void_a_result() {
    let (pass, fail) = (written(None), written(Some(("a.rs:f", "It prints </think>."))));
    for (answer, verdict) in [
        (
            format!("<think>Maybe {fail}? No.</think>\n{pass}").replace(" </think>.", ""),
            Verdict::Pass,
        ),
        (format!("It looks fine.\n</think>\n\n```json\n{pass}\n```"), Verdict::Pass),
        (format!("<think></think>{fail}"), Verdict::Fail),
        (pass.replace("PASS", "Pass"), Verdict::Pass),
        (fail.replace("FAIL", "fail").replace("high", "HIGH"), Verdict::Fail),
    ] {
        assert_eq!(judge(&answer), Ok(verdict), "{answer}");
    }
    assert!(judge(&format!("```\n{fail}\n```\nThe diff has </think>{pass}")).is_err());
}

#[test]
fn an_invalid_answer_that_says_fail_is_told_from_other_invalid_answers() {
    let fail = written(Some(("a.rs:f", "Why.")));
    let is_a_fail = |answer: &str| judge(answer).unwrap_err().refusal.message.contains("says FAIL");
    for answer in [
        &fail[..fail.len() - 1],
        &fail.replace("high", "grave"),
        &fail.replace("FAIL", "PASS"),
        &written(None).replace("PASS", "FAIL"),
        r#"{"verdict": "PASS", "answer": [{"component": "a.rs:f", "status": "open"}]}"#,
        "**Verdict:** fail",
        "FAIL: the cart crashes",
    ] {
        assert!(is_a_fail(answer), "{answer}");
    }
    let excuse = written(Some(("code-review:not-reviewed", "No sandbox.")));
    for answer in ["", "The build failed.", "Verdict: PASS", &excuse] {
        assert!(!is_a_fail(answer), "{answer}");
    }
}

proptest! {
    #[test]
    fn no_text_around_a_fail_makes_it_a_pass(
        around in prop::collection::vec(0..6usize, 0..12),
        at in 0..12usize,
    ) {
        let (pass, fail) = (written(None), written(Some(("a.rs:f", "Why."))));
        let pieces = ["```\n", "```json\n", "\n", "prose é ", "{", pass.as_str()];
        let mut parts: Vec<_> = around.iter().map(|piece| pieces[*piece]).collect();
        parts.insert(at.min(parts.len()), &fail);
        prop_assert_ne!(read(&parts.concat()), Ok(Verdict::Pass));
    }
}
