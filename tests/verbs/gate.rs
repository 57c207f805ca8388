//! The operator gate on a terminal.

use std::io::Write;
use std::process::{Command, Stdio};

use super::*;

fn typing(mut command: Command, keys: &str) -> Outcome {
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut keyboard = child.stdin.take().unwrap();
    // The program may be gone, having read nothing.
    let _ = keyboard.write_all(keys.as_bytes());
    in_time(|| child.wait_with_output().unwrap()).into()
}

#[test]
fn with_no_terminal_it_declines_even_a_piped_yes() {
    let world = World::new();
    let repo = world.repo();
    add_ask(&repo);
    let declined = typing(repo.command("git-gate", &["verb", "run", "ask"]), "y\n");
    assert_eq!(declined.exits(1).says("branch: main\nb:  *2*\n").says("declined").stdout, "");
    assert!(!repo.dir.join("acted").exists());
    assert_eq!(outcomes(&repo), json!([[false, false]]));
}

#[test]
#[ignore = "needs script, of util-linux"]
fn on_a_terminal_it_shows_the_facts_and_only_yes_approves() {
    let world = World::new();
    world.link_program("script");
    let repo = world.repo();
    add_ask(&repo);
    for (keys, code) in [("n\n", 1), ("\n", 1), ("yeah\n", 1), ("Y\n", 0)] {
        let terminal = repo.command("script", &["-qec", "git gate verb run ask", "/dev/null"]);
        typing(terminal, keys).exits(code).says("branch: main\r\nb:  *2*\r\n").says("[y/N]");
        assert_eq!(repo.dir.join("acted").exists(), code == 0);
    }
    let declined = json!([false, false]);
    assert_eq!(outcomes(&repo), json!([declined, declined, declined, [true, true]]));
}
