//! Finding a pull request, and reviewing its exact head.

use serde_json::json;

use super::pull_request;
use crate::support::{Github, World};

#[test]
#[ignore = "needs gh"]
fn a_pull_request_fails_is_repaired_clears_and_merges() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "BUG\n");
    github.set(1, "body", "My own words.\r\n");
    repo.gate(&["1"]).exits(1).says("Empty cart panics");
    assert_ne!(repo.gate(&["merge", "1"]).code, Some(0));

    let head = repo.commit("Cart.txt", "mended\n");
    repo.push();
    github.check(&head, "build", "SUCCESS");
    let report = repo.gate(&["https://github.com/acme/widgets/pull/1", "--json"]).exits(0).json();
    assert_eq!((&report["head"], &report["fix_cycles"]), (&json!(head), &json!(1)));

    github.take_calls();
    repo.gate(&["merge", "#1"]).exits(0);
    let calls = github.take_calls();
    let merge = calls.iter().find(|call| call["name"] == "PUT pulls/1/merge").unwrap();
    assert_eq!(
        merge["body"],
        json!({ "sha": head, "merge_method": "merge", "commit_message": format!("Reviewed-head: {head}") })
    );
    assert_eq!(github.origin.git(&["rev-parse", "main^2"]), head);
    let body = github.pr(1)["body"].as_str().unwrap().to_owned();
    assert!(body.starts_with("My own words.\r\n") && body.contains("rename"), "{body}");
    assert!(!body.contains("@octocat") && !body.contains("<b>"), "{body}");
    assert_eq!(world.cart_reviews(), 2);
}

#[test]
#[ignore = "needs gh"]
fn running_again_reviews_nothing_and_asks_little() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "publish_status: true", "fine\n");
    repo.gate(&["1"]).exits(0);
    for args in [&["1"][..], &[]] {
        github.take_calls();
        repo.gate(args).exits(0);
        let calls = github.take_calls();
        assert!(calls.len() <= 4, "{calls:#?}");
    }
    assert_eq!(world.cart_reviews(), 1);
}

#[test]
#[ignore = "needs gh"]
fn an_unknown_pull_request_and_a_failing_forge_are_refused() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    let code = |pr| repo.gate(&[pr, "--json"]).exits(2).json()["error"]["code"].clone();
    assert_eq!(code("99"), "unknown-pr");
    assert_eq!(code("https://github.com/other/thing/pull/1"), "other-repository");
    github.trigger(json!({ "on": "GatePull", "fail": 502, "times": 3 }));
    assert_eq!(code("1"), "forge-failed");
    github.set(1, "state", "CLOSED");
    assert_eq!(code("1"), "pr-closed");
    assert_eq!(world.cart_reviews(), 0);
}

#[test]
#[ignore = "needs gh"]
fn a_rejected_logged_out_or_missing_gh_says_how_to_log_in() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    github.trigger(json!({ "on": "GatePull", "fail": 401 }));
    repo.gate(&["1"]).exits(2).says("not logged in").says("gh auth login");
    world.set_env("GH_TOKEN", "");
    repo.gate(&["1"]).exits(2).says("not logged in").says("gh auth login");
    std::fs::remove_file(world.path("bin/gh")).unwrap();
    repo.gate(&["1"]).exits(2).says("gh is not installed").says("gh auth login");
}

