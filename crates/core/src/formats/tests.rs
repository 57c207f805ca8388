mod version_2;

use serde_json::{Value, json};

use super::*;
use crate::id::{CommitId, GateName};

const RESULT: &str = r#"{"schema_version": 1, "gate": "code-review", "verdict": "FAIL",
 "checks": [{"name": "tests", "status": "pass"}],
 "findings": [{"component": "src/Cart.rs:total:12", "disposition": "blocking", "severity": "high",
               "title": "Empty cart panics", "explanation": "It indexes 0", "regression": false}]}"#;

const REPORT: &str = r#"{"schema_version": 1, "head": "3F2A9C1", "findings": [
 {"component": "a.rs:f", "status": "closed", "root_cause": "r", "change": "c", "verification": "v"},
 {"component": "a.rs:g", "status": "unresolved", "root_cause": "s", "change": "d", "verification": "w"}]}"#;

fn result(json: &str) -> crate::Result<ReviewResult> {
    ReviewResult::parse(json.as_bytes(), &GateName::code_review())
}

fn commit(digit: &str) -> CommitId {
    digit.repeat(40).parse().unwrap()
}

#[test]
fn a_result_is_read_however_it_was_saved() {
    let read = result(RESULT).unwrap();
    assert_eq!(read.verdict(), Verdict::Fail);
    assert_eq!(read.findings[0].key.as_str(), "src/cart.rs:total");
    assert_eq!(read.findings[0].severity, Severity::High);
    assert_eq!(result(&format!("\u{feff}{}", RESULT.replace('\n', "\r\n"))).unwrap(), read);
    assert_eq!(result(&RESULT.replace(r#""pass""#, r#""pass", "evidence": null"#)).unwrap(), read);
}

#[test]
fn a_bad_result_is_refused_with_its_field() {
    let evidence = format!(r#""evidence": {{"ci_check": "a", "head_sha": "{}"}}"#, commit("a"));
    for (right, wrong, fault) in [
        ("\"high\"", "\"grave\"", "findings[0].severity: unknown variant"),
        (", \"regression\": false", "", "findings[0].regression: missing field"),
        ("false", "\"no\"", "findings[0].regression: invalid type"),
        ("false", "false, \"line\": 3", "findings[0].line: unknown field"),
        ("\"FAIL\"", "\"FAIL\", \"verdict\": \"PASS\"", "verdict: duplicate field"),
        ("\"FAIL\"", "\"PASS\"", "verdict: it is PASS, but findings[0] is blocking"),
        ("\"blocking\"", "\"advisory\"", "verdict: it is FAIL, but no finding is blocking"),
        (": 1,", ": 3,", "schema_version: it is 3, and must be 1 or 2"),
        ("code-review", "lint", "gate: it is \"lint\", but this review is for code-review"),
        ("Empty cart panics", " ", "findings[0].title: it is blank"),
        ("It indexes 0", "", "findings[0].explanation: it is blank"),
        ("It indexes 0", &"x".repeat(MAX_TEXT + 1), "findings[0].explanation: it is longer"),
        ("src/Cart.rs:total", "", "findings[0].component: \":12\" names no file or symbol"),
        ("\"pass\"", "\"ci_verified\"", "checks[0].evidence: a ci_verified check needs"),
        ("\"pass\"", &format!("\"pass\", {evidence}"), "checks[0].evidence: only a ci_verified"),
        (r#"{"name": "tests", "status": "pass"}"#, r#"["a", "pass", null]"#, "checks[0]: invalid"),
        ("}]}", "}]} {}", "trailing characters"),
        (RESULT, " ", "it is empty"),
        (RESULT, &" ".repeat(LIMIT as usize + 1), "it is over the limit of 4 MiB"),
    ] {
        let refusal = result(&RESULT.replace(right, wrong)).unwrap_err();
        let expected = format!("the review result is not valid: {fault}");
        assert!(refusal.message.starts_with(&expected), "{refusal}");
    }
}

#[test]
fn a_check_that_did_not_pass_needs_a_blocker() {
    let passing = RESULT.replace("FAIL", "PASS").replace("blocking", "advisory");
    assert_eq!(result(&passing).unwrap().verdict(), Verdict::Pass);
    for status in ["fail", "not_run"] {
        let refusal = result(&passing.replace("pass", status)).unwrap_err();
        assert!(refusal.message.contains("checks[0].status"), "{refusal}");
    }
}

#[test]
fn a_report_names_each_key_once() {
    let parse = |right, wrong| RepairReport::parse(REPORT.replace(right, wrong).as_bytes());
    let read = RepairReport::parse(REPORT.as_bytes()).unwrap();
    assert_eq!(read.head.unwrap(), "3f2a9c1");
    assert_eq!(read.findings[1].status, Closure::Unresolved);
    assert_eq!(parse(r#""head": "3F2A9C1","#, "").unwrap().head, None);
    for (right, wrong, fault) in [
        ("a.rs:g", "./A.rs:f()", "findings[1].component: a.rs:f is already in findings[0]"),
        ("3F2A9C1", "HEAD", "head: it must be a commit id"),
        ("\"s\"", "\"\"", "findings[1].root_cause: it is blank"),
    ] {
        let refusal = parse(right, wrong).unwrap_err();
        assert!(refusal.message.contains(fault), "{refusal}");
    }
}

fn page(runs: &[(u64, &str, &str, Option<&str>)]) -> Value {
    let run = |&(id, name, head, conclusion): &(u64, &str, &str, Option<&str>)| {
        let status = if conclusion.is_some() { "completed" } else { "queued" };
        json!({"id": id, "name": name, "head_sha": commit(head), "status": status,
               "conclusion": conclusion, "app": {"id": 1}})
    };
    json!({"total_count": runs.len(), "check_runs": runs.iter().map(run).collect::<Vec<_>>()})
}

#[test]
fn a_claim_holds_only_if_the_newest_attempt_succeeded_on_this_head() {
    let first = page(&[(9, "fixed", "a", Some("success")), (8, "rerun", "a", None)]);
    let second = page(&[
        (4, "fixed", "a", Some("failure")),
        (3, "rerun", "a", Some("success")),
        (2, "skipped", "a", Some("skipped")),
        (1, "elsewhere", "b", Some("success")),
    ]);
    let evidence = CiEvidence::parse(format!("{first}{second}").as_bytes()).unwrap();
    assert_eq!(CiEvidence::parse(format!("[{first},{second}]").as_bytes()).unwrap(), evidence);
    assert_eq!(
        evidence.summary(&commit("a")),
        "- fixed: success\n- rerun: pending\n- skipped: skipped\n"
    );

    let outcome = |check: &str, head: &str, evidence| {
        let claim = json!({"ci_check": check, "head_sha": commit(head)});
        let json = RESULT.replace("\"pass\"", &format!("\"ci_verified\", \"evidence\": {claim}"));
        let read = result(&json).unwrap();
        assert_eq!(read.ci_claims().map(|claim| &claim.ci_check).collect::<Vec<_>>(), [check]);
        read.check_ci_claims(&commit("a"), evidence).map_err(|refusal| refusal.code.as_str())
    };
    assert_eq!(outcome("fixed", "a", Some(&evidence)), Ok(()));
    assert_eq!(outcome("fixed", "a", None), Err("ci-evidence-missing"));
    for (check, head) in [("fixed", "b"), ("rerun", "a"), ("skipped", "a"), ("elsewhere", "a")] {
        assert_eq!(outcome(check, head, Some(&evidence)), Err("ci-claim-unproven"), "{check}");
    }
}

#[test]
fn an_error_from_the_forge_is_no_evidence() {
    let refusal = CiEvidence::parse(br#"{"message": "Not Found"}"#).unwrap_err();
    assert!(refusal.message.contains("check_runs: missing field"), "{refusal}");
}

#[test]
fn the_schemas_fit_strict_structured_output() {
    fn objects(schema: &Value) -> usize {
        let keywords = ["type", "description", "enum", "items"];
        let of_objects = ["properties", "required", "additionalProperties"];
        for key in schema.as_object().unwrap().keys().map(String::as_str) {
            assert!(keywords.contains(&key) || of_objects.contains(&key), "{key} in {schema}");
        }
        let Some(properties) = schema["properties"].as_object() else {
            return schema.get("items").map_or(0, objects);
        };
        assert_eq!(schema["additionalProperties"], false);
        assert_eq!(schema["required"], json!(properties.keys().collect::<Vec<_>>()));
        1 + properties.values().map(objects).sum::<usize>()
    }
    let review = schema::review_result(Some(&GateName::code_review()), ResultVersion::V1);
    assert_eq!(objects(&schema::review_result(None, ResultVersion::V2)), 6);
    assert_eq!((objects(&review), objects(&schema::repair_report())), (4, 2));
    assert_eq!(review["properties"]["gate"]["enum"], json!(["code-review"]));
    let check = &review["properties"]["checks"]["items"]["properties"];
    assert_eq!(check["evidence"]["type"], json!(["object", "null"]));
}
