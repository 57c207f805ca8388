//! Rounds of review, with repairs made by hand.

use serde_json::json;

use super::{BOTH, CODE, FLAWED};
use crate::support::World;

#[test]
fn with_nothing_configured_a_branch_is_checked_and_landed() {
    let world = World::new();
    let repo = world.repo();
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    let head = repo.commit("cart.txt", "fine\n");

    repo.run("git", &["gate"]).exits(0).says("no reviewer is configured").says("green:");
    let merged = repo.gate_json("--merge", 0);
    assert_eq!(merged["merge"]["commit"], repo.git(&["rev-parse", "main"]));
    assert_eq!(repo.git(&["rev-parse", "main^2"]), head);
    assert_eq!(repo.gate_json("--merge", 0)["merge"], merged["merge"], "it merges once");
}

#[test]
fn a_change_goes_through_fail_repair_and_clear() {
    let world = World::new();
    let repo = world.criticised(BOTH, "");
    repo.commit("cart.txt", format!("{FLAWED}advisory security-review naming\n"));

    let blocked =
        repo.gate(&[]).exits(1).says("cart.txt:total").says("code-review saw total fail.");
    assert!(blocked.stderr.contains("code-review: FAIL") && !blocked.stderr.contains('\x1b'));
    assert_eq!(world.take_calls(), BOTH);
    let again = repo.gate_json("", 1);
    assert_eq!(again["blockers"][0]["gate"], "code-review");
    assert_eq!(again["advisories"][0]["component"], "cart.txt:naming");
    assert_eq!((&again["state"], &again["next_action"]), (&json!("repair"), &json!("review")));
    assert!(world.take_calls().is_empty(), "finished work is not redone");

    let head = repo.commit("cart.txt", "mended\n");
    let clear = repo.gate_json("", 0);
    assert_eq!((&clear["head"], &clear["green"]), (&json!(head), &json!(true)));
    assert_eq!((&clear["review_generation"], &clear["fix_cycles"]), (&json!(2), &json!(1)));
    assert_eq!(clear["gates"][0]["scope_mode"], "scope-frozen");
    assert!(world.read("prompt-code-review").contains("code-review saw total fail."));
    repo.gate(&["status"]).exits(0).says("inferred from the commits");
    repo.gate(&["log"]).exits(0).says("FAIL").says("PASS").says("green");
}

#[test]
fn reviewers_run_side_by_side_each_in_a_clean_worktree_at_the_head() {
    let world = World::new();
    let repo = world.criticised(BOTH, "");
    for (gate, other) in [(BOTH[0], BOTH[1]), (BOTH[1], BOTH[0])] {
        let meet = format!(
            r#"echo "$PWD $(git rev-parse HEAD) $(git status --porcelain --branch)" > "$WORLD/in-{gate}"
            for _ in $(seq 600); do [ -f "$WORLD/in-{other}" ] && break; sleep 0.1; done
            [ -f "$WORLD/in-{other}" ] || exit 1"#
        );
        world.write(&format!("before-{gate}"), meet);
    }
    repo.write("cart.py", "work in progress\n");
    repo.write("staged.txt", FLAWED);
    repo.git(&["add", "staged.txt"]);
    let before = repo.git(&["status", "--porcelain", "--branch"]);

    repo.gate(&[]).exits(0);
    let seen = BOTH.iter().map(|gate| world.read(&format!("in-{gate}"))).collect::<Vec<_>>();
    assert_ne!(seen[0], seen[1]);
    for seen in seen {
        assert!(seen.ends_with(&format!(" {} ## HEAD (no branch)\n", repo.head())), "{seen}");
        assert!(seen.starts_with(world.path("home").to_str().unwrap()), "{seen}");
    }
    assert_eq!(repo.git(&["status", "--porcelain", "--branch"]), before);
    assert_eq!(world.read("repo/cart.py"), "work in progress\n");
}

