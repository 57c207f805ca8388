use super::Edit::{AddsRunnerConfiguration, ChangesCi, ChangesTests};
use super::*;
use crate::policy::Policy;

fn judge(path: &str, before: Option<&str>, after: Option<&str>) -> Option<Edit> {
    let yaml = "test_paths: [golden/]\nverification:\n\
        - {name: a, run: 'cd . && sh -e ci/check.sh'}\n- {name: b, run: sh cart.sh | grep 3}";
    let policy = Policy::parse(yaml.as_bytes()).unwrap();
    let edit = FileEdit { path, before, after }.judge(&policy);
    assert!(edit.is_none() || FileEdit::matters(path, &policy), "{path}");
    edit
}

#[test]
fn tests_are_found_by_convention_by_the_policy_and_by_the_verification() {
    let tests = "tests/cart.rs src/cart/tests.rs pkg/cart_test.go test_cart.py a/cart.test.tsx \
        src/test/java/CartTest.java spec/cart_spec.rb test.sh golden/out.txt ci/check.sh";
    for path in tests.split_whitespace() {
        assert_eq!(judge(path, Some("a"), Some("b")), Some(ChangesTests), "{path}");
        assert_eq!(judge(path, Some("a"), None), Some(ChangesTests), "{path}");
        assert_eq!(judge(path, None, Some("b")), None, "{path}");
    }
    for path in ["src/latest.rs", "contest.py", "cart.sh", "docs/testing.md"] {
        assert_eq!(judge(path, Some("a"), Some("b")), None, "{path}");
    }
}

#[test]
fn a_script_is_found_however_it_is_started() {
    let runs = |command| scripts::scripts_in(command).contains(&"ci/check".to_owned());
    for command in [
        "node ci/check",
        "python3.12 -B ci/check --all",
        "CI=1 ./ci/check",
        "timeout -k 5 1.5m ci/check",
        "./ci/check || exit 1",
        "make && cd ci && ./check",
        "(cd web; npm test) && ci/check",
        "cd web && ../ci/check",
        "sh \"./ci/check\"",
        "sh -c './ci/check -v'",
        "/usr/bin/env bash -eo pipefail ci/check",
        "uv run python \\\n  ci/check",
        "\"$PWD\"/ci/check 2>&1 | tee log",
        "if ! ci/check; then exit 1; fi",
    ] {
        assert!(runs(command), "{command}");
    }
    for command in ["grep ok ci/check", "python -m mypy ci/check", "ci/check | grep 3", "./check"] {
        assert!(!runs(command), "{command}");
    }
}

#[test]
fn the_runners_configuration_counts_and_a_dependency_does_not() {
    assert_eq!(judge("tests/conftest.py", None, Some("")), Some(AddsRunnerConfiguration));
    assert_eq!(judge("Makefile", Some("a"), Some("b")), Some(ChangesTests));
    assert_eq!(judge(".github/workflows/ci.yml", Some("a"), None), Some(ChangesCi));

    let project = "[project]\ndependencies = []\n";
    let skipping = format!("{project}[tool.pytest.ini_options]\naddopts = '-k nothing'\n");
    assert_eq!(judge("pyproject.toml", Some(project), Some(&skipping)), Some(ChangesTests));
    assert_eq!(judge("pyproject.toml", None, Some(&skipping)), Some(AddsRunnerConfiguration));
    let depending = project.replace("[]", "['click']");
    assert_eq!(judge("pyproject.toml", Some(project), Some(&depending)), None);
    assert_eq!(judge("Cargo.toml", Some("[lib]"), Some("[lib]\ntest = false")), Some(ChangesTests));

    let package = r#"{"scripts": {"test": "jest"}, "version": "1"}"#;
    let edited = |from, to| judge("package.json", Some(package), Some(&package.replace(from, to)));
    assert_eq!((edited("jest", "true"), edited("1", "2")), (Some(ChangesTests), None));
}

fn merge<'a>(texts: [&'a str; 4]) -> Versions<'a> {
    let [ancestor, branch, base, resolved] = texts.map(|it| Some(it).filter(|it| !it.is_empty()));
    Versions { ancestor, branch, base, resolved }
}

#[test]
fn a_side_is_dropped_when_nothing_of_it_is_left() {
    for (texts, dropped) in [
        (["log", "log\ntax", "log\ntip", "log\ntip\ntax"], None),
        (["log", "log\ntax", "log\ntip", "log\ntax"], Some(Side::Base)),
        (["log", "log\ntax", "log\ntip", "log\ntip"], Some(Side::Branch)),
        (["log", "log\ntax", "log\ntip", "resolved"], Some(Side::Branch)),
        (["log", "log\ntax\ntip", "log\ntip", "log\ntax\ntip"], None),
        (["f(a)", "f(a, tax)", "f(a, tip)", "f(a, tax, tip)"], None),
        (["f(a)", "f(a, tax)", "f(a, tip)", "f(a,  tax)"], Some(Side::Base)),
        (["old", "new", "", "new"], Some(Side::Base)),
        (["old", "new", "", ""], Some(Side::Branch)),
        (["old", "old", "new", "old"], Some(Side::Base)),
        (["log\nbug", "log\nbug\ntax", "log\ntip", "log\nbug\ntip\ntax"], Some(Side::Base)),
        (["log\nbug", "log\nbug\ntax", "log\ntip", "log\ntip\ntax"], None),
        (["f\nreturn", "f\nraise", "f\nreturn\ng\nreturn", "f\nraise\ng\nreturn"], None),
        (
            ["f\nreturn", "f\nraise", "f\nreturn\ng\nreturn", "f\nraise\nreturn\ng\nreturn"],
            Some(Side::Branch),
        ),
    ] {
        assert_eq!(merge(texts).dropped(), dropped, "{texts:?}");
    }
}

#[test]
fn an_underlined_heading_is_no_conflict_marker() {
    let heading = format!("Changes\n{}\n", "=".repeat(7));
    assert!(!merge([&heading; 4]).has_markers());
    let left = format!("{heading}{} main\r\n", ">".repeat(7));
    assert!(merge([&heading, &heading, &heading, &left]).has_markers());
}

#[test]
fn what_git_writes_into_a_merge_is_no_reason() {
    for line in ["news: tax is not ready", "Keep main's `news`, which has it already."] {
        assert!(gives_a_reason(line, "news"), "{line}");
    }
    for line in ["Merge branch 'main' into news", "Sync fix-news", "#\tnews", ";\tnews", "\tnews"] {
        assert!(!gives_a_reason(line, "news"), "{line}");
    }
}
