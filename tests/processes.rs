//! The programs that the gate starts: their time limits, their log and the terminal.

use std::io::Write;
use std::process::Stdio;

use crate::support::{Checkout, Outcome, World};

/// Writes its process id to the world's file `pid`, and never ends.
const STALL: &str = "echo $$ > $WORLD/pid; exec sleep 1000";

fn with_origin(world: &World) -> Checkout<'_> {
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = world.change("gates: [diff-check]");
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main", "topic"]);
    repo
}

#[track_caller]
fn assert_stalled_program_ended(world: &World) {
    world.link_program("ps");
    let state = world.at("").run("ps", &["-o", "stat=", "-p", &world.await_line("pid")]).stdout;
    assert!(state.is_empty() || state.starts_with('Z'), "it is still running: {state}");
}

#[test]
#[ignore = "needs ps"]
fn a_stalled_remote_is_stopped_and_the_refusal_says_how_to_allow_more_time() {
    let world = World::new();
    let repo = with_origin(&world);
    repo.gate(&[]).exits(0);
    world.link_program("ps");
    world.script("stall", STALL);
    repo.git(&["config", "remote.origin.uploadpack", "stall"]);
    repo.git(&["config", "gate.timeout", "3s"]);
    let error = repo.gate_json("sync", 2)["error"].take();
    assert_eq!(error["code"], "timed-out", "{error}");
    std::fs::remove_file(world.path("bin/ps")).unwrap();
    assert_stalled_program_ended(&world);

    repo.follow(&error["hint"]);
    assert_eq!(repo.git(&["config", "gate.timeout"]), "9s");
    repo.git(&["config", "--unset", "remote.origin.uploadpack"]);
    repo.gate(&["sync"]).exits(0);
}

#[test]
fn a_stalled_gh_is_not_taken_for_a_missing_one() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    repo.git(&["remote", "add", "origin", "https://github.com/acme/widgets.git"]);
    repo.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    repo.git(&["config", "gate.timeout", "3s"]);
    world.script("gh", STALL);
    repo.gate(&["pr", "list"]).exits(2).says("gh did not finish within 3s").says("gate.timeout");
}

#[test]
fn a_users_hook_has_a_time_limit_of_its_own() {
    let world = World::new();
    let repo = with_origin(&world);
    repo.gate(&[]).exits(0);
    world.script("post-merge", "sleep 4; echo finished > $WORLD/hook");
    repo.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
    repo.git(&["config", "gate.timeout", "3s"]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["merge", "topic"]).exits(0);
    assert_eq!(world.read("hook"), "finished\n");
}

#[test]
fn a_time_limit_that_is_no_time_is_refused() {
    let world = World::new();
    let repo = world.repo();
    for value in ["600", "0s", "soon"] {
        repo.git(&["config", "gate.hookTimeout", value]);
        repo.gate(&["list"]).exits(2).says(value).says("git config gate.hookTimeout 30m");
    }
}

#[test]
fn verbose_logs_each_command_on_stderr_and_hides_secrets() {
    let world = World::new();
    world.set_env("GH_TOKEN", "an-unusual-token");
    let step = "test an-unusual-token != https://me:hunter2@example.invalid/";
    let repo =
        world.change(&format!("gates: [diff-check]\nverification: [{{name: t, run: {step}}}]"));
    let run = repo.gate(&["-v", "--json"]).exits(0);
    assert_eq!(run.json()["green"], true);
    let log: Vec<_> = run.stderr.lines().filter(|line| line.starts_with('[')).collect();
    let has = |text: &str| log.iter().any(|line| line.contains(text));
    assert!(has("s, exited with 0] git ") && has(" merge-base "), "{run}");
    assert!(has("sh -c 'test [redacted] != https://[redacted]@example.invalid/'"), "{run}");
    assert!(!repo.gate(&["check"]).exits(0).stderr.contains("exited with"));
    repo.gate(&["check", "--verbose"]).exits(0).says("exited with");
}

#[test]
#[cfg(target_os = "linux")]
fn an_answer_that_cannot_be_written_is_an_error() {
    let world = World::new();
    let repo = world.change("gates: [diff-check]");
    for line in ["", "status", "status --json", "table", "man", "completions bash", "-h", "-V"] {
        let script = format!("git-gate {line} > /dev/full");
        repo.run("sh", &["-c", &script]).exits(2).says("No space left on device");
    }
}

#[test]
fn a_reader_that_has_gone_away_changes_no_exit_code() {
    let world = World::new();
    let (_, closed) = std::io::pipe().unwrap();
    let table = world.at("").command("git-gate", &["table"]).stdout(closed).output().unwrap();
    assert_eq!(Outcome::from(table).exits(0).stderr, "");
}

#[test]
fn a_hangup_that_was_ignored_at_the_start_reaches_neither_the_gate_nor_git() {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process_group};

    for start in ["nohup", "env"] {
        let world = World::new();
        world.link_program("nohup");
        let repo = with_origin(&world);
        // git has handlers of its own by the time that it starts this.
        let wait = "echo yes > $WORLD/waiting; while [ -d $WORLD ] && [ ! -e $WORLD/go ]; do sleep 0.1; done";
        world.script("slow", &format!("{wait}; exec git upload-pack \"$@\""));
        repo.git(&["config", "remote.origin.uploadpack", "slow"]);
        let gate = repo.command(start, &["git-gate"]).process_group(0).spawn().unwrap();
        world.await_line("waiting");
        kill_process_group(Pid::from_child(&gate), Signal::HUP).unwrap();
        world.write("go", "");
        let ended = Outcome::from(gate.wait_with_output().unwrap());
        // The killed git may fail the run a moment before the gate has handled the signal.
        assert_eq!(ended.code == Some(0), start == "nohup", "{ended}");
    }
}

fn on_a_terminal(repo: &Checkout) -> std::process::Child {
    repo.world.link_program("script");
    let mut script = repo.command("script", &["-qec", "exec git-gate", "/dev/null"]);
    script.stdin(Stdio::piped()).spawn().unwrap()
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_step_has_no_terminal_even_when_the_gate_has_one() {
    let world = World::new();
    ["bash", "stty"].into_iter().for_each(|program| world.link_program(program));
    let step = "bash -ic true && ! (stty -echo < /dev/tty)";
    let repo = world.change(&format!(
        "gates: [diff-check]\nverification: [{{name: t, run: '{step}', timeout: 60s}}]"
    ));
    Outcome::from(on_a_terminal(&repo).wait_with_output().unwrap()).exits(0).says("passed");
}

#[test]
#[ignore = "needs ps, and script of util-linux"]
fn ctrl_c_on_a_terminal_stops_a_step() {
    let world = World::new();
    let repo =
        world.change(&format!("gates: [diff-check]\nverification: [{{name: t, run: {STALL}}}]"));
    let terminal = on_a_terminal(&repo);
    world.await_line("pid");
    terminal.stdin.as_ref().unwrap().write_all(b"\x03").unwrap();
    Outcome::from(terminal.wait_with_output().unwrap()).exits(130).says("interrupted");
    assert_stalled_program_ended(&world);
}
