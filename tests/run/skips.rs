//! `skip`, and `dismiss --remember`.

use super::{BOTH, CODE, FLAWED};
use crate::support::World;

const SKIP: &str = "skip --gate code-review --reason down --yes";

#[test]
fn a_skip_holds_for_one_head_leaves_the_tests_on_and_shows_everywhere() {
    let world = World::new();
    let settings = "on_rebase: keep\nmerge_to_integration: rebase\nverification: [{name: test, run: test ! -f $WORLD/red}]";
    let repo = world.criticised(CODE, settings);
    world.write("before-code-review", "exit 1");
    repo.gate(&[]).exits(2);
    repo.gate(&["skip", "--gate", "code-review", "--reason", "down"]).exits(2).says("add --yes");
    repo.gate_json(SKIP, 0);
    repo.commit_on_main("news.txt", "news\n");
    repo.git(&["rebase", "--quiet", "main"]);
    repo.gate(&["--merge"]).exits(2).says("skipped code-review (lapsed)");

    repo.gate_json(SKIP, 0);
    let red = world.write("red", "");
    repo.gate(&["--merge"]).exits(1).says("by test@example.invalid, for this head");
    std::fs::remove_file(red).unwrap();
    repo.gate(&["list"]).says("a person skipped code-review");
    repo.gate(&["--merge"]).exits(0);
    let message = repo.git(&["log", "-1", "--format=%(trailers)", "main"]);
    assert!(
        message.contains("Skipped-gate: code-review, by test@example.invalid: down"),
        "{message}"
    );
    repo.gate(&["list"]).says("a person skipped code-review");
}

#[test]
fn a_skip_hides_no_blocker_and_is_for_people() {
    let world = World::new();
    let repo = world.criticised(BOTH, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    let refused = |line: &str, why: &str| {
        assert!(
            repo.gate_json(line, 2)["error"]["message"].as_str().unwrap().contains(why),
            "{line}"
        );
    };
    refused(SKIP, "open blocker");
    repo.commit("cart.txt", "fixed\n");
    refused(SKIP, "open blocker");
    refused(&SKIP.replace("code-review", "diff-check"), "always runs");
    refused(&SKIP.replace("code-review", "nothing"), "needs no verdict");
    world.set_env("GIT_GATE_RUN", "inside");
    refused(&SKIP.replace("code-review", "security-review"), "may not decide");
}

#[test]
fn a_remembered_dismissal_reaches_later_reviewers_and_voids_no_review() {
    let world = World::new();
    let repo =
        world.criticised(CODE, "verification: [{name: test, run: test -d $GIT_GATE_TRUSTED}]");
    repo.commit("cart.txt", format!("{FLAWED}blocking code-review tax\n"));
    repo.gate(&[]).exits(1);
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["dismiss", "topic", "--reason", "meant", "--yes"])
        .exits(2)
        .says("cart.txt:tax, cart.txt:total");
    repo.gate_json("dismiss topic --key cart.txt:tax --reason exempt --yes", 0);
    repo.gate(&["dismiss", "topic", "--remember", "--reason", "carts are\n# never empty", "--yes"])
        .exits(0);
    repo.gate(&["run", "topic"]).exits(0);
    let decisions = world.read("repo/.orchestration/decisions.md");
    assert!(
        decisions.contains("- `cart.txt:total`: total is wrong\n  Dismissed: carts are"),
        "{decisions}"
    );
    assert!(!decisions.contains("\n# never") && !decisions.contains("exempt"));

    world.take_calls();
    repo.commit(".orchestration/decisions.md", decisions);
    repo.gate(&["run", "topic"]).exits(0);
    assert_eq!(world.take_calls().len(), 0);
    repo.git(&["switch", "--quiet", "topic"]);
    repo.commit("cart.txt", "rewritten\n");
    repo.gate(&[]).exits(0);
    let prompt = world.read("prompt-code-review");
    let (decided, lapsed) = prompt.split_once("Dismissals that have lapsed").unwrap();
    assert!(decided.contains("Dismissed: carts are") && lapsed.contains("`cart.txt:tax`: exempt"));
}

#[test]
fn remember_follows_no_link_of_the_branchs() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    std::os::unix::fs::symlink(
        world.write("home/.profile", ""),
        repo.dir.join(".orchestration/decisions.md"),
    )
    .unwrap();
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.gate(&["dismiss", "--remember", "--reason", "meant", "--yes"]).exits(2).says("is a link");
    assert_eq!(world.read("home/.profile"), "");
    repo.gate(&[]).exits(1);
}

#[test]
fn with_no_design_reviewer_the_hints_lead_to_a_merge() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    for (text, exit) in [("", 1), ("again\n", 3)] {
        repo.commit("cart.txt", format!("{FLAWED}{text}"));
        repo.gate(&[]).exits(exit);
    }
    let next = repo.gate_json("", 3)["next_command"].as_str().unwrap().to_owned();
    repo.gate(&["status"]).says(&next);
    repo.run("sh", &["-c", &next]).exits(0);
    repo.commit("cart.txt", "another way\n");
    repo.gate(&["--merge"]).exits(0);
}
