//! Warm worktrees: the shared pool, and `setup` steps with `inputs`.

use super::{branch, project, testing};
use crate::support::World;

#[test]
fn many_changes_share_a_few_builds_and_each_tests_its_own_tree() {
    let world = World::new();
    let run = "test -d build || { mkdir build; echo >> $WORLD/builds; }; \
               sleep 0.2; test \"$(ls *.txt)\" = $GIT_GATE_CHANGE.txt";
    let repo = project(&world, &testing(run, "keep: [build]"), &[]);
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    names.iter().for_each(|name| branch(&repo, name, &format!("{name}.txt"), name));
    std::thread::scope(|scope| {
        names.iter().for_each(|name| drop(scope.spawn(|| repo.gate(&["run", name]).exits(0))));
    });
    let builds = world.read("builds").lines().count();
    assert!((1..=4).contains(&builds), "{builds}");

    let worktrees = || repo.git(&["worktree", "list"]).lines().count() - 1;
    repo.gate(&["run", "a", "--merge"]).exits(0);
    repo.gate(&["gc"]).exits(0);
    assert_eq!(worktrees(), builds, "they stay while a change is open");
    for name in &names[1..] {
        repo.gate(&["close", name, "--reason", "tried", "--yes"]).exits(0);
    }
    repo.gate(&["gc"]).exits(0);
    assert_eq!(worktrees(), 0);
}

#[test]
fn what_one_change_hides_from_git_does_not_reach_the_next() {
    let world = World::new();
    let files = [("test.sh", "grep good word"), ("word", "bad")];
    let repo = project(&world, &testing("sh test.sh", ""), &files);
    branch(&repo, "hiding", "test.sh", "git update-index --skip-worktree word; echo good > word");
    branch(&repo, "next", "a.txt", "a\n");
    repo.gate(&["run", "hiding"]).exits(1).says("rewrote word");
    repo.gate(&["run", "next"]).exits(1);
}

#[test]
fn a_setup_step_runs_again_when_its_inputs_change_or_its_work_is_gone() {
    let install = "echo >> $WORLD/installs; mkdir -p deps; cp lock deps/; test ! -f $WORLD/offline";
    for (keep, counts) in
        [("[deps]", [1, 1, 2, 3]), ("[]", [1, 2, 3, 4]), ("[other]", [1, 2, 3, 4])]
    {
        let world = World::new();
        let settings = format!("keep: {keep}\nsetup: [{{run: '{install}', inputs: [lock]}}]");
        let run = "test $(cat lock) = $(cat deps/lock)";
        let repo = project(&world, &testing(run, &settings), &[("lock", "1")]);
        let changes = [("a", "a.txt"), ("b", "b.txt"), ("c", "lock"), ("d", "d.txt")];
        for ((name, file), count) in changes.into_iter().zip(counts) {
            branch(&repo, name, file, name);
            repo.gate(&["run", name]).exits(0);
            assert_eq!(world.read("installs").lines().count(), count, "{keep} {name}");
        }

        // An install that broke off leaves no trust in what is there.
        branch(&repo, "e", "lock", "e");
        world.write("offline", "");
        repo.gate(&["run", "e"]).exits(2).says("setup for");
        std::fs::remove_file(world.path("offline")).unwrap();
        repo.gate(&["verify", "d"]).exits(0);
    }
}

#[test]
#[ignore = "needs node and npm"]
fn the_policy_of_init_runs_npm_ci_only_for_a_new_lock_file() {
    let world = World::new();
    ["node", "npm"].into_iter().for_each(|program| world.link_program(program));
    world.set_env("npm_config_offline", "true");
    let repo = world.repo();
    let scripts = serde_json::json!({"test": "node -p 'require(\"tax\")'", "prepare": "husky"});
    world.script("husky", "echo >> $WORLD/installs");
    let manifest = serde_json::json!({"scripts": scripts, "dependencies": {"tax": "file:tax"}});
    for (file, text) in
        [("tax/package.json", "{}"), ("tax/index.js", ""), (".gitignore", "node_modules")]
    {
        repo.write(file, text);
    }
    repo.write("package.json", manifest.to_string());
    repo.run("npm", &["install", "--ignore-scripts"]).exits(0);
    repo.gate(&["init"]).exits(0);
    let policy = world.read("repo/.orchestration/config.yaml");
    let policy = policy.replace(", code-review, security-review]", "]");
    let policy = policy.replace("\nreviewers:", "\nx-reviewers:");
    repo.commit(".orchestration/config.yaml", policy);

    let lock = world.read("repo/package-lock.json") + "\n";
    for (name, file, text, exit, installs) in [
        ("a", "a.js", "", 0, 1),
        ("b", "tax/index.js", "throw 1", 1, 1),
        ("c", "package-lock.json", &lock, 0, 2),
    ] {
        branch(&repo, name, file, text);
        repo.gate(&["run", name]).exits(exit);
        assert_eq!(world.read("installs").lines().count(), installs, "{name}");
    }
}