#[test]
#[ignore = "needs gh"]
fn a_draft_is_reviewed_but_not_green_even_with_colour_forced() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    world.set_env("CLICOLOR_FORCE", "1");
    world.set_env("GH_FORCE_TTY", "1");
    github.set(1, "isDraft", true);
    repo.gate(&["1", "--merge"]).exits(5).says("draft");
    github.set(1, "isDraft", false);
    repo.gate(&["1"]).exits(0);
    assert_eq!(world.cart_reviews(), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_forks_code_runs_only_when_trusted() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("ci: none\nsetup: [touch $WORLD/set-up]\nverification: [{name: e2e, run: touch $WORLD/ran}]");
    repo.commit("Cart.txt", "fine\n");
    github.open_fork_pr(&repo);
    let maintainer = github.clone("maintainer");
    maintainer.gate(&["1"]).exits(2).says("stranger/widgets").says("git gate 1 --trust-fork");
    assert!(!world.path("ran").exists() && !world.path("set-up").exists());
    maintainer.gate(&["1", "--trust-fork", "--merge"]).exits(0);
    assert!(world.path("ran").exists());
    assert_eq!(world.cart_reviews(), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_adopts_its_branchs_review() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("ci: none");
    repo.commit("Cart.txt", "BUG\n");
    repo.gate(&[]).exits(1);
    repo.commit("Cart.txt", "mended\n");
    repo.gate(&[]).exits(5).says("--open-pr");
    github.open_pr(&repo);
    let report = repo.gate(&["--json"]).exits(0).json();
    assert_eq!((&report["pr"], &report["fix_cycles"]), (&json!(1), &json!(1)));
    assert_eq!(world.cart_reviews(), 2);
}

#[test]
#[ignore = "needs gh"]
fn unpushed_work_is_reviewed_and_green_only_once_pushed() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "ci: none", "BUG\n");
    repo.gate(&[]).exits(1);
    repo.commit("Cart.txt", "mended\n");
    repo.gate(&[]).exits(5).says("git push origin feature");
    repo.gate(&["1", "--merge"]).exits(5).says("git push origin feature");
    assert_ne!(github.pr(1)["state"], "MERGED");
    repo.push();
    repo.gate(&["1"]).exits(0);
    assert_eq!(world.cart_reviews(), 2);
}

#[test]
#[ignore = "needs gh"]
fn a_head_that_lags_behind_a_push_is_not_judged() {
    let world = World::new();
    let (github, repo, old) = pull_request(&world, "", "fine\n");
    repo.gate(&["1"]).exits(0);
    repo.commit("Cart.txt", "BUG\n");
    repo.push();
    github.set(1, "headRefOid", old);
    assert_eq!(
        repo.gate(&["merge", "1", "--json"]).exits(2).json()["error"]["code"],
        "head-mismatch"
    );
}

#[test]
#[ignore = "needs gh"]
fn the_implementers_repair_is_pushed_to_the_pull_request() {
    let world = World::new();
    world.script("mend", "echo mended > Cart.txt");
    let settings = "ci: none\nimplementer: {run: mend}";
    let (github, repo, blocked) = pull_request(&world, settings, "BUG\n");
    let report = github.clone("other").gate(&["1", "--repair", "--json"]).exits(0).json();
    assert_eq!(report["head"], github.origin.git(&["rev-parse", "feature"]));
    assert_eq!(github.origin.git(&["rev-parse", "feature^"]), blocked);
    assert_eq!(github.origin.git(&["show", "feature:Cart.txt"]), "mended");
    assert_eq!(repo.git(&["rev-parse", "HEAD"]), blocked);
}

#[test]
#[ignore = "needs gh"]
fn a_push_to_ones_own_fork_that_the_pull_request_shows_late_is_waited_for() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("ci: none");
    let (fork, url) = (world.at("fork.git"), "https://github.com/stranger/widgets.git");
    fork.git(&["init", "--quiet", "--bare"]);
    repo.git(&["config", &format!("url.file://{}.insteadOf", fork.dir.display()), url]);
    repo.git(&["remote", "add", "fork", url]);
    repo.git(&["config", "remote.pushDefault", "fork"]);
    repo.commit("Cart.txt", "fine\n");
    github.open_fork_pr(&repo);
    let head = repo.commit("Cart.txt", "better\n");
    repo.git(&["push", "--quiet", "fork", "feature"]);
    let show = "git -C origin.git fetch --quiet ../../fork.git feature:refs/pull/1/head";
    github.trigger(json!({ "on": "GatePull", "skip": 2, "run": show }));
    assert_eq!(repo.gate_json("1", 0)["head"], head);
    assert_eq!(world.cart_reviews(), 1);
}
