//! The whole loop, for real, in a throwaway repository.

use std::path::Path;

use git_gate_core::{Code, Refusal, Result, policy};
use git_gate_repo::files::{self, At};
use git_gate_repo::git::Git;

use git_gate_flow::land::merge;
use git_gate_flow::report::{Outcome, Report};
use git_gate_flow::run::{Options, run};
use git_gate_flow::{Console, Request};

const POLICY: &str = "gates: [diff-check]\nverification:\n  - {name: tests, run: sh test.sh}\n";
const TEST: &str = "test \"$(sh greet.sh)\" = 'Hello, world'\n";
const GREET: &str = "echo 'Hello, world'\n";
const MENDED: &str = "echo \"Hello, ${1:-world}\"\n";

/// What the demonstration does, as it does it.
pub enum Scene<'a> {
    Narration(&'a str),
    Command(&'a str),
    Report(&'a Report),
    /// What git printed.
    Output(&'a str),
}

pub fn demo(console: &dyn Console, show: &mut dyn FnMut(Scene<'_>)) -> Result<Report> {
    let scratch = tempfile::Builder::new()
        .prefix("git-gate-demo-")
        .tempdir()
        .at("create", &std::env::temp_dir())?;
    let dir = scratch.path();
    git(dir, &["init", "--quiet", "--template="])?;
    git(dir, &["symbolic-ref", "HEAD", "refs/heads/main"])?;
    let worktrees = dir.join("worktrees");
    // The user's hooks, signing key and policy have no business here.
    for (key, value) in [
        ("user.name", "git gate demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgSign", "false"),
        ("core.hooksPath", "/dev/null"),
        ("core.autocrlf", "false"),
        ("core.excludesFile", "/dev/null"),
        ("gate.defaultBranch", "main"),
        ("gate.policy", ""),
        ("gate.remote", ""),
        ("gate.worktrees", &worktrees.to_string_lossy()),
    ] {
        git(dir, &["config", key, value])?;
    }
    show(Scene::Narration(
        "A new repository, whose policy asks for diff-check and one verification.",
    ));
    commit(
        dir,
        "Greet the world",
        &[(policy::PATH, POLICY), ("test.sh", TEST), ("greet.sh", GREET)],
    )?;

    show(Scene::Narration(
        "A branch greets by name, but its author has left a conflict in the file.",
    ));
    git(dir, &["switch", "--quiet", "--create", "greet-by-name"])?;
    let [ours, middle, theirs] = ["<", "=", ">"].map(|mark| mark.repeat(7));
    commit(
        dir,
        "Greet by name",
        &[("greet.sh", &format!("{ours} HEAD\n{GREET}{middle}\n{MENDED}{theirs} name\n"))],
    )?;
    let request = Request::new(dir.to_owned(), console);
    gate(&request, &Options::default(), Outcome::Blocked, show)?;

    show(Scene::Narration(
        "A repair is committed. The same command reviews it, and --merge lands it on green.",
    ));
    commit(dir, "Resolve the conflict", &[("greet.sh", MENDED)])?;
    let options = Options { merge: Some(merge::Terms::default()), ..Options::default() };
    let merged = gate(&request, &options, Outcome::Merged, show)?;

    show(Scene::Command("git log --graph --oneline main"));
    show(Scene::Output(&git(
        dir,
        &["log", "--graph", "--format=%h %s", "--no-show-signature", "main"],
    )?));
    show(Scene::Narration(
        "That repository is gone now. In your own, run `git gate` on a branch, or `git gate init`.",
    ));
    Ok(merged)
}

fn gate(
    request: &Request<'_>,
    options: &Options,
    due: Outcome,
    show: &mut dyn FnMut(Scene<'_>),
) -> Result<Report> {
    show(Scene::Command(if options.merge.is_some() { "git gate --merge" } else { "git gate" }));
    let report = run(request, options)?;
    show(Scene::Report(&report));
    if report.conclusion.outcome == due {
        return Ok(report);
    }
    let message = format!("the demonstration went off course: {}", report.conclusion.why);
    Err(Refusal::new(Code::DemoFailed, message, "check the set-up: git gate doctor"))
}

fn commit(dir: &Path, message: &str, contents: &[(&str, &str)]) -> Result<()> {
    for (path, text) in contents {
        files::write(&dir.join(path), text)?;
        git(dir, &["add", path])?;
    }
    git(dir, &["commit", "--quiet", "--message", message]).map(drop)
}

fn git(dir: &Path, args: &[&str]) -> Result<String> {
    Git::at(dir).args(args).text()
}
