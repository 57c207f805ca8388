//! Which of a linter's findings the change caused, with the real ruff, bandit and ESLint.

use serde_json::{Value, json};

use crate::support::{Checkout, World};

const RUFF: &str = "ruff check --select F --output-format sarif --no-fix --no-cache";
const UNSAFE: &str = "import hashlib\nhashlib.md5(b'')\n";

/// A repository with these files and this linter on `main`, on an empty branch `topic`.
fn project<'a>(world: &'a World, command: &str, files: &[(&str, &str)]) -> Checkout<'a> {
    let repo = world.repo();
    files.iter().for_each(|(path, contents)| repo.write(path, contents));
    let policy =
        json!({"gates": ["lint"], "reviewers": {"lint": {"run": command, "format": "sarif"}}});
    repo.commit(".orchestration/config.yaml", policy.to_string());
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo
}

/// Each blocker of a run that must block, as `path:line title`.
#[track_caller]
fn blockers(repo: &Checkout<'_>) -> Vec<String> {
    let report = repo.gate(&["--json"]).exits(1).json();
    let outline = |it: &Value| {
        let (at, title) = (&it["location"], it["title"].as_str().unwrap());
        format!(
            "{}:{} {title}",
            at["path"].as_str().unwrap_or("-"),
            at["line"].as_u64().unwrap_or(0)
        )
    };
    report["blockers"].as_array().unwrap().iter().map(outline).collect()
}

#[test]
#[ignore = "needs ruff"]
fn a_syntax_error_on_an_old_line_blocks() {
    let world = World::new();
    world.link_program("ruff");
    let source = "def one():\n    return 1\n\n\ndef two():\n    return 2\n";
    let repo = project(&world, RUFF, &[("a.py", source)]);
    repo.commit("a.py", source.replace("return 1", "# return 1"));
    assert_eq!(
        blockers(&repo),
        ["a.py:5 invalid-syntax: Expected an indented block after function definition"]
    );
}

#[test]
#[ignore = "needs ruff"]
fn only_the_new_finding_of_a_rule_counts_and_the_base_is_linted_once() {
    let world = World::new();
    world.link_program("ruff");
    let source = "import os\nimport sys\n\nprint(1)\nprint(2)\nprint(3)\n";
    let with_use = format!("{source}print(sys.argv)\n");
    let command = format!("echo $GIT_GATE_HEAD >> $WORLD/runs; {RUFF}");
    let repo = project(&world, &command, &[("a.py", &with_use), ("b.py", "import re\n")]);
    repo.git(&["mv", "a.py", "moved.py"]);
    repo.commit("moved.py", format!("# A comment.\n{source}"));
    assert_eq!(blockers(&repo), ["moved.py:3 F401: `sys` imported but unused"]);

    repo.commit("moved.py", format!("# A comment.\n{with_use}"));
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "other", "main"]);
    repo.commit("c.py", "print(4)\n");
    repo.gate(&[]).exits(0);
    assert_eq!(world.read("runs").matches(&repo.git(&["rev-parse", "main"])).count(), 1);
}

#[test]
#[ignore = "needs ruff"]
fn a_command_that_checks_only_the_changed_files_gets_the_same_files_on_the_base() {
    let world = World::new();
    world.link_program("ruff");
    let command = format!("{RUFF} $(git diff --name-only $GIT_GATE_BASE)");
    let repo = project(&world, &command, &[("a.py", "import os\n"), ("b.py", "import re\n")]);
    repo.commit("a.py", "import os\nprint(1)\n");
    repo.gate(&[]).exits(0);
    repo.commit("b.py", "import re\nprint(1)\n");
    repo.gate(&[]).exits(0);
}

#[test]
#[ignore = "needs ruff"]
fn where_the_base_cannot_be_linted_all_findings_in_changed_files_count() {
    let world = World::new();
    world.link_program("ruff");
    let files = [("ruff.toml", "not toml"), ("a.py", "import os\n"), ("b.py", "import re\n")];
    let repo = project(&world, RUFF, &files);
    repo.commit("ruff.toml", "");
    repo.gate(&[]).exits(0).says("no result on the merge base");
    repo.commit("a.py", "import os\nprint(1)\n");
    assert_eq!(blockers(&repo), ["a.py:1 F401: `os` imported but unused"]);
}

#[test]
#[ignore = "needs bandit"]
fn a_finding_in_a_subfolder_is_not_taken_for_its_namesake_at_the_top() {
    for command in ["cd api && bandit -q -r . -f sarif", "check-api"] {
        let world = World::new();
        world.link_program("bandit");
        world.script("check-api", "cd api && bandit -q -r . -f sarif");
        let repo = project(&world, command, &[("main.py", "a = 1\nb = 2\n"), ("api/main.py", "")]);
        repo.commit("api/main.py", UNSAFE);
        let found = blockers(&repo);
        assert!(found.len() == 1 && found[0].starts_with("api/main.py:2 B324"), "{found:?}");
    }
}

