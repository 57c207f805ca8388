//! `git gate init`.

mod kinds;

use git_gate_core::policy::{OnRebase, PATH, Policy};
use serde_json::json;

use crate::support::{Checkout, World};

fn written(repo: &Checkout) -> Policy {
    let policy = Policy::parse(&std::fs::read(repo.dir.join(PATH)).unwrap()).unwrap();
    assert_eq!(policy.ignored_keys, [""; 0]);
    policy
}

fn install(world: &World, programs: &str) {
    programs.split(' ').for_each(|program| world.script(program, "true"));
}

/// Runs what `init` says comes next, from a subfolder.
fn init_and_commit(repo: &Checkout) -> serde_json::Value {
    let inside = repo.world.at("repo/deep/inside");
    let answer = inside.gate(&["init", "--json"]).exits(0).json();
    for command in answer["next_commands"].as_array().unwrap() {
        inside.run("sh", &["-c", command.as_str().unwrap()]).exits(0);
    }
    answer
}

#[test]
fn the_agents_on_path_review_and_none_is_run() {
    let world = World::new();
    let repo = world.repo();
    ["gemini", "claude"].iter().for_each(|agent| world.script(agent, "echo ran > $WORLD/ran"));
    assert_eq!(init_and_commit(&repo)["agents"], json!(["claude", "gemini"]));
    assert_eq!((written(&repo).on_rebase, &*world.read("ran")), (OnRebase::Keep, ""));
    for (role, provider) in
        [("code-reviewer", "claude"), ("security-reviewer", "gemini"), ("implementer", "claude")]
    {
        assert_eq!(repo.gate(&["policy", "route", "--role", role]).json()["provider"], provider);
    }
}

#[test]
fn with_no_agent_a_review_is_still_required() {
    let world = World::new();
    let repo = world.repo();
    repo.gate(&["init"]).exits(0).says("none on PATH").says("once it is on main");
    let route = repo.gate(&["policy", "route", "--role", "code-reviewer", "--config", PATH]);
    assert_eq!(route.exits(0).json()["execution"], "desktop");
}

#[test]
fn the_closing_advice_names_the_daily_commands() {
    let world = World::new();
    let repo = world.repo();
    repo.gate(&["init"]).exits(0).says("git gate land --watch --repair  ");
    repo.git(&["clean", "-fdq"]);
    repo.git(&["remote", "add", "origin", "../origin.git"]);
    let said = repo.gate(&["init"]).exits(0);
    said.says("git gate land --watch --repair --push")
        .says("git gate submit")
        .says("git gate list");
}

#[test]
fn the_test_command_comes_from_the_projects_files() {
    let node = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest run\"}}");
    let untested = ("package.json", r#"{"scripts": {"test": "echo no test specified; exit 1"}}"#);
    let mocha = r#"{"scripts": {"test": "tsc && mocha"}, "devDependencies": {"mocha": "^11.1.0"}}"#;
    let old_mocha = mocha.replace("11", "5");
    let cases: [(&[_], &[&str], &[&str]); 11] = [
        (
            &[("package.json", mocha), ("package-lock.json", "")],
            &["npm test -- --fail-zero"],
            &["npm ci"],
        ),
        (&[("package.json", &old_mocha), ("package-lock.json", "")], &["npm test"], &["npm ci"]),
        (
            &[node, ("package-lock.json", ""), ("s/package.json", node.1)],
            &["npm test", "cd s && npm test"],
            &["npm ci", "cd s && npm install --no-package-lock"],
        ),
        (&[untested, ("Makefile", "test := a\ntest = b:c\ntests:\n")], &[], &[]),
        (&[("package.json", "{"), ("Justfile", "test name:\n")], &[], &[]),
        (&[node, ("package-lock.json", "")], &["npm test"], &["npm ci"]),
        (&[node, ("pnpm-lock.yaml", "")], &["pnpm test"], &["pnpm install --frozen-lockfile"]),
        (&[("Cargo.toml", ""), ("go.mod", "")], &["cargo test --workspace", "go test ./..."], &[]),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], &["uv run --locked pytest"], &[]),
        (&[("go.mod", ""), ("Makefile", "all:\r\ntest: all\r\n")], &["make test"], &[]),
        (&[("Justfile", "@test *args:\n"), ("Makefile", "test:\n")], &["just test"], &[]),
    ];
    for (files, tests, setup) in cases {
        let world = World::new();
        let repo = world.repo();
        files.iter().for_each(|(file, contents)| repo.write(file, contents));
        install(&world, "npm pnpm cargo go uv make just");
        repo.gate(&["init"]).exits(0);
        let policy = written(&repo);
        let owed = policy.terms(&"main".parse().unwrap()).verifications;
        assert_eq!(owed.iter().map(|it| &*it.run).collect::<Vec<_>>(), tests, "{files:?}");
        assert_eq!(policy.self_check, owed);
        assert_eq!(policy.setup.iter().map(|it| &*it.run).collect::<Vec<_>>(), setup);
    }
}

