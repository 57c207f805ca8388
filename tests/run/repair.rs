//! `--repair`: the implementer, the design review, and the caps that end the loop.

use serde_json::json;

use super::{BOTH, CODE, FLAWED};
use crate::support::{Checkout, World, result};

/// Asked for a plan, it prints `$WORLD/plans` as it grows. Otherwise it runs the test's `mend`.
const IMPLEMENTER: &str = r#"
if [ -n "$GIT_GATE_PLAN" ]; then
    cat > "$WORLD/plan-request"; echo planner >> "$WORLD/calls"
    echo "Step $$." >> "$WORLD/plans"; cat "$WORLD/plans"
else
    cat > "$WORLD/brief"; echo implementer >> "$WORLD/calls"; . "$WORLD/mend"
fi"#;

/// Passes a plan of two steps or more.
const ARCHITECT: &str = r#"echo architect >> "$WORLD/calls"
if [ "$(grep -o 'Step [0-9]*\.' | sort -u | wc -l)" -ge 2 ]; then cat "$WORLD/pass"; else cat "$WORLD/fail"; fi"#;

const DESIGNED: &str = "  design-review: {run: architect}\n";

fn flawed<'a>(world: &'a World, gates: &[&str], settings: &str, mend: &str) -> Checkout<'a> {
    world.script("implementer", IMPLEMENTER);
    world.script("architect", ARCHITECT);
    world.write("pass", result("design-review", &[]).to_string());
    world.write("fail", result("design-review", &["cart.txt:total"]).to_string());
    world.write("mend", mend);
    let repo = world.criticised(gates, &format!("{settings}\nimplementer: {{run: implementer}}"));
    repo.commit("cart.txt", FLAWED);
    repo
}

fn count(calls: &[String], who: &str) -> usize {
    calls.iter().filter(|call| *call == who).count()
}

#[test]
fn one_command_repairs_and_merges() {
    let world = World::new();
    let report = r#"{"schema_version": 1, "findings": [{"component": "cart.txt:total",
        "status": "closed", "root_cause": "r", "change": "c", "verification": "v"}]}"#;
    let mend = format!("echo mended > cart.txt; echo '{report}' > \"$GIT_GATE_REPORT\"");
    let repo = flawed(&world, BOTH, "require_repair_report: true", &mend);
    let found = "blocking security-review total\nadvisory code-review naming\n";
    let blocked = repo.commit("cart.txt", format!("{FLAWED}{found}"));
    repo.write("README.md", "work in progress\n");

    assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 1);
    assert_eq!(repo.git(&["rev-parse", "main^2^"]), blocked);
    assert_eq!(world.read("repo/cart.txt"), "mended\n");
    assert_eq!(repo.git(&["status", "--porcelain"]), " M README.md");
    assert_eq!(count(&world.take_calls(), "implementer"), 1);
    let brief = world.read("brief");
    assert!(BOTH.iter().all(|gate| brief.contains(&format!("{gate} saw total fail."))));
    assert!(!brief.contains("naming is wrong"), "advisories never widen a repair");
}

#[test]
fn a_survivor_is_repaired_only_after_its_plan_has_passed() {
    let world = World::new();
    let mend = r#"if grep -q 'Step [0-9]' "$WORLD/brief"; then echo mended > cart.txt
        else echo patched >> cart.txt; fi"#;
    let repo = flawed(&world, CODE, DESIGNED, mend);
    assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 2);
    assert_eq!(
        world.read("calls").replace('\n', " "),
        "code-review implementer code-review planner architect planner architect \
         implementer code-review "
    );
    assert!(world.read("plan-request").contains("total([]) raises IndexError."));
}

