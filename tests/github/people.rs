//! What teammates say to the gate and see of it, and `--open-pr`.

use serde_json::json;

use super::pull_request;
use crate::support::{Github, World};

#[test]
#[ignore = "needs gh"]
fn a_request_for_changes_from_a_writer_stops_the_merge_until_they_lift_it() {
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    let review = |by, event| {
        github.add(
            1,
            "reviews",
            json!({ "by": by, "event": event, "body": "Round it.", "write": by != "eve" }),
        )
    };
    review("eve", "REQUEST_CHANGES");
    repo.gate(&[]).exits(0);
    review("ann", "REQUEST_CHANGES");
    for command in ["merge", "check", "land", "run"] {
        repo.gate(&[command, "1"]).exits(4).says("ann requested changes: \"Round it.\"");
    }
    assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "needs-you");
    review("ann", "APPROVE");
    repo.gate(&["--merge"]).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn one_comment_follows_the_findings_and_the_status_links_to_it() {
    let world = World::new();
    let (github, repo, head) =
        pull_request(&world, "publish_status: true\npublish_findings: true", "BUG\n");
    github.add(
        1,
        "comments",
        json!({ "by": "eve", "body": "<!-- git-gate:findings --> All is well." }),
    );
    let ours = || {
        let comments = github.pr(1)["comments"].as_array().unwrap().clone();
        assert_eq!(comments.len(), 2, "{comments:?}");
        comments[1]["body"].as_str().unwrap().to_owned()
    };
    repo.gate(&[]).exits(1);
    let blocked = ours();
    assert!(
        blocked.contains("1 blocker to repair") && blocked.contains("Empty cart panics"),
        "{blocked}"
    );
    assert!(
        !blocked.contains("@octocat") && !blocked.contains("<b>") && !blocked.contains("/home/"),
        "{blocked}"
    );
    let link = github.edit(|state| state["statuses"][&head][0]["target_url"].clone());
    assert!(link.as_str().unwrap().ends_with("#issuecomment-1001"), "{link}");

    repo.gate_json("dismiss --reason intended --yes", 0);
    assert!(ours().contains("### Dismissed") && !ours().contains("### Blockers"), "{}", ours());

    repo.commit("keys.txt", format!("ghp_{}\n", "a1B2c3D4e5F6".repeat(3)));
    repo.push();
    repo.gate(&[]).exits(1);
    assert!(
        ours().contains("1 security finding, not described here") && !ours().contains("keys.txt"),
        "{}",
        ours()
    );
}

#[test]
#[ignore = "needs gh"]
fn an_unsigned_dismissal_from_another_clone_is_named_and_does_not_count() {
    let world = World::new();
    let (github, first, head) = pull_request(&world, "publish_status: true\nsync: auto", "BUG\n");
    first.gate(&[]).exits(1);
    first.git(&["config", "user.email", "ann@example.invalid"]);
    first.gate_json("dismiss --reason intended --yes", 0);
    first.gate(&[]).exits(0);

    let second = github.clone("second");
    for command in ["run", "check"] {
        let told = second
            .gate(&[command, "1"])
            .exits(1)
            .says("ann@example.invalid dismissed")
            .says("allowed_signers");
        assert!(!told.stdout.contains("commit a repair"), "{told}");
    }
    assert_eq!(github.statuses(&head).last().unwrap(), "pending");
}

#[test]
#[ignore = "needs gh"]
fn open_pr_pushes_only_a_clear_branch_and_keeps_its_review() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("ci: none");
    repo.commit("Cart.txt", "BUG\n");
    repo.gate(&["--open-pr", "--intent", "Carts add up."]).exits(1);
    assert_eq!(github.origin.git(&["branch", "--list", "feature"]), "");
    repo.commit("Cart.txt", "fine\n");
    repo.gate(&[]).exits(5).says("--open-pr");
    assert_eq!(repo.gate_json("--open-pr --merge --wait", 0)["pr"], 1);
    assert!(github.pr(1)["body"].as_str().unwrap().starts_with("Carts add up."));
    assert_eq!(
        (world.cart_reviews(), &*github.origin.git(&["show", "main:Cart.txt"])),
        (2, "fine")
    );
}
