//! A machine on which the sandbox does not work.

use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};

use super::{blocked, set};
use crate::support::World;

/// Linux allows only so many Landlock sandboxes inside each other. This thread uses them all up.
fn without_landlock(test: fn()) {
    let confine = || {
        let rules = Ruleset::default().handle_access(AccessFs::Refer)?.create()?;
        rules.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?.restrict_self()
    };
    let thread = std::thread::spawn(move || {
        assert!((0..100).any(|_| confine().is_err()), "this test needs Landlock");
        test();
    });
    thread.join().unwrap();
}

#[test]
fn verifications_run_and_code_that_a_model_wrote_does_not() {
    without_landlock(|| {
        let world = World::sandboxed();
        set(&world, "test", "touch ~/tested");
        let settings = "verification: [{name: test, run: run-test}]\nreproduce: {run: 'sh $GIT_GATE_REPRODUCTION'}";
        let repo = blocked(&world, "echo > cart.txt", settings);
        repo.commit_on_main("tests/old.sh", "touch ~/reproduced\n");
        repo.gate(&["doctor", "--run"]).says("a reviewer's test needs the sandbox");
        assert!(world.path("home/tested").exists() && !world.path("home/reproduced").exists());

        repo.gate(&[]).exits(1);
        let report = repo.gate_json("land --repair", 2);
        assert_eq!(report["error"]["code"], "no-sandbox");
        repo.follow(&report["error"]["hint"]);
        repo.gate(&["--repair", "--merge"]).exits(0);
    });
}
