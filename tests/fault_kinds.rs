//! The kind that each fault of the real git, gh and tea is given. No command prints a kind, so each
//! test starts itself again in its world, and calls the libraries there.

use git_gate_core::id::ChangeId;
use git_gate_core::policy::ForgeChoice;
use git_gate_core::{FaultKind, Result};
use git_gate_forge::{Forge, choose_remote, connect, locate};
use git_gate_repo::remote::Remote;
use git_gate_repo::worktree::{KeptFiles, Label, Slot};
use git_gate_repo::{Repo, environment};
use serde_json::json;

use crate::support::{Checkout, Gitea, Github, Outcome, World};

/// `Done`, `Lasting`, `Unknown`, `Passing`, or `Until` for a passing fault with a time.
fn kind(repo: &Checkout, call: &str) -> String {
    let program = repo.world.path("bin/test-program");
    if !program.exists() {
        std::os::unix::fs::symlink(std::env::current_exe().unwrap(), program).unwrap();
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut again = repo.command("test-program", &["--include-ignored", "--exact", &test]);
    Outcome::from(again.env("KIND_OF", call).output().unwrap()).exits(0);
    repo.world.read("kind")
}

/// Whether this process was started only to make a call.
fn answered() -> bool {
    let Ok(name) = std::env::var("KIND_OF") else { return false };
    let kind = match call(&name).map_err(|refusal| refusal.kind) {
        Ok(()) => "Done",
        Err(FaultKind::Lasting) => "Lasting",
        Err(FaultKind::Unknown) => "Unknown",
        Err(FaultKind::Passing(None)) => "Passing",
        Err(FaultKind::Passing(Some(_))) => "Until",
    };
    std::fs::write(std::env::var("WORLD").unwrap() + "/kind", kind).unwrap();
    true
}

fn call(name: &str) -> Result<()> {
    let repo = Repo::discover(&std::env::current_dir().unwrap())?;
    let forge = || -> Result<Box<dyn Forge>> {
        connect(locate(&repo, choose_remote(&repo).as_ref(), ForgeChoice::Auto)?.as_ref())
    };
    let (origin, head) = (Remote("origin".into()), repo.resolve("HEAD")?.unwrap());
    match name.split_once(' ').unwrap_or((name, "")) {
        ("user", _) => forge()?.user().map(drop),
        ("twice", _) => forge()?.user().or_else(|_| forge()?.user()).map(drop),
        ("logs", _) => forge()?.failed_logs(&head, &["build".into()]).map(drop),
        ("fetch", refspec) => origin.fetch(&repo, &[], &[refspec.into()]),
        ("push", refspec) => origin.push(&repo, &[], &[refspec.into()]),
        ("git", args) => repo.git().args(args.split(' ')).run(),
        ("advance", _) => {
            let (from, to) = (repo.resolve("refs/heads/main")?, repo.resolve("refs/heads/topic")?);
            repo.advance_branch(&"main".parse()?, from.as_ref(), &to.unwrap())
        }
        ("worktree", then) => {
            let label = Label::new(
                ChangeId::Branch("topic".parse()?),
                "0123456789abcdef".parse()?,
                Slot::Verify,
            );
            let worktree = repo.prepare_worktree(label, &head, KeptFiles::default())?;
            if then == "removed" {
                std::fs::remove_dir_all(environment::cache_dir()?).unwrap();
            }
            worktree.is_untouched(&head).map(|is_untouched| assert!(is_untouched))
        }
        _ => panic!("unknown call: {name}"),
    }
}

#[test]
fn a_lock_that_another_program_holds_passes() {
    if answered() {
        return;
    }
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    for (on, lock, call) in [
        ("topic", "config", "git config a.b c"),
        ("topic", "packed-refs", "git pack-refs --all"),
        ("topic", "refs/heads/main", "advance"),
        ("main", "refs/heads/main", "advance"),
        ("main", "index", "advance"),
    ] {
        repo.git(&["switch", "--quiet", on]);
        let lock = world.write(&format!("repo/.git/{lock}.lock"), "");
        assert_eq!(kind(&repo, call), "Passing", "{lock:?}");
        std::fs::remove_file(lock).unwrap();
    }
    assert_eq!(kind(&repo, "git switch nowhere"), "Lasting");
    assert_eq!(kind(&repo, "advance"), "Done");
}

#[test]
fn what_a_remote_or_a_hook_refuses_lasts() {
    if answered() {
        return;
    }
    let world = World::new();
    let origin = world.at("origin");
    origin.git(&["init", "--quiet", "--bare"]);
    let repo = world.change("gates: [diff-check]");
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main", "topic"]);
    for call in ["push main:topic", "fetch main:refs/remotes/origin/topic", "fetch nowhere"] {
        assert_eq!(kind(&repo, call), "Lasting", "{call}");
    }
    world.write("origin/refs/heads/main.lock", "");
    assert_eq!(kind(&repo, "push topic:main"), "Passing");
    repo.git(&["config", "remote.origin.uploadpack", "false"]);
    assert_eq!(kind(&repo, "fetch main"), "Passing");

    for (side, hook) in [(&origin, "pre-receive"), (&repo, "pre-push")] {
        world.script(hook, "echo 'a test failed: connection refused' >&2; exit 1");
        side.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
        assert_eq!(kind(&repo, "push topic:other"), "Lasting", "{hook}");
    }
}

#[test]
fn a_removed_cache_folder_passes_and_the_worktree_is_made_again() {
    if answered() {
        return;
    }
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    assert_eq!(kind(&repo, "worktree removed"), "Passing");
    world.write("repo/.git/info/attributes", "README.md filter=cleaner\n");
    repo.git(&["config", "filter.cleaner.smudge", "cat; rm -r $WORLD/home/.cache/git-gate"]);
    assert_eq!(kind(&repo, "worktree"), "Passing");
    repo.git(&["config", "--unset", "filter.cleaner.smudge"]);
    assert_eq!(kind(&repo, "worktree"), "Done");
}

mod github {
    use super::*;

    #[test]
    #[ignore = "needs gh"]
    fn an_outage_passes_and_a_limit_holds_every_request_back() {
        if answered() {
            return;
        }
        let world = World::new();
        let (github, repo) = Github::start(&world);
        github.trigger(json!({ "on": "", "drop": true, "times": 2 }));
        assert_eq!([kind(&repo, "twice"), kind(&repo, "user")], ["Passing", "Done"]);
        github.trigger(json!({ "on": "", "drop": "body" }));
        assert_eq!(kind(&repo, "user"), "Passing");

        let head = repo.git(&["rev-parse", "HEAD"]);
        github.check(&head, "build", "FAILURE");
        github.trigger(json!({ "on": "logs", "fail": 502 }));
        assert_eq!([kind(&repo, "logs"), kind(&repo, "logs")], ["Passing", "Done"]);

        let headers = json!({ "Retry-After": 600 });
        github.trigger(json!({ "on": "", "fail": 403, "headers": headers, "seconds": 600 }));
        github.take_calls();
        assert_eq!([kind(&repo, "twice"), kind(&repo, "twice")], ["Until", "Until"]);
        assert_eq!(github.take_calls().len(), 2, "one for each process");
    }
}

mod gitea {
    use super::*;

    #[test]
    #[ignore = "needs gitea and tea"]
    fn a_restart_passes() {
        if answered() {
            return;
        }
        let world = World::new();
        let (gitea, repo) = Gitea::start(&world);
        let kinds = || ["user", "fetch main", "push main:other"].map(|call| kind(&repo, call));
        gitea.stop();
        assert_eq!(kinds(), ["Passing"; 3]);
        gitea.start_again();
        assert_eq!(kinds(), ["Done"; 3]);
        gitea.log_in("wrong");
        assert_eq!(kind(&repo, "user"), "Lasting");
    }
}
