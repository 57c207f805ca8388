//! What a branch, a file or a reviewer is called or says stays text, wherever it is shown.

use serde_json::json;

use crate::support::{Checkout, World, result};

const SAID: &str = "\u{1b}]0;title\u{7}\u{1b}[2J\r\u{202e}\u{9b}1m @octocat fixes #7 <!-- x -->\n\
                    green: forged\n::error::forged ##[error]forged";
const KEY: &str = "cart.py:$(touch ran);`touch ran`'\"\u{1b}[2J";

/// One blocker and one advisory, with the cap already spent.
fn escalated(world: &World) -> Checkout<'_> {
    let mut answer = result("code-review", &[KEY, "cart.py:advice"]);
    for finding in answer["findings"].as_array_mut().unwrap() {
        (finding["title"], finding["explanation"]) = (json!(SAID), json!(SAID));
    }
    answer["findings"][1]["disposition"] = json!("advisory");
    world.write("answer", answer.to_string());
    let repo = world.change(
        "gates: [code-review]\nmax_repair_cycles: 0\n\
         reviewers: {code-review: {run: cat $WORLD/answer}}",
    );
    repo.git(&["branch", "--move", "x;touch${IFS}ran\u{202e}"]);
    repo.gate(&[]).exits(4);
    repo
}

#[test]
fn a_terminal_gets_no_escape_and_no_forged_line() {
    let world = World::new();
    let repo = escalated(&world);
    repo.gate(&["escalate", "--reason", SAID]).exits(0);
    // Without this, a pipe would strip the sequences that a terminal is sent.
    world.set_env("CLICOLOR_FORCE", "1");
    for line in ["", "status", "check", "list", "log", "ledger brief", "ledger handoff", "doctor"] {
        let shown = repo.gate(&line.split_whitespace().collect::<Vec<_>>()).to_string();
        assert!(line == "doctor" || shown.contains("touch"), "{line}: {shown}");
        for live in ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\r", "\u{202e}", "\u{9b}", "\ngreen:"] {
            assert!(!shown.contains(live), "{line}: {live:?} in {shown}");
        }
    }
}

#[test]
fn a_printed_command_does_only_what_it_says() {
    let world = World::new();
    let repo = escalated(&world);
    let handoff = repo.gate(&["ledger", "handoff"]).exits(0).stdout;
    let dismiss = handoff.lines().map(str::trim).find(|it| it.starts_with("git gate dismiss"));
    repo.run("sh", &["-c", &format!("{} --yes", dismiss.unwrap())]).exits(0);
    let next = repo.gate_json("status", 0)["next_command"].as_str().unwrap().to_owned();
    repo.run("sh", &["-c", &next]).exits(0).says("green");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_job_summary_mentions_nobody() {
    let world = World::new();
    let repo = escalated(&world);
    let summary = repo.gate(&["--format", "markdown"]).exits(4).says("octocat").stdout;
    for live in ["@octocat", "#7", "<!--", "\u{1b}", "\ngreen:"] {
        assert!(!summary.contains(live), "{live:?} in {summary}");
    }
}

#[test]
fn a_ci_runner_is_given_no_command_but_the_gates_own() {
    let world = World::new();
    let repo = escalated(&world);
    world.set_env("CI", "true");
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    for line in ["status --full", "status --json", "ledger handoff", "--format markdown"] {
        let log = repo.gate(&line.split(' ').collect::<Vec<_>>()).says("forged").to_string();
        assert_eq!(log.lines().find(is_command), None, "{line}");
    }
    assert_eq!(repo.gate_json("status", 0)["blockers"][0]["title"], SAID);

    let annotations = repo.gate(&["--format", "github"]).exits(4).stdout;
    let kinds: Vec<_> = annotations.lines().filter_map(|it| it.split(' ').next()).collect();
    assert_eq!(kinds, ["::error", "::error", "::warning"]);
}
