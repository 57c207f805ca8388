//! The `desktop` route, where `git gate` hands a review to someone else.

use serde_json::{Value, json};

use super::TOTAL;
use crate::support::{Outcome, World, result};

const POLICY: &str = "gates: [diff-check, code-review]";

/// Writes the result where it is expected, and runs the first `steps` of the printed commands.
fn answer(world: &World, waiting: &Value, blockers: &[&str], steps: usize) -> Outcome {
    let outside = &waiting["outside"][0];
    world.write(outside["result"].as_str().unwrap(), result("code-review", blockers).to_string());
    let commands = outside["commands"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let line = commands.take(steps).collect::<Vec<_>>().join(" && ");
    world.at(outside["worktree"].as_str().unwrap()).run("sh", &["-c", &line])
}

#[test]
fn the_printed_commands_finish_the_review() {
    let world = World::new();
    let repo = world.change(POLICY);
    repo.gate(&[]).exits(5).says("save each result at its path");
    let waiting = repo.gate_json("--merge", 5);
    assert_eq!(repo.gate_json("", 5)["outside"], waiting["outside"]);
    let prompt = world.read(waiting["outside"][0]["prompt"].as_str().unwrap());
    assert!(prompt.contains("+def total(prices):"), "{prompt}");
    answer(&world, &waiting, &[TOTAL], 2).exits(0);
    repo.gate(&[]).exits(1);

    repo.commit("cart.py", "mended\n");
    answer(&world, &repo.gate_json("", 5), &[], 2).exits(0);
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn a_fail_that_was_handed_in_survives_a_move() {
    let world = World::new();
    let repo = world.change(POLICY);
    answer(&world, &repo.gate_json("", 5), &[TOTAL], 1).exits(0);
    repo.commit("notes.txt", "unrelated\n");
    assert_eq!(repo.gate_json("", 1)["open_blocking"], json!([TOTAL]));
}

#[test]
fn a_pass_for_an_older_head_or_edited_files_does_not_count() {
    let world = World::new();
    let repo = world.change(POLICY);
    let old = repo.gate_json("", 5);
    repo.commit("more.py", "more\n");
    let new = repo.gate_json("", 5);
    answer(&world, &old, &[], 2).exits(2).says("superseded");

    world.at(new["outside"][0]["worktree"].as_str().unwrap()).write("cart.py", "mended\n");
    answer(&world, &new, &[], 2).exits(2).says("has changed in the worktree");
    repo.gate(&["--merge"]).exits(5);
}

#[test]
fn saving_the_result_and_running_again_is_enough() {
    let world = World::new();
    let repo = world.change(POLICY);
    let save = |said: &str| {
        world.write(repo.gate_json("", 5)["outside"][0]["result"].as_str().unwrap(), said)
    };
    let file = save("{\"verdict\": ");
    repo.gate(&[]).exits(2).says("correct that file or remove it");
    std::fs::remove_file(file).unwrap();
    save(&result("code-review", &[TOTAL]).to_string());
    repo.gate(&[]).exits(1).says(TOTAL);

    repo.commit("cart.py", "mended\n");
    let stale = save(&result("code-review", &[]).to_string());
    repo.commit("cart.py", "not what was reviewed\n");
    assert_ne!(save(&format!("\u{feff}{}\r\n", result("code-review", &[]))), stale);
    repo.gate(&["--merge"]).exits(0);
}
