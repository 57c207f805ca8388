//! The gate's commits go through the project's hooks.

use std::os::unix::fs::PermissionsExt;

use super::{land_all, project};
use crate::support::{Checkout, World};

fn hook(repo: &Checkout, name: &str, body: &str) {
    let path = repo.world.write(&format!("repo/.git/hooks/{name}"), format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn one_hook_adds_what_the_other_checks() {
    for method in ["merge", "squash"] {
        let world = World::new();
        let repo = project(&world, &format!("merge_to_integration: {method}"), &["a"]);
        let sign = r#"git interpret-trailers --in-place --trailer "Signed-off-by: $2" "$1""#;
        hook(&repo, "prepare-commit-msg", sign);
        hook(&repo, "commit-msg", r#"grep -q '^Signed-off-by' "$1""#);
        land_all(&repo, &["a"], "");
        assert!(
            repo.git(&["log", "-1", "--format=%B"]).ends_with(&format!("Signed-off-by: {method}"))
        );
    }
}

#[test]
fn a_hook_that_refuses_is_named() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    hook(&repo, "prepare-commit-msg", "echo no ticket; exit 1");
    repo.gate(&["land", "a"]).exits(2).says("prepare-commit-msg").says("no ticket");
}

#[test]
fn a_squash_does_not_skip_ci() {
    let world = World::new();
    let repo = project(&world, "merge_to_integration: squash", &["a"]);
    repo.git(&["switch", "--quiet", "a"]);
    for message in ["Fix a typo [skip ci]", "[CI SKIP] Reword it\n\nskip-checks: true", "[no ci]"] {
        repo.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
    }
    let head = repo.head();
    land_all(&repo, &["a"], "");
    let message = format!("Change a.txt\n\nFix a typo\n\nReword it\n\nReviewed-head: {head}");
    assert_eq!(repo.git(&["log", "-1", "--format=%B", "main"]), message);
}