#[test]
#[ignore = "needs bandit"]
fn two_files_with_the_same_line_are_ambiguous_unless_the_command_tells() {
    for (command, expected) in [
        ("check-api", Some("(the path main.py is ambiguous)")),
        ("cd api && bandit -q -r . -f sarif", Some("api/main.py:2")),
        ("bandit -q main.py -f sarif", None),
    ] {
        let world = World::new();
        world.link_program("bandit");
        world.script("check-api", "cd api && bandit -q -r . -f sarif");
        let repo = project(&world, command, &[("main.py", UNSAFE)]);
        repo.commit("api/main.py", UNSAFE);
        match expected {
            Some(text) => assert!(blockers(&repo)[0].contains(text), "{command}"),
            None => drop(repo.gate(&[]).exits(0)),
        }
    }
}

#[test]
#[ignore = "needs bandit"]
fn bandit_blocks_on_a_changed_file_that_it_cannot_parse() {
    let world = World::new();
    world.link_program("bandit");
    let repo = project(&world, "bandit -q -r . -f sarif", &[("old.py", "def (\n")]);
    repo.commit("new.py", "print(1)\n");
    repo.gate(&[]).exits(0);
    repo.commit("new.py", "print(\n");
    assert_eq!(
        blockers(&repo),
        ["new.py:0 Bandit could not check new.py: syntax error while parsing AST from file"]
    );
}

#[test]
#[ignore = "needs eslint"]
fn eslint_blocks_on_a_changed_file_that_it_cannot_parse() {
    let world = World::new();
    ["node", "eslint"].into_iter().for_each(|program| world.link_program(program));
    let settings = "module.exports = [{rules: {'no-debugger': 'error'}}]\n";
    let files =
        [("eslint.config.js", settings), ("old.js", "let = = 1\n"), ("a.js", "if (1) {\n}\n")];
    let eslint = std::fs::canonicalize(world.path("bin/eslint")).unwrap();
    let formatter =
        eslint.ancestors().nth(3).unwrap().join("@microsoft/eslint-formatter-sarif/sarif.js");
    let repo = project(&world, &format!("eslint --format {} .", formatter.display()), &files);
    repo.commit("new.js", "console.log(1)\n");
    repo.gate(&[]).exits(0);

    repo.write("new.js", "debugger\n");
    repo.commit("a.js", "}\n");
    assert_eq!(
        blockers(&repo),
        [
            "a.js:1 ESLint could not check a.js: Parsing error: Unexpected token }",
            "new.js:1 no-debugger: Unexpected 'debugger' statement."
        ]
    );
}

#[test]
#[ignore = "needs bandit"]
fn an_edited_settings_file_is_replaced_by_the_bases_copy() {
    let world = World::new();
    world.link_program("bandit");
    let settings = |version, skips| {
        format!("[project]\nversion = '{version}'\n[tool.bandit]\nskips = [{skips}]\n")
    };
    let command = "bandit -q -c pyproject.toml -r . -f sarif";
    let repo = project(&world, command, &[("pyproject.toml", &settings("1.0", "'B101'"))]);
    repo.commit("pyproject.toml", settings("1.1", "'B101'"));
    repo.gate(&[]).exits(0).says("the base's copy");

    repo.write("a.py", UNSAFE);
    repo.commit("pyproject.toml", settings("1.1", "'B101', 'B324'"));
    assert!(blockers(&repo)[0].starts_with("a.py:2 B324"));
}

#[test]
fn a_deleted_settings_file_comes_from_the_base_and_a_link_is_refused() {
    let world = World::new();
    world.script("lint", "cat \"$2\" > \"$WORLD/seen\"");
    let repo = world.repo();
    repo.write("rules/lint.toml", "strict\n");
    let policy = "gates: [lint]\nreviewers: {lint: {run: lint -c rules/lint.toml, format: exit}}";
    repo.commit(".orchestration/config.yaml", policy);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.git(&["rm", "--quiet", "rules/lint.toml"]);
    repo.commit("a", "a\n");
    repo.gate(&[]).exits(0);
    assert_eq!(world.read("seen"), "strict\n");

    world.write("elsewhere/lint.toml", "lax\n");
    std::os::unix::fs::symlink(world.path("elsewhere"), repo.dir.join("rules")).unwrap();
    repo.commit("a", "b\n");
    repo.gate(&[]).exits(2).says("rules/lint.toml, which this change edits");
    assert_eq!(world.read("elsewhere/lint.toml"), "lax\n");
}
