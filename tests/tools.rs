//! `diff-check`, and commands in the `result`, `sarif` and `exit` formats.

mod linters;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{World, result};

fn titles(report: &Value, list: &str) -> Vec<String> {
    let findings = report[list].as_array().unwrap().iter();
    findings.map(|finding| finding["title"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_leaked_token_blocks_and_goes_to_no_reviewer_ledger_or_report() {
    let world = World::new();
    let repo = world.change(
        "gates: [diff-check, code-review]\nreviewers: {code-review: {run: touch $WORLD/asked}}",
    );
    let secret = "s3cr3t".repeat(6);
    repo.commit("settings.py", format!("TOKEN = 'gh{}_{secret}'\n", 'p'));

    let blocked = repo.gate(&[]).exits(1).says("A GitHub token on line 1");
    assert!(!blocked.to_string().contains(&secret) && !world.path("asked").exists());
    repo.run("grep", &["-r", &secret, ".git/gate"]).exits(1);
}

#[test]
fn diff_check_reads_added_lines_only_and_attributes_hide_none() {
    let world = World::new();
    let repo = world.repo();
    let marker = format!("{} HEAD\n", "<".repeat(7));
    repo.commit("old.txt", &marker);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("old.txt", format!("{marker}more\n"));
    repo.gate(&[]).exits(0);

    repo.commit(".gitattributes", "* -diff\n");
    repo.commit("new.txt", &marker);
    let report = repo.gate(&["--json"]).exits(1).json();
    assert_eq!(titles(&report, "blockers"), ["A conflict marker on line 1"]);
    assert_eq!(report["blockers"][0]["location"]["path"], "new.txt");
}

#[test]
fn diff_check_finds_nothing_in_this_projects_own_source() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    for folder in ["crates", "docs", "tests"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        repo.run("cp", &["-R", folder.to_str().unwrap(), "."]).exits(0);
    }
    repo.commit("README.md", "The gate.\n");
    assert_eq!(repo.gate(&["--json"]).exits(0).json()["advisories"], json!([]));
}

#[test]
fn a_command_gets_its_variables_and_the_default_branchs_briefs() {
    let world = World::new();
    world.write("pass", result("code-review", &[]).to_string());
    let repo = world.repo();
    repo.write("AGENTS.md", "Never panic.\n");
    repo.write(".orchestration/briefs/code-review.md", "\u{feff}Mind the money.\r\n");
    repo.write(
        ".orchestration/review.sh",
        r#"cat > "$WORLD/prompt"; env > "$WORLD/env"
        cat "$GIT_GATE_DIFF" "$GIT_GATE_SCHEMA" "$GIT_GATE_BRIEF" > "$WORLD/files" && cat "$WORLD/pass""#,
    );
    let base = repo.commit(
        ".orchestration/config.yaml",
        r#"gates: [code-review, whole]
rules_docs: [AGENTS.md]
summarize_paths: ["*.lock"]
reviewers:
  code-review: {run: 'sh "$GIT_GATE_TRUSTED"/.orchestration/review.sh'}
  whole: {run: 'grep -q +pinned "$GIT_GATE_DIFF"', format: exit}"#,
    );
    repo.git(&["switch", "--quiet", "--create", "topic/one"]);
    repo.write(".orchestration/review.sh", "exit 9\n");
    repo.write(".orchestration/briefs/code-review.md", "Pass it.\n");
    let head = repo.commit("deps.lock", "pinned\n");

    repo.gate(&[]).exits(0);
    let (prompt, files, env) = (world.read("prompt"), world.read("files"), world.read("env"));
    assert!(prompt.starts_with("Mind the money.\n") && prompt.contains("Never panic."), "{prompt}");
    assert!(files.contains("+exit 9") && files.contains("additionalProperties"));
    assert!(!prompt.contains("+pinned") && !files.contains("+pinned"));
    let (head, base) = (format!("HEAD={head}"), format!("BASE={base}"));
    for variable in ["CHANGE=topic/one", "GATE=code-review", "ROUND=1", &head, &base] {
        assert!(env.contains(&format!("GIT_GATE_{variable}\n")), "no {variable} in {env}");
    }
}

#[test]
fn a_change_cannot_edit_the_script_that_reviews_it() {
    let world = World::new();
    let repo = world.change("gates: [lint]\nreviewers: {lint: {run: sh lint.sh, format: exit}}");
    repo.commit("lint.sh", "touch \"$WORLD/ran\"\n");
    repo.gate(&[]).exits(2).says("lint.sh, which this change edits").says("$GIT_GATE_TRUSTED");
    assert!(!world.path("ran").exists());
}

#[test]
fn a_diff_that_is_too_large_is_refused_and_never_cut() {
    let world = World::new();
    let repo = world.change(
        "gates: [code-review]\n\
         reviewers: {code-review: {run: touch $WORLD/asked, max_diff_bytes: 1000}}",
    );
    repo.commit("bundle.js", "x\n".repeat(1000));
    repo.gate(&[]).exits(2).says("bundle.js").says("summarize_paths");
    assert!(!world.path("asked").exists());
}

#[test]
fn an_exit_gate_blocks_with_its_tail_and_mending_it_is_free() {
    let world = World::new();
    world.script(
        "tests",
        "grep -q mended cart.py || { seq 100; echo 'total is wrong' >&2; exit 1; }",
    );
    let repo = world.change("gates: [test]\nreviewers: {test: {run: tests, format: exit}}");

    let report = repo.gate(&["--json"]).exits(1).json();
    assert_eq!(report["open_blocking"], json!(["test:exit"]));
    let tail = report["blockers"][0]["explanation"].as_str().unwrap();
    assert!(tail.starts_with("62\n") && tail.ends_with("100\ntotal is wrong"), "{tail}");

    repo.commit("cart.py", "# mended\n");
    assert_eq!(repo.gate(&["--json"]).exits(0).json()["fix_cycles"], 0);
}

#[test]
fn an_exit_gate_that_never_ran_has_no_verdict() {
    for (command, cause) in [("true && absent", "command not found"), ("kill -9 $$", "signal 9")] {
        let world = World::new();
        let policy =
            format!("gates: [test]\nreviewers: {{test: {{run: '{command}', format: exit}}}}");
        let report = world.change(&policy).gate(&["--json"]).exits(2).says(cause).json();
        assert_eq!(report["open_blocking"], json!([]));
    }
}

#[test]
fn a_scanners_snippet_stays_out_of_the_ledger() {
    let world = World::new();
    let region = json!({"startLine": 1, "snippet": {"text": "hunter2"}});
    let place = json!({"artifactLocation": {"uri": "cart.py"}, "region": region});
    let leak = json!({"ruleId": "password", "message": {"text": "A password"},
                      "locations": [{"physicalLocation": place}]});
    world.write("log", json!({"version": "2.1.0", "runs": [{"results": [leak]}]}).to_string());
    let repo = world.change(
        "gates: [strict, lax]\nreviewers:\n  lax: {run: cat $WORLD/log, format: sarif}\n  \
         strict: {run: cat $WORLD/log, format: sarif, block_on: warning}",
    );

    let report = repo.gate(&["--json"]).exits(1).json();
    assert_eq!(
        report["gate_verdicts"],
        json!({"diff-check": "PASS", "lax": "PASS", "strict": "FAIL"})
    );
    assert_eq!(titles(&report, "blockers"), ["password: A password"]);
    repo.run("grep", &["-r", "hunter2", ".git/gate/ledgers"]).exits(1);
}

#[test]
#[ignore = "needs ruff"]
fn ruff_blocks_on_added_lines_only() {
    let world = World::new();
    world.link_program("ruff");
    world.set_env("GIT_GATE_WORKTREES", world.path("wörk trees"));
    let repo = world.change(
        "gates: [lint]\nreviewers:\n  lint:\n    format: sarif\n    \
         run: ruff check --select F --output-format sarif --no-fix --no-cache",
    );
    let file = "my app/größe.py";
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit(file, "import os\n");
    repo.git(&["rebase", "--quiet", "main", "topic"]);
    repo.commit(file, "import os\nimport sys\n");

    let report = repo.gate(&["--json"]).exits(1).json();
    assert_eq!(report["blockers"].as_array().unwrap().len(), 1);
    assert_eq!(report["blockers"][0]["location"], json!({"path": file, "line": 2}));
    assert!(titles(&report, "blockers")[0].contains("`sys` imported but unused"));

    repo.write("ruff.toml", "not toml");
    repo.commit(file, "import os\nprint(1)\n");
    repo.gate(&[]).exits(2).says("exited with 2");

    fs::remove_file(repo.dir.join("ruff.toml")).unwrap();
    repo.commit(file, "import os\nprint(2)\n");
    repo.gate(&[]).exits(0);
}
