//! Pull requests against another pull request's branch.

use serde_json::{Value, json};

use super::{add_pull, only_rebases, protected};
use crate::land::outcomes;
use crate::support::{Github, World};

/// `lint` runs on every pull request, and `build` only on those against `main`.
fn workflows() -> Value {
    json!([{ "name": "lint" }, { "name": "build", "bases": ["main"] }])
}

fn builds(github: &Github, number: u32) -> usize {
    let run = json!([number, "build", "main"]);
    github.edit(|it| it["runs"].as_array().unwrap().iter().filter(|it| **it == run).count())
}

#[test]
#[ignore = "needs gh"]
fn a_child_is_updated_so_that_ci_runs_against_its_new_base() {
    for settings in [json!({}), json!({ "mergeCommitAllowed": false }), only_rebases()] {
        let world = World::new();
        let state = json!({ "workflows": workflows(), "settings": settings });
        let (github, repo) = protected(&world, "", &["a"], state);
        add_pull(&github, &repo, ("child", "a"), "a.txt", "edited\n");
        add_pull(&github, &repo, ("red", "child"), "red.txt", "fine\n");
        let landed = repo.gate_json("land 1 2 3 --wait=1m", 1);
        assert_eq!(outcomes(&landed), "1:merged 2:merged 3:blocked");
        let counts = (builds(&github, 2), builds(&github, 3), world.take_calls().len());
        assert_eq!(counts, (1, 1, 3), "{settings} {landed}");
        assert_eq!(github.origin.git(&["show", "main:a.txt"]), "edited");
    }
}

#[test]
#[ignore = "needs gh"]
fn checks_from_before_a_change_of_base_count_in_no_clone() {
    let world = World::new();
    world.set_env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    let (github, repo) = protected(&world, "", &["a"], json!({ "workflows": workflows() }));
    add_pull(&github, &repo, ("child", "a"), "child.txt", "fine\n");
    repo.gate(&["2"]).exits(0);
    repo.gate(&["land", "1"]).exits(0);
    repo.run("gh", &["api", "-X", "PATCH", "repos/acme/widgets/pulls/2", "-f", "base=main"])
        .exits(0);
    world.take_calls();
    repo.gate(&["2"]).exits(5).says("CI has not run since its base was changed");
    assert_eq!(world.take_calls().len(), 0, "its review stands");
    let other = github.clone("other");
    other.gate(&["2"]).exits(5).says("CI has not run since its base was changed");
    other.gate(&["2", "--merge"]).exits(0);
    assert_eq!(builds(&github, 2), 1);
}

#[test]
#[ignore = "needs gh"]
fn a_child_that_has_all_of_its_new_base_gets_an_empty_commit() {
    let world = World::new();
    let (github, repo) =
        protected(&world, "pre_push: all", &["a"], json!({ "workflows": workflows() }));
    add_pull(&github, &repo, ("child", "a"), "child.txt", "fine\n");
    repo.gate(&["land", "1"]).exits(0);
    repo.git(&["switch", "--quiet", "child"]);
    repo.git(&["merge", "--quiet", "origin/main"]);
    repo.push();
    repo.gate(&["hooks", "install"]).exits(0);
    repo.gate(&["land", "2", "--wait=1m"]).exits(0).says("pushed an empty commit");
    assert_eq!((builds(&github, 2), world.take_calls().len()), (1, 2));
}

#[test]
#[ignore = "needs gh"]
fn one_of_githubs_own_stacks_lands_from_its_bottom_and_only_from_there() {
    let world = World::new();
    let (github, repo) =
        protected(&world, "merge_to_integration: squash", &["a"], json!({ "stacks": [[1, 2, 3]] }));
    add_pull(&github, &repo, ("b", "a"), "b.txt", "fine\n");
    add_pull(&github, &repo, ("c", "b"), "c.txt", "fine\n");
    repo.gate(&["2", "--merge"]).exits(5).says("would also merge a");
    assert_eq!(github.calls("merge-async").len(), 0);

    assert_eq!(outcomes(&repo.gate_json("land 1 2 3 --wait=2m", 0)), "1:merged 2:merged 3:merged");
    let asked = github.calls("merge-async").into_iter().filter(|it| it.starts_with("PUT"));
    assert_eq!(Vec::from_iter(asked), [1, 2, 3].map(|it| format!("PUT pulls/{it}/merge-async")));
    for tree in github.origin.git(&["log", "-3", "--format=%T", "main"]).lines() {
        assert!(world.read("tested").contains(tree));
    }
}

#[test]
#[ignore = "needs gh"]
fn an_asynchronous_merge_may_fail_later_or_end_in_the_queue() {
    let world = World::new();
    let (github, repo) = protected(&world, "", &["a"], json!({ "stacks": [[1]] }));
    github.trigger(
        json!({ "on": "PUT pulls/1/merge-async", "set": { "protection": { "checks": ["e2e"] } } }),
    );
    repo.gate(&["land", "1"]).exits(5).says("e2e");

    github.configure(json!({ "protection": {} }));
    github.set(1, "isMergeQueueEnabled", true);
    github.take_calls();
    repo.gate(&["land", "1"]).exits(5).says("merge queue");
    let call = github.take_calls().into_iter().find(|it| it["name"] == "PUT pulls/1/merge-async");
    assert_eq!(
        call.unwrap()["body"],
        json!({ "sha": repo.git(&["rev-parse", "a"]), "merge_action": "merge_queue" })
    );
}

#[test]
#[ignore = "needs gh"]
fn a_branch_that_github_rebased_with_its_stack_is_repaired_and_deleted() {
    let world = World::new();
    world.script("mend", "echo mended > b.txt");
    let settings = "merge_to_integration: squash\nimplementer: {run: mend}";
    let (github, repo) = protected(&world, settings, &["a"], json!({ "stacks": [[1, 2]] }));
    add_pull(&github, &repo, ("b", "a"), "b.txt", "fine\n");
    repo.gate(&["land", "1"]).exits(0);
    let head = github.origin.git(&["rev-parse", "b"]);
    assert_ne!(head, repo.git(&["rev-parse", "b"]));
    github.edit(|it| {
        it["checks"][&head] =
            json!([{ "name": "build", "conclusion": "FAILURE", "id": 99, "log": "error" }])
    });
    repo.gate(&["land", "2", "--repair", "--wait=1m", "--delete-branch"])
        .exits(0)
        .says("deleted the local branch b");
    assert_eq!(github.origin.git(&["show", "main:b.txt"]), "mended");
}
