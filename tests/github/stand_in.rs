//! The stand-in itself, where other tests would pass in vain if it were wrong.

use serde_json::json;

use crate::support::{Github, World};

#[test]
#[ignore = "needs gh"]
fn a_merge_is_pinned_to_the_head_which_follows_pushes() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    let old = repo.commit("a.txt", "one\n");
    github.open_pr(&repo);
    let new = repo.commit("a.txt", "two\n");
    repo.git(&["push", "--quiet"]);

    let merge = |head: &str| {
        let pin = format!("sha={head}");
        repo.run("gh", &["api", "-X", "PUT", "repos/acme/widgets/pulls/1/merge", "-f", &pin])
    };
    merge(&old).exits(1).says("HTTP 409");
    github.trigger(json!({ "on": "merge", "fail": 502, "after": true }));
    merge(&new).exits(1).says("HTTP 502");
    assert_eq!(github.pr(1)["state"], "MERGED");
    assert_eq!(github.origin.git(&["rev-parse", "main^2"]), new);
    assert_eq!(github.take_calls().len(), 2);
}
