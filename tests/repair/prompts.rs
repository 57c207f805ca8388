//! What a later round sends to a reviewer.

use super::make_conflict;
use crate::support::{Checkout, World};

const ELSEWHERE: &str = "+    return prices[0]";
const RESOLVED: &str = "Changes\n=======\n- Add tips.\n- Add tax.\n";

fn reviewed<'w>(world: &'w World, gates: &[&str]) -> Checkout<'w> {
    let repo = world.criticised(gates, "security_required_when: always");
    repo.commit_on_main("FEES.md", "Changes\n=======\n");
    repo.git(&["rebase", "--quiet", "main"]);
    repo
}

#[test]
fn a_later_round_gets_what_is_new_and_the_blocked_files() {
    let world = World::new();
    let repo = reviewed(&world, &["code-review", "security-review"]);
    world.write("before-code-review", r#"cp "$GIT_GATE_DIFF" "$WORLD/diff""#);
    repo.write("tax.txt", "blocking code-review rate\n");
    repo.commit("tip.txt", "blocking code-review tip\nthe rest of tips\n");
    repo.gate(&[]).exits(1);
    assert!(world.read("prompt-code-review").contains(ELSEWHERE));

    repo.commit("tax.txt", "fixed\n");
    repo.gate(&[]).exits(3);
    let prompt = world.read("prompt-code-review");
    for part in [
        "-blocking code-review rate\n+fixed",
        "+the rest of tips",
        "cart.py | +2 -0",
        "saw tip fail",
    ] {
        assert!(prompt.contains(part), "no {part} in {prompt}");
    }
    assert!(!prompt.contains(ELSEWHERE));
    assert!(world.read("prompt-security-review").contains(ELSEWHERE));
    assert!(world.read("diff").contains(ELSEWHERE));
}

#[test]
fn a_fallback_gets_everything_at_its_first_look() {
    let world = World::new();
    world.install_critic();
    world.script("first", r#"test ! -f "$WORLD/down" && critic"#);
    let repo = world
        .change("gates: [code-review]\nreviewers: {code-review: [{run: first}, {run: critic}]}");
    repo.gate(&[]).exits(0);
    world.write("down", "");
    repo.commit("tax.txt", "tax\n");
    repo.gate(&[]).exits(0);
    assert!(world.read("prompt-code-review").contains(ELSEWHERE));
}

#[test]
fn a_merge_shows_its_resolution_and_a_rebase_everything() {
    for (command, finish) in [("merge", "commit --no-edit"), ("rebase", "rebase --continue")] {
        let world = World::new();
        world.set_env("GIT_EDITOR", "true");
        let repo = reviewed(&world, &["code-review"]);
        make_conflict(&repo);
        repo.gate(&["--review-only"]).exits(0);
        repo.run("git", &[command, "main"]).exits(1);
        repo.write("FEES.md", RESOLVED);
        repo.git(&["add", "FEES.md"]);
        repo.git(&finish.split(' ').collect::<Vec<_>>());
        assert_eq!(repo.gate_json("", 0)["fix_cycles"], 0);

        let prompt = world.read("prompt-code-review");
        let is_resolution = prompt.contains(&format!("\n-{} ", "<".repeat(7)));
        assert_eq!(
            (is_resolution, prompt.contains(ELSEWHERE)),
            (command == "merge", command == "rebase")
        );
        assert_eq!(prompt.contains("Scope: scope-frozen"), command == "merge");
    }
}
