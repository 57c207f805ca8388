//! Faults that pass, of everything but a forge.

use std::time::{SystemTime, UNIX_EPOCH};

use super::{POLICY, branch, land_all, outcomes, project, until};
use crate::support::{Checkout, Outcome, World, sized};

const FLAW: &str = "blocking code-review total\n";

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|n| format!("c{n}")).collect()
}

fn strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

/// A script's line that fails with these words the first time.
fn once(words: &str) -> String {
    format!("if mkdir \"$WORLD/failed\" 2> /dev/null; then echo '{words}' >&2; exit 1; fi\n")
}

/// A script's line that fails with these words until some seconds after its first run. `$end` is
/// that time.
fn during(seconds: usize, words: &str) -> String {
    format!(
        "[ -f \"$WORLD/end\" ] || (set -C; echo $(($(date +%s) + {seconds})) > \"$WORLD/end\")\n\
         until end=$(grep . \"$WORLD/end\"); do :; done\n\
         if [ $(date +%s) -lt $end ]; then echo failed >> \"$WORLD/failures\"; echo \"{words}\" >&2; exit 1; fi\n"
    )
}

fn with_implementer<'w>(world: &'w World, before: &str) -> Checkout<'w> {
    world.script("implementer", &format!("{before}echo fine > flawed.txt"));
    let repo = project(world, "implementer: {run: implementer}", &["a"]);
    branch(&repo, "flawed", "main", "flawed.txt", FLAW);
    repo
}

#[test]
fn a_reviewers_one_rate_limit_loses_no_change() {
    for wait in ["--wait", ""] {
        let (world, names) = (World::new(), numbered(if wait.is_empty() { 3 } else { 20 }));
        let repo = project(&world, "", &strs(&names));
        world.write("before-code-review", once("API Error: 429 Too Many Requests"));
        land_all(&repo, &strs(&names), wait);
        assert_eq!(world.take_calls().len(), names.len() + 1);
    }
}

#[test]
fn no_reviewer_is_started_before_a_usage_limit_resets() {
    let (world, names) = (World::new(), numbered(10));
    let repo = project(&world, "", &strs(&names));
    repo.git(&["config", "gate.jobs", "2"]);
    world.write("before-code-review", during(8, "Claude AI usage limit reached|$end"));
    land_all(&repo, &strs(&names), "--wait");
    assert!((1..=2).contains(&world.read("failures").lines().count()));
}

#[test]
fn a_limit_that_resets_after_the_wait_is_reported_at_once() {
    let world = World::new();
    let repo = project(&world, "", &["a", "b"]);
    repo.gate(&["run", "b"]).exits(0);
    let reset = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 7200;
    world.write("before-code-review", format!("echo 'usage limit reached|{reset}'; exit 1"));
    let answer = repo.gate_json("land a b --wait=1h", 2);
    assert_eq!(outcomes(&answer), "a:error b:merged");
    assert_eq!(answer["changes"][0]["error"]["code"], "usage-limit");
}

#[test]
fn a_bad_login_is_reported_at_once() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    world.write("before-code-review", "echo 'Invalid API key · Please run /login'; exit 1");
    repo.gate(&["land", "a", "--wait=1h"]).exits(2).says("Invalid API key");
    assert_eq!(world.take_calls().len(), 1);
}

#[test]
fn an_overloaded_provider_uses_up_no_attempt_of_the_implementer() {
    let world = World::new();
    let repo = with_implementer(&world, &during(sized(9, 20), "API Error: 529 Overloaded"));
    land_all(&repo, &["flawed", "a"], "--repair --wait");
    assert!(world.read("failures").lines().count() > 1);
    assert_eq!(repo.gate_json("status flawed", 0)["fix_cycles"], 1);
}

#[test]
fn an_implementer_that_fails_at_once_for_no_known_reason_is_paced() {
    let world = World::new();
    let repo = with_implementer(&world, &during(sized(9, 60), "no"));
    land_all(&repo, &["flawed"], "--repair --wait");
}

#[test]
fn an_implementer_whose_own_work_prints_a_network_error_is_not_paid_all_night() {
    let world = World::new();
    let fail = "echo x >> \"$WORLD/runs\"; echo more >> flawed.txt; echo ECONNREFUSED; exit 1; ";
    let repo = with_implementer(&world, fail);
    repo.gate(&["land", "flawed", "--repair", sized("--wait=10s", "--wait=1h")]).exits(2);
    assert!((3..=sized(4, 6)).contains(&world.read("runs").lines().count()));
}

