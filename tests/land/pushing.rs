//! `land --push`, and a base that has diverged from its upstream.

use super::{branch, on_main, outcomes, project, test_runs};
use crate::support::{Checkout, World};

pub const METHODS: [&str; 3] = ["merge", "squash", "rebase"];

/// `teammate FILE [TEXT]` commits in another clone, and pushes.
const TEAMMATE: &str = r#"unset GIT_QUARANTINE_PATH $(git rev-parse --local-env-vars); cd "$WORLD/other"
git pull -q; echo "${2:-fine}" >> "$1"; git add -A; git commit -qm "Theirs: $1"; git push -q"#;

/// [`project`], with a remote, a teammate and the pre-push hook.
pub fn shared<'w>(world: &'w World, settings: &str, names: &[&str]) -> Checkout<'w> {
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = project(world, settings, names);
    repo.git(&["remote", "add", "origin", world.path("origin").to_str().unwrap()]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    world.at("other").git(&["clone", "--quiet", "../origin", "."]);
    world.script("teammate", TEAMMATE);
    repo.gate(&["hooks", "install"]).exits(0);
    repo
}

pub fn pushed(world: &World) -> String {
    on_main(&world.at("origin"))
}

fn sh(repo: &Checkout, script: &str) {
    repo.run("sh", &["-ec", script]).exits(0);
}

pub fn remote_hook(world: &World, name: &str, body: &str) {
    world.script(name, body);
    std::fs::create_dir_all(world.path("origin/hooks")).unwrap();
    std::fs::rename(world.path("bin").join(name), world.path("origin/hooks").join(name)).unwrap();
}

/// The remote's tip is the local one, and is the last tree that was tested.
#[track_caller]
fn assert_in_step(repo: &Checkout) {
    let origin = repo.world.at("origin");
    assert_eq!(origin.git(&["rev-parse", "main"]), repo.git(&["rev-parse", "main"]));
    let tested = repo.world.read("tested");
    assert_eq!(tested.lines().last().unwrap(), origin.git(&["rev-parse", "main^{tree}"]));
    assert!(!origin.git(&["log", "--format=%an", "main"]).contains("git-gate"));
}

#[test]
fn a_batch_is_tested_on_the_remotes_tip_and_pushed() {
    for method in METHODS {
        let world = World::new();
        let repo = shared(&world, &format!("merge_to_integration: {method}"), &["a", "b"]);
        sh(&repo, "teammate t.txt");
        repo.gate_json("land a b --push --dry-run", 0);
        assert_eq!(pushed(&world), "t");
        let landed = repo.gate_json("land a b --push", 0);
        assert_eq!((pushed(&world).as_str(), test_runs(&world)), ("a b t", 1), "{method}");
        assert!(landed["changes"][0]["next_command"].is_null(), "{landed}");
        assert_in_step(&repo);
    }
}

#[test]
fn a_teammate_who_pushes_first_costs_a_test_run_and_no_review() {
    let once = r#"[ -f "$WORLD/once" ] || { touch "$WORLD/once"; teammate t.txt; }"#;
    for during_the_push in [false, true] {
        let world = World::new();
        let repo = shared(&world, "", &["a"]);
        match during_the_push {
            true => remote_hook(&world, "pre-receive", once),
            false => drop(world.write("before-test", once)),
        }
        repo.gate_json("run a --merge --push", 0);
        assert_eq!((pushed(&world).as_str(), test_runs(&world)), ("a t", 2));
        assert_eq!(world.take_calls().len(), 1);
        assert_in_step(&repo);
    }
}

#[test]
fn nothing_is_merged_while_a_teammate_pushes_during_each_test() {
    let world = World::new();
    let repo = shared(&world, "", &["a"]);
    world.write("before-test", "teammate t.txt");
    assert_eq!(outcomes(&repo.gate_json("land a --push", 5)), "a:waiting");
    assert_eq!([pushed(&world), on_main(&repo)], ["t", "t"]);
}

#[test]
fn a_teammates_new_policy_counts() {
    let world = World::new();
    let repo = shared(&world, "", &["a"]);
    let stricter =
        "teammate .orchestration/config.yaml 'path_rules: [{paths: [a.txt], approval: owner}]'";
    world.write("before-test", format!("rm \"$WORLD/before-test\"; {stricter}"));
    assert_eq!(outcomes(&repo.gate_json("land a --push", 4)), "a:escalated");
    assert_eq!(pushed(&world), "");
}

#[test]
fn a_refused_push_merges_nothing_and_stops_only_its_own_change() {
    let world = World::new();
    let repo = shared(&world, "", &["a", "big", "c"]);
    let check = "read old new ref; ! git cat-file -e $new:big.txt || { echo too large; false; }";
    remote_hook(&world, "pre-receive", check);
    let landed =
        repo.gate(&["land", "a", "big", "c", "--push", "--json"]).exits(2).says("too large");
    assert_eq!(outcomes(&landed.json()), "a:merged big:error c:merged");
    assert_eq!([pushed(&world), on_main(&repo)], ["a c", "a c"]);
    remote_hook(&world, "pre-receive", "true");
    repo.gate_json("land big --push", 0);
    assert_eq!([pushed(&world), on_main(&repo)], ["a big c"; 2]);
}

#[test]
fn a_remote_that_is_down_or_hangs_is_waited_out() {
    for fault in ["echo 'Connection refused' >&2; exit 1", "exec sleep 60"] {
        let world = World::new();
        let repo = shared(&world, "", &["a"]);
        for (side, key) in [("upload-pack", "uploadpack"), ("receive-pack", "receivepack")] {
            let once =
                format!("[ -f \"$WORLD/{side}\" ] || {{ touch \"$WORLD/{side}\"; {fault}; }}");
            world.script(side, &format!("{once}\nexec git {side} \"$@\""));
            repo.git(&["config", &format!("remote.origin.{key}"), side]);
        }
        sh(&repo, "git config gate.timeout 4s; git config gate.hookTimeout 4s");
        repo.gate_json("land a --push --wait=2m", 0);
        assert_eq!((pushed(&world).as_str(), test_runs(&world)), ("a", 1));
    }
}

