//! A protected base that wants its pull requests up to date.

use std::collections::BTreeMap;

use serde_json::json;

use crate::land::{POLICY, install, outcomes, test_runs};
use crate::support::{Checkout, Gitea, World, fraction, sized};

/// A pull request for each name, which adds that file. `bad` breaks the test.
fn protected<'w>(world: &'w World, names: &[&str]) -> (Gitea<'w>, Checkout<'w>) {
    let (gitea, repo) = Gitea::start(world);
    install(world);
    repo.commit(".orchestration/config.yaml", format!("{POLICY}publish_status: true\n"));
    repo.push();
    for name in names {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit(&format!("{name}.txt"), if *name == "bad" { "broken\n" } else { "fine\n" });
        gitea.open_pr(&repo, name);
    }
    repo.git(&["switch", "--quiet", "main"]);
    gitea.protect(json!({
        "enable_status_check": true, "status_check_contexts": ["bui*", "git-gate"],
        "block_on_outdated_branch": true,
    }));
    (gitea, repo)
}

#[test]
#[ignore = "needs gitea and tea"]
fn eight_take_at_most_nine_test_runs_and_one_update_each_for_one_who_cannot_read_the_rule() {
    let world = World::new();
    let (gitea, repo) = protected(&world, &["a", "b", "c", "d", "e", "f", "g", "h"]);
    repo.gate(&["doctor"]).says("branches must be up to date with main, so");
    gitea.log_in(&gitea.add_user("bob", "write"));
    repo.gate(&["doctor"]).says("main requires bui*").says("only an administrator can read");
    let (_, runs) =
        gitea.with_ci(|| repo.gate_json("land 1 2 3 4 5 6 7 8 --wait=10m --delete-branch", 0));
    assert!(test_runs(&world) <= 9, "{} test runs", test_runs(&world));
    assert_eq!((runs.len(), world.take_calls().len()), (8 + 7, 8), "{runs:?}");
    assert_eq!(repo.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
#[ignore = "needs gitea and tea"]
fn where_only_a_rebase_lands_gitea_rebases_and_a_child_gets_ci_on_its_new_base() {
    let world = World::new();
    let (gitea, repo) = protected(&world, &["a", "b"]);
    let only_rebases = json!({
        "has_pull_requests": true, "allow_merge_commits": false, "allow_squash_merge": false,
        "allow_rebase_explicit": false, "default_merge_style": "rebase",
    });
    assert_eq!(gitea.request("PATCH", "", only_rebases).0, 200);
    repo.git(&["switch", "--quiet", "--create", "child", "b"]);
    repo.commit("child.txt", "fine\n");
    gitea.open_pr(&repo, "child");
    assert_eq!(gitea.request("PATCH", "pulls/3", json!({ "base": "b" })).0, 201);
    let before = repo.git(&["rev-parse", "a", "b", "child"]);

    let (said, runs) = gitea.with_ci(|| repo.gate(&["land", "1", "2", "3", "--wait=3m"]).exits(0));
    assert_eq!(
        (runs.iter().filter(|it| **it == 3).count(), world.take_calls().len()),
        (1, 3),
        "{said}"
    );
    repo.git(&["fetch", "--quiet"]);
    assert_eq!(repo.git(&["rev-list", "--merges", "--remotes"]), "");
    assert_eq!(repo.git(&["rev-parse", "a", "b", "child"]), before);
}

#[test]
#[ignore = "needs gitea and tea"]
fn a_review_that_is_owed_is_named_and_a_change_of_base_voids_the_checks() {
    let world = World::new();
    world.set_env("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z");
    let (gitea, repo) = protected(&world, &["a"]);
    gitea.set_status(&repo.git(&["rev-parse", "a"]), "build", "success");
    gitea.request("PATCH", "branch_protections/main", json!({ "required_approvals": 1 }));
    let ann = gitea.add_user("ann", "write");
    gitea.request("POST", "pulls/1/requested_reviewers", json!({ "reviewers": ["ann"] }));
    repo.gate(&["land", "1"]).exits(5).says("a review by ann");
    assert_eq!(test_runs(&world), 0);

    gitea.request("POST", "branches", json!({ "new_branch_name": "other" }));
    for base in ["other", "main"] {
        assert_eq!(gitea.request("PATCH", "pulls/1", json!({ "base": base })).0, 201);
    }
    gitea.review(&ann, json!({ "event": "APPROVED" }));
    repo.gate(&["1"]).exits(5).says("CI has not run since its base was changed");
    gitea.with_ci(|| repo.gate(&["land", "1", "--wait=2m"]).exits(0).says("an empty commit"));
}

#[test]
#[ignore = "needs gitea and tea"]
fn in_a_night_of_faults_all_that_can_land_lands_and_nothing_else_does() {
    for seed in 0..sized(1, 4) {
        let world = World::new();
        let (gitea, repo) = protected(&world, &["a", "bad", "b", "red", "c"]);
        gitea.clone("teammate").commit("theirs.txt", "fine\n");
        // A teammate lands something during one of the test runs.
        let run = 1 + (fraction(seed) * 3.0) as u32;
        let push = r#"(unset $(git rev-parse --local-env-vars); cd "$WORLD/teammate"; git pull -q --no-rebase; git push -q)"#;
        world.write("before-test", format!(r#"[ $(wc -l < "$WORLD/tested") != {run} ] || {push}"#));
        let passed = gitea.add_faults(&repo, seed, 0.04);

        let (landed, _) = gitea.with_ci(|| repo.gate_json("land 1 2 3 4 5 --wait=10m", 1));
        assert_eq!(
            outcomes(&landed),
            "1:merged 2:blocked 3:merged 4:blocked 5:merged",
            "seed {seed}: {landed:#}"
        );
        assert_eq!(world.take_calls().len(), 5, "seed {seed}: a review is paid twice");
        repo.git(&["pull", "--quiet"]);
        assert_eq!(repo.git(&["ls-files", "*.txt"]), "a.txt\nb.txt\nc.txt\ntheirs.txt");
        for number in [1, 3, 5] {
            let tree =
                format!("{}^{{tree}}", gitea.pr(number)["merge_commit_sha"].as_str().unwrap());
            assert!(world.read("tested").contains(&repo.git(&["rev-parse", &tree])), "seed {seed}");
        }
        // Gitea takes a status twice, and refuses an update or a merge that it has made.
        let mut last = BTreeMap::new();
        for [line, body, answer] in
            passed.lock().unwrap().iter().filter(|it| it[0].starts_with("POST"))
        {
            let is_repeat = last.insert(line, body) == Some(body) && line.contains("statuses");
            let is_done = answer.starts_with("HTTP/1.1 2") || answer.contains("try again later");
            assert!(is_done && !is_repeat, "seed {seed}: {line} {body}\n{answer}");
        }
    }
}