#[test]
fn the_loop_ends_when_every_round_finds_something_new() {
    let world = World::new();
    let mend = r#"echo "blocking code-review bug$GIT_GATE_ROUND critical" > cart.txt"#;
    let repo = flawed(&world, CODE, "", mend);
    repo.gate(&["--repair", "--merge"]).exits(4).says("2 of 2").says("cart.txt:bug2");
    assert_eq!(count(&world.take_calls(), "implementer"), 2);
    repo.gate(&["--repair"]).exits(4);
    assert!(world.take_calls().is_empty());

    world.write("mend", "echo mended > cart.txt");
    repo.gate_json("resume --reason understood --yes", 0);
    assert_eq!(repo.gate_json("--repair --merge", 0)["fix_cycles"], 3);
}

#[test]
fn the_loop_ends_when_no_plan_passes() {
    let world = World::new();
    let settings = format!("{DESIGNED}max_design_rounds: 3");
    let repo = flawed(&world, CODE, &settings, "echo patched >> cart.txt");
    world.write("pass", world.read("fail"));
    repo.gate(&["--repair"]).exits(4).says("3 design reviews failed");
    let calls = world.take_calls();
    assert_eq!((count(&calls, "architect"), count(&calls, "implementer")), (3, 1));
}

#[test]
fn the_loop_ends_when_a_tool_is_never_satisfied() {
    let world = World::new();
    let repo = flawed(&world, CODE, "", "echo patched >> cart.test.js");
    repo.commit("cart.test.js", format!("it.{}('adds', () => {{}})\n", "only"));
    assert_eq!(repo.gate_json("--repair", 1)["fix_cycles"], 0);
    assert_eq!(world.take_calls(), ["implementer"; 2]);
}

#[test]
fn a_bad_repair_is_never_delivered() {
    for (mend, exit, why) in [
        ("true", 1, "changed nothing"),
        ("echo mended > cart.txt; git commit -qa --amend --no-edit", 1, "rewrote history"),
        ("echo mended > cart.txt; touch litter", 1, "the self-check tidy"),
        ("echo mended > cart.txt; echo {} > \"$GIT_GATE_REPORT\"", 2, "schema_version"),
        ("echo mended > cart.txt; exit 9", 2, "(the repair is kept as refs/gate/repairs/"),
    ] {
        let world = World::new();
        let repo = flawed(&world, CODE, "self_check: [{name: tidy, run: test ! -f litter}]", mend);
        let head = repo.head();
        repo.gate(&["--repair", "--merge"]).exits(exit).says(why);
        assert_eq!((repo.head(), &repo.gate_json("status", 0)["fix_cycles"]), (head, &json!(0)));
        assert_eq!(count(&world.take_calls(), "implementer"), 2, "{mend}");
    }
}

#[test]
fn a_repair_never_overwrites_uncommitted_work() {
    let world = World::new();
    let meanwhile = r#"echo "my own fix, not yet committed" > "$WORLD/repo/cart.txt""#;
    let repo = flawed(&world, CODE, "", &format!("echo mended > cart.txt; {meanwhile}"));
    repo.git(&["worktree", "add", "--quiet", "../base", "main"]);
    let base = world.at("base");
    let error = &base.gate_json("run topic --repair", 2)["error"];
    assert_eq!(world.read("repo/cart.txt"), "my own fix, not yet committed\n");
    repo.gate(&[]).exits(1).says("uncommitted edits");

    // The hint is followed where it was printed, which is a checkout of the base.
    let kept = repo.git(&["for-each-ref", "--format=%(objectname)", "refs/gate/repairs"]);
    let main = base.head();
    repo.git(&["stash", "--quiet"]);
    base.follow(&error["hint"]);
    assert_eq!((repo.head(), base.head()), (kept, main));
    repo.gate(&[]).exits(0);
}

