//! Pull requests in the list, through the real gh.

use super::stands;
use crate::support::{Github, World};

#[test]
#[ignore = "needs gh"]
fn ci_is_shown_as_the_last_run_saw_it_and_remote_asks_again() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("");
    let head = repo.commit("Cart.txt", "fine\n");
    repo.gate(&[]).exits(5);
    stands(&repo, "waiting", "has no pull request");
    github.open_pr(&repo);
    let remote = || repo.gate_json("list --remote", 0);

    github.check(&head, "build", "PENDING");
    repo.gate(&["1"]).exits(5);
    assert_eq!(stands(&repo, "waiting", "CI is PENDING (build")["next"], "git gate 1 --wait");
    github.check(&head, "build", "FAILURE");
    assert_eq!(remote()["changes"][0]["reason"], "CI failed: build");
    repo.gate(&["1"]).exits(1);
    github.take_calls();
    stands(&repo, "blocked", "CI failed: build");
    assert_eq!(github.take_calls().len(), 0);
    github.check(&head, "build", "SUCCESS");
    assert_eq!(remote()["changes"][0]["standing"], "ready");
    repo.gate(&["1"]).exits(0);
    stands(&repo, "ready", "");

    repo.commit("Cart.txt", "unpushed\n");
    let next = stands(&repo, "unreviewed", "")["next"].clone();
    repo.run("sh", &["-c", next.as_str().unwrap()]).exits(5);
    stands(&repo, "waiting", "has not been pushed");
    assert_eq!(remote()["changes"][0]["reason"], "this head has not been pushed");
}

#[test]
#[ignore = "needs gh"]
fn remote_adds_other_peoples_pull_requests_and_pushes() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("");
    let head = repo.commit("Cart.txt", "fine\n");
    github.open_pr(&repo);
    github.check(&head, "build", "SUCCESS");
    let other = github.clone("other");
    assert_eq!(other.gate_json("list", 0)["ungated"].as_array().unwrap().len(), 0);
    for clone in [&repo, &other] {
        let listed = clone.gate_json("list --remote", 0);
        let [ungated] = listed["ungated"].as_array().unwrap().as_slice() else {
            panic!("{listed}")
        };
        assert_eq!(ungated["next"], "git gate 1");
    }

    other.gate(&["1"]).exits(0);
    repo.commit("Cart.txt", "newer\n");
    repo.git(&["push", "--quiet", "origin", "HEAD"]);
    stands(&other, "ready", "");
    assert_eq!(other.gate_json("list --remote", 0)["changes"][0]["standing"], "unreviewed");
    other.git(&["fetch", "--quiet"]);
    stands(&other, "unreviewed", "");
}

#[test]
#[ignore = "needs gh"]
fn land_all_names_your_own_pull_request_that_nobody_has_gated() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("");
    repo.commit("Cart.txt", "fine\n");
    github.open_pr(&repo);
    let other = github.clone("other");
    assert_eq!(other.gate_json("land --all", 0)["ungated"], serde_json::json!([]));
    github.set(1, "author", serde_json::json!({"login": "operator"}));
    for clone in [&repo, &other] {
        let said = clone.gate(&["land", "--all"]).exits(0);
        said.says("Left 1 ungated change: #1 ").says("git gate submit 1");
    }
}
