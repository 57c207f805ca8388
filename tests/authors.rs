//! An author does not judge itself.

use crate::support::{Checkout, Outcome, World, result};

const FLAWED: &str = "blocking code-review total\n";

/// Every way to a person's decision that needs no more than a blocked branch.
const DECISIONS: [&str; 14] = [
    "dismiss topic --reason mine --yes",
    "dismiss topic --reason mine",
    "resume topic --reason mine --yes",
    "close topic --reason mine --yes",
    "skip topic --gate code-review --reason mine --yes",
    "run topic --merge --approval dba",
    "land topic --approval dba",
    "merge topic --approval dba",
    "--trust-fork",
    "land topic --trust-fork",
    "verify topic --trust-fork",
    "self-check --trust-fork",
    "pr approve topic",
    "ledger record topic --trust-fork --gate code-review --result r --head $(git rev-parse HEAD) \
     --phase-permit 00000000000000000000000000000000",
];

fn shell(repo: &Checkout, line: &str) -> Outcome {
    repo.run("sh", &["-c", line])
}

fn blocked<'a>(world: &'a World, settings: &str) -> Checkout<'a> {
    let repo = world.criticised(&["code-review"], settings);
    repo.commit("cart.py", FLAWED);
    repo.gate(&[]).exits(1);
    repo
}

#[test]
fn a_verdict_is_typed_in_only_for_a_gate_that_names_no_program() {
    for (reviewers, exit) in [
        ("reviewers: {code-review: {run: critic}}", 2),
        ("reviewers: {code-review: {run: critic}}\noutside_reviews: true", 0),
        ("reviewers: {code-review: {desktop: true}}", 0),
        ("", 0),
    ] {
        let world = World::new();
        let repo = world.change(&format!("gates: [code-review]\n{reviewers}"));
        world.set_env("CLAUDECODE", "1");
        world.write("result", result("code-review", &[]).to_string());
        repo.gate_json("ledger open", 0);
        let issued = repo.gate(&[
            "ledger",
            "permit-review",
            "--role",
            "code-review",
            "--head",
            &repo.head(),
        ]);
        assert_eq!(issued.stderr.contains("will refuse"), exit == 2, "{issued}");
        let permit = issued.json()["review_phase_permit"].take();
        let complete = format!(
            "git gate ledger complete-review --role code-review --phase-permit {permit} --result ../result"
        );
        shell(&repo, &format!("GIT_GATE_RUN=a {complete} --json")).exits(2).says("inside-a-gate");
        shell(&repo, &complete).exits(exit);
    }
}

#[test]
fn a_coding_agent_is_told_to_ask_its_user() {
    let world = World::new();
    let repo = blocked(&world, "");
    let before = repo.gate_json("log", 0);
    let refused = |variable: &str, line: &str| {
        let said = shell(&repo, &format!("{variable}=1 git gate {line} --json"));
        said.exits(2).says("person-only").says(variable).says("ask your user");
    };
    DECISIONS.iter().for_each(|line| refused("CLAUDECODE", line));
    for variable in ["CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "COPILOT_CLI", "OPENCODE"] {
        refused(variable, DECISIONS[0]);
    }
    assert_eq!(repo.gate_json("log", 0), before);

    shell(&repo, "CLAUDECODE=1 git gate status --config .orchestration/config.yaml").exits(0);
    shell(&repo, "CLAUDECODE=1 git gate escalate --reason unsure").exits(0);
    refused("CLAUDECODE", "pr resume --shown \"$(git gate pr info)\"");
    shell(&repo, "CLAUDECODE=0 git gate resume --reason seen --yes").exits(0);
}

