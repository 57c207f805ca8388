//! What runs all day: the hooks and `status`.

use serde_json::json;

use crate::support::{Checkout, World};
use crate::table;
use crate::timing::{medians, time, time_with_input};
use crate::{POLICY, ledgers, start_change};

const TURNS: usize = 301;
const REV_PARSE: &str = "`git rev-parse HEAD`";

fn rev_parse(repo: &Checkout) -> std::time::Duration {
    time(repo, "git", &["rev-parse", "HEAD"])
}

fn reviewed<'world>(world: &'world World, folder: &str, count: usize) -> Checkout<'world> {
    let repo = world.at(folder);
    repo.git(&["init", "--quiet"]);
    start_change(&repo, POLICY);
    repo.gate(&[]).exits(0);
    repo.gate(&["hooks", "install"]).exits(0);
    ledgers::copy(&repo, count);
    repo
}

pub fn hooks_and_status(world: &World) {
    let (few, many) = (reviewed(world, "few", 10), reviewed(world, "many", 10_000));
    let baseline = || rev_parse(&few);

    let command = "cargo test --workspace 2>&1 | tail -n 20 && git status --short";
    let payload =
        json!({ "tool_name": "Bash", "tool_input": { "command": command }, "cwd": few.dir });
    let agent = || time_with_input(&few, "git-gate", &["hook", "agent"], &payload.to_string());
    let [agent, git] = medians(TURNS, [&agent, &baseline]);
    table::ratio(("The agent hook, on an unrelated command", agent), (REV_PARSE, git));

    let line = |repo: &Checkout| {
        let head = repo.git(&["rev-parse", "HEAD"]);
        format!("refs/heads/topic {head} refs/heads/topic {:040}\n", 0)
    };
    let lines = [line(&few), line(&many)];
    for (work, program, args) in [
        ("pre-push on a feature branch", "git-gate", &["hook", "pre-push", "origin", "url"][..]),
        ("The same through the shim", "sh", &[".git/hooks/pre-push", "origin", "url"]),
        ("`status`", "git-gate", &["status"]),
    ] {
        let with_few = || time_with_input(&few, program, args, &lines[0]);
        let with_many = || time_with_input(&many, program, args, &lines[1]);
        let [small, large, git] = medians(TURNS, [&with_few, &with_many, &baseline]);
        table::ratio((&format!("{work}, 10 ledgers"), small), (REV_PARSE, git));
        table::ratio((&format!("{work}, 10,000 ledgers"), large), ("with 10", small));
    }
}
