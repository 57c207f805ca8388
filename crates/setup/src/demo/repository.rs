//! Writes the demonstration's repository.

use std::path::Path;

use git_gate_core::Result;
use git_gate_repo::git::Git;
use git_gate_repo::process::SandboxState;
use git_gate_repo::{Repo, files};

const COMMITS: &str = include_str!("repository.txt");

/// Leaves it on `main`, with a remote inside its own folder, and gives the other branches.
pub(super) fn create(dir: &Path) -> Result<Vec<String>> {
    git(dir, &["init", "--quiet", "--template="])?;
    git(dir, &["symbolic-ref", "HEAD", "refs/heads/main"])?;
    let worktrees = dir.join(".git/gate-worktrees");
    // The user's hooks, signing key and policy have no business here.
    for (key, value) in [
        ("user.name", "git gate demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgSign", "false"),
        ("core.hooksPath", "/dev/null"),
        ("push.gpgSign", "false"),
        ("protocol.file.allow", "always"),
        ("core.autocrlf", "false"),
        ("core.excludesFile", "/dev/null"),
        ("gate.defaultBranch", "main"),
        ("gate.policy", ""),
        ("gate.remote", ""),
        ("gate.worktrees", &worktrees.to_string_lossy()),
    ] {
        git(dir, &["config", key, value])?;
    }
    // Its scripts are our own, so it runs on a machine with no sandbox too.
    if !matches!(Repo::containing(dir)?.sandbox_state()?, SandboxState::On(_)) {
        git(dir, &["config", "gate.sandbox", "off"])?;
    }
    let mut branches = Vec::new();
    for commit in COMMITS.split("\n== ").skip(1) {
        let mut parts = commit.split("\n-- ");
        let (branch, message) = parts.next().and_then(|it| it.split_once(": ")).unwrap_or_default();
        if branch != "main" {
            git(dir, &["switch", "--quiet", "--create", branch, "main"])?;
            branches.push(branch.to_owned());
        }
        for (path, text) in parts.filter_map(|file| file.split_once('\n')) {
            files::write(&dir.join(path), format!("{}\n", text.trim_end()))?;
            git(dir, &["add", path])?;
        }
        git(dir, &["commit", "--quiet", "--message", message])?;
    }
    let remote = dir.join(".git/origin.git").to_string_lossy().into_owned();
    git(dir, &["init", "--quiet", "--bare", "--template=", &remote])?;
    git(Path::new(&remote), &["config", "core.hooksPath", "/dev/null"])?;
    git(dir, &["remote", "add", "origin", &remote])?;
    git(dir, &["push", "--quiet", "origin", "main"])?;
    git(dir, &["switch", "--quiet", "main"]).map(|_| branches)
}

fn git(dir: &Path, args: &[&str]) -> Result<String> {
    Git::at(dir).args(args).text()
}