#[test]
fn the_policy_comes_into_force_whatever_the_default_branch_is_called() {
    for name in ["master", "trunk", "#1,{it's}"] {
        let world = World::new();
        let repo = world.repo();
        repo.git(&["branch", "--move", name]);
        init_and_commit(&repo);
        assert_eq!(written(&repo).integration_branch.unwrap().as_str(), name);
        assert_eq!(
            repo.gate(&["policy", "validate", "--json"]).json()["source"],
            format!("{name}:{PATH}")
        );
    }
}

#[test]
fn no_policy_is_overwritten_or_shadowed() {
    let world = World::new();
    let repo = world.repo();
    repo.git(&["branch", "older"]);
    repo.write(PATH, "half: [written");
    repo.gate(&["init"]).exits(2).says("a policy already");
    assert_eq!(world.read(&format!("repo/{PATH}")), "half: [written");

    repo.commit(PATH, "gates: [code-review]\n");
    repo.git(&["switch", "--quiet", "older"]);
    repo.gate(&["init"]).exits(2).says("git restore --source main");
    assert!(!repo.dir.join(PATH).exists());
}

#[test]
fn the_projects_of_a_monorepo_are_found_and_a_missing_program_is_named() {
    let world = World::new();
    let repo = world.repo();
    let tested = r#"{"scripts": {"test": "jest"}}"#;
    for (file, contents) in [
        ("package-lock.json", ""),
        ("apps/it's web/package.json", tested),
        ("apps/admin/package.json", tested),
        ("api/pyproject.toml", "[tool.pytest]"),
        ("engine/Cargo.toml", "[workspace]"),
        ("engine/crates/inner/Cargo.toml", ""),
        ("examples/old/Cargo.toml", ""),
        ("worker/go.mod", ""),
    ] {
        repo.write(file, contents);
    }
    install(&world, "npm cargo pytest");
    repo.gate(&["init"])
        .exits(0)
        .says("cd worker && go test ./..., since go is not installed")
        .says("doctor --run");
    let policy = written(&repo);
    let steps = policy.terms(&"main".parse().unwrap()).verifications;
    assert_eq!(
        steps.iter().map(|it| format!("{}: {}", it.name, it.run)).collect::<Vec<_>>(),
        [
            "api-python-test: cd api && pytest",
            "apps-admin-node-test: cd apps/admin && npm test",
            r#"apps-it's web-node-test: cd "apps/it's web" && npm test"#,
            "engine-rust-test: cd engine && cargo test --workspace",
        ]
    );
    let [setup] = policy.setup.as_slice() else { panic!("{:?}", policy.setup) };
    assert!(setup.run == "npm ci" && setup.inputs.matches("package-lock.json"));
    assert!(policy.keep.contains(&"engine/target".to_owned()) && policy.refuses_outside_reviews);
}

#[test]
fn reproduce_is_turned_on_for_each_runner() {
    for (file, contents, runner) in [
        ("pytest.ini", "", "python3 -m pytest -q"),
        ("Cargo.toml", "", "cargo test"),
        ("go.mod", "", "go test"),
        ("package.json", r#"{"scripts": {"test": "node --test test/"}}"#, "node --test"),
        ("package.json", r#"{"scripts": {"test": "tsc && vitest"}}"#, "npx --no-install vitest"),
    ] {
        let world = World::new();
        let repo = world.repo();
        repo.write(file, contents);
        install(&world, "python3 cargo go npm");
        repo.gate(&["init"]).exits(0).says("run in the sandbox");
        assert!(written(&repo).reproduce.unwrap().run.starts_with(runner));
    }
}
