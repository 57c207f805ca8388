//! A conflict with the base.

use super::{KEEP_BOTH, attempts, calls, make_conflict, project};
use crate::support::World;

#[test]
fn a_conflict_is_reported_before_any_reviewer_starts() {
    let world = World::new();
    let repo = project(&world, "", "");
    make_conflict(&repo);
    repo.gate(&[]).exits(1).says("conflicts with main in FEES.md").says("--review-only");
    repo.gate(&["ledger", "repair-brief"]).exits(0).says("git merge ");
    assert_eq!(calls(&world), "");
    assert_eq!(repo.gate_json("run --review-only", 0)["outcome"], "clear");
    assert_eq!(calls(&world), "code-review");
}

#[test]
fn a_review_alone_records_no_green_marker() {
    let world = World::new();
    let repo = project(&world, "", "");
    assert_eq!(repo.gate_json("--review-only", 0)["green"], false);
    assert!(!repo.gate(&["log", "--json"]).stdout.contains("green-recorded"));
    repo.gate(&["--review-only", "--merge"]).exits(2);
}

#[test]
fn the_resolution_is_a_merge_on_top_of_the_branch() {
    for finish in ["", "git commit -qa --no-edit"] {
        let world = World::new();
        let fix = format!("git rev-parse MERGE_HEAD > \"$WORLD/merging\"; {KEEP_BOTH}; {finish}");
        let repo = project(&world, "", &fix);
        let (head, main) = (make_conflict(&repo), repo.git(&["rev-parse", "main"]));
        assert_eq!(repo.gate_json("--repair", 0)["fix_cycles"], 0);
        assert_eq!(calls(&world), "implementer unit code-review");
        assert_eq!(world.read("merging").trim(), main);
        assert_eq!(repo.git(&["log", "-1", "--format=%P"]), format!("{head} {main}"));
        assert_eq!(
            world.read("brief").matches("Change FEES.md").count(),
            3,
            "ticket, ours, theirs"
        );
    }
}

#[test]
fn a_bad_resolution_is_a_failed_attempt() {
    for (fix, why) in [
        ("true", "left conflict markers in FEES.md"),
        ("git checkout --ours FEES.md", "dropped the change of main to FEES.md"),
        ("git checkout --theirs FEES.md", "dropped the change of topic to FEES.md"),
        (&format!("{KEEP_BOTH}; rm news.txt"), "dropped the change of main to news.txt"),
        (
            "git checkout --ours FEES.md; git -c core.commentChar=';' commit -qa --no-edit",
            "dropped the change of main to FEES.md",
        ),
        ("git merge --abort", "did not finish the merge"),
        ("git merge --abort; git reset -q --hard main", "rewrote history"),
    ] {
        let world = World::new();
        let repo = project(&world, "max_repair_attempts: 2", fix);
        repo.commit_on_main("news.txt", "news\n");
        let head = make_conflict(&repo);
        repo.gate(&["--repair"]).exits(4).says(why).says("max_repair_attempts");
        assert_eq!((repo.head(), attempts(&world)), (head, 2));
        assert!(world.read("brief").contains(why), "the second attempt is told");
        repo.gate(&["show"]).says("The last one failed").says(why);
    }
}

#[test]
fn a_side_may_go_with_a_reason_that_reviewers_see() {
    let world = World::new();
    let fix = "git checkout --theirs FEES.md; git commit -qam 'FEES.md: tax is not ready'";
    let repo = project(&world, "", fix);
    make_conflict(&repo);
    repo.gate(&["--repair"]).exits(0);
    assert!(world.read("prompt-code-review").contains("saying: FEES.md: tax is not ready"));
}

#[test]
fn a_resolution_by_hand_spends_no_cycle_even_in_a_blockers_file() {
    let world = World::new();
    let repo = project(&world, "", "");
    repo.commit("FEES.md", "Changes\n=======\nblocking code-review tax\n");
    repo.gate(&[]).exits(1);
    repo.commit_on_main("FEES.md", "Changes\n=======\n- Add tips.\n");
    repo.run("git", &["merge", "main"]).exits(1);
    repo.commit("FEES.md", "Changes\n=======\n- Add tips.\nblocking code-review tax\n");
    repo.commit("other.txt", "more\n");
    assert_eq!(repo.gate_json("", 1)["fix_cycles"], 0);
    repo.commit("FEES.md", "Changes\n=======\n- Add tips.\n- Add tax.\n");
    assert_eq!(repo.gate_json("", 0)["fix_cycles"], 1);
}
