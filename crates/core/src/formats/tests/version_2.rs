use super::*;

const SECOND: &str = r#"{"schema_version": 2, "gate": "code-review", "verdict": "FAIL",
 "summary": "Adds a cart.", "checks": [],
 "findings": [{"component": "cart.py:total", "line": 12, "disposition": "blocking",
               "severity": "high", "title": "t", "explanation": "e", "regression": false,
               "reproduction": {"path": "tests/test_total.py", "content": "assert False"}}],
 "answers": [{"component": "tax.py:rate", "status": "fixed", "reason": "It rounds now."}]}"#;

#[test]
fn version_2_is_read_and_written_back_the_same() {
    let read = result(SECOND).unwrap();
    assert_eq!(read.summary.as_deref(), Some("Adds a cart."));
    assert_eq!(read.findings[0].line, Some(12));
    assert_eq!(read.findings[0].reproduction.as_ref().unwrap().path, "tests/test_total.py");
    assert_eq!(read.answers.as_ref().unwrap()[0].status, AnswerStatus::Fixed);
    assert_eq!(result(&read.written().to_string()).unwrap(), read);
}

#[test]
fn all_that_version_2_adds_is_optional() {
    let read = result(&RESULT.replace(": 1,", ": 2,")).unwrap();
    assert_eq!(read, ReviewResult { answers: Some(vec![]), ..result(RESULT).unwrap() });
}

#[test]
fn version_1_is_stored_with_no_new_field() {
    let stored = r#"{"gate":"code-review","checks":[{"name":"tests","status":"pass","evidence":null}],"findings":[{"component":"src/cart.rs:total","disposition":"blocking","severity":"high","title":"Empty cart panics","explanation":"It indexes 0","regression":false}]}"#;
    assert_eq!(serde_json::to_string(&result(RESULT).unwrap()).unwrap(), stored);
}

#[test]
fn an_open_answer_makes_a_fail() {
    let open = SECOND.replace("blocking", "advisory").replace("fixed", "open");
    assert_eq!(result(&open).unwrap().verdict(), Verdict::Fail);
    let refusal = result(&open.replace("FAIL", "PASS")).unwrap_err();
    assert!(refusal.message.ends_with("it is PASS, but answers[0] is open"), "{refusal}");
}

#[test]
fn a_bad_part_of_version_2_is_refused_with_its_field() {
    let again = r#"now."}, {"component": "Tax.py:rate", "status": "open", "reason": "r"}"#;
    for (right, wrong, fault) in [
        ("\"fixed\"", "\"closed\"", "answers[0].status: unknown variant"),
        ("It rounds now.", " ", "answers[0].reason: it is blank"),
        ("now.\"}", again, "answers[1].component: tax.py:rate is answered twice"),
        ("12", "12, \"proof\": \"regression\"", "findings[0].proof: unknown field"),
        ("False\"", "False\", \"run\": \"sh\"", "findings[0].reproduction.run: unknown field"),
    ] {
        let refusal = result(&SECOND.replace(right, wrong)).unwrap_err();
        assert!(refusal.message.contains(fault), "{refusal}");
    }
}

#[test]
fn a_reproduction_is_written_only_inside_the_worktree() {
    let checked = |path: &str, bytes| {
        ReviewerTest { path: path.to_owned(), content: "x".repeat(bytes) }.checked_path()
    };
    assert_eq!(checked("./tests//a b.py", ReviewerTest::LIMIT).unwrap(), "tests/a b.py");
    assert!(checked("tests/a.py", ReviewerTest::LIMIT + 1).is_err());
    for path in ["", ".", "/a.py", "../a.py", "t/../../a.py", ".git", "t/.GIT/a", "./-p", "a\nb"] {
        assert!(checked(path, 1).is_err(), "{path}");
    }
}
