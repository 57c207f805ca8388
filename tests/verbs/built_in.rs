//! The built-in verbs, where a change is a branch.

use super::acp::Agent;
use super::*;

fn topic<'world>(repo: &Checkout<'world>) -> Checkout<'world> {
    let verbs = ["gate-status", "gate-run", "gate-handoff", "gate-resume", "pr-info", "pr-merge"];
    repo.gate(&[&["verb", "allow"], &verbs[..]].concat()).exits(0);
    let tree = worktree(repo, "topic");
    tree.commit("topic.txt", "work\n");
    tree
}

#[test]
fn every_verb_loads_and_those_that_change_something_ask_first() {
    let list = World::new().repo().gate(&["verb", "list", "--json"]).exits(0).json();
    let verbs = list["verbs"].as_array().unwrap();
    let ids = |gated| {
        let ids = verbs.iter().filter(|verb| verb["gated"] == gated).map(|verb| verb["id"].clone());
        ids.collect::<Vec<_>>()
    };
    assert_eq!(ids(true), ["gate-resume", "gate-run", "pr-approve", "pr-merge"]);
    assert_eq!(ids(false), ["gate-handoff", "gate-status", "pr-info", "pr-list"]);
}

#[test]
fn a_branch_is_reviewed_and_merged_only_at_the_head_that_was_shown() {
    let world = World::new();
    let repo = world.repo();
    let tree = topic(&repo);
    let mut agent = Agent::start(&world, "git-gate");
    let session = agent.session(&tree);
    let commit = |file| drop(tree.commit(file, "late\n"));

    assert!(agent.approve(&session, "/gate-run", &|| commit("a")).contains("topic is at"));
    run(&tree, &["pr-info"]).exits(0).says("gate: not reviewed");
    agent.approve(&session, "/gate-run", &|| ());
    run(&tree, &["pr-info"]).exits(0).says("gate: gates-clear, with a green marker");
    run(&repo, &["gate-status", "topic"]).exits(0).says("topic");

    assert!(agent.approve(&session, "/pr-merge", &|| commit("b")).contains("topic is at"));
    run(&tree, &["pr-info"]).exits(0).says("gate: stale");
    agent.approve(&session, "/pr-merge", &|| ());
    assert!(!repo.dir.join("topic.txt").exists());

    agent.approve(&session, "/gate-run", &|| ());
    let said = agent.approve(&session, "/pr-merge", &|| ());
    assert!(repo.dir.join("b").exists(), "{said}");
    agent.leave();
}

#[test]
fn a_review_worktree_is_about_its_change() {
    let world = World::new();
    let repo = world.repo();
    topic(&repo).gate(&[]).exits(0);
    let dir = repo.gate(&["worktree", "add", "topic"]).exits(0).stdout.trim_end().into();
    let review = Checkout { world: &world, dir };
    run(&review, &["pr-info"]).exits(0).says("branch topic -> main");
    run(&review, &["gate-status"]).exits(0).says("topic");
}

#[test]
fn an_escalated_loop_is_handed_off_and_resumed_with_the_reason_that_was_shown() {
    let world = World::new();
    let repo = world.repo();
    let tree = topic(&repo);
    tree.gate(&[]).exits(0);
    let mut agent = Agent::start(&world, "git-gate");
    for (place, prompt, reason) in [
        (&tree, "/gate-resume --it's $(fine)\npr: #2", "--it's $(fine) pr: #2"),
        (&repo, "/gate-resume topic looked again", "looked again"),
        (&tree, "/gate-resume", "approved in the gate-resume dialog"),
    ] {
        tree.gate(&["escalate", "topic", "--reason", "unsure"]).exits(0);
        run(&tree, &["gate-handoff"]).exits(0).says("unsure");
        run(&tree, &["gate-resume"]).exits(1).says("gate: escalate-human").says("declined");

        let session = agent.session(place);
        let said = agent.approve(&session, prompt, &|| ());
        assert_eq!(tree.gate(&["status", "--json"]).json()["state"], "gates-clear", "{said}");
        tree.gate(&["log"]).exits(0).says(reason);
    }
    agent.leave();
}
