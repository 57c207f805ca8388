use std::collections::BTreeSet;

use git_gate_core::policy::PathSet;

use super::*;
use crate::tally::LISTED;
use crate::{added_allow_marker, redact, review};

fn check(bench: &Bench) -> ReviewResult {
    review(&by(Route::DiffCheck), bench.job()).unwrap()
}

fn found(path: &str, contents: impl AsRef<[u8]>) -> Vec<String> {
    outline(&check(&Bench::adding(&[(path, contents)])))
}

fn key_header(kind: &str) -> String {
    format!("-----BEGIN {kind}PRIVATE {}-----", "KEY")
}

#[test]
fn every_token_format_blocks_and_is_never_repeated() {
    let x = |count: usize| "Q7".repeat(count / 2) + &"Q".repeat(count % 2);
    let samples = [
        ("aws-key", format!("AKIA{}", x(16))),
        ("github-token", token("Q")),
        ("github-token", format!("github_pat_{}", x(82))),
        ("gitlab-token", format!("glpat-{}", x(20))),
        ("slack-token", format!("xoxb-123-{}", x(24))),
        ("slack-webhook", format!("https://hooks.slack.com/services/T1/B1/{}", x(24))),
        ("stripe-key", format!("sk_live_{}", x(24))),
        ("google-key", format!("AIza{}", x(35))),
        ("anthropic-key", format!("sk-ant-api03-{}", x(90))),
        ("openai-key", format!("sk-proj-{}", x(90))),
        ("openai-key", format!("sk-{}", x(48))),
        ("npm-token", format!("npm_{}", x(36))),
        ("pypi-token", format!("pypi-AgEIcHlwaS5vcmc{}", x(60))),
        ("hugging-face-token", format!("hf_{}", x(34))),
        ("sendgrid-key", format!("SG.{}.{}", x(22), x(43))),
        ("private-key", format!("{}\\n{}", key_header("RSA "), x(64))),
        ("private-key", format!("{}\\n{}", key_header(""), x(64))),
    ];
    for (rule, secret) in samples {
        let line = format!("key = \"{secret}\"\r");
        let result = check(&Bench::adding(&[("a.py", &line)]));
        assert_eq!(outline(&result), [format!("block a.py:1 {rule}")]);
        for text in [format!("{result:?}"), redact(&line)] {
            assert!(!text.to_uppercase().contains("Q7Q7"), "{text}");
        }
    }
}

#[test]
fn each_match_has_a_key_that_stays_when_its_line_moves() {
    let keys = |contents: String| -> BTreeSet<_> {
        let result = check(&Bench::adding(&[("a", contents)]));
        result.findings.into_iter().map(|finding| finding.key).collect()
    };
    let (one, two) = (token("a"), token("b"));
    let before = keys(format!("{one} {two}\n{one}"));
    assert_eq!(before.len(), 3);
    assert_eq!(keys(format!("\n\nx={two}\n{one}\n{one}")), before);
}

#[test]
fn a_conflict_counts_once_and_either_end_is_enough() {
    let (open, close) = ("<".repeat(7), ">".repeat(7));
    let whole = format!("{open} HEAD\r\na\r\n=======\r\nb\r\n{close} topic\r\n{close} other");
    assert_eq!(found("a", whole), ["block a:1 conflict-marker", "block a:6 conflict-marker"]);
    assert_eq!(found("a", format!("\u{feff}{open} HEAD")), ["block a:1 conflict-marker"]);
    assert_eq!(found("a.md", format!("Heading\n=======\n{open}<\n {close} x")), [""; 0]);
}

#[test]
fn a_key_counts_once_and_its_body_is_enough() {
    let body = format!("MIIEvQIBADANBgkqhkiG9w0BAQEFAAS{}", "Cq7".repeat(11));
    assert_eq!(found("k", format!("{}\n{body}", key_header(""))), ["block k:1 private-key"]);
    assert_eq!(found("k", body), ["block k:1 private-key"]);
    assert_eq!(found("k", format!("-----BEGIN PUBLIC KEY-----\nMIIB{}", "C".repeat(60))), [""; 0]);
}

#[test]
fn a_private_key_needs_a_body() {
    let (header, body) = (key_header("RSA "), "Zk3/Qw9+".repeat(8));
    for key in [
        format!("{header}\r\n{body}\r\n"),
        format!("{header}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,1F\n\n{body}"),
        format!("pem = '{header}\\n' +\n  '{body}\\n' +"),
        format!("KEY=\"{header} {body} {body}\""),
        format!("key.append(\"{header}\");\nkey.append(\"{body}\");"),
    ] {
        assert_eq!(found("k", &key), ["block k:1 private-key"], "{key}");
    }
    for text in [
        format!("if (pem.indexOf('{header}') !== 0) {{\n  throw new TypeError('no')\n{body}"),
        format!("if (pem.startsWith('{header}'))\n  return importPrivateKeyFromPkcs8EncodedText()"),
        format!("{header}\n...\n-----END RSA PRIVATE KEY-----"),
        format!("{header}\n{body}...\n"),
        format!("{header}\n{}", "X".repeat(64)),
        format!("'{header}\\n${{body}}\\n-----END RSA PRIVATE KEY-----'\n{body}"),
    ] {
        assert_eq!(found("k", &text), [""; 0], "{text}");
    }
}

