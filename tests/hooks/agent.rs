use serde_json::json;

use super::*;

/// Asks from outside the repository, so that only the payload can name the folder.
pub fn ask(repo: &Checkout, command: &str) -> Outcome {
    let payload =
        json!({ "tool_name": "Bash", "tool_input": { "command": command }, "cwd": repo.dir });
    hook(&repo.world.at("home"), "agent", payload.to_string())
}

#[test]
fn each_kind_of_block_says_why_and_what_to_do() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    for (command, why, hint) in [
        ("make && gh pr merge 12", "PR #12 has no green marker", "git gate 12 --merge"),
        ("gh pr merge", "branch topic has no green marker", "git gate run topic --merge"),
        ("gh pr merge 12 --admin", "--admin", "git gate 12 --merge"),
        ("gh pr merge $n", "not written out", "git gate --merge"),
        ("cd $dir && gh pr merge 12", "folder", "git gate --merge"),
        ("gh pr merge -R other/one 12", "another repository", "a clone of other/one"),
        ("git push --no-verify", "skips the pre-push hook", "git push"),
        ("git gate dismiss 12 --yes", "a person's decision", "ask the user"),
        ("git gate 12 --trust-fork", "`git gate --trust-fork` is a person's", "ask the user"),
        ("gh stack merge --yes", "every pull request below", "git gate land"),
        ("git gate --config mine.yaml", "overrides the policy", "ask the user"),
    ] {
        let blocked = ask(&repo, command).exits(2).says(why).says(hint);
        assert_eq!(blocked.stdout, "");
    }
    assert_silent(ask(&repo, "git commit -m 'gh pr merge 12' && git gate merge 12"));
}

#[test]
fn a_repository_that_is_not_gated_is_left_alone() {
    let world = World::new();
    let gated = pushed(&world, POLICY);
    let plain = world.at("plain");
    plain.git(&["init", "--quiet"]);
    for command in ["gh pr merge 12", "git push --no-verify", "gh pr merge 'unclosed"] {
        assert_silent(ask(&plain, command));
        assert_silent(ask(&world.at("home"), command));
        assert_silent(ask(&gated, &format!("cd ../plain && {}", command.replace('\'', ""))));
    }
    assert!(!plain.dir.join(".git/gate").exists());
    ask(&plain, "cd ../repo && gh pr merge 12").exits(2);
    ask(&plain, "git -C ../repo push --no-verify").exits(2);
    ask(&gated, "cd ../plain && gh pr merge 12 -R acme/widgets").exits(2);
}

#[test]
fn a_bad_policy_blocks_a_merge_and_not_its_repair() {
    let world = World::new();
    let repo = hooked(&world, "pre_push: sometimes\n");
    ask(&repo, "gh pr merge 12").exits(2).says("sometimes");
    let mend = format!(
        "sed -i /pre_push/d {POLICY_PATH} && git gate policy validate --config {POLICY_PATH}"
    );
    assert_silent(ask(&repo, &format!("{mend} && git commit -am Mend && git push")));
}

#[test]
fn other_shapes_of_input_are_read() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    let words = json!({ "tool_name": "shell", "tool_input": { "command": ["bash", "-lc", "gh pr merge 12"] } });
    hook(&repo, "agent", format!("\u{feff}{words}\r\n")).exits(2).says("PR #12");
    for tool_input in
        [json!({ "content": "gh pr merge 12" }), json!({ "command": "gh pr merge 12" })]
    {
        let edit = json!({ "tool_name": "apply_patch", "tool_input": tool_input });
        assert_silent(hook(&repo, "agent", edit.to_string()));
    }
}

#[test]
fn each_agents_payload_names_the_folder_and_gets_its_own_kind_of_answer() {
    let world = World::new();
    let (repo, home) = (pushed(&world, POLICY), world.at("home"));
    let ask = |payload: serde_json::Value| hook(&home, "agent", payload.to_string());
    let merge = "gh pr merge 12";

    let input = json!({"command": merge, "dir_path": "../repo"});
    ask(json!({"tool_name": "run_shell_command", "tool_input": input, "cwd": home.dir})).exits(2);

    let cursor =
        |command| ask(json!({"command": command, "cwd": "", "workspace_roots": [repo.dir]}));
    assert_eq!(cursor(merge).exits(2).json()["permission"], "deny");
    assert_eq!(cursor("make").exits(0).json(), json!({}));

    let args = json!({"command": merge});
    for args in [json!(args.to_string()), args] {
        let blocked = ask(json!({"toolName": "bash", "toolArgs": args, "cwd": repo.dir}));
        assert_eq!(blocked.exits(2).json()["permissionDecision"], "deny");
    }
}

#[test]
fn bad_input_is_blocked_only_if_it_might_be_a_merge() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    for garbage in [&b""[..], b"\xff\xfe\0", b"[]", b"{\"tool_input\": 3}", &vec![b'['; 1 << 20]] {
        assert_silent(hook(&repo, "agent", garbage));
    }
    hook(&repo, "agent", r#"{"tool_input": {"command": "make\ngh pr merge 12"#)
        .exits(2)
        .says("input is wrong");
    hook(&repo, "agent", vec![b' '; (64 << 20) + 1]).exits(2).says("larger than the limit");
}

#[test]
fn deep_nesting_and_huge_commands_end_in_a_verdict() {
    let world = World::new();
    let repo = pushed(&world, POLICY);
    let nested =
        ["(", "$(", "${a:-", "{ ", "\"$(", "<(", "a=(", "@(", "$["].map(|it| it.repeat(8190));
    let long = ["$(", "if a; then ", "env ", "a && "].map(|it| it.repeat(250_000 / it.len()));
    let others = [
        format!("[[ {}", "! ".repeat(125_000)),
        format!("a='$('; {} eval $a; ", "a=$a$a; ".repeat(15)),
        format!("echo {}; ", "x".repeat(1 << 20)),
    ];
    for start in nested.into_iter().chain(long).chain(others) {
        let ended = ask(&repo, &format!("{start}gh pr merge 12"));
        assert_eq!(ended.code, Some(2), "{}\n{ended}", &start[..20]);
    }
    assert_silent(ask(&repo, &"$(".repeat(8190)));
    assert_silent(ask(&repo, &format!("{}a{}", "echo $(".repeat(250), ")".repeat(250))));
    assert_silent(ask(&repo, &format!("a='$('; {} eval $a", "a=$a$a; ".repeat(12))));
    for nested in ["! ", "if ", "eval ", "a|"] {
        assert_silent(ask(&repo, &format!("((((((({}", nested.repeat(500 / nested.len()))));
    }
    assert_silent(ask(&repo, &format!("cat > big <<'EOF'\n{}EOF", "a line\n".repeat(200_000))));
}

#[test]
fn a_branchs_marker_says_nothing_of_a_pull_request() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.gate(&[]).exits(0);
    ask(&repo, "gh pr merge").exits(2).says("no pull request").says("git gate run topic --merge");
}
