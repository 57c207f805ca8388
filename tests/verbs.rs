//! Panel verbs, from the terminal and from an editor.

mod acp;
mod allowlist;
mod built_in;
mod darkmux;
mod gate;
mod github;
mod install;
mod running;
mod sdk;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Checkout, Outcome, World};

const PATIENCE: Duration = Duration::from_secs(120);
const OUR_FOLDER: &str = "home/.config/git-gate/verbs";
const DARKMUX_FOLDER: &str = "home/.darkmux/mission-configs";

/// A task of one shell step.
fn task(id: &str, reads: &[&str], command: &str) -> Value {
    let config = json!({ "command": command });
    let step = json!({ "id": format!("{id}-step"), "kind": "procedural.shell", "config": config });
    json!({ "id": id, "reads": reads, "steps": [step] })
}

fn gated(mut task: Value) -> Value {
    task["steps"][0]["gate"] = "operator".into();
    task
}

fn verb(id: &str, tasks: &[Value]) -> Value {
    json!({ "id": id, "name": id, "phases": [{ "id": "main", "tasks": tasks }] })
}

fn save(world: &World, folder: &str, verb: &Value) {
    world.write(&format!("{folder}/{}.json", verb["id"].as_str().unwrap()), verb.to_string());
}

/// Saves a verb of the user's, and allows it.
fn add(repo: &Checkout, id: &str, tasks: &[Value]) {
    save(repo.world, OUR_FOLDER, &verb(id, tasks));
    repo.gate(&["verb", "allow", id]).exits(0);
}

/// `ask` shows the branch, and on approval makes the file `acted`.
fn add_ask(repo: &Checkout) {
    let gather =
        task("gather", &[], r#"echo "branch: $(git branch --show-current)"; echo 'b:  *2*'"#);
    add(repo, "ask", &[gather, gated(task("act", &["gather"], "touch acted; echo acted"))]);
}

/// `hang` starts a [`Grandchild`], and runs until it is stopped.
fn add_hang(repo: &Checkout) {
    repo.world.link_program("mkfifo");
    repo.run("mkfifo", &["pipe"]).exits(0);
    let hang = task("hang", &[], "(trap '' TERM; exec sleep 600 > pipe) & wait");
    add(repo, "hang", &[hang, task("after", &["hang"], "touch after")]);
}

fn run(repo: &Checkout, words: &[&str]) -> Outcome {
    repo.gate(&[&["verb", "run"], words].concat())
}

/// A worktree of `repo`, on a new branch of the same name.
fn worktree<'world>(repo: &Checkout<'world>, name: &str) -> Checkout<'world> {
    let tree = repo.world.at(name);
    repo.git(&["worktree", "add", "--quiet", "-b", name, tree.dir.to_str().unwrap()]);
    tree
}

fn audit(repo: &Checkout) -> Vec<Value> {
    let lines = repo.gate(&["verb", "audit", "--json"]).exits(0).stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `[confirmed, success]` of each audit record.
fn outcomes(repo: &Checkout) -> Value {
    let payloads = audit(repo).into_iter().map(|mut record| record["payload"].take());
    payloads.map(|payload| json!([payload["confirmed"], payload["success"]])).collect()
}

/// Turns a hang into a failure.
#[track_caller]
fn in_time<T: Send + 'static>(wait: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(wait()));
    result.recv_timeout(PATIENCE).unwrap()
}

/// The grandchild of `hang`, which holds a pipe open for as long as it lives.
struct Grandchild(std::fs::File);

impl Grandchild {
    /// Waits until it has started.
    fn of(repo: &Checkout) -> Self {
        let pipe = repo.dir.join("pipe");
        Self(in_time(|| std::fs::File::open(pipe)).unwrap())
    }

    fn ends(self) {
        in_time(|| std::io::read_to_string(self.0)).unwrap();
    }
}
