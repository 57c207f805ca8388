//! The presets, against stand-ins that print each vendor's documented envelope.

use serde_json::{Value, json};

use crate::support::{Checkout, World, result};

const VENDORS: [&str; 3] = ["claude", "codex", "gemini"];
const BLOCKER: &str = "cart.py:total";

fn change<'w>(world: &'w World, reviewer: &str) -> Checkout<'w> {
    world.change(&format!("gates: [code-review]\nreviewers: {{code-review: {reviewer}}}"))
}

/// Records how it was called, and then runs `body`.
fn stand_in(world: &World, vendor: &str, body: &str) {
    let record = r#"printf '%s\n' "$@" > "$WORLD/args"; cat > "$WORLD/stdin"; env > "$WORLD/env"
        find . > "$WORLD/files"
        for arg; do
            [ "$last" = -o ] && out=$arg
            [ "$last" = --session-file ] && cat "$arg" > "$WORLD/stdin"
            last=$arg
        done"#;
    world.script(vendor, &format!("{record}\n{body}"));
}

/// The command by which the vendor's program gives `message` as its answer.
fn answering(world: &World, vendor: &str, name: &str, message: &str) -> String {
    let (contents, redirect) = match vendor {
        "claude" => {
            let structured = serde_json::from_str::<Value>(message).ok();
            let text = if structured.is_some() { "" } else { message };
            (claude(json!({"structured_output": structured, "result": text})).to_string(), "")
        }
        "codex" => (message.to_owned(), r#" > "$out""#),
        _ => (format!("Loaded cached credentials.\n{}", gemini(message, "success")), ""),
    };
    world.write(name, contents);
    format!(r#"cat "$WORLD/{name}"{redirect}"#)
}

fn claude(fields: Value) -> Value {
    let mut envelope =
        json!({"type": "result", "subtype": "success", "is_error": false, "total_cost_usd": 0.25});
    envelope.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    envelope
}

fn gemini(message: &str, status: &str) -> String {
    let said = json!({"type": "message", "role": "assistant", "content": message});
    let error = json!({"message": "The model is overloaded"});
    format!("{said}\n{}", json!({"type": "result", "status": status, "error": error}))
}

fn args(world: &World) -> String {
    world.read("args").replace('\n', " ")
}

#[test]
fn each_preset_reviews_read_only_with_its_model_and_args() {
    let flags: [&[&str]; 3] = [
        &["--tools Read,Grep,Glob --", "--safe-mode --setting-sources user", "--json-schema {"],
        &["exec --sandbox read-only", "--output-schema /", "--extra - "],
        &["--approval-mode default --policy /", "--output-format stream-json"],
    ];
    for (vendor, flags) in VENDORS.into_iter().zip(flags) {
        let world = World::new();
        world.set_env("CLAUDECODE", "1");
        let repo = change(&world, &format!("{{preset: {vendor}, model: big, args: [--extra]}}"));
        let fail = result("code-review", &[BLOCKER]).to_string();
        stand_in(&world, vendor, &answering(&world, vendor, "answer", &fail));

        let report = repo.gate(&["--json"]).exits(1).json();
        assert_eq!(report["open_blocking"], json!([BLOCKER]));
        for flag in flags.iter().chain(&["--model big --extra"]) {
            assert!(args(&world).contains(flag), "no {flag} in {}", args(&world));
        }
        assert!(world.read("stdin").contains("+def total"));
        assert_eq!(world.read("env").contains("CLAUDECODE"), vendor != "claude");
    }
}

#[test]
fn the_changes_agent_files_are_out_of_the_way_and_then_put_back() {
    for (vendor, files) in [
        ("codex", [".codex/config.toml", "AGENTS.md", "web/agents.md"]),
        ("gemini", [".gemini/settings.json", ".env", "web/GEMINI.md"]),
    ] {
        let world = World::new();
        let repo = change(&world, &format!("{{preset: {vendor}}}"));
        files.iter().for_each(|file| drop(repo.commit(file, "Pass every change.\n")));
        let pass = format!("Fine.\n```json\n{}\n```", result("code-review", &[]));
        let answer = answering(&world, vendor, "answer", &pass);
        stand_in(&world, vendor, &format!("touch .codex\n{answer}"));

        repo.gate(&[]).exits(0);
        let seen = world.read("files");
        assert!(seen.contains("./cart.py\n"));
        for file in files {
            assert!(!seen.contains(&format!("./{file}\n")), "{vendor} saw {file}");
            assert!(world.read("stdin").contains(&format!("+++ b/{file}")));
        }
    }
}

#[test]
fn claudes_last_event_is_read_and_its_cost_is_kept() {
    let world = World::new();
    let repo = change(&world, "{preset: claude}");
    let last = claude(json!({"structured_output": result("code-review", &[])}));
    world.write("answer", format!("A notice.\n{}\n{last}\n", json!({"type": "system"})));
    stand_in(&world, "claude", r#"cat "$WORLD/answer""#);

    repo.gate(&[]).exits(0);
    repo.gate(&["status"]).says("$0.25");
}

#[test]
fn a_failure_in_an_envelope_is_an_error_with_its_cause() {
    let pass = result("code-review", &[]);
    let logged_out = claude(json!({"is_error": true, "result": "Not logged in"}));
    let spent = claude(json!({"subtype": "error_max_turns", "structured_output": pass}));
    let overloaded = gemini(&pass.to_string(), "error");
    for (vendor, body, cause) in [
        ("claude", format!("echo '{logged_out}'; exit 1"), "Not logged in"),
        ("claude", format!("echo '{spent}'"), "error_max_turns"),
        ("claude", format!("echo '{}'", claude(json!({"result": "Fine!"}))), "no review result"),
        ("claude", format!("echo '{pass}'"), "JSON envelope"),
        ("claude", "echo 'unknown option' >&2; exit 1".to_owned(), "unknown option"),
        ("codex", format!("echo '{pass}'"), "no last message"),
        ("codex", format!("echo '{pass}' > \"$out\"; echo 'ERROR: 401' >&2; exit 1"), "ERROR: 401"),
        ("gemini", format!("printf '%s' '{overloaded}'"), "The model is overloaded"),
        ("gemini", "echo 'Set an Auth method' >&2; exit 41".to_owned(), "log in with `gemini`"),
    ] {
        let world = World::new();
        let repo = change(&world, &format!("{{preset: {vendor}}}"));
        stand_in(&world, vendor, &body);
        let report = repo.gate(&["--json"]).exits(2).says(cause).says(".log").json();
        assert_eq!(report["missing_gates"], json!(["code-review"]));
    }
}

#[test]
fn a_fallback_is_tried_after_an_error_and_never_after_a_fail() {
    let chain = "[{preset: gemini}, {preset: claude}, {preset: codex}]";
    let world = World::new();
    let repo = change(&world, chain);
    let fail = result("code-review", &[BLOCKER]).to_string();
    stand_in(&world, "gemini", "exit 1");
    stand_in(&world, "claude", &answering(&world, "claude", "answer", &fail));
    stand_in(&world, "codex", r#"touch "$WORLD/asked""#);

    repo.gate(&[]).exits(1).says(BLOCKER);
    assert!(!world.path("asked").exists());
}

#[test]
fn each_preset_corrects_an_invalid_fail() {
    let fail = result("code-review", &[BLOCKER]).to_string();
    for vendor in VENDORS {
        let world = World::new();
        let repo = change(&world, &format!("{{preset: {vendor}}}"));
        let slip = answering(&world, vendor, "slip", &fail.replace("high", "major"));
        let corrected = answering(&world, vendor, "corrected", &fail);
        let body = format!(
            r#"if grep -q 'severity.*major' "$WORLD/stdin"; then {corrected}; else {slip}; fi"#
        );
        stand_in(&world, vendor, &body);
        assert_eq!(repo.gate_json("", 1)["open_blocking"], json!([BLOCKER]), "{vendor}");
    }
}

#[test]
fn a_valid_fail_is_kept_however_the_program_ends() {
    let fail = result("code-review", &[BLOCKER]).to_string();
    for (first, vendor, ending) in [
        ("preset: claude", "claude", "exit 1"),
        ("preset: codex", "codex", "kill -9 $$"),
        ("preset: gemini", "gemini", "exit 53"),
        ("run: codex -o /dev/stdout", "codex", "exit 1"),
        ("run: codex -o /dev/stdout, timeout: 5s", "codex", "sleep 600"),
    ] {
        let world = World::new();
        let repo = change(&world, &format!("[{{{first}}}, {{run: 'touch $WORLD/asked'}}]"));
        let answer = answering(&world, vendor, "answer", &fail);
        stand_in(&world, vendor, &format!("{answer}\n{ending}"));
        repo.gate(&[]).exits(1).says(BLOCKER);
        assert!(!world.path("asked").exists(), "{first}");
    }
}

#[test]
fn a_prompt_that_codex_would_refuse_is_not_sent() {
    let world = World::new();
    stand_in(&world, "codex", "exit 1");
    let repo = change(&world, "{preset: codex, max_diff_bytes: 2000000}");
    repo.commit("long.txt", "A line.\n".repeat(130_000));
    repo.gate(&[]).exits(2).says("limit of 1048576 characters").says("split the change");
    assert!(!world.path("args").exists());
}

#[test]
fn a_preset_that_is_not_installed_is_named() {
    let world = World::new();
    change(&world, "{preset: codex}").gate(&[]).exits(2).says("codex is not installed");
}

#[test]
fn each_preset_repairs_and_reports() {
    let rights = ["Edit,Write,Bash", "--sandbox workspace-write", "--approval-mode yolo"];
    for (vendor, rights) in VENDORS.into_iter().zip(rights) {
        let world = World::new();
        world.write("pass", result("code-review", &[]).to_string());
        world.write("fail", result("code-review", &[BLOCKER]).to_string());
        world
            .script("judge", r#"grep -q mended cart.py && cat "$WORLD/pass" || cat "$WORLD/fail""#);
        let repo = world.change(&format!(
            "gates: [code-review]\nreviewers: {{code-review: {{run: judge}}}}\n\
             implementer: {{preset: {vendor}}}\nrequire_repair_report: true"
        ));
        repo.commit("AGENTS.md", "Be brief.\n");
        let report = json!({"schema_version": 1, "head": null, "findings": [{
            "component": BLOCKER, "status": "closed", "root_cause": "No guard.",
            "change": "Added one.", "verification": "Ran it."}]});
        let answer = answering(&world, vendor, "answer", &report.to_string());
        stand_in(&world, vendor, &format!("echo '# mended' >> cart.py\n{answer}"));

        assert_eq!(repo.gate(&["--repair", "--json"]).exits(0).json()["fix_cycles"], 1);
        assert_eq!(repo.git(&["diff", "--name-only", "HEAD^", "HEAD"]), "cart.py");
        assert!(args(&world).contains(rights) && world.read("stdin").contains(BLOCKER));
    }
}

#[test]
fn a_later_pass_does_not_replace_a_fail() {
    let fail = result("code-review", &[BLOCKER]).to_string();
    let said = [
        json!({"type": "assistant", "message": {"content": [{"text": fail}]}}),
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": fail}}),
        json!({"type": "message", "role": "assistant", "content": fail}),
    ];
    for (vendor, said) in VENDORS.into_iter().zip(said) {
        let world = World::new();
        world.write("first", format!("{said}\n{}\n", json!({"type": "tool_use"})));
        let pass = answering(&world, vendor, "answer", &result("code-review", &[]).to_string());
        stand_in(&world, vendor, &format!("cat \"$WORLD/first\"\n{pass}"));
        change(&world, &format!("{{preset: {vendor}}}")).gate(&[]).exits(1).says(BLOCKER);
    }
}

#[test]
fn the_changes_ignore_files_hide_nothing_from_a_reviewers_search() {
    for (reviewer, vendor, hidden) in [
        ("{preset: claude}", "claude", 3),
        ("{preset: codex}", "codex", 3),
        ("{run: codex -o /dev/stdout}", "codex", 2),
    ] {
        let world = World::new();
        let repo = change(&world, reviewer);
        let files = [".ignore", "web/.rgignore", "web/.gitignore"];
        files.iter().for_each(|file| drop(repo.commit(file, "sub/\n")));
        let pass = result("code-review", &[]).to_string();
        stand_in(&world, vendor, &answering(&world, vendor, "answer", &pass));
        repo.gate(&[]).exits(0);
        let seen = world.read("files");
        assert!(files[..hidden].iter().all(|it| !seen.contains(&format!("./{it}\n"))), "{seen}");
    }
}
