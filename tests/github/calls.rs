//! The forge's calls, one by one.

use serde_json::json;

use super::pull_request;
use crate::support::{Github, World, answer_forge_call};

#[test]
#[ignore = "needs gh"]
fn a_pull_request_is_opened_updated_and_given_another_base() {
    if answer_forge_call() {
        return;
    }
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.start_feature("");
    let head = repo.commit("Cart.txt", "fine\n");
    repo.push();
    assert_eq!(
        repo.forge("open A cart, at last"),
        json!([1, "A cart, at last", "One, two.\n", head])
    );

    repo.commit_on_main("news.txt", "news\n");
    let base = repo.git(&["rev-parse", "main"]);
    repo.git(&["push", "--quiet", "origin", "main", "main:release"]);
    let updated = repo.forge("update");
    let parents = github.origin.git(&["log", "-1", "--format=%P", updated.as_str().unwrap()]);
    assert_eq!(parents, format!("{head} {base}"));
    assert_eq!(repo.forge("base release"), "release");
}

#[test]
#[ignore = "needs gh"]
fn only_the_failed_attempt_of_a_check_gives_its_log() {
    if answer_forge_call() {
        return;
    }
    let world = World::new();
    let (github, repo, head) = pull_request(&world, "", "fine\n");
    github.edit(|state| {
        state["checks"][&head] = json!([
            { "name": "build", "conclusion": "FAILURE", "log": "old\n" },
            { "name": "build", "conclusion": "FAILURE", "log": "error: no cart\n" },
            { "name": "build", "conclusion": "SKIPPED", "log": "" },
            { "name": "expired", "conclusion": "FAILURE" },
            { "name": "lint", "conclusion": "SUCCESS", "log": "fine\n" },
        ]);
        state["statuses"][&head] = json!([{ "context": "deploy", "state": "error" }]);
    });
    let logs = json!([
        ["build", "\x1b[36;1mmake test\x1b[0m\nerror: no cart\n"],
        ["deploy", null],
        ["expired", null]
    ]);
    assert_eq!(repo.forge("logs build,deploy,expired,lint"), logs);
}

#[test]
#[ignore = "needs gh"]
fn only_people_with_write_access_are_heard() {
    if answer_forge_call() {
        return;
    }
    let world = World::new();
    let (github, repo, _) = pull_request(&world, "", "fine\n");
    let review = |by, event| {
        github.add(
            1,
            "reviews",
            json!({ "by": by, "event": event, "body": "No.", "write": by != "eve" }),
        );
    };
    ["ann", "bob", "cy", "eve"].into_iter().for_each(|by| review(by, "REQUEST_CHANGES"));
    review("ann", "COMMENT");
    review("bob", "APPROVE");
    review("cy", "DISMISSED");
    let url = "https://github.com/acme/widgets/pull/1#pullrequestreview-0";
    assert_eq!(
        repo.forge("requests"),
        json!([{ "id": "PRR_0", "author": "ann", "body": "No.", "url": url }])
    );

    let comments = json!([{ "by": "ann", "body": "Rename." }, { "by": "eve", "body": "Me too.", "write": false }]);
    for resolved in [false, true] {
        github.add(
            1,
            "threads",
            json!({ "path": "Cart.txt", "line": 1, "resolved": resolved, "comments": comments }),
        );
    }
    assert_eq!(repo.forge("comments"), json!([["ann", "Cart.txt", 1, "Rename."]]));
}
