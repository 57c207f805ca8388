//! The values of variables, and keys, reach no log, no prompt and no branch.

use super::{blocked, set};
use crate::support::World;

const PASSWORD: &str = "correct-horse";

fn token(tail: &str) -> String {
    format!("ghp_{}", tail.repeat(18))
}

#[test]
fn logs_and_prompts_hide_them_but_not_short_or_public_values() {
    let world = World::sandboxed();
    let (secret, public) = (token("s1"), token("p2"));
    for (name, value) in [("DB_PASSWORD", PASSWORD), ("A_KEY", "abc"), ("PG_PASSWORD", "postgres")]
    {
        world.set_env(name, value);
    }
    let print = format!("echo $DB_PASSWORD $A_KEY $PG_PASSWORD {secret} {public}");
    set(
        &world,
        "test",
        &format!("grep -q mended cart.txt || ! test -f cart.txt || {{ {print}; exit 1; }}"),
    );
    let fix = format!("cat > $WORLD/out/brief; {print}; echo mended > cart.txt");
    let repo = blocked(&world, &fix, "verification: [{name: test, run: run-test}]");
    repo.commit_on_main("fixture", &format!("postgres {public}\n"));
    repo.git(&["commit", "--quiet", "--amend", "--message", &format!("Try {PASSWORD}")]);
    world.write("out/before-code-review", format!("{print} >&2"));

    let done = repo.gate(&["--repair", "--merge"]).exits(0).to_string();
    let logs = world
        .at("")
        .run("grep", &["-rh", "", "repo/.git/gate", "out/brief", "out/prompt-code-review"])
        .stdout;
    assert!(logs.contains(&format!("[redacted] abc postgres [redacted] {public}")), "{logs}");
    assert!(![logs, done].iter().any(|it| it.contains(PASSWORD) || it.contains(&secret)));
}

#[test]
fn a_log_is_masked_while_its_step_is_still_running() {
    let world = World::sandboxed();
    world.set_env("DB_PASSWORD", PASSWORD);
    let script = "echo it is $DB_PASSWORD
        until grep -rh '^it is' $WORLD/repo/.git/gate/logs > $WORLD/out/seen; do sleep 0.1; done";
    super::verified(&world, script, "").gate(&["--merge"]).exits(0);
    assert_eq!(world.read("out/seen"), "it is [redacted]\n");
}

#[test]
fn a_repair_that_holds_one_stays_off_the_branch() {
    for (leak, place) in [
        ("env > debug.out".to_owned(), "debug.out"),
        ("printf '\\0%s' $DB_PASSWORD > dump".to_owned(), "dump"),
        ("env > a; git add a; git commit -qm A; git rm -q a".to_owned(), "into a"),
        ("git commit -q --allow-empty -m $DB_PASSWORD".to_owned(), "a commit's message"),
        ("touch $DB_PASSWORD".to_owned(), "a file's name"),
        (format!("echo {} > key.txt", token("s1")), "key.txt"),
    ] {
        let world = World::sandboxed();
        world.set_env("DB_PASSWORD", PASSWORD);
        let repo = blocked(&world, &format!("{leak}; echo mended > cart.txt"), "");
        let head = repo.head();
        repo.gate(&["--repair"]).says("the repair puts a key").says(place);
        assert_eq!(repo.head(), head);
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn a_repair_cannot_hide_one_in_a_large_file() {
    for leak in ["env".to_owned(), format!("echo {}", token("s1"))] {
        let world = World::sandboxed();
        world.link_program("git-lfs");
        world.set_env("DB_PASSWORD", PASSWORD);
        let repo = blocked(&world, &format!("{leak} > debug.out; echo mended > cart.txt"), "");
        repo.git(&["lfs", "install"]);
        repo.commit(".gitattributes", "*.out filter=lfs\n");
        repo.gate(&["--repair"]).says("decrypted file, into debug.out");
    }
}
