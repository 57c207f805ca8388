//! The forge's calls, one by one.

use serde_json::json;

use crate::support::{Gitea, World, answer_forge_call};

const WORKFLOW: &str =
    "name: CI\non: push\njobs:\n  build:\n    runs-on: linux\n    steps: [{run: make}]\n";

#[test]
#[ignore = "needs gitea and tea"]
fn a_pull_request_is_opened_read_updated_and_given_another_base() {
    if answer_forge_call() {
        return;
    }
    let world = World::new();
    let (gitea, repo) = Gitea::start(&world);
    repo.start_feature("");
    repo.write("Cart.txt", "fine\n");
    let head = repo.commit(".gitea/workflows/ci.yml", WORKFLOW);
    repo.push();
    assert_eq!(
        repo.forge("open A cart, at last"),
        json!([1, "A cart, at last", "One, two.\n", head])
    );

    gitea.fail_job("error: no cart");
    gitea.set_status(&head, "deploy", "error");
    let logs = repo.forge("logs CI / build (push),deploy");
    assert!(logs[0][1].as_str().is_some_and(|log| log.contains("error: no cart")), "{logs}");
    assert_eq!(logs[1], json!(["deploy", null]));

    let (ann, eve) = (gitea.add_user("ann", "write"), gitea.add_user("eve", "read"));
    let comments = json!([{ "path": "Cart.txt", "new_position": 1, "body": "Rename." }]);
    let request = json!({ "event": "REQUEST_CHANGES", "body": "No.", "comments": comments });
    let id = gitea.review(&ann, request.clone());
    gitea.review(&eve, request);
    gitea.review(&ann, json!({ "event": "COMMENT", "body": "Still no." }));
    let hears_only_ann = || {
        let requests = repo.forge("requests");
        assert_eq!(requests.as_array().unwrap().len(), 1, "{requests}");
        assert_eq!([&requests[0]["id"], &requests[0]["body"]], [&id.to_string(), "No."]);
        assert_eq!(repo.forge("comments"), json!([["ann", "Cart.txt", 1, "Rename."]]));
    };
    hears_only_ann();
    // Someone who is no administrator may not ask for others' permissions.
    gitea.log_in(&gitea.add_user("bob", "write"));
    hears_only_ann();

    repo.commit_on_main("news.txt", "news\n");
    let base = repo.git(&["rev-parse", "main"]);
    repo.git(&["push", "--quiet", "origin", "main", "main:release"]);
    let updated = repo.forge("update");
    repo.git(&["fetch", "--quiet"]);
    let parents = repo.git(&["log", "-1", "--format=%P", updated.as_str().unwrap()]);
    assert_eq!(parents, format!("{head} {base}"));
    assert_eq!(repo.forge("base release"), "release");
}