#[test]
fn placeholders_pass_and_hide_no_token_beside_them() {
    for placeholder in [
        "AKIAIOSFODNN7EXAMPLE".to_owned(),
        format!("ghp_{}", "x".repeat(36)),
        format!("ghp_{}", "0".repeat(36)),
        format!("sk_live_51{}", "X".repeat(22)),
        "xoxb-1234-your-bot-token".to_owned(),
        format!("https://hooks.slack.com/services/T00000000/B00000000/{}", "X".repeat(24)),
    ] {
        assert_eq!(found("a", &placeholder), [""; 0], "{placeholder}");
        let beside = format!("example = {placeholder} {}", token("a"));
        assert_eq!(found("a", beside), ["block a:1 github-token"]);
    }
}

#[test]
fn the_marker_makes_its_own_line_an_advisory() {
    let contents = format!("{} # git-gate:allow\r\n{}", token("a"), token("b"));
    assert_eq!(found("a", contents), ["block a:2 github-token", "advise a:1 github-token"]);
}

#[test]
fn a_marked_line_that_only_moves_adds_no_marker() {
    let added = |lines: &str| {
        let patch = format!(":100644 100644 1 2 M\0a\0\0diff --git a/a b/a\n@@ -1 +1 @@\n{lines}");
        added_allow_marker(&Diff::parse(patch.into()).unwrap()).and_then(|at| at.line)
    };
    assert_eq!(added("+one\n+two // git-gate:allow\n"), Some(2));
    assert_eq!(added("-one // git-gate:allow\n+two // git-gate: allow\n"), Some(1));
    assert_eq!(added("-one // git-gate:allow\n same\n+  one // git-gate:allow\n"), None);
}

#[test]
fn focused_tests_block_and_skipped_ones_advise() {
    for (path, line, expected) in [
        ("a.test.ts", "  it.only('adds', () => {", "focused"),
        ("a.js", "describe('x', () => { test.concurrent.only('y', f) })", "focused"),
        ("a.js", "fdescribe(\"x\", f)", "focused"),
        ("a_spec.rb", "it 'adds', focus: true do", "focused"),
        ("a_test.go", "\tFIt(\"adds\", func() {", "focused"),
        ("a.js", "it.skip('adds', f)", "skipped"),
        ("a.py", "@pytest.mark.skip(reason='later')", "skipped"),
        ("a.rs", "    #[ignore]", "skipped"),
        ("a_test.go", "\tt.Skip(\"later\")", "skipped"),
        ("A.java", "  @Disabled", "skipped"),
    ] {
        let effect = if expected == "focused" { "block" } else { "advise" };
        assert_eq!(found(path, line), [format!("{effect} {path}:1 {expected}-test")], "{line}");
    }
}

#[test]
fn look_alikes_pass() {
    for (path, line) in [
        ("a.js", "// it.only('adds', f)".to_owned()),
        ("a.js", "model.fit('x'); fit(points); query.only('id')".to_owned()),
        ("README.md", "it.only('adds', f)".to_owned()),
        ("a.py", "@pytest.mark.skipif(WINDOWS)".to_owned()),
        ("a.css", format!(".task-{} {{}}", "a".repeat(50))),
        ("a.sh", "TOKEN=ghp_example AKIA sk-...".to_owned()),
    ] {
        assert_eq!(found(path, &line), [""; 0], "{line}");
    }
}

#[test]
fn bytes_that_are_not_text_hide_no_token() {
    let contents = [b"\0\xff\xfe", token("a").as_bytes()].concat();
    assert_eq!(found("blob", contents), ["block blob:1 github-token"]);
}

#[test]
fn only_allowed_paths_are_exempt() {
    let mut bench = Bench::adding(&[("fixtures/a", token("a")), ("src/a", token("a"))]);
    bench.policy.diff_check_allow = PathSet::new(["fixtures/**"]).unwrap();
    assert_eq!(outline(&check(&bench)), ["block src/a:1 github-token"]);
}

#[test]
fn a_large_file_is_an_advisory() {
    assert_eq!(found("data.csv", "a".repeat(1 << 20)), ["advise data.csv:0 large-file"]);
}

#[test]
fn advisories_never_crowd_out_a_blocker() {
    let contents = format!("{}{}", "it.skip('a', f)\n".repeat(LISTED + 5), token("a"));
    let result = check(&Bench::adding(&[("a.js", contents)]));
    assert_eq!(result.findings.len(), LISTED + 2);
    assert!(result.findings[0].blocks());
    assert_eq!(result.findings[LISTED + 1].title, "5 advisory findings not listed");
}
