//! Secrets that are in a change's commits, and not in its diff.

use serde_json::{Value, json};

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

fn token(fill: &str) -> String {
    format!("TOKEN = 'gh{}_{}'\n", 'p', fill.repeat(12))
}

/// Adds a token in one commit and deletes it in the next. Gives the first one's short id.
fn add_and_delete(repo: &Checkout<'_>) -> String {
    let leak = repo.commit("settings.py", token("aB3"));
    repo.git(&["rm", "--quiet", "settings.py"]);
    repo.git(&["commit", "--quiet", "--message", "Delete the token"]);
    leak[..10].to_owned()
}

fn titles(report: &Value, list: &str) -> Value {
    report[list].as_array().unwrap().iter().map(|it| it["title"].clone()).collect()
}

#[test]
fn a_deleted_token_blocks_until_the_history_is_rewritten() {
    let world = World::new();
    let repo = world.criticised(CODE, "implementer: {run: touch $WORLD/asked}");
    let leak = add_and_delete(&repo);
    let title = format!("A GitHub token in commit {leak}, on line 1 of settings.py");
    assert_eq!(titles(&repo.gate_json("--merge", 1), "blockers"), json!([title]));

    let stopped = repo.gate_json("--repair", 4);
    let listed = &repo.gate_json("list", 0)["changes"][0];
    assert!(
        listed["standing"] == "needs-you" && listed["next"] == stopped["next_command"],
        "{listed}"
    );
    assert!(!world.path("asked").exists() && world.take_calls().is_empty());
    repo.run("grep", &["-r", "aB3aB3", ".git/gate"]).exits(1);
    repo.run("sh", &["-c", stopped["next_command"].as_str().unwrap()]).exits(0);
    assert_eq!(repo.gate_json("--merge", 0)["fix_cycles"], 0);
    assert!(!repo.git(&["log", "--patch", "main"]).contains("aB3"));
}

#[test]
fn a_head_with_the_same_diff_is_scanned_even_where_its_review_would_be_kept() {
    let world = World::new();
    let repo = world.criticised(CODE, "on_rebase: keep");
    repo.gate(&[]).exits(0);
    repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    repo.gate(&[]).exits(0);
    let leak = add_and_delete(&repo);
    repo.gate(&["check", "--review-only"]).exits(5);
    repo.gate(&["--merge"]).exits(1).says(&leak);
    assert_eq!(world.take_calls(), CODE);
}

#[test]
fn a_message_and_a_merge_are_scanned_but_not_what_the_base_brings() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    repo.commit_on_main("fixture.py", &token("mA1"));
    repo.git(&["merge", "--quiet", "--no-edit", "main"]);
    repo.commit("fixture.py", format!("  {}", token("mA1")));
    repo.commit("fixture.py", token("mA1"));
    repo.gate(&[]).exits(0);

    repo.commit_on_main("more.txt", "more\n");
    repo.git(&["merge", "--quiet", "--no-commit", "main"]);
    repo.write(".gitattributes", "* -diff\n");
    let merge = repo.commit("settings.py", token("aB3"));
    repo.write("settings.py", "");
    repo.git(&["commit", "--quiet", "--all", "--message", &token("cD4")]);
    let expected = [
        format!("A GitHub token in commit {}, on line 1 of settings.py", &merge[..10]),
        format!("A GitHub token in the message of commit {}", &repo.head()[..10]),
    ];
    let blocked = repo.gate(&[]).exits(1).says(&expected[0]).says(&expected[1]);
    assert!(!blocked.stdout.contains("fixture.py"), "{blocked}");
}

