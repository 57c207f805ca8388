use git_gate_core::Refusal;
use git_gate_core::policy::Level;
use serde_json::{Value, json};

use super::*;
use crate::review;

const FILE: &str = "web/é b.py";

/// A change that adds lines 1 to 3 of one file, and leaves another alone.
fn bench() -> Bench {
    let mut bench = Bench::adding(&[(FILE, "one\ntwo\nthree")]);
    bench.add_old_file("old.py", "old");
    bench
}

fn printing(bench: &Bench, log: &str, code: i32, block_on: Level) -> Result<Vec<String>, Refusal> {
    let file = bench.dir.path().join("log.sarif");
    files::write(&file, log).unwrap();
    let command = format!("cat {}; exit {code}", files::word(&file));
    let answer = review(&running(&command, Format::Sarif { block_on }), bench.job());
    answer.map(|answer| outline(&answer)).map_err(|failure| failure.refusal)
}

fn log(run: &Value) -> String {
    json!({"version": "2.1.0", "runs": [run]}).to_string()
}

fn found(bench: &Bench, run: &Value) -> Vec<String> {
    printing(bench, &log(run), 0, Level::Error).unwrap()
}

fn at(artifact: &Value, region: &Value) -> Value {
    json!({"ruleId": "R1", "level": "error", "message": {"text": "Bad"},
           "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]})
}

fn on_line_two(changes: &Value) -> Value {
    let mut result = at(&json!({"uri": FILE}), &json!({"startLine": 2}));
    result.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    result
}

#[test]
fn every_way_of_naming_a_file_finds_it() {
    let bench = bench();
    let root = bench.worktree.to_str().unwrap().replace(' ', "%20");
    for artifact in [
        json!({"uri": "web/%C3%A9%20b.py", "uriBaseId": "%SRCROOT%"}),
        json!({"uri": "./web/../web/é b.py"}),
        json!({"uri": format!("file://{root}/web/%C3%A9%20b.py")}),
        json!({"uri": format!("file:{root}/{FILE}")}),
        json!({"uri": "é b.py", "uriBaseId": "WEB"}),
        json!({"uri": FILE, "uriBaseId": "LOOP"}),
        json!({"index": 0}),
        json!({"uri": "file:///container/web/é b.py"}),
        json!({"uri": "./é b.py"}),
    ] {
        let run = json!({
            "results": [at(&artifact, &json!({"startLine": 2}))],
            "artifacts": [{"location": {"uri": FILE}}],
            "originalUriBaseIds": {"WEB": {"uri": "web/", "uriBaseId": "ROOT"},
                "ROOT": {"uri": format!("file://{root}/")}, "LOOP": {"uriBaseId": "LOOP"}},
        });
        assert_eq!(found(&bench, &run), [format!("block {FILE}:2 r1")], "{artifact}");
    }
}

#[test]
fn only_what_the_change_adds_counts() {
    let (changed, old) = (json!({"uri": FILE}), json!({"uri": "old.py"}));
    let results = [
        at(&changed, &json!({"startLine": 4})),
        at(&old, &json!({"startLine": 1})),
        at(&old, &Value::Null),
        at(&changed, &json!({"startLine": 3, "endLine": 9})),
        at(&changed, &Value::Null),
        on_line_two(&json!({"locations": []})),
    ];
    assert_eq!(
        found(&bench(), &json!({"results": results})),
        [format!("block {FILE}:3 r1"), format!("block {FILE}:0 r1"), "block - r1".to_owned()]
    );
}

#[test]
fn the_level_comes_from_the_result_then_its_rule() {
    let bench = bench();
    let rules = |id| json!([{"id": id, "defaultConfiguration": {"level": "error"}}]);
    let tool = json!({"driver": {"rules": rules("R1")}, "extensions": [{"rules": rules("R2")}]});
    let extension = json!({"index": 0, "toolComponent": {"index": 0}});
    for (changes, expected) in [
        (json!({"level": "note"}), "advise r1"),
        (json!({"level": null}), "block r1"),
        (json!({"level": null, "ruleId": null, "ruleIndex": 0}), "block r1"),
        (json!({"level": null, "ruleId": null, "rule": extension}), "block r2"),
        (json!({"level": null, "ruleId": "R9", "ruleIndex": -1}), "advise r9"),
        (json!({"level": null, "kind": "informational"}), "advise r1"),
        (json!({"suppressions": [{"status": "rejected"}]}), "block r1"),
        (json!({"suppressions": [{"kind": "inSource"}]}), ""),
        (json!({"kind": "pass"}), ""),
        (json!({"baselineState": "absent"}), ""),
    ] {
        let run = json!({"tool": tool, "results": [on_line_two(&changes)]});
        let found = found(&bench, &run).concat().replace(&format!("{FILE}:2 "), "");
        assert_eq!(found, expected, "{changes}");
    }
    let unrated = log(&json!({"results": [on_line_two(&json!({"level": null}))]}));
    assert!(printing(&bench, &unrated, 1, Level::Warning).unwrap()[0].starts_with("block"));
}

#[test]
fn an_invocation_overrides_a_rules_level() {
    let rules = json!([{"id": "R1", "defaultConfiguration": {"level": "warning"}}]);
    for (descriptor, changes, expected) in [
        (json!({"id": "R1"}), json!({"level": null}), "block"),
        (json!({"index": 0}), json!({"level": null}), "block"),
        (json!({"id": "R2"}), json!({"level": null}), "advise"),
        (json!({"id": "R1"}), json!({"level": "note"}), "advise"),
        (
            json!({"id": "R1"}),
            json!({"level": null, "provenance": {"invocationIndex": 0}}),
            "advise",
        ),
    ] {
        let raise = json!({"descriptor": descriptor, "configuration": {"level": "error"}});
        let run = json!({"tool": {"driver": {"rules": rules}}, "results": [on_line_two(&changes)],
                         "invocations": [{}, {"ruleConfigurationOverrides": [raise]}]});
        assert!(found(&bench(), &run)[0].starts_with(expected), "{descriptor} {changes}");
    }
}

#[test]
fn a_path_that_fits_two_files_is_resolved_or_called_ambiguous() {
    let mut bench = Bench::adding(&[("api/main.py", "new")]);
    bench.add_old_file("main.py", "old");
    let resolved = |snippet: Value, invocation: Value| {
        let result = at(&json!({"uri": "main.py"}), &json!({"startLine": 1, "snippet": snippet}));
        found(&bench, &json!({"results": [result], "invocations": [invocation]}))
    };
    let in_api = json!({"workingDirectory": {"uri": "api"}});
    assert_eq!(resolved(json!({"text": "new\n"}), json!({})), ["block api/main.py:1 r1"]);
    assert_eq!(resolved(json!({"text": "old\n"}), json!({})), [""; 0]);
    assert_eq!(resolved(Value::Null, in_api), ["block api/main.py:1 r1"]);
    assert_eq!(resolved(Value::Null, json!({})), ["block - r1"]);
}

#[test]
fn an_old_error_that_may_have_stopped_the_tool_is_no_pass() {
    let (bench, error) = (bench(), at(&json!({"uri": "old.py"}), &Value::Null));
    let invocation = json!({"executionSuccessful": false, "toolExecutionNotifications": [error]});
    let log = log(&json!({"results": [], "invocations": [invocation]}));
    assert_eq!(printing(&bench, &log, 1, Level::Error), Ok(vec![]));
    assert!(printing(&bench, &log, 2, Level::Error).unwrap_err().message.contains("stopped it"));
}

#[test]
fn an_analysis_that_did_not_finish_is_no_pass() {
    let bench = bench();
    let clean = log(&json!({"results": []}));
    let crashed = json!({"results": [], "invocations": [{"executionSuccessful": false}]});
    let miswritten = json!({"results": [on_line_two(&json!({"level": "fatal"}))]});
    assert_eq!(printing(&bench, &format!("\u{feff}{clean}\r\n"), 0, Level::Error), Ok(vec![]));
    for (log, code, why) in [
        (clean.clone(), 2, "exited with 2: its SARIF has no result"),
        (log(&json!({"results": [on_line_two(&json!({}))]})), 137, "exited with 137"),
        (log(&json!({})), 0, "did not finish"),
        (log(&crashed), 0, "did not finish"),
        (log(&miswritten), 1, "runs[0].results[0].level"),
        (clean.replace("2.1.0", "1.0.0"), 0, "must be 2.1.0"),
        (clean.repeat(2), 0, "trailing characters"),
        (r#"{"version": "2.1.0", "runs": []}"#.to_owned(), 0, "nothing was analysed"),
        (String::new(), 0, "not valid"),
        ("no such option".to_owned(), 2, "exited with 2: no such option"),
    ] {
        let refusal = printing(&bench, &log, code, Level::Error).unwrap_err();
        assert!(refusal.message.contains(why), "{refusal}");
        assert!(refusal.hint.contains("output.log"), "{}", refusal.hint);
    }
}