#[test]
fn a_setup_that_fails_once_before_the_self_check_loses_no_repair() {
    let world = World::new();
    world.script("implementer", "echo x >> \"$WORLD/runs\"; echo fine > flawed.txt");
    world.script("prepare", &format!("[ -f \"$WORLD/runs\" ] || exit 0; {}", once("no")));
    let settings = "implementer: {run: implementer}\nsetup: [prepare]\nself_check: [{name: quick, run: 'true'}]";
    let repo = project(&world, settings, &[]);
    branch(&repo, "flawed", "main", "flawed.txt", FLAW);
    land_all(&repo, &["flawed"], "--repair");
    assert_eq!(world.read("runs"), "x\n");
}

#[test]
fn a_setup_that_fails_once_loses_no_change() {
    let (world, names) = (World::new(), numbered(8));
    world.script("prepare", &once("could not download"));
    let repo = project(&world, "setup: [prepare]", &strs(&names));
    land_all(&repo, &strs(&names), "--wait");
    assert!(world.path("failed").exists());
}

#[test]
fn a_fetch_that_fails_once_loses_no_change() {
    let (world, names) = (World::new(), ["a", "b", "c", "d"]);
    let repo = project(&world, "", &names);
    repo.git(&["init", "--quiet", "--bare", "../remote"]);
    repo.git(&["remote", "add", "origin", "../remote"]);
    repo.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
    let fail = once("ssh: connect to host example port 22: Connection refused");
    world.script("upload", &format!("{fail}exec git upload-pack \"$@\""));
    repo.git(&["config", "remote.origin.uploadpack", "upload"]);
    land_all(&repo, &names, "");
    assert!(world.path("failed").exists());
}

#[test]
fn a_blocker_reaches_other_clones_once_the_remote_is_back() {
    let world = World::new();
    let repo = project(&world, "sync: auto", &[]);
    branch(&repo, "flawed", "main", "flawed.txt", FLAW);
    repo.git(&["init", "--quiet", "--bare", "../remote"]);
    repo.git(&["remote", "add", "origin", "../remote"]);
    repo.git(&["push", "--quiet", "--set-upstream", "origin", "main", "flawed"]);
    let fail = during(5, "ssh: connect to host example port 22: Connection refused");
    world.script("receive", &format!("{fail}exec git receive-pack \"$@\""));
    repo.git(&["config", "remote.origin.receivepack", "receive"]);
    repo.gate(&["land", "flawed", "--wait"]).exits(1).says("waiting to sync");
    assert_ne!(repo.git(&["ls-remote", "origin", "refs/gate/sync/*"]), "");
    assert_eq!(world.take_calls().len(), 1);
}

#[test]
fn a_cache_folder_that_is_removed_blames_nobody() {
    for script in ["before-test", "before-code-review"] {
        let world = World::new();
        let repo = project(&world, "", &["a", "b"]);
        let remove = "rm -rf \"$WORLD/home/.cache\"; exit 1";
        world.write(script, format!("if mkdir \"$WORLD/failed\"; then {remove}; fi"));
        let answer = land_all(&repo, &["a", "b"], "--wait");
        assert!(!answer.to_string().contains(r#""flaky":true"#), "{answer}");
    }
}

#[test]
fn a_lock_of_another_program_is_waited_for() {
    let world = World::new();
    let repo = project(&world, "", &["a"]);
    repo.write(".git/refs/heads/main.lock", "");
    let mut run = repo.command("git-gate", &["land", "a", "--wait"]);
    let run = run.stderr(std::fs::File::create(world.path("told")).unwrap()).spawn().unwrap();
    world.await_text("told", "paused until");
    std::fs::remove_file(repo.dir.join(".git/refs/heads/main.lock")).unwrap();
    Outcome::from(run.wait_with_output().unwrap()).exits(0);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn under_nohup_it_outlasts_its_terminal() {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process_group};

    let world = World::new();
    world.link_program("nohup");
    let repo = project(&world, "", &["a", "b"]);
    world.write("before-test", until("go"));
    let mut run = repo.command("nohup", &["git-gate", "land", "a", "b"]);
    let run = run.process_group(0).spawn().unwrap();
    world.await_line("tested");
    kill_process_group(Pid::from_child(&run), Signal::HUP).unwrap();
    world.write("go", "");
    Outcome::from(run.wait_with_output().unwrap()).exits(0).says("2 of 2 changes merged");
}

#[test]
fn a_fallback_reviewer_is_used_at_once() {
    let world = World::new();
    let repo = project(&world, "", &[]);
    world.script("limited", "echo 'API Error: 529 Overloaded'; exit 1");
    let policy = POLICY.replace("{run: critic}", "[{run: limited}, {run: critic}]");
    repo.commit(".orchestration/config.yaml", policy);
    branch(&repo, "a", "main", "a.txt", "fine\n");
    let landed = repo.gate(&["land", "a", "--wait"]).exits(0);
    assert!(!landed.stderr.contains("paused until"), "{landed}");
}