#[test]
fn a_push_whose_answer_is_lost_has_landed_once() {
    let world = World::new();
    let repo = shared(&world, "", &["a"]);
    world.script("loses", r#"git receive-pack "$@"; exit 1"#);
    repo.git(&["config", "remote.origin.receivepack", "loses"]);
    repo.gate_json("land a --push", 0);
    assert_eq!(repo.events_of("a", "merge-started").len(), 1);
    assert_in_step(&repo);
}

#[test]
fn commits_that_no_gate_saw_are_not_pushed_and_the_hint_is_a_way_on() {
    for theirs in ["true", "teammate t.txt"] {
        let world = World::new();
        let repo = shared(&world, "", &["a"]);
        repo.commit("private.txt", "fine\n");
        sh(&repo, theirs);
        let refused = &repo.gate_json("land a --push", 2)["changes"][0]["error"];
        assert_eq!(refused["code"], "ungated-commits");
        assert!(!pushed(&world).contains("private") && world.take_calls().is_empty());
        repo.follow(&refused["hint"]);
        repo.gate_json("land a --push", 0);
        assert_in_step(&repo);
    }
}

#[test]
fn a_landing_that_was_removed_from_the_remote_is_not_pushed_again() {
    let world = World::new();
    let repo = shared(&world, "", &["a", "b"]);
    repo.gate_json("land a --push", 0);
    world.at("origin").git(&["update-ref", "refs/heads/main", "main~"]);
    repo.gate(&["land", "b", "--push"]).exits(2).says("was removed from origin");
    assert_eq!(pushed(&world), "");
}

#[test]
fn edits_in_the_bases_checkout_are_kept_and_stop_no_push() {
    let world = World::new();
    let repo = shared(&world, "", &["b"]);
    branch(&repo, "a", "main", "README.md", "Landed.\n");
    repo.write("README.md", "Mine.\n");
    repo.gate(&["land", "a", "--push"]).exits(0).says("stays behind");
    repo.gate_json("land b --push", 0);
    assert_eq!((pushed(&world).as_str(), world.read("repo/README.md").as_str()), ("b", "Mine.\n"));
    sh(&repo, "git stash -q; git gate land --all --push");
    assert_in_step(&repo);
}

#[test]
fn without_a_remote_or_its_branch_nothing_is_reviewed() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    let code = |line| repo.gate_json(line, 2)["changes"][0]["error"]["code"].clone();
    assert_eq!([code("land a --push"), code("land a --push --dry-run")], ["no-remote"; 2]);
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    repo.git(&["remote", "add", "origin", "git@gitlab.example.invalid:team/shop.git"]);
    let key = format!("url.{}.insteadOf", world.path("origin").display());
    repo.git(&["config", &key, "git@gitlab.example.invalid:team/shop.git"]);
    assert_eq!(code("land a --push"), "no-base");
    assert!(world.take_calls().is_empty());
    sh(&repo, "git push -q origin main; git gate run a; git gate merge a --push");
    assert_in_step(&repo);
}

#[test]
fn a_diverged_base_gets_its_upstream_with_the_batch_or_without_one() {
    let ways = [
        ("git gate land b; git push -q origin main", "a b t"),
        ("git gate land b --push", "a b t"),
        ("git gate run b; git gate merge b --push", "a b t"),
        ("git gate land --all; git push -q origin main", "a t"),
        ("git gate land --all --push", "a t"),
        ("git gate run a --merge --push", "a t"),
    ];
    for ((way, files), method) in ways.into_iter().zip(METHODS.into_iter().rev().cycle()) {
        let world = World::new();
        let repo = shared(&world, &format!("merge_to_integration: {method}"), &["a", "b"]);
        sh(&repo, &format!("git gate land a; teammate t.txt; {way}"));
        assert_eq!((pushed(&world).as_str(), test_runs(&world)), (files, 2), "{way}");
        assert_in_step(&repo);
    }
}

#[test]
fn an_upstream_that_conflicts_or_fails_with_the_base_is_left_to_a_person() {
    for (theirs, fix) in [("left.txt other", "echo both > left.txt"), ("right.txt", "rm right.txt")]
    {
        let world = World::new();
        let repo = shared(&world, "", &["left"]);
        sh(&repo, &format!("git gate land left; teammate {theirs}"));
        let before = [repo.head(), pushed(&world)];
        let refused = repo.gate_json("land --all --push", 2);
        assert_eq!(refused["changes"][0]["error"]["code"], "base-diverged");
        assert_eq!([repo.head(), pushed(&world)], before);
        sh(
            &repo,
            &format!("git pull -q --no-rebase origin main || true; {fix}; git commit -qam Fix"),
        );
        sh(&repo, "git gate run main && git push -q origin main");
    }
}

#[test]
fn the_hook_refuses_a_merge_of_the_upstream_that_is_untested_or_adds_lines() {
    let world = World::new();
    let repo = shared(&world, "", &["a", "b"]);
    sh(&repo, "git gate land a; teammate t.txt; git pull -q --no-rebase origin main");
    repo.run("git", &["push", "origin", "main"]).exits(1).says("neither green");
    sh(&repo, "echo x > x.txt; git add .; git commit -q --amend --no-edit; git gate land b");
    repo.run("git", &["push", "origin", "main"]).exits(1).says("neither green");
}
