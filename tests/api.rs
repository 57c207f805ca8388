//! The API route, against a provider on loopback that has every fault.

pub mod provider;

use std::time::Duration;

use serde_json::{Value, json};

use self::provider::{Provider, Reply};
use crate::support::{Checkout, World, result};

const KEY: &str = "a-key-of-no-known-format";
const BLOCKER: &str = "cart.py:total";

fn pass() -> Value {
    result("code-review", &[])
}

fn passing() -> Reply {
    Reply::message(pass(), "end_turn")
}

/// `settings` are more keys of `llm`.
fn change<'w>(world: &'w World, provider: &Provider, settings: &str) -> Checkout<'w> {
    world.set_env("REVIEW_KEY", KEY);
    world.change(&format!(
        "gates: [code-review]\nllm: {{execution: api, model: big, api_key_env: REVIEW_KEY, \
         base_url: 'http://{}', {settings}}}",
        provider.address
    ))
}

#[test]
fn the_messages_api_reviews_once() {
    let world = World::new();
    let provider = Provider::start([Reply::message(result("code-review", &[BLOCKER]), "end_turn")]);
    let repo = change(&world, &provider, "provider: anthropic");
    repo.gate(&[]).exits(1).says(BLOCKER);
    repo.gate(&[]).exits(1);

    let [request] = &provider.requests()[..] else { panic!("not one request") };
    for line in ["post /v1/messages ", &format!("x-api-key: {KEY}\n"), "anthropic-version: "] {
        assert!(request.head.contains(line), "no {line} in {}", request.head);
    }
    assert_eq!(
        (&request.body["model"], &request.body["max_tokens"]),
        (&json!("big"), &json!(16000))
    );
    assert_eq!(request.body["output_config"]["format"]["schema"]["additionalProperties"], false);
    assert!(request.body["messages"][0]["content"].as_str().unwrap().contains("+def total"));
}

#[test]
fn chat_completions_review_and_a_local_server_needs_no_key() {
    let world = World::new();
    let provider = Provider::start([Reply::completion(pass(), "stop", 9000)]);
    let repo = world.change(&format!(
        "gates: [code-review]\nreviewers:\n  code-review:\n    \
         api: {{provider: openai, model: small, max_tokens: 99, base_url: 'http://{}/v1/'}}",
        provider.address
    ));
    repo.gate(&[]).exits(0);

    let request = provider.await_request();
    assert!(request.head.starts_with("post /v1/chat/completions "));
    assert!(!request.head.contains("authorization"));
    assert_eq!(request.body["response_format"]["json_schema"]["strict"], true);
    assert_eq!(request.body["max_tokens"], 99);
}

