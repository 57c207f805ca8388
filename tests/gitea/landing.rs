//! `git gate land`, `--open-pr` and people's reviews.

use serde_json::json;

use crate::land::{POLICY, install, outcomes, until};
use crate::support::{Gitea, Outcome, World};

#[test]
#[ignore = "needs gitea and tea"]
fn pull_requests_land_in_turn_on_a_base_that_wants_them_up_to_date() {
    let world = World::new();
    let (gitea, repo) = Gitea::start(&world);
    install(&world);
    let settings = "ci: none\npublish_status: true\npublish_findings: true\non_rebase: keep";
    repo.commit(".orchestration/config.yaml", format!("{POLICY}{settings}\n"));
    repo.push();
    let protection = json!({
        "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["git-gate"],
        "block_on_outdated_branch": true,
    });
    assert_eq!(gitea.request("POST", "branch_protections", protection).0, 201);
    gitea.wait_until("Gitea has seen the first push", || {
        gitea.request("GET", "pulls", json!({})).0 == 200
    });
    for name in ["asked", "a", "left", "right", "b"] {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit(&format!("{name}.txt"), "advisory code-review name\n");
        repo.gate(&["--open-pr"]).exits(0).says("opened");
    }
    repo.git(&["switch", "--quiet", "main"]);
    let ann = gitea.add_user("ann", "write");
    gitea.review(&ann, json!({ "event": "REQUEST_CHANGES", "body": "Not yet." }));

    let landed = repo.gate_json("land --all --wait=5m", 4);
    assert_eq!(outcomes(&landed), "1:escalated 2:merged 3:merged 4:blocked 5:merged", "{landed}");
    assert_eq!(landed["changes"][0]["reason"], "ann requested changes: \"Not yet.\"");
    assert_eq!(world.take_calls().len(), 5, "no review is paid twice");
    repo.git(&["pull", "--quiet"]);
    for tree in repo.git(&["log", "--first-parent", "-3", "--format=%T"]).lines() {
        assert!(world.read("tested").contains(tree));
    }
    let comments = gitea.request("GET", "issues/4/comments", json!({})).1;
    let [comment] = comments.as_array().unwrap().as_slice() else { panic!("{comments}") };
    assert!(comment["body"].as_str().unwrap().contains("name is wrong"));
}

#[test]
#[ignore = "needs gitea and tea"]
fn a_wait_outlasts_a_restart() {
    let world = World::new();
    let (gitea, repo) = Gitea::start(&world);
    install(&world);
    repo.commit(".orchestration/config.yaml", format!("{POLICY}ci: none\n"));
    repo.push();
    for name in ["a", "b", "c"] {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit(&format!("{name}.txt"), "fine\n");
        gitea.open_pr(&repo, name);
    }
    repo.git(&["switch", "--quiet", "main"]);
    world.write("before-test", until("go"));
    let mut run = repo.command("git-gate", &["land", "1", "2", "3", "--wait=5m", "--json"]);
    let run = run.stderr(std::fs::File::create(world.path("told")).unwrap()).spawn().unwrap();
    world.await_line("tested");
    gitea.stop();
    world.write("go", "");
    world.await_text("told", "paused until");
    gitea.start_again();
    let answer = Outcome::from(run.wait_with_output().unwrap()).exits(0).json();
    assert_eq!(outcomes(&answer), "1:merged 2:merged 3:merged");
    assert_eq!(world.take_calls().len(), 3, "no review is paid twice");
}

#[test]
#[ignore = "needs gitea and tea"]
fn a_revert_gets_a_pull_request_and_new_work_brings_the_change_back() {
    for method in crate::land::pushing::METHODS {
        let world = World::new();
        let (gitea, repo) = Gitea::start(&world);
        crate::land::reverting::prepare(&repo, method);
        gitea.wait_until("Gitea has seen the first push", || {
            gitea.request("GET", "pulls", json!({})).0 == 200
        });
        crate::land::reverting::on_a_forge(&repo, method);
    }
}
