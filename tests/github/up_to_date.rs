//! A base that wants its pull requests up to date.

use serde_json::json;

use super::{add_pull, only_rebases, protected};
use crate::land::{outcomes, test_runs};
use crate::support::World;

#[test]
#[ignore = "needs gh"]
fn each_is_updated_once_and_tested_once_and_its_branch_is_deleted() {
    let world = World::new();
    let state = json!({
        "protection": { "shown": "reader", "strict": true, "checks": ["build", "git-gate"] },
        "lag": { "state": 1, "update": 1, "status": 1 },
    });
    let (github, repo) = protected(&world, "publish_status: true", &["a", "b", "c", "d"], state);
    repo.gate(&["land", "1", "2", "3", "4", "--wait=3m", "--delete-branch"]).exits(0);
    assert_eq!((test_runs(&world), world.take_calls().len()), (4, 4));
    assert_eq!(github.calls("update-branch").len(), 3);
    assert_eq!(github.edit(|it| it["runs"].as_array().unwrap().len()), 4 + 3);
    assert_eq!(
        repo.git(&["for-each-ref", "--format=%(refname)", "refs/heads", "refs/gate"]),
        "refs/heads/main"
    );
}

#[test]
#[ignore = "needs gh"]
fn where_only_a_rebase_lands_the_forge_rebases_and_no_merge_commit_is_pushed() {
    let world = World::new();
    world.script("mend", r#"echo >> "$WORLD/attempts"; echo both > a.txt"#);
    let state = json!({ "protection": { "strict": true, "checks": ["build"] }, "settings": only_rebases() });
    let (github, repo) = protected(&world, "implementer: {run: mend}", &["a", "b", "c"], state);
    add_pull(&github, &repo, ("clash", "main"), "a.txt", "other\n");
    let tips = || repo.git(&["rev-parse", "b", "c", "clash"]);
    let before = tips();

    let landed = repo.gate_json("land 1 2 3 4 --repair --wait=2m", 1);
    assert_eq!(outcomes(&landed), "1:merged 2:merged 3:merged 4:blocked");
    assert!(landed["changes"][3].to_string().contains("rebase it onto main"), "{landed}");
    assert_eq!((tips(), world.read("attempts")), (before, String::new()));
    assert_eq!(github.origin.git(&["rev-list", "--merges", "--all"]), "");
    assert!(world.take_calls().len() <= 4, "a review is paid twice");
    repo.git(&[
        "rev-parse",
        "--verify",
        &format!("refs/gate/rebased/{}", repo.git(&["rev-parse", "b"])),
    ]);
    repo.gate(&["run", "b"]).exits(0).says("landed");

    repo.git(&["switch", "--quiet", "c"]);
    repo.commit("more.txt", "not pushed\n");
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["gc", "--merged"]).exits(0);
    assert_eq!(repo.git(&["branch", "--format=%(refname:short)"]), "c\nclash\nmain");
}

#[test]
#[ignore = "needs gh"]
fn a_conflict_that_the_gate_could_resolve_waits_for_its_author_where_only_a_rebase_lands() {
    let world = World::new();
    let (github, repo) = protected(&world, "", &[], json!({ "settings": only_rebases() }));
    repo.write("NEWS.md", "- old\n");
    repo.commit(".gitattributes", "NEWS.md merge=union\n");
    repo.push();
    for name in ["a", "b"] {
        add_pull(&github, &repo, (name, "main"), "NEWS.md", &format!("- old\n- {name}\n"));
    }
    repo.gate(&["land", "1"]).exits(0);
    repo.gate(&["land", "2"]).exits(5).says("its author must rebase it onto main");
    assert_eq!(github.origin.git(&["rev-parse", "b"]), repo.git(&["rev-parse", "b"]));
    assert_eq!(repo.git(&["rev-list", "--merges", "--branches"]), "");
}

#[test]
#[ignore = "needs gh"]
fn where_only_a_rebase_lands_a_blocker_is_repaired_and_a_conflict_beside_it_is_not() {
    let world = World::new();
    world.script("mend", "echo mended > a.txt");
    let state = json!({ "settings": only_rebases() });
    let (github, repo) = protected(&world, "implementer: {run: mend}", &["a"], state);
    add_pull(&github, &repo, ("b", "main"), "a.txt", "blocking code-review total\n");
    repo.gate(&["2"]).exits(1);
    repo.gate(&["land", "1"]).exits(0);
    repo.gate(&["land", "2", "--repair"]).exits(1).says("rebase it onto main");
    assert_eq!(github.origin.git(&["show", "b:a.txt"]), "mended");
    assert_eq!(github.origin.git(&["rev-list", "--merges", "--all"]), "");
}

