//! `land --watch` over many changes, and then with nothing to do.

use std::time::Duration;

use crate::support::World;
use crate::{POLICY, start_change, table};

const AT_ONCE: usize = 20;

pub fn a_thousand_changes(world: &World) {
    let repo = world.repo();
    start_change(&repo, &format!("{POLICY}verification: [{{name: test, run: 'true'}}]\n"));
    repo.git(&["clone", "--quiet", "--bare", ".", "../origin.git"]);
    repo.git(&["remote", "add", "--fetch", "origin", "../origin.git"]);
    // It stays open, so that the run has a reason to look at the remote.
    repo.gate(&["submit"]).exits(0);
    repo.gate(&["escalate", "--reason", "It waits for a person"]).exits(0);
    let script = r#"exec git-gate land --watch --delete-branch --verbose 2> "$WORLD/told""#;
    let mut watch = repo.command("sh", &["-c", script]).spawn().unwrap();
    for landed in (AT_ONCE..=1000).step_by(AT_ONCE) {
        let names = Vec::from_iter((0..AT_ONCE).map(|it| format!("change-{}", landed - it)));
        for (file, name) in names.iter().enumerate() {
            repo.git(&["switch", "--quiet", "--create", name, "main"]);
            repo.commit(&format!("file-{file}"), name);
        }
        repo.git(&["switch", "--quiet", "topic"]);
        repo.gate_json(&format!("submit {}", names.join(" ")), 0);
        names.iter().for_each(|it| world.await_text("told", &format!("{it}: merged")));
        if landed == 100 || landed % 200 == 0 {
            let status = std::fs::read_to_string(format!("/proc/{}/status", watch.id())).unwrap();
            let resident = status.lines().find_map(|it| it.strip_prefix("VmRSS:")).unwrap();
            table::amount(
                &format!("`land --watch`: memory after {landed} changes"),
                resident.trim(),
            );
        }
    }
    let started_after = |seconds| {
        std::thread::sleep(Duration::from_secs(seconds));
        world.read("told").matches(", exited with").count()
    };
    let before = started_after(2);
    table::amount("`land --watch`: processes in two idle minutes", started_after(120) - before);
    watch.kill().and_then(|()| watch.wait()).unwrap();
}
