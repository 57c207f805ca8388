//! Finding a verb, running its steps, and the record that this leaves.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

const ARGS: &str = "__panel_args__";

#[test]
fn a_step_gets_its_direct_inputs_untrimmed_and_the_last_output_is_printed() {
    let world = World::new();
    world.set_env("DARKMUX_STEP_INPUT_STALE", "from an outer verb");
    let repo = world.repo();
    let noop = json!({ "id": "n", "kind": "procedural.noop", "config": { "output": "quiet" } });
    let show = r#"printf '[%s]' "$DARKMUX_STEP_INPUT_TWO_B" "$DARKMUX_STEP_INPUT_NOOP" \
        "$DARKMUX_STEP_INPUT_ONE" "$DARKMUX_STEP_INPUT_STALE""#;
    let tasks = [
        task("show", &["two-b", "noop"], show),
        task("two-b", &["one"], r#"printf '2 %s' "$DARKMUX_STEP_INPUT_ONE"; echo noise >&2"#),
        task("one", &[], "echo 1"),
        json!({ "id": "noop", "steps": [noop] }),
    ];
    add(&repo, "chain", &tasks);
    let done = run(&repo, &["chain"]).exits(0);
    assert_eq!((&*done.stdout, &*done.stderr), ("[2 1\n][quiet][][]\n", ""));
}

#[test]
fn arguments_stay_text_and_are_dropped_where_none_are_accepted() {
    let world = World::new();
    let repo = world.repo();
    let echo = [task("echo", &[ARGS], r#"printf '[%s]' "$DARKMUX_STEP_INPUT___PANEL_ARGS__""#)];
    add(&repo, "echo", &echo);
    let text = r#"$(touch x) `touch x`;  "it's" *"#;
    assert_eq!(run(&repo, &["echo", text, "two"]).exits(0).stdout, format!("[{text} two]\n"));
    assert!(!repo.dir.join("x").exists());

    let mut plain = verb("echo", &echo);
    plain["panel"] = json!({ "accepts_args": false });
    save(&world, OUR_FOLDER, &plain);
    assert_eq!(run(&repo, &["echo", "12"]).exits(0).says("takes no arguments").stdout, "[]\n");
}

#[test]
fn a_failed_step_says_why_and_stops_the_verb() {
    let world = World::new();
    let repo = world.repo();
    let fail = task("fail", &["fine"], "echo half; echo because >&2; exit 7");
    add(&repo, "fail", &[task("fine", &[], "true"), fail, task("next", &["fail"], "touch next")]);
    run(&repo, &["fail"]).exits(1).says("half").says("because").says("step fail-step").says("7");
    assert!(!repo.dir.join("next").exists());

    let answer = run(&repo, &["fail", "--json"]).exits(1).json();
    assert_eq!(
        (&answer["success"], &answer["error"]["code"]),
        (&json!(false), &json!("step-failed"))
    );
    assert_eq!(outcomes(&repo), json!([[null, false], [null, false]]));
}

#[test]
fn an_oversized_output_is_an_error_that_names_its_step() {
    let world = World::new();
    let repo = world.repo();
    add(&repo, "flood", &[task("flood", &[], "yes")]);
    run(&repo, &["flood"]).exits(1).says("flood-step").says("print less");

    let big = task("big", &[], "yes | head -c 140000");
    add(&repo, "pass", &[big.clone(), task("next", &["big"], "true")]);
    run(&repo, &["pass"]).exits(1).says("step big-step is 140000 bytes");
    add(&repo, "print", &[big]);
    assert_eq!(run(&repo, &["print"]).exits(0).stdout.len(), 140_000);
}

#[test]
fn a_bad_verb_runs_no_step_and_breaks_no_other() {
    let world = World::new();
    let repo = world.repo();
    add(&repo, "good", &[task("a", &[], "echo fine")]);
    let model = json!({ "id": "b", "steps": [{ "id": "b-step", "kind": "dispatch.internal" }] });
    add(&repo, "model", &[task("a", &[], "touch ran"), model]);
    world.write(&format!("{DARKMUX_FOLDER}/pr-list.json"), "{\n\"id\": ");
    repo.gate(&["verb", "allow", "pr-list"]).exits(0).says("warning");

    run(&repo, &["model"]).exits(2).says("dispatch.internal").says("model.json");
    run(&repo, &["pr-list"]).exits(2).says("line 2").says("pr-list.json");
    assert!(!repo.dir.join("ran").exists() && audit(&repo).is_empty());
    run(&repo, &["good"]).exits(0).says("fine");
    repo.gate(&["verb", "list"]).exits(0).says("invalid").says("gate-status");
}

#[test]
fn the_users_verbs_override_the_built_in_ones_and_a_checkouts_are_never_read() {
    let world = World::new();
    let repo = world.repo();
    repo.gate(&["verb", "allow", "gate-status", "planted"]).exits(0);
    for (folder, word) in [(DARKMUX_FOLDER, "theirs"), (OUR_FOLDER, "ours")] {
        save(&world, folder, &verb("gate-status", &[task("a", &[], &format!("echo {word}"))]));
        run(&repo, &["gate-status"]).exits(0).says(word);
    }

    let planted = verb("planted", &[task("a", &[], "true")]);
    for folder in ["verbs", "git-gate/verbs", ".darkmux/mission-configs", "mission-configs"] {
        save(&world, &format!("repo/{folder}"), &planted);
    }
    world.set_env("DARKMUX_HOME", ".darkmux");
    world.set_env("XDG_CONFIG_HOME", ".");
    for id in ["planted", "../../../../repo/verbs/planted"] {
        run(&repo, &[id]).exits(2).says("there is no verb");
    }
}

#[test]
fn every_run_of_every_worktree_leaves_one_whole_record() {
    let world = World::new();
    let repo = world.repo();
    add(&repo, "where", &[task("a", &[ARGS], "pwd")]);
    let other = worktree(&repo, "other");
    run(&world.at("other/deep"), &["where", "12", "more"]).exits(0).says("other/deep");
    let record = audit(&repo).remove(0);
    assert_eq!(
        (&record["action"], &record["category"]),
        (&json!("gh.verb.executed"), &json!("audit"))
    );
    let payload = json!({
        "verb": "where", "pr": "12", "worktree": other.dir, "confirmed": null, "success": true,
    });
    assert_eq!(record["payload"], payload);

    let log = "repo/.git/gate/audit.jsonl";
    world.write(log, world.read(log) + "{\"torn");
    let start =
        |tree: &Checkout| tree.command("git-gate", &["verb", "run", "where"]).spawn().unwrap();
    let runs: Vec<_> = [&repo, &other].repeat(4).into_iter().map(start).collect();
    for run in runs {
        Outcome::from(run.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(audit(&other).len(), 9);
    repo.gate(&["verb", "audit"]).exits(0).says("where 12").says("audit.jsonl:2");
}

#[test]
fn an_interrupt_stops_the_steps_processes_and_is_audited() {
    let world = World::new();
    let repo = world.repo();
    add_hang(&repo);
    let gate = repo.command("git-gate", &["verb", "run", "hang"]).spawn().unwrap();
    let grandchild = Grandchild::of(&repo);
    kill_process(Pid::from_child(&gate), Signal::INT).unwrap();
    grandchild.ends();
    Outcome::from(gate.wait_with_output().unwrap()).exits(130).says("cancelled");
    assert!(!repo.dir.join("after").exists());
    assert_eq!(outcomes(&repo), json!([[null, false]]));
}
