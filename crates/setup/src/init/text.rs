//! The text of a first policy.

use git_gate_core::policy::Vendor;
use git_gate_core::text::{list, wire_name};

use super::{Detected, Written};

pub(super) fn policy(Written { default_branch, agents, detected, .. }: &Written) -> String {
    let Detected { tests, setup, keep, lock_files, rules_docs } = detected;
    // A JSON string is a YAML string, whatever git allows in a name.
    let branch = serde_json::json!(default_branch);
    let mut sections = vec![
        format!(
            "# The policy of git gate. It is read from the default branch, so no change can weaken it.\n\
             # Check an edit with `git gate policy validate`; `git gate schema policy` has every key.\n\
             schema_version: 1\n\
             integration_branch: {branch}\n"
        ),
        format!("gates: [diff-check, code-review, security-review]\n{}", reviewers(agents)),
        "# A change whose paths or lines hold none of these skips security-review. Or: always\n\
         security_required_when: [auth, password, secret, token, crypt, payment, migrations/, \
         \"*.sql\", workflows/]\n"
            .to_owned(),
        "max_repair_cycles: 2  # then a person decides\n\
         on_rebase: keep       # a clean rebase keeps its review\n"
            .to_owned(),
        verification(tests),
    ];
    let lists = [
        ("setup", setup, "Runs first in each worktree."),
        ("keep", keep, "Survives a worktree's reset."),
        ("summarize_paths", lock_files, "Reviewers get a diffstat of these, in place of the diff."),
        ("rules_docs", rules_docs, "Every reviewer is given these."),
    ];
    let lists = lists.into_iter().filter(|(_, entries, _)| !entries.is_empty());
    sections
        .extend(lists.map(|(key, entries, why)| format!("# {why}\n{key}: [{}]\n", list(entries))));
    sections.push(
        "# On a forge, every reported check must pass, and there must be one. With no CI:\n\
         # ci: none\n"
            .to_owned(),
    );
    sections.join("\n")
}

fn reviewers(agents: &[Vendor]) -> String {
    let presets: Vec<_> =
        agents.iter().map(|it| format!("{{preset: {}}}", wire_name(it))).collect();
    let Some(first) = presets.first() else {
        return "# No agent CLI was found, so these are reviewed from outside. For the gate to run one,\n\
                # write {preset: claude}, {preset: codex}, {preset: gemini} or {run: my-reviewer}.\n\
                reviewers:\n  code-review: {desktop: true}\n  security-review: {desktop: true}\n"
            .to_owned();
    };
    // Where there is a second vendor, it goes first in the other roles.
    let others = list(presets.iter().cycle().skip(1).take(presets.len()));
    format!(
        "# In a list, the next is tried after an error, never after a FAIL.\n\
         reviewers:\n  code-review: [{}]\n  security-review: [{others}]\n  design-review: [{others}]\n\
         implementer: {first}  # works under --repair\n",
        list(&presets)
    )
}

fn verification(tests: &[&str]) -> String {
    if tests.is_empty() {
        return "# No test command was found. One given here must pass on the tree that would land.\n\
                # verification: [{name: test, run: make test}]\n"
            .to_owned();
    }
    let step = |run: &&str| {
        let program = run.trim_start_matches("./").split(' ').next();
        let name = program.filter(|_| tests.len() > 1).unwrap_or("test");
        format!("  - {{name: {name}, run: {run}}}\n")
    };
    let steps: String = tests.iter().map(step).collect();
    format!(
        "# Must pass on the tree that would land.\nverification:\n{steps}\
         # Must pass before the implementer's repair is taken.\nself_check:\n{steps}"
    )
}