#[test]
fn a_tool_that_blocks_pays_no_reviewer_and_its_repair_is_free() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    repo.commit("deploy.sh", format!("TOKEN={token}\n"));

    let blocked = repo.gate(&[]).exits(1).says("deploy.sh");
    assert!(!blocked.to_string().contains(&token));
    assert!(world.take_calls().is_empty());

    repo.git(&["reset", "--quiet", "HEAD~"]);
    repo.commit("deploy.sh", "TOKEN=$1\n");
    let clear = repo.gate_json("", 0);
    assert_eq!(clear["fix_cycles"], 0);
    assert_eq!(clear["gates"][0]["scope_mode"], "full-authority");
}

#[test]
fn frozen_scope_demotes_only_what_is_new_and_minor_in_a_file_that_the_repair_left_alone() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.write(
        "old.txt",
        "unseen code-review style medium\nunseen code-review crash high\n\
                           unseen code-review broke low true\n",
    );
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);

    world.write(
        "before-code-review",
        "git() { command git grep seen.code | sed s/unseen/blocking/; command git \"$@\"; }",
    );
    repo.write("extra.txt", "blocking code-review unreviewed\n");
    repo.commit("cart.txt", "blocking code-review renamed\n");
    let second = repo.gate_json("", 1);
    let open =
        json!(["cart.txt:renamed", "extra.txt:unreviewed", "old.txt:broke", "old.txt:crash"]);
    assert_eq!(second["open_blocking"], open);
    assert_eq!(second["advisories"][0]["component"], "old.txt:style");
}

#[test]
fn security_review_runs_only_where_a_trigger_matches() {
    let world = World::new();
    let repo = world.criticised(BOTH, "security_required_when: [migrations/]");
    assert_eq!(repo.gate_json("", 0)["security_gate_decision"], "not-required");
    assert_eq!(world.take_calls(), CODE);

    repo.commit("migrations/1.sql", "drop table carts;\n");
    assert_eq!(repo.gate_json("", 0)["security_gate_decision"], "required");
    assert_eq!(world.take_calls(), BOTH);
}

#[test]
fn a_change_cannot_weaken_its_own_gate() {
    let world = World::new();
    let repo = world.criticised(BOTH, "security_required_when: [migrations/]");
    repo.write("cart.txt", FLAWED);
    repo.commit(".orchestration/config.yaml", "gates: [diff-check]\n");
    repo.gate(&["--merge"]).exits(1);
    assert_eq!(world.take_calls(), BOTH);
}

#[test]
fn a_gate_added_to_the_policy_is_owed_by_a_green_change() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    world.take_calls();
    let policy = "gates: [diff-check, code-review, docs]\n\
                  reviewers: {code-review: {run: critic}, docs: {run: critic}}\n";
    repo.commit_on_main(".orchestration/config.yaml", policy);

    assert_eq!(repo.gate_json("status", 0)["green"], false);
    assert_eq!(repo.gate_json("check", 5)["missing_gates"], json!(["docs"]));
    repo.gate(&["merge"]).exits(5);
    repo.gate(&[]).exits(0);
    assert_eq!(world.take_calls(), ["docs"]);
}

#[test]
fn linked_worktrees_share_one_ledger() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.git(&["worktree", "add", "--quiet", "-b", "other", "../other", "main"]);
    let other = world.at("other");
    other.commit("other.txt", "fine\n");
    other.gate(&[]).exits(0);

    assert_eq!(other.gate_json("status topic", 0)["open_blocking"], json!(["cart.txt:total"]));
    repo.gate(&["list"]).exits(0).says("other").says("ready").says("topic").says("blocked");
}

#[test]
fn a_long_list_of_findings_fits_a_screen() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let finding = |n| format!("blocking code-review b{n}\nadvisory code-review a{n}\n");
    repo.commit("cart.txt", (0..30).map(finding).collect::<String>());
    let report = repo.gate(&[]).exits(1).says("and 25 more: git gate status topic --full");
    assert!(report.stdout.lines().count() < 32, "{report}");
    assert_eq!(repo.gate(&["status", "--full"]).stdout.matches(" is wrong").count(), 60);
}
