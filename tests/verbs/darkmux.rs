//! Our verbs in the real darkmux.

use std::net::TcpListener;

use super::acp::Agent;
use super::*;

#[test]
#[ignore = "needs DARKMUX_BIN, the path of darkmux 2 or 3"]
fn its_panel_runs_our_verbs_in_each_sessions_worktree() {
    let world = World::new();
    let darkmux = std::env::var_os("DARKMUX_BIN").expect("this test needs DARKMUX_BIN");
    std::os::unix::fs::symlink(darkmux, world.path("bin/darkmux")).unwrap();
    // It needs no model, and must not find this machine's.
    let no_models = TcpListener::bind("127.0.0.1:0").unwrap();
    world.set_env("DARKMUX_LMSTUDIO_URL", format!("http://{}", no_models.local_addr().unwrap()));
    world.set_env("DARKMUX_LMS_BIN", world.path("bin/false"));
    world.set_env("DARKMUX_CHECK_UPDATES", "0");

    let repo = world.repo();
    let [one, two] = ["one", "two"].map(|name| {
        let tree = worktree(&repo, name);
        tree.commit(name, name);
        tree.gate(&[]).exits(0);
        tree
    });
    let installed = repo.gate(&["verb", "install", "--darkmux", "--json"]).exits(0).json();
    let launch = || one.run("darkmux", &["mission", "launch", "gate-status"]);
    launch().exits(1).says("allow");
    for command in installed["commands"].as_array().unwrap() {
        repo.run("sh", &["-c", command.as_str().unwrap()]).exits(0);
    }
    launch().exits(0);

    let mut agent = Agent::start(&world, "darkmux");
    let sessions = [agent.session(&one), agent.session(&two)];
    for (session, name) in sessions.iter().zip(["one", "two"]) {
        agent.prompt(session, "/pr-info");
        let said = agent.next().1;
        assert!(said.contains(&format!("branch {name} -> main")), "{said}");
    }
    let said = agent.approve(&sessions[1], "/pr-merge", &|| ());
    assert!(repo.dir.join("two").exists() && !repo.dir.join("one").exists(), "{said}");
    agent.leave();
}
