//! The text of a first policy.

use git_gate_core::policy::Vendor;
use git_gate_core::text::{list, wire_name};

use super::kinds::Setup;
use super::lock_files::LockFile;
use super::projects::Project;
use super::{Detected, Written};

pub(super) fn policy(Written { default_branch, agents, detected, .. }: &Written) -> String {
    let Detected { keep, lock_files, rules_docs, .. } = detected;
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
        "max_repair_cycles: 2    # then a person decides\n\
         on_rebase: keep         # a clean rebase keeps its review\n"
            .to_owned(),
        verification(detected),
    ];
    sections.extend(setup(&detected.projects));
    sections.extend(regenerate(&detected.locks));
    let lists = [
        ("keep", keep, "Survives a worktree's reset."),
        ("summarize_paths", lock_files, "Reviewers get a diffstat of these, in place of the diff."),
        ("rules_docs", rules_docs, "Every reviewer is given these."),
    ];
    let lists = lists.into_iter().filter(|(_, entries, _)| !entries.is_empty());
    sections.extend(lists.map(|(key, entries, why)| {
        format!("# {why}\n{key}: [{}]\n", list(entries.iter().map(|it| yaml(it))))
    }));
    sections.extend(detected.reproduce.as_deref().map(reproduce));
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
                # write {preset: claude}, {preset: codex}, {acp: my-agent} or {run: my-reviewer}.\n\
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

fn verification(Detected { tests, left_out, projects, .. }: &Detected) -> String {
    let left_out = left_out
        .iter()
        .map(|it| format!("# Left out, since {} is not installed: {}\n", it.missing, it.test));
    let left_out: String = left_out.collect();
    if tests.is_empty() {
        return left_out
            + "# No test is run. A command given here must pass on the tree that would land.\n\
               # verification: [{name: test, run: make test}]\n";
    }
    let step = |(run, project): (&String, Option<&Project>)| {
        let name = project.filter(|_| tests.len() > 1).map_or("test".to_owned(), Project::name);
        format!("  - {{name: {}, run: {}}}\n", yaml(&name), yaml(run))
    };
    let steps: String =
        tests.iter().enumerate().map(|(n, run)| step((run, projects.get(n)))).collect();
    format!(
        "{left_out}# Must pass on the tree that would land.\nverification:\n{steps}\
         # Must pass before the implementer's repair is taken.\nself_check:\n{steps}"
    )
}

fn setup(projects: &[Project]) -> Option<String> {
    let step = |Setup { run, inputs }: &Setup| match inputs.as_slice() {
        [] => format!("  - {}\n", yaml(run)),
        inputs => format!(
            "  - {{run: {}, inputs: [{}]}}\n",
            yaml(run),
            list(inputs.iter().map(|it| yaml(it)))
        ),
    };
    let steps: String =
        projects.iter().filter_map(|it| it.build.setup.as_ref()).map(step).collect();
    let why = "Runs first in each worktree. With `inputs`, again only when those files change.";
    (!steps.is_empty()).then(|| format!("# {why}\nsetup:\n{steps}"))
}

fn regenerate(locks: &[LockFile]) -> Option<String> {
    let rule = |it: &LockFile| {
        format!("  - {{paths: [{}], run: {}}}\n", yaml(&it.pattern), yaml(&it.regenerate))
    };
    let rules: String = locks.iter().map(rule).collect();
    let why =
        "Where one of these files conflicts, its command writes it again from the base's version.";
    (!rules.is_empty()).then(|| format!("# {why}\nregenerate:\n{rules}"))
}

fn reproduce(run: &str) -> String {
    format!(
        "# With this, reviewers prove a blocker by a test, and it closes only when that test passes.\n\
         # Such a test runs in the sandbox, and cannot read your keys.\n\
         reproduce: {{run: '{run}', timeout: 5m}}\n"
    )
}

/// Quoted only where YAML needs that. A JSON string is a YAML string.
fn yaml(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " ./_-&".contains(c);
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
        && text.chars().all(is_plain);
    if is_plain { text.to_owned() } else { serde_json::json!(text).to_string() }
}