#[test]
fn a_marker_or_a_listed_path_in_a_later_commit_allows_that_secret_alone() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]\ndiff_check_allow: [fixtures/**]");
    repo.write("moved.py", token("cD4"));
    repo.commit("settings.py", token("aB3"));
    repo.gate(&[]).exits(1).says("git-gate:allow");
    repo.git(&["rm", "--quiet", "moved.py"]);
    repo.write("fixtures/moved.py", token("cD4"));
    repo.commit("settings.py", token("aB3").replace('\n', " # git-gate:allow\n"));
    let allowed = json!(["A GitHub token on line 1, allowed by `git-gate:allow`"]);
    assert_eq!(titles(&repo.gate_json("", 0), "advisories"), allowed);

    // Every OpenSSH key starts with the same line.
    let key = |rest: &str, marker: &str| {
        let (edge, start) = ("OPENSSH PRIVATE KEY-----", "Zk3/Qw9+".repeat(8));
        format!("-----BEGIN {edge}{marker}\n{start}\n{}\n-----END {edge}\n", rest.repeat(20))
    };
    let leak = repo.commit("key", key("eF5", ""));
    repo.commit("key", key("gH6", " git-gate:allow"));
    repo.gate(&[]).exits(1).says(&format!("A private key in commit {}", &leak[..10]));
}

#[test]
fn a_dismissed_secret_does_not_stop_the_repair_of_something_else() {
    let world = World::new();
    world.script("fixer", "echo fixed > cart.txt");
    let repo = world.criticised(CODE, "implementer: {run: fixer}");
    repo.write("cart.txt", FLAWED);
    repo.commit("settings.py", token("aB3"));
    let stopped = repo.gate_json("--repair", 4);
    let advice = "delete it from settings.py, commit, then squash the branch's commits";
    assert!(stopped.to_string().contains(advice), "{stopped}");
    let key = stopped["open_blocking"][0].as_str().unwrap();
    repo.gate(&["dismiss", "--key", key, "--reason", "a fixture", "--yes"]).exits(0);
    repo.gate(&["--repair"]).exits(0);
}

#[test]
#[ignore = "needs gh"]
fn a_repair_that_commits_a_token_is_not_pushed() {
    let world = World::new();
    world.write("token", token("aB3"));
    world.script(
        "fixer",
        "cp $WORLD/token t; git add t; git commit -qm t; rm t; echo ok > Cart.txt",
    );
    let (github, repo) = crate::support::Github::start(&world);
    repo.start_feature("ci: none\nimplementer: {run: fixer}");
    let head = repo.commit("Cart.txt", "BUG\n");
    github.open_pr(&repo);
    let other = github.clone("other");
    other.gate(&["1", "--repair"]).says("the repair puts a key");
    assert_eq!(github.origin.git(&["rev-parse", "feature"]), head);
}

#[test]
#[ignore = "needs gh"]
fn the_rewrite_starts_from_the_pull_requests_head_wherever_the_user_is() {
    let world = World::new();
    let (github, repo) = crate::support::Github::start(&world);
    repo.start_feature("");
    add_and_delete(&repo);
    repo.commit("Cart.txt", "fine\n");
    github.open_pr(&repo);
    let (fresh, behind) = (github.clone("fresh"), github.clone("behind"));
    behind.git(&["branch", "feature", "origin/feature~1"]);
    for clone in [fresh, behind] {
        let stopped = clone.gate_json("1 --repair", 4);
        clone.run("sh", &["-c", stopped["next_command"].as_str().unwrap()]).exits(0);
        assert_eq!(clone.git(&["log", "--format=", "--name-only", "main..feature"]), "Cart.txt");
        assert_eq!(clone.git(&["rev-parse", "main"]), repo.git(&["rev-parse", "main"]));
    }
}

#[test]
fn a_commit_whose_work_was_squashed_brings_no_token_to_the_base() {
    for merges_main in [false, true] {
        let world = World::new();
        let repo = world.criticised(CODE, "merge_to_integration: merge");
        let leak = add_and_delete(&repo);
        let squash = "git switch -q main && git merge --squash topic && git commit -m Squash && \
                      git switch -q topic";
        repo.run("sh", &["-c", squash]).exits(0);
        if merges_main {
            repo.git(&["merge", "--quiet", "--no-edit", "main"]);
        }
        repo.commit("more.txt", "more\n");
        let stopped = repo.gate_json("--merge", 1);
        assert!(titles(&stopped, "blockers").to_string().contains(&leak), "{stopped}");
        let explanation = stopped["blockers"][0]["explanation"].as_str().unwrap();
        repo.run("sh", &["-c", explanation.rsplit_once(": ").unwrap().1]).exits(0);
        repo.gate(&["--merge"]).exits(0);
        let history = repo.git(&["log", "--patch", "main"]);
        assert!(history.contains("more.txt") && !history.contains("aB3aB3"));
    }
}

#[test]
#[ignore = "needs gh"]
fn a_child_does_not_push_the_token_that_its_parent_has_since_dropped() {
    let world = World::new();
    let (github, repo) = crate::support::Github::start(&world);
    repo.start_feature("ci: none");
    repo.commit("Cart.txt", "fine\n");
    repo.commit("settings.py", token("aB3"));
    repo.gate(&["--review-only"]).exits(1);
    repo.git(&["switch", "--quiet", "--create", "child"]);
    repo.commit("more.txt", "more\n");
    repo.gate(&["--review-only"]);
    repo.git(&["branch", "--force", "feature", "feature~"]);
    repo.gate(&["run", "feature", "--review-only"]).exits(0);
    repo.gate(&["--open-pr"]).says("A GitHub token");
    assert_eq!(github.origin.git(&["branch", "--list", "child"]), "");
}
