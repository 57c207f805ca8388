//! A serious finding never becomes an advisory, unless a person has dismissed that very finding.

use serde_json::{Value, json};

use crate::support::{Checkout, World, result};

/// Adds `src/cart.rs` and `src/tax.rs`. Its reviewer gives what [`will_find`] was last told.
fn change(world: &World) -> Checkout<'_> {
    world.script("reviewer", r#"cat > "$WORLD/prompt"; cat "$WORLD/answer""#);
    let repo = world.change("gates: [code-review]\nreviewers: {code-review: {run: reviewer}}");
    repo.write("src/tax.rs", "tax\n");
    repo.commit("src/cart.rs", "first\n");
    repo
}

fn will_find(world: &World, key: &str, severity: &str, title: &str) {
    let mut said = result("code-review", &[key]);
    said["findings"][0]["severity"] = json!(severity);
    said["findings"][0]["title"] = json!(title);
    world.write("answer", said.to_string());
}

fn open(repo: &Checkout<'_>, exit: i32) -> Value {
    repo.gate_json("--merge", exit)["open_blocking"].take()
}

#[test]
fn after_a_repair_only_a_minor_finding_in_a_real_and_untouched_file_is_demoted() {
    for (key, severity, blocks) in [
        ("src/tax.rs:caller", "high", true),
        ("readme.md:caller", "high", true),
        ("cart.rs:sum", "low", true),
        ("nowhere.rs:sum", "medium", true),
        ("src/tax.rs:caller", "medium", false),
        ("readme.md:caller", "low", false),
    ] {
        let world = World::new();
        let repo = change(&world);
        will_find(&world, "src/cart.rs:total", "high", "Wrong");
        repo.gate(&[]).exits(1);
        repo.commit("src/cart.rs", "repaired\n");
        will_find(&world, key, severity, "Broken");
        assert_eq!(open(&repo, blocks.into()), if blocks { json!([key]) } else { json!([]) });
    }
}

#[test]
fn a_high_finding_blocks_after_a_clean_rebase() {
    let world = World::new();
    let repo = change(&world);
    world.write("answer", result("code-review", &[]).to_string());
    repo.gate(&[]).exits(0);
    assert!(world.read("prompt").contains("`schema_version` is 2"));
    repo.commit_on_main("other.txt", "other\n");
    repo.git(&["rebase", "--quiet", "main"]);
    will_find(&world, "src/cart.rs:total", "high", "Wrong");
    assert_eq!(open(&repo, 1), json!(["src/cart.rs:total"]));
}

#[test]
fn an_entry_can_still_ask_for_version_1() {
    let world = World::new();
    world.script(
        "reviewer",
        &format!("cat > \"$WORLD/prompt\"; echo '{}'", result("code-review", &[])),
    );
    let policy =
        "gates: [code-review]\nreviewers: {code-review: {run: reviewer, result_version: 1}}";
    world.change(policy).gate(&[]).exits(0);
    assert!(world.read("prompt").contains("`schema_version` is 1"));
}

#[test]
fn a_high_finding_blocks_even_if_its_test_passes() {
    let world = World::new();
    let mut said = result("code-review", &["cart.py:total"]);
    said["schema_version"] = json!(2);
    said["findings"][0]["reproduction"] = json!({"path": "test.sh", "content": "true"});
    world.write("answer", said.to_string());
    let repo = world.change(
        "gates: [code-review]\nreviewers: {code-review: {run: cat $WORLD/answer}}\n\
         reproduce: {run: 'sh \"$GIT_GATE_REPRODUCTION\"'}",
    );
    assert_eq!(repo.gate_json("--merge", 1)["blockers"][0]["proof"], "not-reproduced");
}

#[test]
fn a_blocker_with_a_short_path_is_known_again_and_its_file_is_shown() {
    let world = World::new();
    let repo = change(&world);
    will_find(&world, "cart.rs:total", "medium", "Wrong");
    repo.gate(&[]).exits(1);
    repo.commit("notes.txt", "no repair\n");
    will_find(&world, "src/cart.rs:total", "medium", "Wrong");
    assert_eq!(open(&repo, 1), json!(["src/cart.rs:total"]));
    assert!(world.read("prompt").contains("\n+first\n"));
}

#[test]
fn a_dismissal_covers_only_the_finding_that_the_person_saw() {
    for (seen, severity, title, exit) in [
        ("medium", "critical", "This is slow", 1),
        ("high", "high", "It loses the order", 1),
        ("high", "high", "This is slow", 0),
        ("medium", "low", "It is sluggish", 0),
    ] {
        let world = World::new();
        let repo = change(&world);
        will_find(&world, "src/cart.rs:total", seen, "This is slow");
        repo.gate(&[]).exits(1);
        repo.gate_json("dismiss --reason fine --yes", 0);
        repo.commit("src/tax.rs", "more\n");
        will_find(&world, "src/cart.rs:total", severity, title);
        repo.gate(&["--merge"]).exits(exit).says(title);
        assert!(world.read("prompt").contains(&format!("({seen}) This is slow")));
    }
}