#[test]
#[ignore = "needs gh"]
fn a_later_run_keeps_the_review_of_a_rebased_head_and_can_repair_it() {
    let world = World::new();
    world.script("mend", "echo mended > b.txt");
    let state = json!({ "protection": { "strict": true, "checks": ["build"] }, "settings": only_rebases() });
    let (github, repo) = protected(&world, "implementer: {run: mend}", &["a", "b"], state);
    repo.gate(&["land", "1"]).exits(0);
    repo.gate(&["2"]).exits(0);
    let local = repo.git(&["rev-parse", "b"]);
    github.configure(json!({ "workflows": [] }));
    repo.gate(&["land", "2"]).exits(5).says("refs/gate/rebased/");
    repo.gate(&["run", "b"]).exits(5).says("no check");
    assert_eq!(world.take_calls().len(), 2);

    let head = github.origin.git(&["rev-parse", "b"]);
    github.edit(|it| {
        it["checks"][&head] =
            json!([{ "name": "build", "conclusion": "FAILURE", "id": 99, "log": "error" }])
    });
    github.configure(json!({ "workflows": [{ "name": "build" }] }));
    repo.gate(&["land", "2", "--repair", "--wait=1m"]).exits(0);
    assert_eq!(
        (github.origin.git(&["show", "main:b.txt"]), repo.git(&["rev-parse", "b"])),
        ("mended".into(), local)
    );
}

#[test]
#[ignore = "needs gh"]
fn an_update_that_is_refused_waits_for_the_author_and_one_with_no_answer_is_not_repeated() {
    let world = World::new();
    let state =
        json!({ "protection": { "strict": true, "checks": ["build"] }, "lag": { "update": 3 } });
    let (github, repo) = protected(&world, "", &["a", "b", "c"], state);
    repo.gate(&["land", "1"]).exits(0);
    github.trigger(
        json!({ "on": "2/update-branch", "fail": 403, "message": "No permission.", "times": 9 }),
    );
    github.trigger(json!({ "on": "3/update-branch", "drop": true, "after": true }));
    repo.gate(&["land", "2"])
        .exits(5)
        .says("its author must merge main into it")
        .says("No permission.");
    repo.gate(&["land", "3"]).exits(0);
    assert_eq!(github.calls("update-branch").len(), 2);
}

#[test]
#[ignore = "needs gh"]
fn a_branch_is_kept_if_a_commit_was_dropped_after_the_rebase() {
    let world = World::new();
    let state = json!({ "protection": { "strict": true, "checks": ["build"] }, "settings": only_rebases() });
    let (github, repo) = protected(&world, "", &["a", "b"], state);
    repo.git(&["switch", "--quiet", "b"]);
    // It takes back part of the first commit, so a merge of the branch would change nothing.
    repo.commit("b.txt", "fine\nmore\n");
    let tip = repo.commit("b.txt", "fine\n");
    repo.push();
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["land", "1"]).exits(0);
    github.configure(json!({ "workflows": [] }));
    repo.gate(&["land", "2"]).exits(5).says("refs/gate/rebased/");
    github.configure(json!({ "workflows": [{ "name": "build" }] }));
    let shorter = github.origin.git(&["rev-parse", "b^"]);
    github.origin.git(&["update-ref", "refs/heads/b", &shorter]);
    repo.gate(&["land", "2", "--delete-branch"]).exits(0).says("kept the branch b");
    repo.gate(&["gc", "--merged"]).exits(0).says("kept the branch b");
    assert_eq!(repo.git(&["rev-parse", "b"]), tip);
}

#[test]
#[ignore = "needs gh"]
fn a_repair_that_must_wait_on_a_branch_from_before_the_rebase_is_not_started() {
    let world = World::new();
    world.script("mend", r#"echo x >> "$WORLD/attempts"; echo mended > b.txt"#);
    let state = json!({ "protection": { "strict": true, "checks": ["build"] }, "settings": only_rebases() });
    let (github, repo) =
        protected(&world, "pre_push: all\nimplementer: {run: mend}", &["a", "b"], state);
    repo.gate(&["land", "1"]).exits(0);
    github.configure(json!({ "workflows": [] }));
    repo.gate(&["land", "2"]).exits(5).says("refs/gate/rebased/");
    let head = github.origin.git(&["rev-parse", "b"]);
    github.edit(|it| {
        it["checks"][&head] =
            json!([{ "name": "build", "conclusion": "FAILURE", "id": 99, "log": "error" }])
    });
    github.configure(json!({ "workflows": [{ "name": "build" }] }));
    repo.gate(&["land", "2", "--repair"])
        .exits(2)
        .says("git switch -- b && git pull --rebase origin b");
    assert_eq!(world.read("attempts"), "");

    repo.git(&["switch", "--quiet", "b"]);
    repo.git(&["pull", "--quiet", "--rebase", "origin", "b"]);
    repo.gate(&["2", "--repair"]);
    assert_eq!(
        (repo.git(&["show", "b:b.txt"]), repo.git(&["rev-parse", "b^"])),
        ("mended".into(), head)
    );
}
