use proptest::collection::vec;
use proptest::prelude::*;

use super::changelog::{MARKER_SIZE, is_changelog, keep_both, release_that_grew};
use super::lock_files::{is_lock_file, lost_version};

fn conflict(base: &str, ancestor: &str, change: &str) -> String {
    let [a, b, c, d] = ["<", "|", "=", ">"].map(|mark| mark.repeat(MARKER_SIZE));
    format!("{a} base\n{base}{b} ancestor\n{ancestor}{c}\n{change}{d} change\n")
}

#[test]
fn a_changelog_is_known_by_its_name_and_is_never_code() {
    for path in ["CHANGELOG.md", "a/CHANGES.rst", "NEWS", "History.md", "CHANGELOG-1.2", "Changes"]
    {
        assert!(is_changelog(path), "{path}");
    }
    for path in ["history.py", "NEWS.js", "newsletter.md", "changes/a.md", "CHANGELOG.json"] {
        assert!(!is_changelog(path), "{path}");
    }
}

#[test]
fn entries_stay_under_their_headings_and_the_bases_come_first() {
    for (base, change, both) in [
        ("- a\n", "- b\n", "- a\n- b\n"),
        ("- a\r\n", "- b\r\n  more\r\n", "- a\r\n- b\r\n  more\r\n"),
        ("\n- a\n", "\n- b\n", "\n- a\n- b\n"),
        ("One.\n\n", "Two.\n\n", "One.\n\nTwo.\n\n"),
        ("- a\n- b\n", "- b\n- c\n", "- a\n- b\n- c\n"),
        ("- a\n  - docs\n", "- b\n  - docs\n", "- a\n  - docs\n- b\n  - docs\n"),
        ("## Unreleased\n\n- a\n\n", "## Unreleased\n\n- b\n\n", "## Unreleased\n\n- a\n- b\n\n"),
        ("Next\n----\n* a\n\n", "Next\n----\n* b\n\n", "Next\n----\n* a\n* b\n\n"),
        ("### Added\n- a\n\n", "### Fixed\n- b\n\n", "### Added\n- a\n\n### Fixed\n- b\n\n"),
        ("- a\n\n### Fixed\n- f\n", "- b\n", "- a\n- b\n\n### Fixed\n- f\n"),
        ("\n## 1.1\n- a\n", "- b\n", "- b\n\n## 1.1\n- a\n"),
        ("## 1.1\n- a\n\n", "## Unreleased\n- b\n\n", "## Unreleased\n- b\n\n## 1.1\n- a\n\n"),
    ] {
        assert_eq!(keep_both(&conflict(base, "", change)).as_deref(), Some(both));
    }
    assert_eq!(keep_both(&conflict("- a\n", "- old\n", "- b\n")), None);
    assert_eq!(keep_both(&conflict("- a\n", "", "## 1.1\n- b\n")), None);
}

#[test]
fn a_release_that_was_cut_meanwhile_takes_no_entry() {
    for (open, cut) in [
        ("## Unreleased\n", "## [1.1.0] - 2024-05-01\n"),
        ("## Unreleased\n### Added\n", "## Unreleased\n\n## v2\n### Added\n"),
        (
            "Version 1.1\n-----------\n\nUnreleased\n",
            "Version 1.1\n-----------\n\nReleased today\n",
        ),
        ("1.1 (unreleased)\n", "1.1 (2024-05-01)\n"),
    ] {
        let [ancestor, base] = [open, cut].map(|it| format!("{it}- a\n"));
        assert!(release_that_grew(&ancestor, &base, &format!("{base}- b\n")).is_some(), "{cut}");
        assert_eq!(release_that_grew(&ancestor, &base, &base.replace("- a", "- A")), None);
        assert_eq!(release_that_grew(&base, &base, &format!("{base}- b\n")), None);
        assert_eq!(release_that_grew("", &ancestor, &format!("{ancestor}- b\n")), None);
    }
}

fn block(side: &'static str) -> impl Strategy<Value = String> {
    let lines = vec(0..7_usize, 1..8).prop_map(move |kinds| {
        let line = |(n, kind)| match kind {
            0 => "\n".to_owned(),
            1 => "### Added\n".to_owned(),
            2 => "### Fixed\n".to_owned(),
            3 => format!("## {n}.0\n"),
            4 => format!("  more of {side} {n}\n"),
            _ => format!("- {side} {n}\n"),
        };
        kinds.into_iter().enumerate().map(line).collect()
    });
    lines.no_shrink()
}

proptest! {
    #[test]
    fn no_entry_is_lost_doubled_or_released(base in block("base"), change in block("change")) {
        let Some(both) = keep_both(&conflict(&base, "", &change)) else { return Ok(()) };
        let entries = |text: &str, side| Vec::from_iter(text.lines().filter(|it| it.contains(side)).map(str::to_owned));
        prop_assert_eq!(entries(&both, "base"), entries(&base, "base"));
        let (mut kept, mut added) = (entries(&both, "change"), entries(&change, "change"));
        kept.sort();
        added.sort();
        prop_assert_eq!(kept, added);
        prop_assert_eq!(release_that_grew("", &base, &both), None);
    }
}

#[test]
fn a_version_is_followed_in_each_kind_of_lock_file() {
    for entry in [
        "[[package]]\nname = \"NAME\"\nversion = \"V\"\nchecksum = \"12V\"\n",
        "    \"node_modules/a/node_modules/NAME\": {\r\n      \"version\": \"V\",\r\n    },\r\n",
        "\"NAME@^1.0.0\", NAME@~1.0:\n  version \"V\"\n",
        "\"NAME@npm:^1.0.0\":\n  version: V\n",
        "  NAME@V:\n    resolution: {}\n",
        "  /NAME@V:\n    dev: false\n",
        "NAME vV h1:abc=\n",
        "NAME==V\n",
        "    NAME (V)\n",
    ] {
        let lock = |packages: &[(&str, &str)]| -> String {
            let entry = entry.replace("12V", "12ab");
            packages.iter().map(|it| entry.replace("NAME", it.0).replace('V', it.1)).collect()
        };
        let (old, new, other) = (("left", "1.0.0"), ("left", "1.0.1"), ("right", "1.0.1"));
        let lost = |ancestor: &[_], merged: &[_]| {
            lost_version(&lock(ancestor), &lock(&[new]), &lock(merged))
        };
        assert_eq!(lost(&[old], &[new, other]), None, "{entry}");
        assert_eq!(lost(&[old], &[old, other]).as_deref(), Some("left 1.0.1"), "{entry}");
        assert_eq!(lost(&[old, new], &[old, new]).as_deref(), Some("left 1.0.1"), "{entry}");
    }
    let from_git =
        |commit: &str| format!("name = \"left\"\nsource = \"git+url#{}\"\n", commit.repeat(40));
    assert!(lost_version(&from_git("a"), &from_git("b"), &from_git("a")).is_some());
    assert_eq!(lost_version("content-hash = \"1a\"", "content-hash = \"2b\"", ""), None);
    assert!(
        is_lock_file("web/pnpm-lock.yaml") && is_lock_file("go.sum") && !is_lock_file("lock.rs")
    );
}
