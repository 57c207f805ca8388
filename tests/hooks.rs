//! The pre-push hook, the agent hook, and their installation.

mod agent;
mod every_agent;
mod gated_push;
mod github;
mod install;
mod managers;
mod pre_push;
mod settings;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Checkout, Outcome, World};

const POLICY_PATH: &str = ".orchestration/config.yaml";
const POLICY: &str = "gates: [diff-check]\n";
const MAIN_IS_BLOCKED: &str = "schema_version: 2\nbranches: {integration: {name: main}}\n\
    merge_guard: {blocked_merge_roles: [integration]}\n";

/// A repository with this policy, whose `main` is on the remote `origin`.
fn pushed<'world>(world: &'world World, policy: &str) -> Checkout<'world> {
    let repo = world.repo();
    repo.commit(POLICY_PATH, policy);
    publish(&repo, &[]);
    repo
}

fn publish(repo: &Checkout, options: &[&str]) {
    let origin = repo.world.at("origin.git");
    origin.git(&[&["init", "--quiet", "--bare"], options].concat());
    repo.git(&["remote", "add", "origin", origin.dir.to_str().unwrap()]);
    repo.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
}

/// As [`pushed`], with the hook installed, on the branch `topic` with one more commit.
fn hooked<'world>(world: &'world World, policy: &str) -> Checkout<'world> {
    let repo = pushed(world, policy);
    repo.gate(&["hooks", "install"]).exits(0).says("pre-push: active");
    start_topic(&repo);
    repo
}

fn start_topic(repo: &Checkout) {
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("topic.txt", "A change.\n");
}

fn push(repo: &Checkout, args: &[&str]) -> Outcome {
    repo.run("git", &[&["push", "origin"], args].concat())
}

/// Checks that the ungated head gets to a branch of its own, and not to `main`.
#[track_caller]
fn assert_guarded(repo: &Checkout) {
    let main = || repo.git(&["ls-remote", "origin", "refs/heads/main"]);
    let before = main();
    push(repo, &["HEAD:main"]).exits(1).says("refs/heads/main: the branch is protected");
    assert_eq!(main(), before);
    push(repo, &["HEAD"]).exits(0);
}

fn hook(repo: &Checkout, name: &str, input: impl AsRef<[u8]>) -> Outcome {
    let input = File::open(repo.world.write("hook-input", input)).unwrap();
    repo.command("git-gate", &["hook", name]).stdin(input).output().unwrap().into()
}

fn write_script(repo: &Checkout, file: &str, body: &str) {
    repo.write(file, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(repo.dir.join(file), fs::Permissions::from_mode(0o755)).unwrap();
}

fn status(repo: &Checkout) -> serde_json::Value {
    repo.gate(&["hooks", "status", "--json"]).exits(0).json()
}

#[track_caller]
fn assert_silent(outcome: Outcome) {
    assert!(
        outcome.code == Some(0) && outcome.stdout.is_empty() && outcome.stderr.is_empty(),
        "{outcome}"
    );
}
