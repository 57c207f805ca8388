//! What steps and agents can and cannot do to the user's work, under default settings.

mod as_in_ci;
mod files;
mod own_repository;
mod secrets;
mod submodules;
mod toolchains;
#[cfg(target_os = "linux")]
mod unavailable;

use serde_json::json;

use crate::support::{Checkout, World};

const FLAWED: &str = "blocking code-review total\n";

/// On `topic`. Its verification runs `script`, which [`set`] can replace.
fn verified<'w>(world: &'w World, script: &str, settings: &str) -> Checkout<'w> {
    set(world, "test", script);
    world.change(&format!(
        "gates: [diff-check]\nverification: [{{name: test, run: run-test}}]\n{settings}"
    ))
}

/// On `topic`, which is blocked until `cart.txt` changes. Its implementer runs `script`.
fn blocked<'w>(world: &'w World, script: &str, settings: &str) -> Checkout<'w> {
    set(world, "implementer", script);
    let repo = world.criticised(
        &["code-review"],
        &format!("implementer: {{run: run-implementer}}\nmax_repair_cycles: 1\n{settings}"),
    );
    world.script("critic", &world.read("bin/critic").replace("$WORLD/", "$WORLD/out/"));
    repo.commit("cart.txt", FLAWED);
    repo
}

fn set(world: &World, name: &str, script: &str) {
    world.script(&format!("run-{name}"), script);
}

/// A policy's line for one verification.
fn step(run: &str) -> String {
    format!("gates: [diff-check]\nverification: [{{name: test, run: {}}}]\n", json!(run))
}

/// Gives the repository a remote `origin` that has its `main`.
fn add_origin(repo: &Checkout) {
    repo.git(&[
        "clone",
        "--quiet",
        "--bare",
        "--single-branch",
        "--branch",
        "main",
        ".",
        "../origin.git",
    ]);
    repo.git(&["remote", "add", "origin", "../origin.git"]);
    repo.git(&["fetch", "--quiet", "origin"]);
    repo.git(&["remote", "set-head", "origin", "main"]);
}
