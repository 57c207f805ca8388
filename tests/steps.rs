//! The loop step by step, as an orchestrating agent drives it.

mod diff_check;
mod outside;
mod refusals;

use serde_json::{Value, json};

use crate::support::{Checkout, World, result};

const TOTAL: &str = "cart.py:total";

/// Drives pull request 12, of which the ledger commands ask no forge.
struct Agent<'a>(Checkout<'a>);

impl<'a> Agent<'a> {
    fn open(world: &'a World, policy: &str) -> Self {
        let agent = Self(world.change(policy));
        agent.step("open", "");
        agent
    }

    #[track_caller]
    fn step(&self, command: &str, flags: &str) -> Value {
        let line = format!("ledger {command} 12 {flags}");
        self.0.gate(&line.split_whitespace().collect::<Vec<_>>()).exits(0).json()
    }

    /// Gives the error, after checking that the ledger is as it was.
    #[track_caller]
    fn refused(&self, command: &str, flags: &str) -> String {
        let log = || self.0.gate_json("log 12", 0);
        let before = log();
        let error = self.0.gate_json(&format!("ledger {command} 12 {flags}"), 2)["error"].take();
        assert_eq!(log(), before);
        error.to_string()
    }

    fn text(&self, command: &str) -> String {
        self.0.gate(&["ledger", command, "12"]).exits(0).stdout
    }

    fn permit(&self, role: &str) -> String {
        let issued = self.step("permit-review", &format!("--role {role} --head {}", self.0.head()));
        issued["review_phase_permit"].as_str().unwrap().to_owned()
    }

    /// Writes a file beside the checkout, and gives its path from there.
    fn file(&self, name: &str, contents: &Value) -> String {
        self.0.world.write(name, contents.to_string());
        format!("../{name}")
    }

    #[track_caller]
    fn review(&self, gate: &str, blockers: &[&str]) -> Value {
        let mut said = result(gate, blockers);
        said["findings"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|it| it["severity"] = json!("medium"));
        let (permit, file) = (self.permit(&format!("{gate}er")), self.file(gate, &said));
        let both = format!("--phase-permit {permit} --result {file}");
        self.step("complete-review", &format!("--role {gate}er {both}"));
        self.step("record", &format!("--gate {gate} --head {} {both}", self.0.head()))
    }

    fn report(&self, keys: &[&str]) -> String {
        let finding = |key| {
            json!({"component": key, "status": "closed",
                   "root_cause": "r", "change": "c", "verification": "v"})
        };
        let findings: Vec<_> = keys.iter().map(finding).collect();
        let report = json!({"schema_version": 1, "head": self.0.head()[..9], "findings": findings});
        format!("--report {}", self.file("report.json", &report))
    }

    fn repair(&self, text: &str) -> Value {
        self.0.commit("cart.py", text);
        self.step("record-repair", &self.report(&[TOTAL]))
    }

    fn decide_security(&self) -> Value {
        self.0.world.write("raw.diff", self.0.git(&["diff", "main...HEAD"]) + "\n");
        let ask = "policy security-gate --source-branch topic --target-branch main --diff-file ../raw.diff";
        let file = self.file("decision.json", &self.0.gate_json(ask, 0));
        self.step("record-security-gate", &format!("--head {} --decision {file}", self.0.head()))
    }
}

#[test]
fn fail_repair_and_clear() {
    let world = World::new();
    let agent = Agent::open(&world, "security_required_when: [password]");
    assert!(agent.text("brief").contains("full-authority"));
    assert_eq!(agent.decide_security()["required_gates"], json!(["code-review", "diff-check"]));
    let failed = agent.review("code-review", &["./Cart.py:total():2"]);
    assert_eq!(failed["accepted_blocking"], json!([TOTAL]));
    assert_eq!((&failed["pr"], &failed["next_action"]), (&json!(12), &json!("review")));
    assert!(agent.text("repair-brief").contains("total([]) raises IndexError."));

    let repaired = agent.repair("password = input()\n");
    assert_eq!(repaired["generation_head"], agent.0.head());
    assert_eq!(repaired["repair_pending_review"], true);
    assert_eq!(repaired["uncertainty_rule"], "advisory-on-doubt");
    assert_eq!(repaired["security_gate_decision"], "missing");
    assert_eq!(agent.decide_security()["security_gate_decision"], "required");

    let passed = agent.review("code-review", &["readme.md:style"]);
    assert_eq!(
        (&passed["claimed_verdict"], &passed["effective_verdict"]),
        (&json!("FAIL"), &json!("PASS"))
    );
    assert_eq!(passed["demoted_to_advisory"], json!(["readme.md:style"]));
    assert_eq!(passed["resolved_this_round"], json!([TOTAL]));
    assert!(agent.refused("complete-repair-review", "").contains("security-review"));
    agent.review("security-review", &[]);
    assert_eq!(agent.step("complete-repair-review", "")["next_action"], "gates-clear");

    let key = json!({"strikes": 1, "status": "resolved", "gates": ["code-review"]});
    assert_eq!(agent.step("status", "")["components"], json!({TOTAL: key}));
    assert_eq!(agent.step("metrics", "")["gates"]["code-review"]["reviews"], 2);
}

#[test]
fn redesign_escalate_and_resume() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    agent.review("code-review", &[TOTAL]);
    agent.repair("patched\n");
    let survived = agent.review("code-review", &[TOTAL]);
    assert_eq!(
        (&survived["next_action"], &survived["redesign_required"]),
        (&json!("redesign"), &json!([TOTAL]))
    );
    agent.refused("repair-brief", "");
    assert_eq!(agent.review("design-review", &[TOTAL])["state"], "redesign");
    assert_eq!(agent.step("redesign", &format!("--key {TOTAL} --verdict PASS"))["state"], "repair");

    agent.repair("redesigned\n");
    let spent = agent.review("code-review", &[TOTAL]);
    assert_eq!(
        (&spent["next_action"], &spent["cap_reached"]),
        (&json!("escalate-human"), &json!(true))
    );
    let handoff = agent.text("handoff");
    assert!(handoff.contains(TOTAL) && handoff.contains("git gate resume 12"), "{handoff}");
    agent.0.commit("cart.py", "mended\n");
    assert!(agent.refused("record-repair", &agent.report(&[TOTAL])).contains("escalate-human"));
    assert_eq!(agent.step("open", "")["state"], "escalate-human");

    agent.0.gate_json("resume 12 --reason understood --yes", 0);
    agent.step("redesign", &format!("--key {TOTAL} --verdict PASS"));
    agent.step("record-repair", &agent.report(&[TOTAL]));
    assert_eq!(agent.review("code-review", &[])["next_action"], "gates-clear");
}

#[test]
fn a_rebind_starts_a_round_and_is_no_way_past_a_blocker() {
    let world = World::new();
    let agent = Agent::open(&world, "gates: [code-review]");
    agent.review("code-review", &[]);
    let head = agent.0.commit("more.py", "more\n");
    let rebound = agent.step("rebind-generation", &format!("--head {head} --reason more"));
    assert_eq!((&rebound["review_generation"], &rebound["fix_cycles"]), (&json!(2), &json!(0)));
    assert_eq!(rebound["next_scope_mode"], "full-authority");

    agent.review("code-review", &[TOTAL]);
    let head = agent.0.commit("cart.py", "mended\n");
    agent.refused("rebind-generation", &format!("--head {head} --reason more"));
}
