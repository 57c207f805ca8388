use super::*;
use crate::implementer::{plan, repair};
use crate::route::review;
use crate::{check_installed, check_trusted, describe};

#[test]
fn a_command_may_not_name_a_file_that_the_change_edits() {
    let bench = Bench::adding(&[("tools/Review.sh", ""), ("my rules.toml", "")]);
    let check = |command| check_trusted(&running(command, Format::Result), &bench.diff);
    for command in [
        "./tools/review.sh --strict",
        "true&&sh tools//Review.sh|cat",
        "sh -c 'exec tools/../tools/Review.sh'",
        "\"$PWD\"/tools/Review.sh",
        "cd tools && sh Review.sh",
        "lint --rules 'my rules.toml'",
        "lint --rules='my rules.toml'",
    ] {
        assert!(check(command).unwrap_err().hint.contains("$GIT_GATE_TRUSTED"), "{command}");
    }
    for command in ["\"$GIT_GATE_TRUSTED\"/tools/Review.sh", "/tools/Review.sh", "lint tools ."] {
        check(command).unwrap();
    }
}

#[test]
fn only_the_value_of_a_settings_option_may_be_an_edited_file() {
    let edit = |path| format!("diff --git a/{path} b/{path}\n@@ -1 +1 @@\n-a\n+b\n");
    let paths = ["api/lint.toml", "app.rb", "package.json"];
    let records = paths.map(|path| format!(":100644 100644 1 2 M\0{path}\0")).concat();
    let diff = Diff::parse(format!("{records}\0{}", paths.map(edit).concat()).into()).unwrap();
    for (command, is_trusted) in [
        ("bandit -r . -c api/lint.toml", true),
        ("python3 -m bandit --config=./api/lint.toml", true),
        ("(cd api && ruff check --config lint.toml)", true),
        ("sh -c 'bandit -c api/lint.toml; true'", true),
        ("bandit -c api/lint.toml && check api/lint.toml", false),
        ("cd api && check lint.toml", false),
        ("sh -c ./app.rb", false),
        ("check -c app.rb", false),
        ("npx prettier -c package.json", false),
    ] {
        let checked = check_trusted(&running(command, Format::Exit), &diff);
        assert_eq!(checked.is_ok(), is_trusted, "{command}");
    }
}

#[test]
fn only_a_program_that_is_surely_missing_is_refused() {
    let bench = Bench::adding(&[("tools/plain.sh", "")]);
    let check = |command| check_installed(&running(command, Format::Result), &bench.worktree);
    for (command, fault) in [
        ("A=1 no-such-reviewer --flag", "no-such-reviewer is not installed, or not on PATH"),
        ("./tools/gone.sh", "./tools/gone.sh does not exist"),
        ("tools/plain.sh", "tools/plain.sh is not executable"),
    ] {
        assert_eq!(check(command).unwrap_err().message, fault);
    }
    for command in [
        "/bin/sh tools/plain.sh",
        "cd web && lint",
        "! grep x",
        "(lint)",
        "\"$GIT_GATE_TRUSTED\"/x",
        "PATH=bin lint",
        "node_modules/.bin/lint",
        "if x; then y; fi",
    ] {
        assert_eq!(check(command), Ok(()), "{command}");
    }
}

#[test]
fn a_description_holds_no_key() {
    let command = format!("KEY=hunter2 review --token {}", token("a"));
    assert_eq!(describe(&running(&command, Format::Result)), "review --token [redacted]");
}

#[test]
fn a_failed_exit_is_one_blocker_with_the_tail() {
    let bench = Bench::adding(&[("a", "a")]);
    let command = format!("echo first; echo {} >&2; exit 3", token("a"));
    let result = review(&running(&command, Format::Exit), bench.job()).unwrap();
    let [finding] = &result.findings[..] else { panic!("{result:?}") };
    assert_eq!(finding.key.as_str(), "code-review:exit");
    assert_eq!(finding.explanation, "first\n[redacted]");
}

#[test]
fn a_report_may_be_absent_but_not_wrong() {
    let bench = Bench::adding(&[("a", "a")]);
    let repair = |command| repair(&running(command, Format::Result), bench.job());
    assert_eq!(repair("echo done").unwrap(), None);
    let refusal = repair("echo '{\"schema_version\": 1}' > \"$GIT_GATE_REPORT\"").unwrap_err();
    assert!(refusal.message.contains("findings"), "{refusal}");
}

#[test]
fn a_plan_is_printed_or_written() {
    let bench = Bench::adding(&[("a", "a")]);
    let plan = |command| plan(&running(command, Format::Result), bench.job());
    assert_eq!(plan("echo noise >&2").unwrap_err().code.as_str(), "bad-plan");
    assert_eq!(plan("echo printed; echo noise >&2").unwrap(), "printed");
    assert_eq!(plan("echo noise; echo written > \"$GIT_GATE_PLAN\"").unwrap(), "written");
}
