use proptest::collection::vec;
use proptest::prelude::*;

use super::changelog::{
    MARKER_SIZE, is_changelog, is_code, keep_both, keeps_every_place, release_that_grew,
};
use super::lock_files::{is_lock_file, lost_version, pins_versions, restored_package};
use crate::policy::PathSet;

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

/// What the gate makes of two additions between `before` and `after`.
fn resolved(before: &str, base: &str, change: &str, after: &str) -> Option<String> {
    let both = keep_both(&format!("{before}{}{after}", conflict(base, "", change)))?;
    let [ancestor, base, change] = ["", base, change].map(|it| format!("{before}{it}{after}"));
    let is_late = release_that_grew(&ancestor, &base, &both).is_some();
    (!is_late && keeps_every_place([&ancestor, &base, &change], &both)).then_some(both)
}

#[test]
fn a_script_or_a_fixture_is_code_whatever_its_name() {
    let own = PathSet::new(["cases/"]).unwrap();
    assert!(is_code("bin/history", true, [""; 3], &own));
    assert!(is_code("bin/history", false, ["", "#!/bin/sh\n", ""], &own));
    assert!(is_code("tests/fixtures/history.txt", false, [""; 3], &own));
    assert!(is_code("cases/NEWS", false, [""; 3], &own));
    assert!(!is_code("docs/CHANGELOG.md", false, ["# Changelog\n"; 3], &own));
}

#[test]
fn two_entries_of_one_shape_are_both_kept_whole() {
    for entry in [
        "- X\n  more\n\n  Thanks to Sam.\n\n",
        "- X\n\nThanks to Sam.\n\n",
        "Add X.\n\nThanks to Sam.\n\n",
        "Add X.\n\n- documented\n\n",
        "Use X:\n\n```sh\nrun X\n\n# ok\n```\n\n",
        "Use X:\n~~~\nrun X\n\n# 1.0\n~~~\n\n",
        "Add X.\n\nExample:\n\n````\n```\n## 1.0\n```\n````\n\n",
        "Use X::\n\n    run X\n\n    done\n\n",
        "### Fix crash (#1X)\n\ntext\n\n#### Details\n\nnone\n\n",
        "### SX backend\n\n- new\n\n",
        "### Support Python 3.1X\n\n- new\n\n",
        "**Option X**\n\nIt is new.\n\n",
    ] {
        for newline in ["\n", "\r\n"] {
            let [before, a, b, after] = [
                "## Unreleased\n\n",
                &entry.replace('X', "1"),
                &entry.replace('X', "2"),
                "## 0.9\n",
            ]
            .map(|it| it.replace('\n', newline));
            let words = |text: &str| text.replace(&newline.repeat(2), newline);
            let both = resolved(&before, &a, &b, &after).map(|it| words(&it));
            assert_eq!(both, Some(words(&format!("{before}{a}{b}{after}"))), "{entry}");
        }
    }
}