#[test]
fn a_streamed_answer_is_joined_and_one_that_breaks_off_is_no_pass() {
    let text = pass().to_string();
    let (start, end) = text.split_at(20);
    let piece = |delta: Value| json!({"choices": [{"delta": delta}]});
    let stop = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let counts = json!({"choices": [], "usage": {"prompt_tokens": 9000, "completion_tokens": 70}});
    let completion = |key: &str| {
        vec![piece(json!({key: start})), piece(json!({key: end})), stop.clone(), counts.clone()]
    };
    let message = vec![
        json!({"message": {"usage": {"input_tokens": 8000, "cache_read_input_tokens": 1000}}}),
        json!({"delta": {"type": "thinking_delta", "thinking": "Hm."}}),
        json!({"delta": {"type": "text_delta", "text": start}}),
        json!({"delta": {"type": "text_delta", "text": end}}),
        json!({"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 70}}),
        json!({"type": "message_stop"}),
    ];
    for (name, events) in [
        ("anthropic", message),
        ("openai", completion("content")),
        ("openai", completion("reasoning_content")),
    ] {
        let broken = Reply::stream(&events[..events.len() - 2]);
        let (world, provider) = (World::new(), Provider::start([broken, Reply::stream(&events)]));
        let repo = change(&world, &provider, &format!("provider: {name}"));
        repo.gate(&[]).exits(2).says("not a finished answer");
        repo.gate(&[]).exits(0);
        assert_eq!(provider.await_request().body["stream"], true);
    }
}

#[test]
fn a_server_that_will_not_stream_is_asked_for_a_whole_answer() {
    let refused = Reply::error(400, "", "This account may not stream this model");
    let (world, provider) = (World::new(), Provider::start([refused, passing()]));
    change(&world, &provider, "").gate(&[]).exits(0);
    assert_eq!(provider.requests()[1].body.get("stream"), None);
}

#[test]
fn a_usage_limit_has_a_code_of_its_own() {
    for reply in [
        Reply::error(429, "", "insufficient_quota"),
        Reply::error(429, "retry-after: 86400\r\n", "Tomorrow"),
        Reply::error(400, "", "Your credit balance is too low"),
        Reply::error(402, "", "Pay first"),
    ] {
        let (world, provider) = (World::new(), Provider::start([reply]));
        let report = change(&world, &provider, "").gate(&["--json"]).exits(2).json();
        assert_eq!(report["error"]["code"], "usage-limit");
    }
}

#[test]
fn a_missing_key_is_named_and_nothing_is_sent() {
    let (world, provider) = (World::new(), Provider::start([passing()]));
    let repo = change(&world, &provider, "");
    world.set_env("REVIEW_KEY", " ");
    repo.gate(&[]).exits(2).says("export REVIEW_KEY=");
    assert_eq!(provider.requests().len(), 0);
}

#[test]
fn a_key_that_the_server_quotes_reaches_no_error_ledger_or_log() {
    let world = World::new();
    let mut fail = result("code-review", &[BLOCKER]);
    fail["findings"][0]["explanation"] = json!(format!("You sent {KEY}."));
    let refused = Reply::error(401, "", &format!("Wrong key: {KEY}"));
    let provider = Provider::start([refused, Reply::completion(fail, "stop", 9000)]);
    let repo = change(&world, &provider, "provider: openai");

    repo.gate(&[]).exits(2).says("Wrong key: [redacted]").says("REVIEW_KEY");
    repo.gate(&[]).exits(1).says("You sent [redacted].");
    assert!(provider.await_request().head.contains(&format!("authorization: bearer {KEY}\n")));
    world.at("").run("grep", &["-r", KEY, "repo", "home", "tmp"]).exits(1);
}

#[test]
fn a_busy_provider_is_asked_again_when_it_says() {
    let world = World::new();
    let limited = Reply::error(429, "retry-after: 2\r\n", "Slow down");
    let overloaded = json!({"error": {"type": "overloaded_error", "message": "Overloaded"}});
    let provider = Provider::start([limited, Reply::stream(&[overloaded]), passing()]);
    change(&world, &provider, "").gate(&["--merge", "--wait=2m"]).exits(0);

    let [first, second, _] = &provider.requests()[..] else { panic!("not three requests") };
    assert!(second.time - first.time >= Duration::from_secs(2));
}

#[test]
fn a_wait_reconciles_an_unknown_outcome_and_reviews_only_once_more() {
    let lost = || Reply::error(504, "", "The upstream did not answer");
    for (second, exit) in [(passing(), 0), (lost(), 2)] {
        let (world, provider) = (World::new(), Provider::start([lost(), second, passing()]));
        let repo = change(&world, &provider, "");
        repo.gate(&["land", "--wait=2m"]).exits(exit);
        assert_eq!(provider.requests().len(), 2);
        repo.gate(&["log", "topic"]).exits(0).says("reconciled");
    }
}

#[test]
fn the_step_command_asks_a_busy_provider_again_by_itself() {
    let limited = Reply::error(429, "retry-after: 2\r\n", "Slow down");
    let (world, provider) = (World::new(), Provider::start([limited, passing()]));
    let repo = change(&world, &provider, "");
    repo.gate_json("ledger open", 0);
    world.write("request", repo.gate_json("api payload --role code-reviewer", 0).to_string());
    let permit = format!("ledger permit-review --role code-reviewer --head {}", repo.head());
    let permit = repo.gate_json(&permit, 0)["review_phase_permit"].take();
    let permit = permit.as_str().unwrap();
    repo.gate_json(
        &format!("api run --request ../request --review-authorization {permit} --run-id one"),
        0,
    );

    let [first, second] = &provider.requests()[..] else { panic!("not two requests") };
    assert!(second.time - first.time >= Duration::from_secs(2));
}

#[test]
fn a_fault_inside_a_stream_has_the_code_of_its_cause() {
    for (error, code) in [
        (json!({"type": "overloaded_error", "message": "Overloaded"}), "api-busy"),
        (json!({"code": 502, "message": "The upstream failed"}), "api-failed"),
        (json!({"type": "invalid_request_error", "message": "Too long"}), "bad-result"),
    ] {
        let (world, provider) =
            (World::new(), Provider::start([Reply::stream(&[json!({"error": error})])]));
        let report = change(&world, &provider, "").gate(&["--json"]).exits(2).json();
        assert_eq!(report["error"]["code"], code);
    }
}

#[test]
fn what_was_not_acknowledged_falls_back_to_desktop() {
    for reply in [
        Reply::error(503, "retry-after: 0\r\n", "Overloaded"),
        Reply::error(429, "retry-after: 86400\r\n", "Tomorrow"),
        Reply::error(429, "", "insufficient_quota"),
        Reply::error(404, "", "No such model"),
        Reply::status(307, "location: /elsewhere\r\n", ""),
    ] {
        let (world, provider) = (World::new(), Provider::start([reply]));
        let repo = change(&world, &provider, "fallback: desktop");
        repo.gate(&[]).exits(5).says("result.json");
        assert_eq!(provider.requests().len(), 1);
    }
}

#[test]
fn a_failed_handshake_sent_nothing_so_the_next_run_tries_again() {
    let (world, provider) = (World::new(), Provider::start([passing()]));
    let repo = world.change(&format!(
        "gates: [code-review]\nllm: {{execution: api, model: big, base_url: 'https://{}'}}",
        provider.address
    ));
    for _ in 0..2 {
        repo.gate(&[]).exits(2).says("cannot reach 127.0.0.1");
    }
}

#[test]
fn an_unusable_answer_is_an_error_and_never_falls_back_to_desktop() {
    let mut unproven = pass();
    unproven["checks"] = json!([{"name": "tests", "status": "ci_verified",
                                 "evidence": {"ci_check": "build", "head_sha": "a".repeat(40)}}]);
    for (reply, cause) in [
        (Reply::message(pass(), "max_tokens"), "cut off"),
        (Reply::completion(pass(), "length", 9000), "cut off"),
        (Reply::message(pass(), "refusal"), "stopped for refusal"),
        (Reply::completion(pass(), "stop", 2048), "cut the prompt"),
        (Reply::message("Looks fine.", "end_turn"), "answer.json"),
        (Reply::message(unproven, "end_turn"), "cites the CI check build"),
        (Reply::status(200, "", "<html>"), "base_url"),
    ] {
        let (world, provider) = (World::new(), Provider::start([reply, passing()]));
        let repo = change(&world, &provider, "fallback: desktop");
        repo.commit("notes.txt", "some more words\n".repeat(1000));
        repo.gate(&[]).exits(2).says(cause);
        assert_eq!(provider.requests().len(), 1);
        repo.gate(&[]).exits(0);
    }
}

#[test]
fn a_server_error_never_falls_back_to_desktop() {
    let (world, provider) = (World::new(), Provider::start([Reply::error(500, "", "Internal")]));
    change(&world, &provider, "fallback: desktop")
        .gate(&[])
        .exits(2)
        .says("answered 500: Internal");
}

#[test]
fn an_invalid_fail_is_sent_back_until_it_is_corrected() {
    let fail = result("code-review", &[BLOCKER]).to_string();
    let slip = fail.replace("high", "major");
    let [first, last] = [&slip, &fail].map(|it| Reply::message(it, "end_turn"));
    let (world, provider) = (World::new(), Provider::start([first, passing(), last]));
    let repo = change(&world, &provider, "fallback: desktop");
    repo.gate(&[]).exits(2).says("turns it into a PASS");
    repo.gate(&[]).exits(1).says(BLOCKER);
    let holds_it = |it: &provider::Request| {
        it.body["messages"][0]["content"].as_str().unwrap().contains(&slip)
    };
    assert_eq!(provider.requests().iter().map(holds_it).collect::<Vec<_>>(), [false, true, true]);
}

/// Runs what a refusal says to run.
#[track_caller]
fn reconcile(repo: &Checkout, said: &str) {
    let start = said.find("git gate api reconcile").unwrap_or_else(|| panic!("no way on: {said}"));
    let command = said[start..].split(['`', '\n']).next().unwrap();
    repo.run("sh", &["-c", command]).exits(0);
}

#[test]
fn an_unknown_outcome_is_not_sent_again_until_it_is_reconciled() {
    for (reply, settings) in [
        (Reply::Silence, "timeout: 5s"),
        (Reply::Raw(String::new()), ""),
        (Reply::Raw("HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n{".to_owned()), ""),
        (Reply::error(504, "", "Gateway time-out"), ""),
    ] {
        let (world, provider) = (World::new(), Provider::start([reply, passing()]));
        let repo = change(&world, &provider, &format!("fallback: desktop, {settings}"));
        let first = repo.gate(&[]).exits(2).says("unknown");
        assert_ne!(repo.gate(&[]).says("git gate api reconcile").code, Some(0));
        assert_eq!(provider.requests().len(), 1);

        reconcile(&repo, &first.to_string());
        repo.gate(&["check"]).exits(5);
        repo.gate(&[]).exits(0);
        assert_eq!(provider.requests().len(), 1);
    }
}

#[test]
fn a_run_that_is_killed_while_it_waits_is_not_repeated() {
    let (world, provider) = (World::new(), Provider::start([Reply::Silence, passing()]));
    let repo = change(&world, &provider, "");
    let mut run = repo.command("git-gate", &[]).spawn().unwrap();
    provider.await_request();
    run.kill().unwrap();
    run.wait().unwrap();

    let next = repo.gate(&[]);
    assert_eq!(provider.requests().len(), 0);
    reconcile(&repo, &next.to_string());
    repo.gate(&[]).exits(0);
}

#[test]
fn reconciling_keeps_an_invalid_fail_that_was_saved() {
    let (world, provider) = (World::new(), Provider::start([Reply::Raw(String::new()), passing()]));
    let repo = change(&world, &provider, "");
    let first = repo.gate(&[]).exits(2);
    let slip = result("code-review", &[BLOCKER]).to_string().replace("high", "major");
    let request = repo.run("find", &[".git/gate/logs", "-name", "request.json"]).stdout;
    let answer = json!({"content": [{"type": "text", "text": slip}], "stop_reason": "end_turn"});
    repo.write(&request.trim().replace("request.json", "answer.json"), answer.to_string());
    reconcile(&repo, &first.to_string());
    repo.gate(&[]).exits(2).says("turns it into a PASS");
}
