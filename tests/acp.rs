//! The client of the Agent Client Protocol, against an agent that is a shell script.

mod faults;
mod sessions;

use serde_json::{Value, json};

use crate::support::{Checkout, World, result};

const BLOCKER: &str = "cart.py:total";

/// Takes one line from the gate, and saves it.
const HEAR: &str = r#"read -r line || exit; printf '%s\n' "$line" >> "$WORLD/out/heard"
    id=$(printf '%s\n' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\),"method".*/\1/p')
    asked=${id:-$asked}"#;

fn change<'w>(world: &'w World, reviewer: &str) -> Checkout<'w> {
    world.change(&format!("gates: [code-review]\nreviewers: {{code-review: {reviewer}}}"))
}

/// A program that takes these steps, and then waits for the end of its input.
fn program(world: &World, name: &str, steps: &[String]) {
    world.write("out/heard", "");
    world.script(name, &format!("{}\nwhile :; do {HEAR}; done", steps.join("\n")));
}

/// `agent`, which takes these steps once it has its first prompt.
fn agent(world: &World, steps: &[String]) {
    program(world, "agent", &[&[start(json!({"sessionId": "s"})), hear()], steps].concat());
}

fn start(session: Value) -> String {
    [hear(), reply(json!({"protocolVersion": 1})), hear(), reply(session)].join("\n")
}

fn hear() -> String {
    HEAR.to_owned()
}

fn print(message: Value) -> String {
    format!("cat <<'END'\n{message}\nEND")
}

fn respond(key: &str, value: Value) -> String {
    format!("printf '{{\"jsonrpc\":\"2.0\",\"id\":%s,\"{key}\":%s}}\\n' $asked '{value}'")
}

fn reply(result: Value) -> String {
    respond("result", result)
}

fn end_turn() -> String {
    reply(json!({"stopReason": "end_turn"}))
}

fn update(update: Value) -> String {
    let params = json!({"sessionId": "s", "update": update});
    print(json!({"jsonrpc": "2.0", "method": "session/update", "params": params}))
}

fn say(text: &str) -> String {
    update(
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}),
    )
}

fn verdict(blockers: &[&str]) -> String {
    say(&result("code-review", blockers).to_string())
}

fn request(id: &str, method: &str, params: Value) -> String {
    print(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})) + "\n" + HEAR
}

fn ask(id: &str, mut call: Value) -> String {
    call["toolCallId"] = json!(id);
    let options = ["allow_always", "allow_once", "reject_once"]
        .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    request(id, "session/request_permission", params)
}

fn heard(world: &World) -> Vec<Value> {
    world.read("out/heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn answer_to(world: &World, id: &str) -> Value {
    heard(world).into_iter().find(|it| it["id"] == id).unwrap()
}

fn prompts(world: &World) -> Vec<String> {
    let text = |it: &Value| it["params"]["prompt"][0]["text"].as_str().map(str::to_owned);
    heard(world).iter().filter_map(text).collect()
}
