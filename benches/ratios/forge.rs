//! What waiting and landing cost on a protected repository: requests, updates and test runs.

use serde_json::json;

use crate::support::{Checkout, Gitea, Github, World};
use crate::table;
use crate::{POLICY, start_change};

/// Pushes the policy, and makes this many branches. `open` opens the pull request of each.
fn pulls(repo: &Checkout, count: u32, open: impl Fn()) -> String {
    let test = "verification: [{name: test, run: 'echo >> \"$WORLD/tests\"'}]";
    start_change(repo, &format!("{POLICY}{test}\npublish_status: true\n"));
    repo.git(&["push", "--quiet", "origin", "main"]);
    for number in 1..=count {
        repo.git(&["switch", "--quiet", "--create", &format!("change-{number}"), "main"]);
        repo.commit(&format!("change-{number}"), "A change.\n");
        open();
    }
    (1..=count).map(|it| format!(" {it}")).collect()
}

pub fn requests(world: &World) {
    let (github, repo) = Github::start(world);
    github.configure(json!({ "protection": { "checks": ["build", "git-gate"], "strict": true } }));
    let all = pulls(&repo, 20, || {
        github.open_pr(&repo);
        github.check(&repo.head(), "build", "PENDING");
    });
    repo.gate_json(&format!("land{all}"), 5);
    github.take_calls();
    repo.gate_json("land --all --wait=60s", 5);
    let count = || github.take_calls().len();
    table::amount("Waiting for 20 pull requests: requests in the first minute", count());

    github.check(&repo.head(), "build", "SUCCESS");
    repo.gate_json("land 20", 0);
    table::amount("Landing a green pull request: requests", count());
}

pub fn up_to_date(world: &World) {
    let (gitea, repo) = Gitea::start(world);
    let all = pulls(&repo, 8, || gitea.open_pr(&repo, "A change"));
    gitea.protect(json!({
        "enable_status_check": true, "status_check_contexts": ["build", "git-gate"],
        "block_on_outdated_branch": true,
    }));
    let (_, runs) = gitea.with_ci(|| repo.gate_json(&format!("land{all} --wait=10m"), 0));
    let work = "8 pull requests that must be up to date";
    table::amount(&format!("{work}: test runs"), world.read("tests").lines().count());
    table::amount(&format!("{work}: updates, each with a CI run"), runs.len() - 8);
}
