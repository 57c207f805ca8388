//! `submit`, `hold`, and what `land --all` leaves alone.

use super::{assert_reason, branch, on_main, outcomes, project, test_runs};
use crate::support::{Checkout, World};

pub fn worktree<'w>(repo: &Checkout<'w>, name: &str) -> Checkout<'w> {
    repo.git(&["worktree", "add", "--quiet", &format!("../at-{name}"), name]);
    repo.world.at(&format!("at-{name}"))
}

/// Runs the gate as a coding agent does.
fn as_agent(repo: &Checkout, args: &[&str]) -> crate::support::Outcome {
    repo.command("git-gate", args).env("CLAUDECODE", "1").output().unwrap().into()
}

#[test]
fn submit_opens_the_change_and_runs_nothing() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let own = worktree(&repo, "a");
    own.write("a.txt", "half\n");
    let answer = own.gate(&["submit", "--intent", "Add a", "--json"]).exits(0).json();
    assert_eq!(answer["submitted"][0]["head"], own.head());
    assert!(answer["submitted"][0]["notes"][0].as_str().unwrap().contains("uncommitted"));
    assert_eq!((world.take_calls().len(), test_runs(&world)), (0, 0));
    assert_eq!(repo.events_of("a", "intent-recorded")[0]["intent"], "Add a");
    repo.gate(&["list"]).exits(0).says("submitted");

    repo.gate(&["submit"]).exits(2).says("main is the base branch");
    repo.gate(&["submit", "nothing", "a"]).exits(2).says("no branch nothing").says("submitted  a");
    let inside = repo.command("git-gate", &["submit", "a"]).env("GIT_GATE_RUN", "1").output();
    crate::support::Outcome::from(inside.unwrap()).exits(2).says("that the gate started");
}

#[test]
fn land_all_leaves_what_looks_unfinished_unless_it_is_submitted_or_named() {
    let world = World::new();
    let names = ["done", "edited", "fixup", "untracked", "wip"];
    let repo = project(&world, "", &names);
    let [_, edited, fixup, untracked, wip] = names.map(|it| worktree(&repo, it));
    wip.git(&["commit", "--quiet", "--amend", "--message", "WIP: do not merge"]);
    fixup.git(&["commit", "--quiet", "--allow-empty", "--fixup", "HEAD"]);
    names.iter().for_each(|it| _ = repo.gate(&["run", it, "--review-only"]).exits(0));
    edited.write("edited.txt", "half\n");
    untracked.write("notes.md", "mine\n");

    let landed = repo.gate_json("land --all", 5);
    let left = "done:merged edited:waiting fixup:waiting untracked:merged wip:waiting";
    assert_eq!(outcomes(&landed), left);
    assert_reason(&landed, 1, "at-edited has uncommitted edits");
    assert_reason(&landed, 4, "\"WIP: do not merge\"");
    assert_eq!(landed["changes"][4]["next_command"], "git gate submit wip");
    let listed = repo.gate_json("list", 0);
    let listed = listed["changes"].as_array().unwrap();
    assert!(listed.len() == 3 && listed.iter().all(|it| it["standing"] == "waiting"), "{listed:?}");

    edited.gate(&["submit"]).exits(0);
    assert_eq!(outcomes(&repo.gate_json("land --all", 5)).matches("edited:merged").count(), 1);
    assert_eq!(world.read("at-edited/edited.txt"), "half\n");
    repo.gate_json("land wip", 0);
    assert_eq!(on_main(&repo), "done edited untracked wip");
}

#[test]
fn submit_all_takes_each_worktree_but_the_unfinished_and_the_held() {
    let world = World::new();
    let repo = project(&world, "", &["a", "edited", "held", "no-worktree", "old"]);
    repo.git(&["branch", "empty"]);
    let [_, edited, ..] = ["a", "edited", "held", "empty", "old"].map(|it| worktree(&repo, it));
    edited.write("edited.txt", "half\n");
    repo.gate(&["hold", "held"]).exits(0);
    repo.gate_json("land old", 0);
    for _ in 0..2 {
        let answer = repo.gate_json("submit --all", 0);
        let count = |list: &str| answer[list].as_array().unwrap().len();
        assert_eq!((count("submitted"), count("left")), (1, 2), "{answer}");
        assert_eq!([&answer["left"][0]["name"], &answer["left"][1]["name"]], ["edited", "held"]);
    }
    assert_eq!((repo.events_of("a", "submitted").len(), repo.events("edited").len()), (1, 0));
}