#[test]
fn a_coding_agent_passes_no_design_in_place_of_its_reviewer() {
    let world = World::new();
    let repo = blocked(&world, "  design-review: {run: critic}");
    repo.commit("cart.py", format!("{FLAWED}still\n"));
    repo.gate(&[]).exits(3);
    world.set_env("CLAUDECODE", "1");
    let pass = "ledger redesign --key cart.py:total --verdict PASS --yes";
    assert_eq!(repo.gate_json(pass, 2)["error"]["code"], "person-only");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_person_at_a_terminal_decides_whatever_the_variables() {
    let world = World::new();
    world.link_program("script");
    let repo = blocked(&world, "");
    world.set_env("CLAUDECODE", "1");
    repo.gate_json("escalate --reason unsure", 0);
    repo.gate_json("verb allow gate-resume", 0);
    for line in ["verb run gate-resume", "dismiss --reason intended"] {
        shell(&repo, &format!("echo y | script -qec 'git gate {line}' /dev/null")).exits(0);
    }
    assert_eq!(repo.gate_json("status", 0)["state"], "gates-clear");
}

#[test]
fn no_program_that_the_gate_starts_decides_or_chooses_the_policy() {
    let world = World::new();
    let weak = "--config $WORLD/weak.yaml";
    world.write("weak.yaml", "gates: [diff-check]");
    let (land, run) = (format!("land {weak}"), format!("{weak} --merge"));
    let tries = DECISIONS.into_iter().chain([land.as_str(), run.as_str()]);
    let tries: String = tries.map(|line| format!("git gate {line} --json\n")).collect();
    world.script(
        "meddle",
        &format!("{{\n{tries}git gate policy validate {weak}\n}} > $WORLD/said-$1"),
    );
    world.write("before-code-review", "meddle reviewer");
    world.script("fix", "meddle implementer; echo fixed > cart.py");
    let repo = world.criticised(
        &["code-review"],
        "implementer: {run: fix}\n\
         setup: [meddle setup]\nverification: [{name: test, run: meddle test}]",
    );
    repo.git(&["config", "gate.notify", "meddle notify"]);
    world.script("../repo/.git/hooks/commit-msg", "meddle hook");
    repo.write("cart.py", FLAWED);
    repo.git(&["commit", "--quiet", "--no-verify", "--all", "--message", "Add a flaw"]);
    repo.gate(&["--repair", "--merge"]).exits(0);
    for program in ["reviewer", "implementer", "setup", "test", "hook", "notify"] {
        let said = world.read(&format!("said-{program}"));
        assert_eq!(said.matches("inside-a-gate").count(), DECISIONS.len() + 2, "{program}: {said}");
        assert!(said.contains("weak.yaml is valid"), "{program}: {said}");
    }
}

#[test]
fn a_projects_tests_may_decide_in_a_repository_of_their_own() {
    let world = World::new();
    world.write("weak.yaml", "gates: [diff-check]");
    world.script(
        "try",
        r#"cd "$(mktemp -d)" && git "$@" --quiet . || exit
        git switch -qC main && git commit -q --allow-empty -m Start
        git switch -qc work && echo a > a && git add a && git commit -qm Add
        git gate --config "$WORLD/weak.yaml" >&2; configured=$?
        git gate close --reason test --yes >&2; echo "$configured $?" >> "$WORLD/exits""#,
    );
    let steps = "try init; try clone $WORLD/repo; try clone --depth 1 file://$WORLD/repo";
    let repo =
        world.criticised(&["code-review"], &format!("verification: [{{name: t, run: '{steps}'}}]"));
    world.write("before-code-review", "try init");
    world.set_env("CLAUDECODE", "1");
    repo.gate(&[]).exits(0);
    assert_eq!(world.read("exits"), "2 2\n0 0\n2 2\n2 2\n");
}

#[test]
fn a_coding_agent_does_not_replace_the_policy() {
    let world = World::new();
    let repo = blocked(&world, "");
    world.write("weak.yaml", "gates: [diff-check]");
    repo.git(&["branch", "copy", "main"]);
    let (main, before) = (repo.git(&["rev-parse", "main"]), repo.gate_json("log", 0));
    world.set_env("CLAUDECODE", "1");
    let set = |key: &str, value: &str| {
        format!(
            "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0={key} GIT_CONFIG_VALUE_0={value} git gate land"
        )
    };
    for line in [
        "git gate land topic --config ../weak.yaml",
        "git gate --config ../weak.yaml",
        "git gate ledger open --config ../weak.yaml",
        "git -c gate.policy=../weak.yaml gate --merge",
        &set("gate.policy", "../weak.yaml"),
        &set("gate.defaultBranch", "copy"),
    ] {
        shell(&repo, line).exits(2).says("ask your user");
    }
    assert_eq!((repo.git(&["rev-parse", "main"]), repo.gate_json("log", 0)), (main, before));

    repo.gate(&["status", "--config", "../weak.yaml"]).exits(0);
    repo.commit("cart.py", "repaired\n");
    repo.gate(&["--merge", "--config", ".orchestration/config.yaml"]).exits(0);
}

#[test]
fn a_coding_agent_may_bring_a_policy_where_there_is_none_but_not_swap_it_after_a_fail() {
    let world = World::new();
    world.install_critic();
    world.write("own.yaml", "gates: [code-review]\nreviewers: {code-review: {run: critic}}");
    world.write("weak.yaml", "gates: [diff-check]");
    let repo = world.repo();
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.commit("cart.py", FLAWED);
    world.set_env("CLAUDECODE", "1");
    repo.gate(&["--config", "../own.yaml"]).exits(1);
    for branch in ["topic", "other"] {
        repo.git(&["switch", "--quiet", "--force-create", branch]);
        repo.gate(&["--merge", "--config", "../weak.yaml"]).exits(2).says("ask your user");
    }
    repo.git(&["switch", "--quiet", "topic"]);
    repo.commit("cart.py", "repaired\n");
    repo.gate(&["--merge", "--config", "../own.yaml"]).exits(0);
}
