//! `--wip` and `--intent`.

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

/// The files, the index, the refs, the worktrees and the ledgers.
fn everything(repo: &Checkout) -> String {
    let script = "git --no-optional-locks status --short; git hash-object .git/index; git for-each-ref; \
                  git worktree list; cat .git/gate/ledgers/* *.txt";
    repo.run("sh", &["-c", script]).stdout
}

#[test]
fn the_working_tree_is_reviewed_and_nothing_is_touched_or_made_green() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.commit(".gitignore", "ignored.txt\n");
    repo.write("ignored.txt", "blocking code-review private\n");
    repo.write("cart.py", "staged\n");
    repo.git(&["add", "cart.py"]);
    repo.write("cart.py", "unstaged\n");
    repo.write("new.txt", FLAWED);
    let before = everything(&repo);
    let report = world.at("repo/inside").gate_json("--wip --intent Totals", 1);
    assert_eq!(report["open_blocking"], serde_json::json!(["new.txt:total"]));
    let prompt = world.read("prompt-code-review");
    assert!(
        prompt.contains("+unstaged")
            && prompt.contains("Totals")
            && !prompt.contains("code-review private")
    );
    assert_eq!(everything(&repo), before);

    repo.write("new.txt", "fine\n");
    assert_eq!(repo.gate_json("--wip", 0)["green"], false);
    repo.commit("new.txt", "fine\n");
    repo.gate(&["check"]).exits(5);
    repo.gate(&[]).exits(0);
    repo.write("new.txt", FLAWED);
    let before = everything(&repo);
    repo.gate(&["--wip"]).exits(1).says("git gate --wip");
    assert_eq!(everything(&repo), before);
    repo.gate(&["--wip", "--merge"]).exits(2);
    repo.gate(&["run", "topic", "--wip"]).exits(2).says("takes no change");
}

#[test]
fn on_the_base_only_the_edits_are_reviewed() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["--wip"]).exits(2).says("changes nothing");
    repo.write("new.txt", FLAWED);
    repo.gate(&["--wip"]).exits(1).says("new.txt:total");
    assert_eq!(repo.git(&["for-each-ref", "refs/gate"]), "");
}

#[test]
fn gc_leaves_a_running_review_of_the_working_tree_alone() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let gc = r#"(cd "$WORLD/repo"; env -i PATH="$PATH" HOME="$HOME" git-gate gc) > "$WORLD/gc""#;
    world.write("before-code-review", gc);
    repo.gate(&["--wip"]).exits(0);
    assert!(world.read("gc").contains("Removed 0 worktrees, 0 refs"), "{}", world.read("gc"));
}

#[test]
fn an_intent_is_remembered_for_reviewers_and_the_implementer() {
    let world = World::new();
    world.script("fix", r#"cat > "$WORLD/prompt-fix"; echo fixed > cart.txt"#);
    let repo = world.criticised(CODE, "implementer: {run: fix}");
    repo.commit("cart.txt", FLAWED);
    repo.gate(&["--intent", " "]).exits(2).says("is blank");
    world.write("latin", b"caf\xe9");
    repo.gate(&["--intent-file", "../latin"]).exits(2).says("not UTF-8");
    world.write("intent", "\u{feff}Add up\r\na cart\r\n");
    repo.gate(&["--intent-file", "../intent"]).exits(1);
    repo.git(&["branch", "--move", "renamed"]);
    repo.gate(&["--repair"]).exits(0);
    for prompt in ["prompt-fix", "prompt-code-review"] {
        assert!(world.read(prompt).contains("is for:\n\nAdd up\na cart\n"), "{prompt}");
    }
}
