//! Pull requests on a real Gitea, through the real tea.

mod calls;
mod landing;
mod protection;

use serde_json::json;

use crate::support::{Gitea, World};

#[test]
#[ignore = "needs gitea, tea, just and ssh-keygen"]
fn three_clones_take_a_pull_request_through_branch_protection() {
    let world = World::new();
    world.link_program("just");
    let (gitea, first) = Gitea::start(&world);
    first.gate(&["init", "--ci"]).exits(0);
    first.write(".orchestration/allowed_signers", first.sign_as("dev"));
    first.start_feature("sync: auto\npublish_status: true\nci: none");
    let protection = json!({
        "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["git-gate"],
        "block_on_outdated_branch": true,
    });
    assert_eq!(gitea.request("POST", "branch_protections", protection).0, 201);
    first.commit("Cart.txt", "BUG\n");
    gitea.open_pr(&first, "Add a cart");
    let refuses = || {
        let (status, answer) = gitea.merge(1);
        assert!(status == 405 && answer.to_string().contains("status checks"), "{status} {answer}");
    };
    refuses();

    first.run("just", &["gate", "1"]).exits(1).says("Empty cart panics");
    refuses();

    let second = gitea.clone("second");
    second.sign_as("dev");
    second.git(&["switch", "--quiet", "feature"]);
    second.gate(&[]).exits(1).says("Empty cart panics");
    let head = second.commit("Cart.txt", "mended\n");
    second.push();
    gitea.wait_until("the PR has the push", || {
        second.git(&["ls-remote", "origin", "refs/pull/1/head"]).contains(&head)
    });
    assert_eq!(second.gate(&["--json"]).exits(0).json()["fix_cycles"], 1);

    std::fs::remove_file(world.path("bin/cart-reviewer")).unwrap();
    let third = gitea.clone("third");
    third.run("just", &["gate-check", "1"]).exits(0);
    third.run("just", &["gate", "1"]).exits(0);
    third.run("just", &["gate-merge", "1", "--head", &head]).exits(0);
    third.git(&["pull", "--quiet"]);
    assert_eq!(third.git(&["rev-parse", "main^2"]), head);
    assert_eq!(third.git(&["ls-remote", "origin", "refs/gate/*"]), "");
    assert_eq!(world.cart_reviews(), 2);
}

#[test]
#[ignore = "needs gitea and tea"]
fn a_pull_request_is_held_to_what_it_is_on_github() {
    let world = World::new();
    let (gitea, repo) = Gitea::start(&world);
    repo.start_feature("merge_to_integration: squash\nverification: [{name: e2e, run: 'true'}]");
    let head = repo.commit("Cart.txt", "fine\n");
    gitea.open_pr(&repo, "WIP: Add a cart");
    assert_eq!(repo.gate(&["9", "--json"]).exits(2).json()["error"]["code"], "unknown-pr");

    // The oldest and the newest are on different pages.
    gitea.set_status(&head, "lint", "warning");
    (0..55).for_each(|n| gitea.set_status(&head, &format!("job {n}"), "success"));
    gitea.set_status(&head, "build", "pending");
    repo.gate(&[]).exits(1).says("FAILURE (lint)");
    gitea.set_status(&head, "lint", "skipped");
    repo.gate(&[]).exits(1).says("FAILURE (lint)");
    gitea.set_status(&head, "lint", "success");
    repo.gate(&[]).exits(5).says("draft");
    gitea.request("PATCH", "pulls/1", json!({ "title": "Add a cart" }));
    repo.gate(&[]).exits(5).says("PENDING (build)");
    gitea.set_status(&head, "build", "success");
    gitea.set_status(&head, "Review / git-gate (pull_request)", "pending");

    let protection = json!({ "rule_name": "main", "required_approvals": 1 });
    assert_eq!(gitea.request("POST", "branch_protections", protection).0, 201);
    repo.gate(&["--merge"]).exits(5).says("it is green, but").says("approvals");
    gitea.request("DELETE", "branch_protections/main", json!({}));

    repo.gate(&[&format!("{}/op/widgets/pulls/1", gitea.url), "--merge"]).exits(0);
    let pr = gitea.pr(1);
    let body = pr["body"].as_str().unwrap();
    assert!(body.starts_with("Why, and how.\n") && body.contains("then: rename"), "{body}");
    assert_eq!(repo.git(&["rev-list", "--merges", "origin/main"]), "");

    // Gitea now gives the branch's new tip as the head of the merged pull request.
    repo.commit("Cart.txt", "later\n");
    repo.push();
    gitea.wait_until("Gitea has the push", || gitea.pr(1)["head"]["sha"] != head);
    assert_eq!(gitea.clone("other").gate(&["1", "--json"]).exits(0).json()["merge"]["head"], head);

    repo.git(&["switch", "--quiet", "--create", "second", "origin/main"]);
    repo.commit("Cart.txt", "from anyone\n");
    repo.git(&["push", "--quiet", "origin", "HEAD:refs/for/main/other"]);
    repo.gate(&["2"]).exits(2).says("--trust-fork");

    let logins = world.read("home/.config/tea/config.yml");
    world.write("home/.config/tea/config.yml", logins.replace("token: ", "token: 0"));
    repo.gate(&["2"]).exits(2).says("not logged in").says("tea login add");
    std::fs::remove_file(world.path("bin/tea")).unwrap();
    repo.gate(&["2"]).exits(2).says("tea is not installed");
}