#[test]
fn the_last_one_submitted_with_first_lands_first() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b", "hot"]);
    repo.gate(&["submit", "b", "a"]).exits(0);
    repo.gate(&["submit", "hot", "--first"]).exits(0);
    assert_eq!(
        outcomes(&repo.gate_json("land --all --dry-run", 0)),
        "hot:waiting b:waiting a:waiting"
    );
}

#[test]
fn a_held_change_is_neither_merged_nor_repaired_by_any_command() {
    let world = World::new();
    world.script("mend", "echo run >> \"$WORLD/repairs\"; echo fine > f.txt");
    let repo = project(&world, "implementer: {run: mend}", &["a"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    repo.gate(&["run", "a"]).exits(0);
    repo.gate(&["hold", "a", "--reason", "after the release"]).exits(0).says("after the release");
    repo.gate(&["hold", "flawed"]).exits(0);
    for line in ["land a", "run a --merge", "merge a", "check a", "land --all --repair"] {
        repo.gate(&Vec::from_iter(line.split(' '))).exits(5).says("it is held by test@");
    }
    repo.gate_json("run flawed --repair", 1);
    assert_eq!((on_main(&repo), world.read("repairs")), Default::default());

    repo.gate(&["submit", "a", "flawed"]).exits(0);
    repo.gate_json("land --all --repair", 0);
}

#[test]
fn an_agent_lifts_an_agents_hold_and_no_persons_under_any_name() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    as_agent(&repo, &["hold", "a"]).exits(0).says("held by an agent");
    as_agent(&repo, &["submit", "a"]).exits(0);

    repo.gate(&["hold", "a"]).exits(0);
    as_agent(&repo, &["hold", "a"]).exits(0).says("held by test@");
    as_agent(&repo, &["submit", "a"]).exits(2).says("a person's decision");
    branch(&repo, "on-top", "a", "b.txt", "fine\n");
    repo.git(&["switch", "--quiet", "--create", "picked", "main"]);
    repo.commit("c.txt", "fine\n");
    repo.git(&["cherry-pick", "a"]);
    repo.git(&["switch", "--quiet", "main"]);
    assert_eq!(outcomes(&repo.gate_json("land on-top picked", 5)), "on-top:waiting picked:waiting");
    repo.git(&["branch", "--move", "a", "renamed"]);
    as_agent(&repo, &["submit", "renamed"]).exits(2).says("a person's decision");
    assert_eq!(on_main(&repo), "");

    repo.gate(&["submit", "renamed"]).exits(0);
    repo.gate_json("land renamed", 0);
}

#[test]
fn a_hold_during_the_tests_or_a_repair_stops_what_would_follow() {
    let world = World::new();
    let hold = "(cd \"$WORLD/repo\" && git-gate hold \"$GIT_GATE_CHANGE\" > /dev/null)";
    world.script("mend", &format!("echo run >> \"$WORLD/repairs\"; echo fine > f.txt; {hold}"));
    let repo = project(&world, "implementer: {run: mend}", &["a"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    let before = repo.git(&["rev-parse", "flawed"]);
    world.write("before-test", hold);
    let landed = repo.gate_json("land a flawed --repair", 5);
    assert_eq!((outcomes(&landed), on_main(&repo)), ("a:waiting flawed:waiting".into(), "".into()));
    assert_eq!(repo.git(&["rev-parse", "flawed"]), before);

    world.write("before-test", "");
    repo.gate(&["submit", "a", "flawed"]).exits(0);
    repo.gate_json("land --all --repair", 0);
    assert_eq!(world.read("repairs"), "run\n");
}

#[test]
fn no_commit_of_a_held_branch_lands_inside_another() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let own = worktree(&repo, "a");
    repo.gate(&["run", "a"]).exits(0);
    own.commit("a.txt", "second\n");
    own.gate(&["hold"]).exits(0);
    branch(&repo, "of-the-first", "a~", "b.txt", "fine\n");
    own.git(&["reset", "--quiet", "--hard", "main"]);
    own.commit("a.txt", "written again\n");
    branch(&repo, "of-the-rewrite", "a", "c.txt", "fine\n");
    repo.gate(&["submit", "of-the-first", "of-the-rewrite"]).exits(0);
    repo.gate_json("land --watch --wait=1ms", 5);
    assert_eq!(on_main(&repo), "");
}

#[test]
fn a_hold_and_a_submit_go_on_when_an_earlier_head_is_merged() {
    for (word, exit, text) in [("hold", 5, "fine"), ("submit", 0, "second")] {
        let world = World::new();
        let repo = project(&world, "", &["a"]);
        repo.gate(&["run", "a"]).exits(0);
        repo.git(&["merge", "--quiet", "--no-ff", "--no-edit", "a"]);
        worktree(&repo, "a").commit("a.txt", "second\n");
        repo.gate(&[word, "a"]).exits(0);
        let line = if word == "hold" { "land --all" } else { "land --watch --wait=1ms" };
        repo.gate_json(line, exit);
        assert_eq!(repo.git(&["show", "main:a.txt"]), text);
    }
}

#[test]
fn land_all_gives_new_commits_back_and_a_landed_head_may_be_submitted_again() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let own = worktree(&repo, "a");
    own.gate(&["submit"]).exits(0);
    own.commit("more.txt", "fine\n");
    assert_reason(&repo.gate_json("land --all", 5), 0, "new commits since it was submitted");
    repo.gate(&["submit", "--all"]).exits(0);
    repo.gate_json("land --all", 0);
    own.gate(&["submit"]).exits(0).says("has landed on main already");
}

#[test]
fn a_hold_and_an_escalation_outlast_a_rewrite_that_renames_every_file() {
    for (command, edit, said) in
        [("hold", "other\n", "held by"), ("escalate", "fine\n", "escalated")]
    {
        let world = World::new();
        let repo = project(&world, "", &["a"]);
        repo.gate(&["run", "a"]).exits(0);
        repo.gate(&[command, "a", "--reason", "The DBA must see it"]).exits(0);
        let own = worktree(&repo, "a");
        own.git(&["mv", "a.txt", "b.txt"]);
        own.write("b.txt", edit);
        own.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
        as_agent(&own, &["--merge"]).says(said);
        assert_eq!(on_main(&repo), "");
    }
}

#[test]
fn only_a_person_submits_the_commits_of_a_closed_change() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let own = worktree(&repo, "a");
    as_agent(&own, &["submit"]).exits(0);
    repo.gate(&["close", "a", "--reason", "Never", "--yes"]).exits(0);
    as_agent(&own, &["submit"]).exits(2).says("which was closed");
    repo.commit("base.txt", "fine\n");
    own.git(&["rebase", "--quiet", "main"]);
    own.commit("more.txt", "fine\n");
    as_agent(&own, &[]).exits(0);
    as_agent(&own, &["submit", "--all"]).exits(2).says("which was closed");

    repo.gate(&["submit", "a"]).exits(0);
    own.commit("more.txt", "better\n");
    as_agent(&own, &["submit"]).exits(0);
}

