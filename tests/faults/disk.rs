//! A disk that fills up, and a git dir that cannot be written.

use std::os::unix::process::CommandExt;

use super::{assert_landed_once, repairable};
use crate::support::{Checkout, Outcome, World, sized};

/// With each limit a write to the ledger is cut at a later place, until the whole run fits.
#[test]
fn a_write_that_is_cut_short_loses_nothing() {
    let fits = |blocks: &usize| {
        let world = World::new();
        let repo = repairable(&world);
        let run = format!("trap '' XFSZ; ulimit -f {blocks}; exec git-gate --repair --merge");
        let limited = repo.run("sh", &["-c", &run]);
        let fits = limited.code == Some(0);
        if !fits {
            limited.exits(2).says("hint:");
        }
        let recorded = repo.events("topic");
        repo.gate(&["--repair", "--merge"]).exits(0);
        assert!(repo.events("topic").starts_with(&recorded), "{blocks} blocks");
        assert_landed_once(&repo);
        fits
    };
    let enough = (0..400).step_by(sized(5, 1)).find(fits);
    assert!(enough.is_some_and(|blocks| blocks > 10), "{enough:?}");
}

#[test]
#[ignore = "needs unshare and mount, for a small disk of its own"]
fn a_full_disk_loses_nothing() {
    const TRIAL: &str = r#"set -e
        mount -t tmpfs -o size=4m small "$WORLD/disk"
        cp -a "$WORLD/repo" "$WORLD/disk/repo"; cd "$WORLD/disk/repo"
        export GIT_GATE_WORKTREES="$WORLD/disk/worktrees"
        head -c "$1" /dev/zero > ../spare; yes > ../filler 2> /dev/null || rm ../spare
        git gate --repair --merge || echo $? > "$WORLD/refused"
        rm ../filler
        git gate --repair --merge > "$WORLD/second" 2>&1 || cat "$WORLD/second" >&2
        cd /; rm -rf "$WORLD/repo"; cp -a "$WORLD/disk/repo" "$WORLD/repo""#;
    let mut refusals = 0;
    for pages in (0..160).step_by(sized(13, 1)) {
        let world = World::new();
        ["unshare", "mount"].into_iter().for_each(|program| world.link_program(program));
        let (repo, free) = (repairable(&world), (pages * 4096).to_string());
        let args = ["--map-root-user", "--mount", "sh", "-c", TRIAL, "sh", &free];
        let trial = world.at("disk").run("unshare", &args).exits(0);
        if !world.read("refused").is_empty() {
            refusals += 1;
            assert_eq!(world.read("refused"), "2\n", "{pages} pages: {trial}");
            assert!(trial.to_string().contains("hint:"), "{pages} pages: {trial}");
        }
        assert!(world.read("second").contains("merged:"), "{pages} pages: {trial}");
        assert_landed_once(&repo);
    }
    assert!(refusals > 0);
}

/// Root may write anywhere, so it runs the gate as `nobody`, from a copy that `nobody` can reach.
fn unprivileged(repo: &Checkout, args: &[&str]) -> Outcome {
    let mut command = repo.command("git-gate", args);
    if rustix::process::geteuid().is_root() {
        let program = repo.world.path("bin/git-gate");
        std::fs::remove_file(&program).unwrap();
        std::fs::copy(env!("CARGO_BIN_EXE_git-gate"), program).unwrap();
        repo.git(&["config", "--global", "safe.directory", "*"]);
        repo.world.at("").run("chmod", &["a+rx", "."]).exits(0);
        command.uid(65534).gid(65534);
    }
    command.output().unwrap().into()
}

#[test]
fn a_read_only_git_dir_can_be_read_and_runs_no_reviewer() {
    let world = World::new();
    let repo = repairable(&world);
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", "mended\n");
    let recorded = repo.events("topic");
    world.take_calls();

    repo.run("chmod", &["-R", "a-w", ".git"]).exits(0);
    let outcomes = [&["status"][..], &["--merge"]].map(|args| unprivileged(&repo, args));
    repo.run("chmod", &["-R", "u+w", ".git"]).exits(0);
    let [status, run] = outcomes;
    status.exits(0).says("cart.txt:total");
    run.exits(2).says("Permission denied").says(".git/gate").says("hint:");
    assert_eq!((repo.events("topic"), world.take_calls()), (recorded, vec![]));

    repo.gate(&["--merge"]).exits(0);
    assert_landed_once(&repo);
}
