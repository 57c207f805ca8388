//! `--delete-branch` and `gc --merged`.

use serde_json::json;

use crate::support::{Checkout, World};

/// On `main`, with the branch `topic` in a worktree of its own.
fn with_worktree<'a>(world: &'a World, settings: &str) -> (Checkout<'a>, Checkout<'a>) {
    let repo = world.change(&format!("gates: [diff-check]\nkeep: [target]\n{settings}"));
    repo.commit(".gitignore", "target\n.env\n");
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["worktree", "add", "--quiet", "../topic", "topic"]);
    (repo, world.at("topic"))
}

fn has_topic(repo: &Checkout<'_>) -> bool {
    !repo.git(&["branch", "--list", "topic"]).is_empty()
}

#[test]
fn a_landed_branch_goes_with_its_worktree_and_its_kept_folders() {
    for (method, command) in [("merge", "run topic --merge"), ("squash", "merge topic")] {
        let world = World::new();
        let (repo, topic) = with_worktree(&world, &format!("merge_to_integration: {method}"));
        topic.write("target/debug/app", "built");
        topic.write("api/target/app", "built");
        repo.git(&["config", "branch.topic.description", "A cart"]);
        repo.gate(&["run", "topic", "--delete-branch"]).exits(2).says("--merge");
        repo.gate(&["run", "topic"]).exits(0);
        let report = repo.gate_json(&format!("{command} --delete-branch"), 0);
        let note =
            format!("deleted the local branch topic and its worktree {}", topic.dir.display());
        assert_eq!(report["notes"], json!([note]));
        assert!(!has_topic(&repo) && !topic.dir.exists());
        repo.run("git", &["config", "branch.topic.description"]).exits(1);
    }
}

#[test]
fn whatever_may_be_work_or_in_use_is_spared_and_named() {
    let world = World::new();
    let (repo, topic) = with_worktree(&world, "");
    topic.gate(&["--merge", "--delete-branch"]).exits(0).says("is where this command runs");
    let is_spared = |why: &str| {
        repo.gate(&["gc", "--merged"]).exits(0).says("kept the branch topic").says(why);
        assert!(has_topic(&repo) && topic.dir.join("cart.py").exists(), "{why}");
    };
    for (work, why, undo) in [
        ("echo key > .env", "holds .env", "rm .env"),
        ("echo idea > notes", "holds notes", "rm notes"),
        ("echo more >> cart.py", "holds cart.py", "git checkout cart.py"),
        (
            "git update-index --skip-worktree cart.py; echo more >> cart.py",
            "holds cart.py",
            "git update-index --no-skip-worktree cart.py; git checkout cart.py",
        ),
        ("git commit --allow-empty -m More", "which landed", "git reset --hard HEAD~"),
        ("git worktree lock .", "locked", "git worktree unlock ."),
        ("git rebase --exec false HEAD~ || true", "being rebased", "git rebase --abort"),
        (
            "git -C ../repo reset --hard HEAD~",
            "does not contain",
            "git -C ../repo reset --hard @{1}",
        ),
    ] {
        topic.run("sh", &["-c", work]).exits(0);
        is_spared(why);
        topic.run("sh", &["-c", undo]).exits(0);
    }
    let mut user = topic.command("sleep", &["600"]).spawn().unwrap();
    let spared = repo.gate(&["gc", "--merged"]);
    user.kill().and_then(|()| user.wait()).unwrap();
    spared.says(&format!("is in use by process {}", user.id()));

    repo.git(&["branch", "never-gated"]);
    repo.gate(&["gc"]).exits(0);
    let deleted = json!([{"branch": "topic", "worktree": topic.dir, "spared": null}]);
    assert_eq!(repo.gate_json("gc --merged", 0)["branches"], deleted);
    assert_eq!(repo.git(&["branch", "--format=%(refname:short)"]), "main\nnever-gated");
}

#[test]
fn a_branch_that_is_blocked_or_in_the_main_checkout_stays() {
    let world = World::new();
    let repo = world.criticised(super::CODE, "");
    repo.commit("cart.txt", super::FLAWED);
    repo.gate(&["--merge", "--delete-branch"]).exits(1);
    repo.commit("cart.txt", "fixed\n");
    repo.gate(&["--merge", "--delete-branch"]).exits(0).says("main checkout");
    assert!(has_topic(&repo));
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["gc", "--merged"]).exits(0).says("deleted the local branch topic");
    assert!(!has_topic(&repo));
}

#[test]
#[ignore = "needs gh"]
fn a_pull_requests_local_branch_goes_and_the_remote_one_stays() {
    let world = World::new();
    let (github, repo) = crate::support::Github::start(&world);
    repo.start_feature("ci: none\nmerge_to_integration: squash");
    let head = repo.commit("Cart.txt", "fine\n");
    github.open_pr(&repo);
    repo.gate(&["1", "--merge", "--delete-branch"]).exits(0).says("main checkout");
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["gc", "--merged"]).exits(0).says("deleted the local branch feature");
    assert_eq!(github.origin.git(&["rev-parse", "feature"]), head);
}
