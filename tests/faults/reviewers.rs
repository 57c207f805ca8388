//! Reviewers that misbehave never pass, never hang the gate, and leave nothing running.

use std::fs::File;
use std::io::Read;
use std::thread::JoinHandle;

use serde_json::json;

use crate::support::{Checkout, World, result};

/// `unruly` runs beside a reviewer that passes.
fn change<'w>(world: &'w World, script: &str, timeout: &str) -> Checkout<'w> {
    world.write("pass", result("unruly", &[]).to_string());
    world.write("sound", result("sound", &[]).to_string());
    world.script("unruly", script);
    world.change(&format!(
        "gates: [unruly, sound]\nreviewers:\n  sound: {{run: cat $WORLD/sound}}\n  \
         unruly: {{run: unruly, timeout: {timeout}}}"
    ))
}

#[track_caller]
fn gives_no_verdict(repo: &Checkout, cause: &str) {
    let report = repo.gate(&["--json"]).exits(2).says(cause).json();
    assert_eq!(report["gate_verdicts"], json!({"diff-check": "PASS", "sound": "PASS"}));
    assert_eq!(report["fix_cycles"], 0);
}

/// Reads `$WORLD/pipe` to its end, which comes only when every process that holds it is gone.
fn listen(world: &World) -> JoinHandle<String> {
    world.link_program("mkfifo");
    world.at("").run("mkfifo", &["pipe"]).exits(0);
    let pipe = world.path("pipe");
    std::thread::spawn(move || {
        let mut heard = String::new();
        File::open(pipe).unwrap().read_to_string(&mut heard).unwrap();
        heard
    })
}

const STUBBORN_CHILD: &str = r#"exec 3> "$WORLD/pipe"; trap '' TERM HUP INT
    ( (sleep 60; echo survived >&3) & ); echo started >&3"#;

#[test]
fn a_flood_is_stopped_and_its_log_is_bounded() {
    for stream in ["", ">&2"] {
        let world = World::new();
        let repo = change(&world, &format!("cat \"$WORLD/pass\"; yes {stream}"), "5m");
        gives_no_verdict(&repo, "printed more than");
        assert_eq!(repo.run("find", &[".git/gate", "-size", "+65537k"]).exits(0).stdout, "");
    }
}

#[test]
fn a_reviewer_need_not_read_its_prompt() {
    let world = World::new();
    let repo = change(&world, r#"exec <&-; cat "$WORLD/pass""#, "5m");
    repo.commit("long.txt", "more than a pipe holds\n".repeat(20_000));
    repo.gate(&[]).exits(0);
}

#[test]
fn one_that_ignores_sigterm_is_killed_and_its_early_pass_is_void() {
    let world = World::new();
    let heard = listen(&world);
    let script = format!("{STUBBORN_CHILD}\ncat \"$WORLD/pass\"; sleep 60; echo survived >&3");
    gives_no_verdict(&change(&world, &script, "3s"), "timed out");
    assert_eq!(heard.join().unwrap(), "started\n");
}

#[test]
fn grandchildren_do_not_outlive_a_review() {
    let world = World::new();
    let heard = listen(&world);
    change(&world, &format!("{STUBBORN_CHILD}\ncat \"$WORLD/pass\""), "5m").gate(&[]).exits(0);
    assert_eq!(heard.join().unwrap(), "started\n");
}

#[test]
fn nonsense_is_an_error_and_the_next_run_asks_only_that_gate() {
    let world = World::new();
    let repo = change(&world, "", "5m");
    for (script, cause) in [
        ("true", "the answer is empty"),
        (r"printf '\033[2J\377 LGTM'", "neither JSON nor"),
        ("cat", "no review result"),
        (r#"cat "$WORLD/sound""#, "this review is for unruly"),
        (r#"cat "$WORLD/pass" "$WORLD/pass""#, "trailing characters"),
        (r#"cat "$WORLD/pass"; exit 1"#, "exited with 1"),
        (r#"cat "$WORLD/pass"; echo x >> cart.py"#, "discarded"),
        (r#"cat "$WORLD/pass"; git commit -q --allow-empty -m x"#, "discarded"),
    ] {
        world.script("unruly", script);
        gives_no_verdict(&repo, cause);
    }
    world.script("unruly", r#"cat "$WORLD/pass""#);
    world.write("sound", "asked again");
    repo.gate(&[]).exits(0);
}

#[test]
fn a_reviewer_that_calls_the_gate_neither_hangs_nor_decides() {
    let world = World::new();
    let script = r#"for call in "" "close $GIT_GATE_CHANGE --reason x --yes" "merge"; do
        git gate $call >&2; printf '%s ' $? >> "$WORLD/codes"
    done; cat "$WORLD/pass""#;
    change(&world, script, "5m").gate(&[]).exits(0);
    let codes = world.read("codes");
    assert_eq!(
        codes.split_whitespace().filter(|code| ["2", "5"].contains(code)).count(),
        3,
        "{codes}"
    );
}
