//! Pushes of work that the gate has seen.

use super::*;

const CONFLICT: &str = "<<<<<<< ours\n";

fn remote_main(repo: &Checkout) -> String {
    repo.world.at("origin.git").git(&["rev-parse", "main"])
}

#[test]
fn merges_that_the_gate_made_are_pushed() {
    for method in ["merge", "squash"] {
        let world = World::new();
        let repo = hooked(&world, &format!("{POLICY}merge_to_integration: {method}\n"));
        repo.gate(&["--merge"]).exits(0).says("git push origin main");
        repo.git(&["switch", "--quiet", "--create", "second", "main"]);
        repo.commit("second.txt", "Another change.\n");
        repo.gate(&["--merge"]).exits(0);
        // The index is derived, so the push must not depend on it.
        fs::remove_dir_all(repo.dir.join(".git/gate/index")).unwrap();
        assert_silent(push(&repo, &["--quiet", "main"]));
        assert_eq!(remote_main(&repo), repo.git(&["rev-parse", "main"]));
    }
}

#[test]
fn a_merge_carries_no_ungated_commit_and_serves_no_other_branch() {
    let world = World::new();
    let repo = hooked(&world, &format!("{POLICY}production_branch: release\n"));
    push(&repo, &["main:release"]).exits(0);
    repo.git(&["switch", "--quiet", "main"]);
    let below = repo.commit("below.txt", "Never reviewed.\n");
    repo.gate(&["run", "topic", "--merge"]).exits(0);
    push(&repo, &["main"]).exits(1).says(&below[..7]).says("hint:  git gate run main");

    repo.gate(&["run", "main"]).exits(0);
    push(&repo, &["main:release"]).exits(1).says("its marker is for main");
    let above = repo.commit("above.txt", "Never reviewed.\n");
    push(&repo, &["main"]).exits(1).says(&above[..7]).says("hint:  git gate run main");
    repo.gate(&["run", "main"]).exits(0);
    push(&repo, &["main"]).exits(0);

    world.at("origin.git").git(&["branch", "--force", "release", "main"]);
    repo.git(&["switch", "--quiet", "--create", "second"]);
    repo.commit("second.txt", "Another change.\n");
    repo.gate(&["--merge"]).exits(0);
    push(&repo, &["main:release"]).exits(1).says("refs/heads/release: the branch is protected");
    push(&repo, &["main"]).exits(0);
}

#[test]
fn a_merge_by_hand_is_refused_even_of_a_green_head() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["merge", "--quiet", "--no-ff", "--no-edit", "topic"]);
    push(&repo, &["main"]).exits(1).says("neither green nor a merge that the gate made");
}

#[test]
fn a_green_head_is_pushed_and_no_other() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.gate(&[]).exits(0);
    let green = repo.git(&["rev-parse", "HEAD"]);
    repo.commit("later.txt", "Never reviewed.\n");
    push(&repo, &["topic:main"]).exits(1).says("for another head").says("git gate run topic");
    assert_silent(push(&repo, &["--quiet", "topic^:main"]));
    assert_eq!(remote_main(&repo), green);
}

#[test]
fn clear_gates_with_a_failed_verification_are_not_green() {
    let world = World::new();
    let verification = "verification: [{name: tests, run: 'false', when: always}]";
    let repo = hooked(&world, &format!("{POLICY}{verification}\n"));
    repo.gate(&[]).exits(1);
    push(&repo, &["topic:main"]).exits(1).says("gates-clear, but this head has no green marker");
}

#[test]
fn a_marker_for_another_tip_is_stale() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.gate(&[]).exits(0);
    world.at("origin.git").git(&["update-ref", "refs/heads/main", "main^"]);
    push(&repo, &["topic:main"]).exits(1).says("its marker is for main at");
}

#[test]
fn an_old_marker_is_stale() {
    let world = World::new();
    let repo = hooked(&world, &format!("{POLICY}green_max_age: 1s\n"));
    repo.gate(&[]).exits(0);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    push(&repo, &["topic:main"]).exits(1).says("too old").says("hint:  git gate run topic");
}

#[test]
fn a_marker_made_under_another_policy_is_stale_until_the_gate_runs_again() {
    let world = World::new();
    let repo = hooked(&world, &format!("{POLICY}green_max_age: 2h\n"));
    let weaker = world.write("weaker.yaml", POLICY);
    repo.gate(&["--config", weaker.to_str().unwrap()]).exits(0);
    push(&repo, &["topic:main"]).exits(1).says("of another policy").says("git gate run topic");
    repo.gate(&["run", "topic"]).exits(0);
    push(&repo, &["topic:main"]).exits(0);
}

