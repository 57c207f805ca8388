//! What steps run in: the worktree's own code, private files, `setup`, and the shared pool.

mod doctor;
mod failures;
mod own_code;
mod pool;
mod private_files;

use crate::support::{Checkout, World};

/// A policy with one verification, and no reviewer.
fn testing(run: &str, settings: &str) -> String {
    let run = serde_json::json!(run);
    format!("gates: [diff-check]\nverification: [{{name: test, run: {run}}}]\n{settings}\n")
}

/// A repository on `main`, with this policy and these files.
fn project<'world>(world: &'world World, policy: &str, files: &[(&str, &str)]) -> Checkout<'world> {
    let repo = world.repo();
    files.iter().for_each(|(file, contents)| repo.write(file, contents));
    repo.commit(".orchestration/config.yaml", policy);
    repo
}

/// Makes a branch from `main` that writes one file, and comes back to `main`.
fn branch(repo: &Checkout, name: &str, file: &str, contents: &str) {
    repo.git(&["switch", "--quiet", "--create", name, "main"]);
    repo.commit(file, contents);
    repo.git(&["switch", "--quiet", "main"]);
}
