//! What must not be shown on the forge, in a comment, a status or a body.

use crate::support::{Checkout, Github, World};

/// PR 1, with this as `auth.txt`.
fn pull_request<'w>(world: &'w World, auth: &str) -> (Github<'w>, Checkout<'w>) {
    let (github, repo) = Github::start(world);
    world.install_critic();
    world.script("scan", "! grep password auth.txt");
    repo.write(".orchestration/allowed_signers", repo.sign_as("dev"));
    repo.commit(
        ".orchestration/config.yaml",
        "gates: [diff-check, scan, code-review, security-review]\n\
         reviewers:\n  scan: {run: scan, format: exit}\n  code-review: {run: critic}\n  \
         security-review: {run: critic}\n\
         implementer: {run: 'true'}\nci: none\npublish_status: true\npublish_findings: true\n",
    );
    repo.push();
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    repo.commit("auth.txt", auth);
    github.open_pr(&repo);
    (github, repo)
}

/// All that the gate has sent since this was last asked, without Markdown's escapes.
#[track_caller]
fn assert_sent(github: &Github, shown: &[&str], hidden: &[&str]) {
    let sent = serde_json::json!(github.take_calls()).to_string().replace('\\', "");
    assert!(shown.iter().all(|it| sent.contains(it)), "{sent}");
    assert!(!hidden.iter().any(|it| sent.contains(it)), "{sent}");
}

fn token() -> String {
    format!("ghp_{}", "a1B2c3D4e5F6".repeat(3))
}

#[test]
#[ignore = "needs gh and ssh-keygen"]
fn no_status_says_where_a_secret_is_and_no_comment_holds_a_commands_output() {
    let world = World::new();
    let (github, repo) = pull_request(&world, "password=hunter2hunter2\n");
    repo.gate(&[]).exits(1).says("hunter2");
    assert_sent(&github, &["scan:exit", "not shown here"], &["hunter2"]);

    repo.commit("auth.txt", format!("{}\n", token()));
    repo.push();
    repo.gate(&["--repair"]).exits(4).says("auth.txt");
    assert_sent(&github, &["a person must decide"], &["auth.txt"]);
}

#[test]
#[ignore = "needs gh and ssh-keygen"]
fn a_security_finding_is_only_counted_from_its_first_round_to_the_merge_in_any_clone() {
    let world = World::new();
    let found = "blocking security-review bypass\nadvisory security-review timing\n\
                 blocking code-review total\nadvisory code-review naming\n";
    let (github, repo) = pull_request(&world, found);
    let secret = ["bypass", "timing", "on the VPN", &token()];
    repo.gate(&[]).exits(1);
    repo.commit("auth.txt", format!("{found}tried\n"));
    repo.push();
    repo.gate(&[]).exits(3).says("bypass");
    repo.gate(&["escalate", "--reason", "is the bypass real?"]).exits(0);
    repo.gate(&["resume", "--reason", "the bypass is", "--yes"]).exits(0);
    let dismiss = |key, reason: &str| {
        repo.gate(&["dismiss", "--key", key, "--reason", reason, "--yes"]).exits(0);
    };
    dismiss("auth.txt:bypass", "only on the VPN");
    dismiss("auth.txt:total", &format!("tried with {}", token()));
    repo.gate(&[]).exits(0);
    repo.gate(&["sync"]).exits(0);
    assert_sent(&github, &["1 security finding", "tried with"], &secret);

    github.trigger(serde_json::json!({ "on": "PUT pulls/1/merge", "fail": 429, "times": 3 }));
    repo.gate(&["merge"]).exits(2);
    assert_sent(&github, &["**Resumed**"], &secret);

    let second = github.clone("second");
    second.gate(&["sync", "1"]).exits(0);
    second.gate(&["1"]).exits(0);
    assert!(github.pr(1)["comments"][0]["body"].as_str().unwrap().contains("naming"));
    second.gate(&["1", "--merge"]).exits(0);
    assert_sent(&github, &["**Dismissed**: 1 security finding", "tried with"], &secret);
}

#[test]
#[ignore = "needs gh and ssh-keygen"]
fn the_body_of_a_merged_pull_request_counts_a_security_advisory() {
    let world = World::new();
    let (github, repo) =
        pull_request(&world, "advisory security-review timing\nadvisory code-review naming\n");
    repo.gate(&["--merge"]).exits(0);
    assert!(github.pr(1)["body"].as_str().unwrap().contains("naming"));
    assert_sent(&github, &["**Advisory**: 1 security finding"], &["timing"]);
}

/// Two clones of PR 1, which share no ledger. Its reviewer fails while `$WORLD/strict` exists.
fn two_clones(world: &World) -> (Github<'_>, [Checkout<'_>; 2]) {
    let (github, repo) = Github::start(world);
    world.install_critic();
    world.write("before-code-review", r#"git() { cat "$WORLD/strict"; }"#);
    repo.commit(
        ".orchestration/config.yaml",
        "gates: [code-review]\nreviewers: {code-review: {run: critic}}\nci: none\npublish_status: true\n",
    );
    repo.push();
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    repo.commit("auth.txt", "open\n");
    github.open_pr(&repo);
    let second = github.clone("second");
    (github, [repo, second])
}

#[test]
#[ignore = "needs gh"]
fn an_older_pass_does_not_replace_another_clones_failure() {
    let world = World::new();
    let (github, [first, second]) = two_clones(&world);
    let head = first.head();
    first.gate(&["1"]).exits(0);
    world.write("strict", "auth.txt:blocking code-review total\n");
    second.gate(&["1"]).exits(1);
    first.gate(&["1"]).exits(2).says("another clone has posted a failure");
    first.gate(&["green", "clear", "1"]).exits(0);
    github.check(&head, "build", "FAILURE");
    first.gate(&["1"]).exits(1);
    github.check(&head, "build", "SUCCESS");
    first.gate(&["1", "--merge"]).exits(2);
    assert_eq!(github.statuses(&head), ["success", "failure"]);

    second.gate(&["dismiss", "1", "--reason", "wrong", "--yes"]).exits(0);
    second.gate(&["1"]).exits(0);
    first.gate(&["1", "--merge"]).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn a_later_pass_replaces_a_failure_and_any_pass_replaces_one_for_red_ci() {
    let world = World::new();
    let (github, [first, second]) = two_clones(&world);
    let head = first.head();
    world.write("strict", "auth.txt:blocking code-review total\n");
    second.gate(&["1"]).exits(1);
    github.edit(|state| state["statuses"][&head][0]["created_at"] = "2020-01-01T00:00:00Z".into());
    world.write("strict", "");
    first.gate(&["1"]).exits(0);

    github.check(&head, "build", "FAILURE");
    github.clone("third").gate(&["1"]).exits(1);
    github.check(&head, "build", "SUCCESS");
    first.gate(&["1"]).exits(0);
    assert_eq!(github.statuses(&head), ["failure", "success", "failure", "success"]);
}
