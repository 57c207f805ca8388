//! A whole night: what it costs in calls of a model, and in test runs.

use crate::POLICY_PATH;
use crate::support::World;
use crate::table;

const POLICY: &str = "gates: [code-review]
reviewers: {code-review: {run: critic}}
implementer: {run: implementer}
verification: [{name: test, run: check}]
regenerate: [{paths: [deps.lock], run: lock}]
";

const CHANGELOG: &str = "# Changelog\n\n## Unreleased\n\n";

/// It repairs both faults, and resolves a conflict by keeping both sides.
const IMPLEMENTER: &str = r#"echo implementer >> "$WORLD/calls"
if git rev-parse -q --verify MERGE_HEAD; then sed -i '/^[<|=>]\{7\}/d' CHANGELOG.md; lock
else sed -i 's/^broken$/fine/; s/^blocking .*/fine/' change-*; fi"#;

pub fn twenty_branches(world: &World) {
    world.install_critic();
    world.script("implementer", IMPLEMENTER);
    world.script("lock", "ls deps | sed 's/$/ 1.0.0/' > deps.lock");
    world.script("check", r#"echo >> "$WORLD/tests"; ! grep -qs broken change-*"#);
    let repo = world.repo();
    repo.write("CHANGELOG.md", CHANGELOG);
    repo.write("deps.lock", "");
    repo.commit(POLICY_PATH, POLICY);
    let names: Vec<_> = (0..20).map(|number| format!("change-{number}")).collect();
    for (number, name) in names.iter().enumerate() {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.write("CHANGELOG.md", format!("{CHANGELOG}- Add {name}.\n"));
        if [2, 9, 16].contains(&number) {
            repo.write(&format!("deps/{name}"), "");
            repo.run("lock", &[]).exits(0);
        }
        let contents = match number {
            6 => "blocking code-review total\n",
            13 => "broken\n",
            _ => "fine\n",
        };
        repo.commit(name, contents);
    }
    repo.git(&["switch", "--quiet", "main"]);
    let args: Vec<_> =
        ["land", "--repair"].into_iter().chain(names.iter().map(String::as_str)).collect();
    repo.gate(&args).exits(0);
    assert_eq!(repo.git(&["show", "main:CHANGELOG.md"]).matches("- Add change-").count(), 20);
    assert_eq!(repo.git(&["show", "main:deps.lock"]).lines().count(), 3);
    let count = |file| world.read(file).lines().count();
    table::amount("A night of 20 branches: model calls", count("calls"));
    table::amount("A night of 20 branches: test runs", count("tests"));
}
