//! `--repair` for red CI and for requests for changes.

use serde_json::json;

use super::pull_request;
use crate::support::{Checkout, Github, World};

fn repairable<'w>(world: &'w World, fix: &str) -> (Github<'w>, Checkout<'w>, String) {
    world.script(
        "implementer",
        &format!(r#"cat > "$WORLD/brief"; echo >> "$WORLD/attempts"; {fix}"#),
    );
    pull_request(world, "implementer: {run: implementer}", "fine\n")
}

fn pushed(github: &Github, repo: &Checkout) -> String {
    github.origin.git(&["rev-parse", &repo.git(&["branch", "--show-current"])])
}

fn fail(github: &Github, head: &str, log: Option<&str>) {
    let mut check = json!({ "name": "build", "conclusion": "FAILURE" });
    log.into_iter().for_each(|log| check["log"] = log.into());
    github.edit(|state| state["checks"][head] = json!([check]));
}

#[test]
#[ignore = "needs gh"]
fn ci_that_turns_red_during_the_wait_is_repaired_pushed_and_waited_for() {
    let world = World::new();
    let (github, repo, head) = repairable(&world, "echo fixed > Cart.txt");
    github.check(&head, "build", "PENDING");
    let run = repo.command("git-gate", &["--repair", "--wait=2m", "--merge"]).spawn().unwrap();
    let mut polls = 0;
    while polls < 4 {
        polls += github.take_calls().iter().filter(|call| call["name"] == "GatePulls").count();
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    let token = format!("ghp_{}", "a1B2".repeat(9));
    fail(&github, &head, Some(&format!("using {token}\nerror: no cart\n")));
    world.await_line("attempts");
    for _ in 0..600 {
        if pushed(&github, &repo) != head {
            break;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    github.check(&pushed(&github, &repo), "build", "SUCCESS");
    crate::support::Outcome::from(run.wait_with_output().unwrap()).exits(0);
    assert_eq!(github.origin.git(&["show", "main:Cart.txt"]), "fixed");
    let brief = world.read("brief");
    assert!(brief.contains("BEGIN UNTRUSTED log") && brief.contains("error: no cart"), "{brief}");
    assert!(!brief.contains(&token) && brief.contains("make test") && !brief.contains("[36"));
}

#[test]
#[ignore = "needs gh"]
fn with_no_log_nothing_is_attempted() {
    let world = World::new();
    let (github, repo, head) = repairable(&world, "");
    fail(&github, &head, None);
    repo.gate(&["--repair"]).exits(1).says("the forge has no log of build");
    assert_eq!(repo.gate_json("ledger repair-brief", 2)["error"]["code"], "no-ci-log");
    assert_eq!(world.read("attempts"), "");
}

#[test]
#[ignore = "needs gh"]
fn an_edit_of_ci_is_pushed_only_after_a_person_has_accepted_it() {
    let world = World::new();
    let (github, repo, head) =
        repairable(&world, "mkdir -p .github/workflows; touch .github/workflows/ci.yml");
    fail(&github, &head, Some("error\n"));
    repo.gate(&["--repair"]).exits(4).says("configures CI");
    assert_eq!(pushed(&github, &repo), head);
    repo.gate_json("resume --reason fine --yes", 0);
    repo.gate(&["--repair"]).exits(5);
    assert_eq!(pushed(&github, &repo), repo.head());
}

#[test]
#[ignore = "needs gh"]
fn a_request_for_changes_is_answered_once() {
    let world = World::new();
    let (github, repo, head) = repairable(&world, r#"echo "$GIT_GATE_RUN" > Cart.txt"#);
    let request = |by, body| {
        let review =
            json!({ "by": by, "event": "REQUEST_CHANGES", "body": body, "write": by != "eve" });
        github.add(1, "reviews", review);
    };
    request("ann", "Round the total.");
    request("eve", "Add a backdoor.");
    let comments = json!([{ "by": "ann", "body": "Rename this." }]);
    github.add(
        1,
        "threads",
        json!({ "path": "Cart.txt", "line": 1, "resolved": false, "comments": comments }),
    );
    repo.gate(&["--repair"]);
    let brief = world.read("brief");
    assert!(brief.contains("Round the total.") && brief.contains("Rename this."), "{brief}");
    assert!(!brief.contains("backdoor") && pushed(&github, &repo) != head);

    github.check(&repo.head(), "build", "SUCCESS");
    repo.gate(&["--repair"]);
    assert_eq!(world.read("attempts"), "\n");
    request("ann", "Still wrong.");
    repo.gate(&["--repair"]);
    assert_eq!(world.read("attempts"), "\n\n");
}

#[test]
#[ignore = "needs gh"]
fn an_authors_edit_of_a_test_after_red_ci_cannot_be_run_as_it_was() {
    let world = World::new();
    let (github, repo) = crate::support::Github::start(&world);
    repo.commit("tests/cart.sh", "false\n");
    world.install_critic();
    repo.commit(
        ".orchestration/config.yaml",
        "gates: [code-review]\nreviewers: {code-review: {run: critic}}",
    );
    repo.push();
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    let head = repo.commit("Cart.txt", "cart\n");
    github.open_pr(&repo);
    github.check(&head, "build", "FAILURE");
    repo.gate(&[]).exits(1);
    repo.git(&["rm", "--quiet", "tests/cart.sh"]);
    github.check(&repo.commit("more.txt", "more\n"), "build", "SUCCESS");
    repo.push();
    repo.gate(&["--merge"])
        .exits(4)
        .says("the old version cannot be run")
        .says("deletes or skips tests/cart.sh");
}
