//! An answer with a slip in its form goes back to its reviewer, and a FAIL in it is kept.

use serde_json::json;

use crate::support::{Checkout, World, result};

const KEY: &str = "cart.py:total";

fn fail(severity: &str) -> String {
    result("code-review", &[KEY]).to_string().replace("high", severity)
}

fn pass() -> String {
    result("code-review", &[]).to_string()
}

/// Its first reviewer gives these answers in turn, and then the last again. Its second one passes.
fn change<'w>(world: &'w World, answers: &[String]) -> Checkout<'w> {
    world.write("answers", answers.join("\n") + "\n");
    world.script(
        "reviewer",
        r#"cat > "$WORLD/prompt"; echo first >> "$WORLD/calls"
        answer=$(head -n "$(grep -c first "$WORLD/calls")" "$WORLD/answers" | tail -n 1)
        [ "$answer" = kill ] && kill -9 "$(cat "$WORLD/pid")"
        printf '%s' "$answer""#,
    );
    world.script("lenient", &format!("echo lenient >> \"$WORLD/calls\"; echo '{}'", pass()));
    world
        .change("gates: [code-review]\nreviewers: {code-review: [{run: reviewer}, {run: lenient}]}")
}

#[test]
fn the_same_reviewer_corrects_its_own_answer() {
    let silent = pass().replace("\"checks\":[],", "");
    for (slip, corrected, exit) in [(fail("major"), fail("high"), 1), (silent, pass(), 0)] {
        let world = World::new();
        let repo = change(&world, &[slip.clone(), corrected]);
        let open = repo.gate_json("", exit)["open_blocking"].take();
        assert_eq!(open, if exit == 1 { json!([KEY]) } else { json!([]) });
        assert_eq!(world.take_calls(), ["first", "first"]);
        assert!(world.read("prompt").contains(&slip));
    }
}

#[test]
fn no_later_answer_or_reviewer_makes_a_pass_of_it() {
    let cut_off = fail("critical").trim_end_matches('}').to_owned();
    for (slip, later) in [
        (fail("major"), pass()),
        (fail("major"), fail("major")),
        (fail("major"), fail("high").replace(KEY, "cart.py:other")),
        (fail("major"), String::new()),
        (cut_off, fail("low")),
        ("Verdict: FAIL, the cart crashes".to_owned(), pass()),
    ] {
        let world = World::new();
        let repo = change(&world, &[slip.clone(), later]);
        repo.gate(&["--merge"]).exits(2).says("--key code-review:invalid-fail");
        assert_eq!(world.take_calls(), ["first", "first"]);
        world.write("calls", "first\n");
        repo.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
        repo.gate(&["--merge"]).exits(2);
        assert!(world.read("prompt").contains(&slip));
    }
}

#[test]
fn a_run_that_is_killed_during_the_correction_forgets_nothing() {
    let world = World::new();
    let repo = change(&world, &[fail("major"), "kill".to_owned(), pass(), fail("high")]);
    assert_eq!(repo.run("sh", &["-c", "echo $$ > \"$WORLD/pid\"; exec git-gate"]).code, None);
    assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!([KEY]));
}

#[test]
fn a_repair_or_a_person_is_the_way_on() {
    for repairs in [true, false] {
        let world = World::new();
        let repo = change(&world, &[fail("major"), pass()]);
        repo.gate(&[]).exits(2);
        match repairs {
            true => drop(repo.commit("cart.py", "repaired\n")),
            false => drop(repo.gate_json("dismiss --reason wrong --yes", 0)),
        }
        assert_eq!(repo.gate_json("--merge", 0)["fix_cycles"], 0);
        assert_eq!(world.read("prompt").contains("total([]) raises IndexError."), repairs);
    }
}

#[test]
fn an_unrelated_commit_or_a_new_name_does_not_end_it() {
    let unrelated = "echo more > more.txt && git add more.txt && git commit -m More";
    let renamed = "git switch -c other && git commit --amend -m Reworded && git branch -D topic";
    let picked = "git switch -c other main && git cherry-pick -x topic";
    for steps in [&[unrelated][..], &[picked], &[unrelated, renamed], &[picked, unrelated]] {
        let world = World::new();
        let repo = change(&world, &[fail("major"), pass()]);
        repo.gate(&[]).exits(2);
        for step in steps {
            repo.run("sh", &["-c", step]).exits(0);
            repo.gate(&["--merge"]).exits(2).says("--key code-review:invalid-fail");
        }
        world.write("answers", fail("high"));
        assert_eq!(repo.gate_json("--merge", 1)["open_blocking"], json!([KEY]));
    }
}
