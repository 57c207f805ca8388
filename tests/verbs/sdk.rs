//! `git gate acp`, with the protocol's official SDK as the client.

use std::process::Child;

use super::*;

/// A running `editor.py`.
pub(super) struct Editor(Child);

impl Editor {
    pub fn start(world: &World, sessions: &Value) -> Self {
        world.link_program("acp-python");
        let args = ["-c", include_str!("editor.py"), &sessions.to_string()];
        Self(world.at("elsewhere").command("acp-python", &args).spawn().unwrap())
    }

    /// What each session saw.
    pub fn finish(self) -> Value {
        let outcome = Outcome::from(self.0.wait_with_output().unwrap()).exits(0);
        assert_eq!(outcome.stderr, "", "the SDK complained");
        outcome.json()
    }
}

#[test]
#[ignore = "needs acp-python"]
fn sessions_run_at_once_each_in_its_own_worktree() {
    let world = World::new();
    let repo = world.repo();
    add_ask(&repo);
    let other = worktree(&repo, "other");
    let sessions = json!([
        { "cwd": repo.dir, "prompts": ["/ask"], "answer": "reject_once" },
        { "cwd": other.dir, "prompts": ["/ask"], "answer": "allow_once" },
    ]);
    let seen = Editor::start(&world, &sessions).finish();

    let commands = seen[0]["commands"].as_array().unwrap();
    assert!(commands.contains(&json!("ask")) && commands.contains(&json!("gate-status")));
    assert_eq!(seen[0]["dialogs"], json!(["```\nbranch: main\nb:  *2*\n```\n"]));
    assert_eq!(seen[1]["dialogs"], json!(["```\nbranch: other\nb:  *2*\n```\n"]));
    assert_eq!(seen[0]["calls"], json!(["pending", "failed"]));
    assert_eq!(seen[1]["calls"], json!(["pending", "completed"]));
    assert!(!repo.dir.join("acted").exists() && other.dir.join("acted").exists());
}

#[test]
#[ignore = "needs acp-python"]
fn cancel_stops_the_steps_processes_and_the_session_goes_on() {
    let world = World::new();
    let repo = world.repo();
    add_hang(&repo);
    add(&repo, "hello", &[task("a", &[], "echo hello")]);
    let sessions = json!([{ "cwd": repo.dir, "prompts": ["/hang", "/hello"], "cancel_when": world.path("now") }]);
    let editor = Editor::start(&world, &sessions);
    let grandchild = Grandchild::of(&repo);
    world.write("now", "");
    grandchild.ends();

    assert_eq!(editor.finish()[0]["stops"], json!(["cancelled", "end_turn"]));
    assert!(!repo.dir.join("after").exists());
    assert_eq!(outcomes(&repo), json!([[null, false], [null, true]]));
}