#[test]
fn a_green_head_does_not_get_round_merge_guard() {
    let world = World::new();
    let repo = hooked(&world, &format!("{POLICY}{MAIN_IS_BLOCKED}"));
    repo.gate(&[]).exits(0);
    push(&repo, &["topic:main"]).exits(1).says("merge_guard.blocked_merge_roles");
}

#[test]
fn open_blockers_earn_a_warning() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.commit("topic.txt", CONFLICT);
    repo.gate(&[]).exits(1);
    for refspec in ["topic", "HEAD:refs/heads/other"] {
        let warning = "warning: branch topic has 1 blocker open: git gate status topic\n";
        assert_eq!(push(&repo, &["--quiet", refspec]).exits(0).stderr, warning);
    }
    repo.commit("topic.txt", "Mended.\n");
    repo.gate(&[]).exits(0);
    assert_silent(push(&repo, &["--quiet", "topic"]));
}

#[test]
fn pre_push_all_wants_the_pushed_commit_clear_whatever_the_checkout_holds() {
    let world = World::new();
    let repo = hooked(&world, &format!("{POLICY}pre_push: all\n"));
    push(&repo, &["topic"]).exits(1).says("has not been reviewed").says("git gate run topic");

    let blocked = repo.commit("topic.txt", CONFLICT);
    repo.write("topic.txt", "Mended.\n");
    repo.gate(&[]).exits(1);
    push(&repo, &["topic"]).exits(1).says("refs/heads/topic").says("is in repair");

    repo.commit("topic.txt", "Mended.\n");
    repo.gate(&[]).exits(0);
    push(&repo, &[&format!("{blocked}:refs/heads/topic")]).exits(1).says("is not clear");
    for refspec in ["topic", "topic:other", ":other"] {
        assert_silent(push(&repo, &["--quiet", refspec]));
    }
    repo.commit("later.txt", "Never reviewed.\n");
    push(&repo, &["topic"]).exits(1).says("for another head");
}

#[test]
fn a_damaged_ledger_refuses_its_push_and_its_merge_and_nothing_else() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    repo.gate(&[]).exits(0);
    let ledger = fs::read_dir(repo.dir.join(".git/gate/ledgers")).unwrap().next().unwrap();
    let ledger = ledger.unwrap().path();
    fs::write(&ledger, fs::read_to_string(&ledger).unwrap().replace("PASS", "FAIL")).unwrap();
    for refspec in ["topic", "topic:main"] {
        push(&repo, &[refspec]).exits(1).says("is damaged").says(ledger.to_str().unwrap());
    }
    push(&repo, &["main:other"]).exits(0);
    agent::ask(&repo, "gh pr merge").exits(2).says("is damaged");
    assert_silent(agent::ask(&repo, "git gate status"));
}

#[test]
fn the_hook_runs_no_reviewer_and_no_test() {
    let world = World::new();
    let policy = "gates: [lint]\nreviewers: {lint: {run: note, format: exit}}\npre_push: all\n\
        verification: [{name: tests, run: note, when: always}]\n";
    world.script("note", "echo >> \"$WORLD/ran\"");
    let repo = hooked(&world, policy);
    push(&repo, &["topic", "topic:main"]).exits(1);
    assert_eq!(world.read("ran"), "");
    repo.gate(&[]).exits(0);
    push(&repo, &["topic", "topic:main"]).exits(0);
    assert_eq!(world.read("ran"), "\n\n");
}

/// Git gives hooks and aliases a `GIT_DIR`, by which `git init` would make the repository bare.
#[test]
fn a_tool_started_from_a_hook_or_an_alias_cannot_reach_the_repository_by_accident() {
    let world = World::new();
    world.script("scratch", "cd \"$(mktemp -d)\" && git init --quiet && test -d .git");
    let repo = pushed(&world, "gates: [lint]\nreviewers: {lint: {run: scratch, format: exit}}\n");
    write_script(&repo, ".git/hooks/pre-push", "git gate");
    repo.gate(&["hooks", "install"]).exits(0);
    repo.git(&["config", "alias.ship", "!git gate && git push origin HEAD:main"]);
    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    let (linked, config) = (world.at("linked"), world.read("repo/.git/config"));

    linked.commit("one.txt", "A change.\n");
    push(&linked, &["linked"]).exits(0).says("lint");
    let head = linked.commit("two.txt", "Another change.\n");
    let relative = ["--git-dir", "../../repo/.git/worktrees/linked", "--work-tree", ".."];
    push(&world.at("linked/below"), &["HEAD:main"]).exits(1).says("is protected");
    world.at("linked/below").git(&[&relative[..], &["ship"]].concat());
    assert_eq!(remote_main(&repo), head);
    assert_eq!(world.read("repo/.git/config"), config);
}
