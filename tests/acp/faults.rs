use super::*;

fn error(code: i32, message: &str, details: &str) -> String {
    respond("error", json!({"code": code, "message": message, "data": {"details": details}}))
}

#[test]
fn a_pass_needs_a_turn_that_ends_and_a_fail_does_not() {
    let call = update(json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Read"}));
    for (ending, says) in [
        ("exit 0".to_owned(), "left before its turn was over"),
        ("exit 3".to_owned(), "exited with 3"),
        (reply(json!({"stopReason": "max_tokens"})), "stopped early: max_tokens"),
        (reply(json!({})), "answer to session/prompt cannot be read"),
        (error(-32603, "Internal error", "no such tool"), "failed: Internal error no such tool"),
        ([call, end_turn(), hear(), end_turn()].join("\n"), "there is no review result"),
    ] {
        let world = World::new();
        let repo = change(&world, "{acp: agent}");
        agent(&world, &[verdict(&[]), ending.clone()]);
        repo.gate(&[]).exits(2).says(says);
        agent(&world, &[verdict(&[BLOCKER]), ending]);
        repo.gate(&[]).exits(1).says(BLOCKER);
    }
}

#[test]
fn a_providers_fault_has_its_code_and_the_next_reviewer_is_tried() {
    let logged =
        |error| format!(r#"echo 'message="stream error" small=false error.error="{error}"' >&2"#);
    for (step, code) in [
        (error(-32603, "Internal error", "529 Overloaded"), "api-busy"),
        (error(429, "Rate limit exceeded. Try again later.", ""), "api-busy"),
        (say("Error: 429 You exceeded your current quota") + "\n" + &end_turn(), "usage-limit"),
        (say("Usage limit reached") + "\n" + &end_turn(), "usage-limit"),
        (logged("AI_APICallError: You exceeded your current quota"), "usage-limit"),
        (logged("AI_APICallError: Overloaded"), "api-busy"),
    ] {
        let world = World::new();
        agent(&world, &[step]);
        let report = change(&world, "{acp: agent, timeout: 5s}").gate(&["--json"]).exits(2).json();
        assert_eq!(report["error"]["code"], code, "{report}");
        assert!(prompts(&world).iter().all(|it| !it.contains("without the result")));
    }
    let world = World::new();
    agent(&world, &[error(-32603, "Internal error", "529 Overloaded")]);
    program(
        &world,
        "second",
        &[start(json!({"sessionId": "s"})), hear(), verdict(&[]), end_turn()],
    );
    change(&world, "[{acp: agent}, {acp: second}]").gate(&[]).exits(0).says("trying second");
}

#[test]
fn an_agent_that_cannot_start_says_what_to_do() {
    let hello = |version| hear() + "\n" + &reply(json!({"protocolVersion": version}));
    for (steps, says) in [
        (vec![hello(1), hear(), error(-32000, "Who are you?", "")], "log it in"),
        (vec![hello(2)], "it speaks version 2 of the protocol"),
        (vec!["echo Usage: agent FILE; exit".to_owned()], "speaks the Agent Client Protocol"),
        (vec!["echo No such flag >&2; exit 2".to_owned()], "exited with 2: No such flag"),
        (vec!["head -c 70000000 /dev/zero".to_owned()], "printed more than"),
    ] {
        let world = World::new();
        program(&world, "agent", &steps);
        change(&world, "{acp: agent}").gate(&[]).exits(2).says(says);
    }
}

#[test]
fn no_process_outlives_the_turn_or_the_time_limit() {
    let stays = "trap '' TERM; sleep 600 & echo $! $$ > $WORLD/out/pids".to_owned();
    let start = start(json!({"sessionId": "s"}));
    let answers = [hear(), verdict(&[]), end_turn()].join("\n");
    for (then, timeout, code) in [(answers, "100s", 0), (String::new(), "3s", 2)] {
        let world = World::new();
        program(&world, "agent", &[stays.clone(), start.clone(), then, "wait".to_owned()]);
        let repo = change(&world, &format!("{{acp: agent, timeout: {timeout}}}"));
        // More than a pipe holds, for the agent that never reads it.
        repo.commit("long.txt", "A line.\n".repeat(10_000));
        repo.gate(&[]).exits(code);
        for pid in world.read("out/pids").split_whitespace() {
            let state = repo.run("/bin/ps", &["-o", "stat=", "-p", pid]).stdout;
            assert!(state.trim().is_empty() || state.contains('Z'), "{state}");
        }
    }
}

#[test]
fn a_secret_that_comes_in_pieces_is_masked_in_the_log() {
    let world = World::new();
    world.set_env("MODEL_TOKEN", "first-half-second-half");
    agent(&world, &[say("It is first-half"), say("-second-half."), "exit 1".to_owned()]);
    let repo = change(&world, "{acp: agent}");
    repo.gate(&[]).exits(2).says("It is [redacted].");
    assert_eq!(repo.run("grep", &["-rl", "first-half", ".git"]).stdout, "");
}
