//! `git gate acp`, line by line: what a well-behaved client never sends.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};

use super::*;

pub(super) struct Agent {
    process: Child,
    lines: Receiver<String>,
}

impl Agent {
    pub fn start(world: &World, program: &str) -> Self {
        let mut command = world.at("elsewhere").command(program, &["acp"]);
        let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut agent = Self { process, lines };
        agent.request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }));
        assert_eq!(agent.next().0["result"]["protocolVersion"], 1);
        agent
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn request(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
    }

    /// The next request or response, and what was said in updates before it.
    pub fn next(&mut self) -> (Value, String) {
        let mut said = String::new();
        loop {
            let message: Value =
                serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap();
            if message["method"] != "session/update" {
                return (message, said);
            }
            said += message["params"]["update"]["content"]["text"].as_str().unwrap_or_default();
        }
    }

    pub fn session(&mut self, tree: &Checkout) -> Value {
        self.request("session/new", json!({ "cwd": tree.dir, "mcpServers": [] }));
        self.next().0["result"]["sessionId"].take()
    }

    pub fn prompt(&mut self, session: &Value, text: &str) {
        let prompt = json!([{ "type": "text", "text": text }]);
        self.request("session/prompt", json!({ "sessionId": session, "prompt": prompt }));
    }

    /// Runs a gated verb, approves once `meanwhile` has run, and gives what the verb then says.
    pub fn approve(&mut self, session: &Value, text: &str, meanwhile: &dyn Fn()) -> String {
        self.prompt(session, text);
        let (dialog, said) = self.next();
        assert_eq!(dialog["method"], "session/request_permission", "{said}");
        meanwhile();
        let outcome = json!({ "outcome": "selected", "optionId": "allow" });
        self.send(
            json!({ "jsonrpc": "2.0", "id": dialog["id"], "result": { "outcome": outcome } }),
        );
        self.next().1
    }

    /// Closes the agent's input.
    pub fn leave(self) {
        Outcome::from(in_time(|| self.process.wait_with_output().unwrap())).exits(0);
    }
}

#[test]
fn a_bad_message_gets_an_error_and_the_agent_goes_on() {
    let world = World::new();
    let mut agent = Agent::start(&world, "git-gate");
    for (line, code) in [
        ("{not json", -32700),
        ("[]", -32600),
        (r#"{"id": 1, "method": "session/load"}"#, -32601),
        (r#"{"id": 1, "method": "session/new", "params": {"cwd": "."}}"#, -32602),
        (r#"{"id": 1, "method": "session/prompt", "params": {"prompt": []}}"#, -32602),
    ] {
        agent.send(line);
        assert_eq!(agent.next().0["error"]["code"], code, "{line}");
    }
    let session = agent.session(&world.repo());
    agent.prompt(&session, "merge it, please");
    assert!(agent.next().1.contains("/gate-status"));
    agent.leave();
}

#[test]
fn the_allowlist_is_read_at_every_prompt() {
    let world = World::new();
    let repo = world.repo();
    add(&repo, "hello", &[task("a", &[], "echo '``` ![](x)'")]);
    let mut agent = Agent::start(&world, "git-gate");
    let session = agent.session(&repo);
    agent.prompt(&session, " /Hello ");
    assert_eq!(agent.next().1, "````\n``` ![](x)\n````\n");

    repo.gate(&["verb", "deny", "hello"]).exits(0);
    agent.prompt(&session, "/hello");
    assert!(agent.next().1.contains("git gate verb allow hello"));
    agent.leave();
    assert_eq!(outcomes(&repo), json!([[null, true]]));
}

#[test]
fn only_the_allow_option_approves() {
    let world = World::new();
    let repo = world.repo();
    add_ask(&repo);
    let mut agent = Agent::start(&world, "git-gate");
    let session = agent.session(&repo);
    let outcome =
        |outcome, option| json!({ "outcome": { "outcome": outcome, "optionId": option } });
    for (key, answer, approves) in [
        ("result", outcome("selected", "always"), false),
        ("result", outcome("cancelled", "allow"), false),
        ("error", json!({ "code": -32601, "message": "no dialogs" }), false),
        ("result", outcome("selected", "allow"), true),
    ] {
        agent.prompt(&session, "/ask");
        let id = agent.next().0["id"].take();
        agent.send(json!({ "jsonrpc": "2.0", "id": id, key: answer }));
        assert_eq!(agent.next().1.contains("declined"), !approves);
        assert_eq!(repo.dir.join("acted").exists(), approves);
    }
    agent.leave();
}

#[test]
fn an_editor_that_quits_leaves_no_process_and_approves_nothing() {
    let world = World::new();
    let repo = world.repo();
    add_hang(&repo);
    add_ask(&repo);
    let mut agent = Agent::start(&world, "git-gate");
    let (hanging, asking) = (agent.session(&repo), agent.session(&repo));
    agent.prompt(&hanging, "/hang");
    let grandchild = Grandchild::of(&repo);
    agent.prompt(&hanging, "/ask");
    assert_eq!(agent.next().0["error"]["code"], -32600);
    agent.prompt(&asking, "/ask");
    assert_eq!(agent.next().0["method"], "session/request_permission");

    agent.leave();
    grandchild.ends();
    assert!(!repo.dir.join("acted").exists());
    let successes: Vec<_> =
        audit(&repo).iter().map(|it| it["payload"]["success"].clone()).collect();
    assert_eq!(successes, [false, false]);
}