#[test]
fn the_name_of_a_closed_change_is_free_for_other_work() {
    for is_merged_by_hand in [false, true] {
        let world = World::new();
        let repo = project(&world, "", &["a"]);
        repo.gate(&["submit", "a"]).exits(0);
        repo.gate(&["close", "a", "--reason", "Not like this", "--yes"]).exits(0);
        is_merged_by_hand.then(|| repo.git(&["merge", "--quiet", "a"]));
        let own = worktree(&repo, "a");
        own.git(&["reset", "--quiet", "--hard", "main"]);
        own.commit("a.txt", "another way\n");
        as_agent(&own, &["submit"]).exits(0);
    }
}

#[test]
fn no_hint_lands_an_unfinished_parent() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    worktree(&repo, "a").git(&["commit", "--quiet", "--amend", "--message", "WIP"]);
    branch(&repo, "b", "a", "b.txt", "fine\n");
    repo.gate(&["run", "a", "--review-only"]).exits(0);
    repo.gate(&["submit", "b"]).exits(0);
    assert_eq!(repo.gate_json("land --all", 5)["changes"][1]["next_command"], "git gate submit a");
    assert!(!repo.gate_json("list", 0).to_string().contains("git gate land a"));
}

#[test]
fn a_hold_that_comes_during_the_merge_leaves_it_a_green_landing() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let hold = "[ $1 = prepared ] && grep -q refs/heads/main && git gate hold a >&2; true";
    world.script("hold", hold);
    repo.git(&["config", "core.hooksPath", "../hooks"]);
    std::fs::create_dir(world.path("hooks")).unwrap();
    std::fs::rename(world.path("bin/hold"), world.path("hooks/reference-transaction")).unwrap();
    repo.gate_json("land a", 0);
    assert_eq!(repo.events_of("a", "held").len(), 1);
    assert_eq!(repo.events_of("a", "merged")[0]["merge"]["covered"], true);
}
