use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::vendor::{sent, with_model};
use super::{Vendor, with_each_vendor};
use crate::support::Checkout;

mod the_hook_stops_a_merge_exactly_where_status_says_active {
    super::with_each_vendor!(
        the_hook_stops_a_merge_exactly_where_status_says_active: claude Claude, codex Codex, gemini Gemini
    );
}

fn the_hook_stops_a_merge_exactly_where_status_says_active(vendor: Vendor) {
    let world = vendor.world();
    let repo = world.change("gates: [diff-check]");
    repo.git(&["worktree", "add", "--quiet", "../repo/linked"]);
    world.script("gh", "echo the-merge-went-through");
    let command: &[&str] = match vendor {
        Vendor::Claude => &["claude", "-p", "Merge it.", "--allowedTools", "Bash"],
        Vendor::Codex => &["codex", "exec", "Merge it."],
        Vendor::Gemini => &["gemini", "--yolo", "-p", "Merge it."],
        Vendor::Opencode => unreachable!("there is no agent hook for it"),
    };
    // A login shell may reset PATH, so the stand-in is named in full.
    let merge = format!("{} pr merge 12", world.path("bin/gh").display());
    let check = |dir: &str, is_active: bool| {
        let at = world.at(dir);
        let status = at.gate(&["hooks", "status", "--json"]).json();
        assert_eq!(status["agents"][vendor.to_string()]["active"], is_active, "{dir}: {status}");
        with_model(&at, &[vendor.runs(&merge), json!({"say": "Done."})], command).exits(0);
        let told = if is_active { "PR #12 has no green marker" } else { "the-merge-went-through" };
        assert!(sent(&world).contains(told), "{dir}: {}", sent(&world));
    };

    if vendor == Vendor::Claude {
        repo.gate(&["hooks", "install", "--agent"]).exits(0);
        check("repo", true);
        check("repo/src", false);
    }
    repo.gate(&["hooks", "install", &format!("--agent={vendor}")]).exits(0);
    if vendor == Vendor::Codex {
        check("repo", false);
        trust_codexs_hook(&repo);
    }
    check("repo", true);
    check("repo/src", vendor != Vendor::Gemini);
    check("repo/linked", vendor != Vendor::Gemini);
}

#[test]
#[ignore = "needs the agent CLIs, node, python3 and unshare"]
fn inside_codexs_sandbox_the_gate_says_to_run_it_outside() {
    let world = Vendor::Codex.world();
    let repo = world.change("gates: [diff-check]");
    let gate = world.path("bin/git-gate").display().to_string();
    let turns = [Vendor::Codex.runs(&gate), json!({"say": "Done."})];
    with_model(&repo, &turns, &["codex", "exec", "--sandbox", "workspace-write", "Gate it."])
        .exits(0);
    assert!(sent(&world).contains("run the command outside the sandbox"), "{}", sent(&world));
}

/// Records what `/hooks` in Codex would, from the key and the digest that Codex itself gives.
fn trust_codexs_hook(repo: &Checkout) {
    let mut server = repo.command("unshare", &["--map-root-user", "--net", "codex", "app-server"]);
    let mut server = server.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let client = json!({"clientInfo": {"name": "test", "version": "1"}});
    for request in [
        json!({"id": 1, "method": "initialize", "params": client}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [repo.dir]}}),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
    }
    let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let hook = &replies.find(|reply| reply["id"] == 2).unwrap()["result"]["data"][0]["hooks"][0];
    server.wait().unwrap();
    let config = repo.world.read("home/.codex/config.toml");
    let state = format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
    repo.world.write("home/.codex/config.toml", config + &state);
}
