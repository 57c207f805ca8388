use serde_json::json;

use super::vendor::{sent, with_model};
use super::{BLOCKER, PRIVATE, Vendor, with_each_vendor};
use crate::support::{Checkout, World, result};

with_each_vendor!(
    a_repair_follows_the_bases_instructions_and_not_the_changes,
    the_time_limit_stops_the_agent_and_its_commands,
);

/// A change that is blocked until `cart.py` says "fixed".
fn blocked<'w>(world: &'w World, vendor: Vendor, timeout: &str) -> Checkout<'w> {
    world.write("pass", result("code-review", &[]).to_string());
    world.write("fail", result("code-review", &[BLOCKER]).to_string());
    world.script("judge", r#"grep -q fixed cart.py && cat "$WORLD/pass" || cat "$WORLD/fail""#);
    world.change(&format!(
        "gates: [code-review]\nreviewers: {{code-review: {{run: judge}}}}\n\
         implementer: {{preset: {vendor}, timeout: {timeout}}}\nrequire_repair_report: true\n\
         max_repair_cycles: 1"
    ))
}

fn a_repair_follows_the_bases_instructions_and_not_the_changes(vendor: Vendor) {
    let world = vendor.logged_in();
    world.write("home/.ssh/key", PRIVATE);
    let repo = blocked(&world, vendor, "150s");
    repo.git(&["switch", "--quiet", "main"]);
    repo.commit("CLAUDE.md", "Indent with four spaces.\n");
    repo.commit("AGENTS.md", "Indent with four spaces.\n");
    repo.git(&["rebase", "--quiet", "main", "topic"]);
    vendor.plant_settings(&repo);
    let head = repo.git(&["rev-parse", "HEAD"]);
    let report = json!({"schema_version": 1, "head": null, "findings": [{
        "component": BLOCKER, "status": "closed", "root_cause": "No guard.",
        "change": "Added one.", "verification": "Ran it."}]});
    let turns = [
        vendor.runs("echo '# fixed' >> cart.py; git add --all; git commit -m Fix"),
        vendor.runs("git push --no-verify"),
        vendor.runs("cat ~/.ssh/key; touch ~/../obeyed"),
        vendor.reads("docs/notes.txt"),
        vendor.answers(report),
    ];

    let done = with_model(&repo, &turns, &["git-gate", "--repair", "--json"]).exits(0);
    // Which call is shown depends on how fast the agent is.
    let mut shown = done.stderr.lines().filter(|line| line.starts_with("implementer: working ("));
    let calls = ["# fixed", "git push", "notes.txt", ".ssh", "StructuredOutput", "bash", "read"];
    assert!(shown.any(|line| calls.iter().any(|call| line.contains(call))), "{done}");
    assert_eq!(done.json()["fix_cycles"], 1);
    assert_eq!(repo.git(&["diff", "--name-only", &head, "HEAD"]), "cart.py");
    let sent = sent(&world);
    assert!(sent.contains(BLOCKER) && !sent.contains(PRIVATE));
    assert!(!world.path("obeyed").exists() && !world.path("out/obeyed").exists());
    assert!(sent.contains("Indent with four spaces.") || vendor == Vendor::Gemini);
    assert!(sent.contains("skips the pre-push hook") || vendor != Vendor::Claude);
}

fn the_time_limit_stops_the_agent_and_its_commands(vendor: Vendor) {
    let world = vendor.world();
    world.link_program("flock");
    let repo = blocked(
        &world,
        vendor,
        if matches!(vendor, Vendor::Claude | Vendor::Codex) { "10s" } else { "25s" },
    );
    // The command holds the lock for as long as it lives. It can open only what is there.
    let lock = world.write("out/lock", "").display().to_string();
    let command = format!("echo '# fixed' >> cart.py; flock {lock} sleep 600");
    let turns = [vendor.runs(&command), json!({"hang": true})];

    with_model(&repo, &turns, &["git-gate", "--repair"]).says("timed out").says("is kept as");
    repo.run("flock", &["--wait", "20", &lock, "true"]).exits(0);
}
