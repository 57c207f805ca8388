//! What runs all day, and must cost about as much as starting a process.

use serde_json::json;

use crate::ledgers::Heads;
use crate::support::{Checkout, World};
use crate::table::{Bar, Table};
use crate::timing::{medians, time, time_with_input};
use crate::{POLICY, ledgers, start_change};

const TURNS: usize = 301;
const REV_PARSE: &str = "`git rev-parse HEAD`";

fn rev_parse(repo: &Checkout) -> std::time::Duration {
    time(repo, "git", &["rev-parse", "HEAD"])
}

fn reviewed<'world>(
    world: &'world World,
    folder: &str,
    count: usize,
    heads: Heads,
) -> Checkout<'world> {
    let repo = world.at(folder);
    repo.git(&["init", "--quiet"]);
    start_change(&repo, POLICY);
    repo.gate(&[]).exits(0);
    repo.gate(&["hooks", "install"]).exits(0);
    ledgers::copy(&repo, count, heads);
    repo
}

pub fn hooks_and_status(world: &World, table: &mut Table) {
    let (few, many) =
        (reviewed(world, "few", 10, Heads::MadeUp), reviewed(world, "many", 10_000, Heads::MadeUp));
    let baseline = || rev_parse(&few);

    let command = "cargo test --workspace 2>&1 | tail -n 20 && git status --short";
    let payload =
        json!({ "tool_name": "Bash", "tool_input": { "command": command }, "cwd": few.dir });
    let agent = || time_with_input(&few, "git-gate", &["hook", "agent"], &payload.to_string());
    let [agent, git] = medians(TURNS, [&agent, &baseline]);
    table.ratio(
        ("The agent hook, on an unrelated command", agent),
        (REV_PARSE, git),
        Bar::Within(1.5),
    );

    let line = |repo: &Checkout| {
        let head = repo.git(&["rev-parse", "HEAD"]);
        format!("refs/heads/topic {head} refs/heads/topic {:040}\n", 0)
    };
    let lines = [line(&few), line(&many)];
    let bar = 2.0;
    for (work, program, args) in [
        ("pre-push on a feature branch", "git-gate", &["hook", "pre-push", "origin", "url"][..]),
        ("The same through the shim", "sh", &[".git/hooks/pre-push", "origin", "url"]),
        ("`status`", "git-gate", &["status"]),
    ] {
        let with_few = || time_with_input(&few, program, args, &lines[0]);
        let with_many = || time_with_input(&many, program, args, &lines[1]);
        let [small, large, git] = medians(TURNS, [&with_few, &with_many, &baseline]);
        table.ratio((&format!("{work}, 10 ledgers"), small), (REV_PARSE, git), Bar::Within(bar));
        let large = (&*format!("{work}, 10,000 ledgers"), large);
        table.ratio(large, (REV_PARSE, git), Bar::Within(bar));
        table.ratio(large, ("with 10", small), Bar::Within(1.1));
    }
}

pub fn ledger_write(world: &World, table: &mut Table) {
    let repo = reviewed(world, "repo", TURNS + 2, Heads::Real);
    let next = std::cell::Cell::new(0);
    let write = || {
        next.set(next.get() + 1);
        time(&repo, "git-gate", &["escalate", &format!("topic-{}", next.get()), "--reason", "look"])
    };
    let [write, git] = medians(TURNS, [&write, &|| rev_parse(&repo)]);
    let work = "One ledger write (`escalate`), fsync included";
    table.ratio((work, write), (REV_PARSE, git), Bar::Within(4.0));
}

pub fn verb(world: &World, table: &mut Table) {
    let repo = world.repo();
    let step = json!({ "id": "step", "kind": "procedural.shell", "config": { "command": "true" } });
    let phase = json!({ "id": "main", "tasks": [{ "id": "task", "steps": [step] }] });
    let verb = json!({ "id": "trivial", "name": "trivial", "phases": [phase] });
    world.write("home/.config/git-gate/verbs/trivial.json", verb.to_string());
    repo.gate(&["verb", "allow", "trivial"]).exits(0);
    let run = || time(&repo, "git-gate", &["verb", "run", "trivial"]);
    let [verb, shell] = medians(TURNS, [&run, &|| time(&repo, "sh", &["-c", "true"])]);
    table.ratio(("A verb that runs `true`", verb), ("`sh -c true`", shell), Bar::Within(5.0));
}