#[test]
fn a_line_stays_under_its_heading_or_item_or_the_conflict_stays() {
    for (added, fixed) in [
        ("### Added\n", "### Fixed\n"),
        ("**Added**\n", "**Fixed**\n"),
        ("Features:\n", "Bug fixes:\n"),
        ("Features\n", "Bug fixes\n"),
        ("Added\n-----\n", "Fixed\n-----\n"),
        ("~~~~~\nAdded\n~~~~~\n", "~~~~~\nFixed\n~~~~~\n"),
    ] {
        let (top, fix) = ("Unreleased\n==========\n\n", format!("\n{fixed}\n- f\n"));
        let both = Some(format!("{top}{added}\n- a\n- b\n{fix}"));
        let [a, b] = ["a", "b"].map(|it| format!("{added}\n- {it}\n"));
        assert_eq!(resolved(top, &format!("{a}{fix}"), &b, ""), both);
        assert_eq!(resolved(&format!("{top}{a}"), &fix, "- b\n", ""), both);
        let apart = Some(format!("{top}{a}{fix}"));
        assert_eq!(resolved(top, &a, &fix[1..], ""), apart);
    }
    for (before, base, change, both) in [
        ("- cli\n  - old\n", "- server\n  - a\n", "  - b\n", None),
        ("- cli\n", "  - a\n", "  - b\n", Some("  - a\n  - b\n")),
        ("- cli\n", "  - a\n", "- b\n", Some("  - a\n- b\n")),
        ("- old\n", "- a\n", "  more\n", None),
        ("- old\n", "- a\n", "more\n", None),
        ("- old\n", "- a\nlazy\n", "- b\nlazy\n", Some("- a\nlazy\n- b\nlazy\n")),
        ("Old.\n", "\nA.\n", "More.\n", None),
        ("", "- a\n- same\n", "- b\n- same\n", Some("- a\n- b\n- same\n")),
        ("", "- x\n- y\n", "- y\n- x\n", None),
        ("", "Same.\n", "Same.\n\nB.\n", Some("Same.\n\nB.\n")),
        ("", "## cli\n- fix\n", "## web\n- fix\n", Some("## cli\n- fix\n## web\n- fix\n")),
    ] {
        let both = both.map(|it| format!("{before}{it}"));
        assert_eq!(resolved(before, base, change, ""), both, "{base}{change}");
    }
}

#[test]
fn only_a_list_of_versions_is_searched_for_what_the_change_set_or_removed() {
    for path in ["uv.lock", "go.mod", "requirements-dev.txt", "requirements/base.txt"] {
        assert!(pins_versions(path), "{path}");
    }
    assert!(!pins_versions("gen.txt") && !pins_versions("src/blocks.rs"));
    let (both, one) = ("a 1.0\nb 1.0\n", "a 1.0\n");
    assert_eq!(restored_package(both, one, both).as_deref(), Some("b"));
    assert_eq!(restored_package(both, one, one), None);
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
        ("## Unreleased\n", "## Unreleased\n\n## 2.0.0-next.1\n"),
        ("## Next\n", "## Next\n\n## 2.0.0-dev.1\n"),
        ("## Unreleased\n### Next.js\n", "## Unreleased\n## 1.1\n### Next.js\n"),
        ("## Unreleased\n### Upcoming\n", "## Unreleased\n## tool 1.1\n### Upcoming\n"),
        ("## Unreleased\n", "## May 2024\n"),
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
    let lines = vec(0..10_usize, 1..8).prop_map(move |kinds| {
        let line = |(n, kind)| match kind {
            0 => "\n".to_owned(),
            1 => "### Added\n".to_owned(),
            2 => "### Fixed\n".to_owned(),
            3 => format!("## {n}.0\n"),
            4 => format!("  more of {side} {n}\n"),
            5 => "**Added**\n".to_owned(),
            6 => format!("Text of {side} {n}.\n"),
            _ => format!("- {side} {n}\n"),
        };
        kinds.into_iter().enumerate().map(line).collect()
    });
    lines.no_shrink()
}

proptest! {
    #[test]
    fn no_entry_is_lost_doubled_or_released(base in block("base"), change in block("change")) {
        let Some(both) = resolved("", &base, &change, "") else { return Ok(()) };
        let entries = |text: &str, side| Vec::from_iter(text.lines().filter(|it| it.contains(side)).map(str::to_owned));
        prop_assert_eq!(entries(&both, "base"), entries(&base, "base"));
        let (mut kept, mut added) = (entries(&both, "change"), entries(&change, "change"));
        kept.sort();
        added.sort();
        prop_assert_eq!(kept, added);
        let heading_of = |text: &str, entry: &str| {
            let above = text.lines().take_while(|it| *it != entry);
            above.filter(|it| it.starts_with(['#', '*'])).last().map(str::to_owned)
        };
        for (text, side) in [(&base, "base"), (&change, "change")] {
            for entry in entries(text, side).iter().filter(|it| it.starts_with('-')) {
                prop_assert_eq!(heading_of(&both, entry), heading_of(text, entry));
            }
        }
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