#[test]
fn a_branch_in_the_middle_of_a_rebase_is_not_moved() {
    let world = World::new();
    let repo = flawed(&world, CODE, "", "echo mended > cart.txt");
    let stop_rebasing = || repo.run("git", &["rebase", "--exec", "false", "HEAD^"]).exits(1);
    stop_rebasing();
    let error = &repo.gate_json("run topic --repair", 2)["error"];
    assert!(error["message"].as_str().unwrap().contains("rebase"), "{error}");
    repo.git(&["rebase", "--abort"]);
    repo.git(&["switch", "--quiet", "main"]);
    assert_eq!(count(&world.take_calls(), "implementer"), 0);
    repo.gate(&["run", "topic", "--repair"]).exits(0);
    assert_eq!(repo.git(&["show", "topic:cart.txt"]), "mended");

    repo.git(&["switch", "--quiet", "main"]);
    let main = repo.head();
    stop_rebasing();
    repo.gate(&["run", "topic", "--merge"]).exits(2).says("middle of a rebase");
    assert_eq!(repo.git(&["rev-parse", "main"]), main);
    repo.git(&["rebase", "--continue"]);
    repo.gate(&["run", "topic", "--merge"]).exits(0);
}

#[test]
fn a_repair_leaves_alone_a_file_whose_line_endings_git_would_mend() {
    let world = World::new();
    let repo = flawed(&world, CODE, "", "echo mended > cart.txt");
    repo.commit("old.txt", "saved on Windows\r\n");
    repo.write(".gitattributes", "*.txt text eol=lf\n");
    repo.git(&["add", ".gitattributes"]);
    repo.git(&["commit", "--quiet", "--message", "Use LF"]);
    repo.gate(&["--repair"]).exits(0);
    assert_eq!(repo.git(&["diff", "--name-only", "HEAD^", "HEAD"]), "cart.txt");
}

#[test]
fn a_users_plan_is_judged_once() {
    let world = World::new();
    let repo = flawed(&world, CODE, DESIGNED, "");
    repo.gate(&[]).exits(1);
    repo.commit("cart.txt", format!("{FLAWED}patched\n"));
    repo.gate(&[]).exits(3).says("--plan FILE");
    repo.commit("cart.txt", "mended\n");
    repo.gate(&["--merge"]).exits(3);

    world.write("plan.md", "Step 1.\n");
    repo.gate(&["--plan", "../plan.md"]).exits(3).says("total([]) raises IndexError.");
    assert_eq!(repo.gate_json("", 3)["design_objections"][0]["title"], "An empty cart crashes");
    world.write("plan.md", "\u{feff}Step 1.\r\n");
    assert_eq!(repo.gate_json("--plan ../plan.md", 2)["error"]["code"], "plan-judged");
    world.write("plan.md", "Step 1.\nStep 2.\n");
    assert_eq!(repo.gate_json("--plan ../plan.md --merge", 0)["fix_cycles"], 2);
}

#[test]
fn with_no_design_reviewer_the_printed_command_goes_on() {
    let world = World::new();
    let repo = flawed(&world, CODE, "", "echo patched >> cart.txt");
    let stopped = repo.gate_json("--repair", 3);
    repo.run("sh", &["-c", stopped["next_command"].as_str().unwrap()]).exits(0);
    world.write("mend", "echo mended > cart.txt");
    repo.gate(&["--repair"]).exits(0);
}

#[test]
fn a_repair_has_every_new_file_and_none_of_setups_or_keeps() {
    let world = World::new();
    let settings = "keep: [target]\nsetup: [mkdir -p tests/out && touch tests/out/made]";
    let mend = "echo mended > cart.txt; mkdir -p target src/target\n\
                touch target/built src/target/arm.rs tests/new.py";
    let repo = flawed(&world, CODE, settings, mend);
    repo.gate(&["--repair"]).exits(0);
    let changed = repo.git(&["diff", "--name-only", "HEAD^", "HEAD"]);
    assert_eq!(changed, "cart.txt\nsrc/target/arm.rs\ntests/new.py");

    repo.commit("cart.txt", FLAWED);
    repo.gate(&["--repair"]).exits(0);
    assert_eq!(repo.git(&["for-each-ref", "refs/gate/repairs"]), "");
}
