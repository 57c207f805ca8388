//! What a person sees of a run.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::overlap::start_with_a_slow_review;
use super::{branch, outcomes, project, until};
use crate::support::{Outcome, World};

#[test]
fn a_run_that_is_stopped_prints_its_summary() {
    let world = World::new();
    let repo = project(&world, "", &["slow"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    for (json, signal, exit) in [("", Signal::INT, 130), (" --json", Signal::TERM, 143)] {
        let run = start_with_a_slow_review(&repo, &format!("land slow flawed{json}"));
        world.await_text("told", "flawed: blocked");
        kill_process(Pid::from_child(&run), signal).unwrap();
        let ended = Outcome::from(run.wait_with_output().unwrap()).exits(exit);
        match json {
            "" => _ = ended.says("total is wrong").says("0 of 2 changes merged"),
            _ => assert_eq!(outcomes(&ended.json()), "slow:waiting flawed:blocked"),
        }
    }
}

#[test]
fn every_view_gives_one_answer() {
    let world = World::new();
    let repo = project(&world, "", &["bad", "stuck"]);
    branch(&repo, "flawed", "main", "f.txt", "blocking code-review total\n");
    branch(&repo, "child", "bad", "child.txt", "fine\n");
    branch(&repo, "old", "main", "README.md", "Old.\n");
    repo.commit("README.md", "New.\n");
    repo.gate(&["run", "stuck"]).exits(0);
    repo.gate(&["escalate", "stuck", "--reason", "ask the owner"]).exits(0);
    let landed = repo.gate_json("land bad stuck flawed child old", 4);
    assert_eq!(
        outcomes(&landed),
        "bad:blocked stuck:escalated flawed:blocked child:waiting old:blocked"
    );
    let listed = repo.gate_json("list", 0);
    for line in landed["changes"].as_array().unwrap() {
        let name = line["change"]["branch"].as_str().unwrap();
        let row = listed["changes"].as_array().unwrap().iter().find(|it| it["branch"] == name);
        let status = repo.gate_json(&format!("status {name}"), 0);
        assert_eq!(
            (&row.unwrap()["reason"], &status["outcome"]),
            (&line["reason"], &line["outcome"])
        );
        assert_eq!(repo.gate_json(&format!("show {name}"), 0)["reason"], line["reason"]);
    }
}

#[test]
fn in_a_pipe_a_change_that_lands_takes_one_line() {
    let world = World::new();
    let landed = project(&world, "", &["a", "b", "c"]).gate(&["land", "a", "b", "c"]).exits(0);
    assert_eq!(landed.stderr.matches(": merged").count(), 3);
    assert!(landed.stderr.lines().count() <= 6, "{landed}");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn on_a_terminal_each_change_has_a_live_line() {
    let world = World::new();
    world.link_program("script");
    world.link_program("stty");
    world.set_env("TERM", "xterm");
    let repo = project(&world, "", &["slow", "limited"]);
    let limit = "echo \"usage limit reached|$(($(git log -1 --format=%ct) + 600))\"; exit 1";
    let before = format!("if [ -f limited.txt ]; then sleep 1; {limit}; fi; {}", until("go"));
    world.write("before-code-review", before);
    let line =
        "stty cols 120 rows 30; echo $$ > $WORLD/pid; exec git-gate land slow limited --wait";
    let mut script = repo.command("script", &["-qfec", line, "../screen"]);
    let run = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    for text in
        ["0 of 2 landed", "slow               code-review", "limited            paused until"]
    {
        world.await_text("screen", text);
    }
    let pid = Pid::from_raw(world.await_line("pid").parse().unwrap()).unwrap();
    kill_process(pid, Signal::INT).unwrap();
    run.wait_with_output().unwrap();
    assert!(world.read("screen").contains("0 of 2 changes merged"));
}
