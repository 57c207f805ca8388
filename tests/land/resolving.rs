//! Conflicts that need no model.

use super::{
    assert_only_tested_trees_landed, assert_reason, branch, land_all, outcomes, project, test_runs,
};
use crate::support::{Checkout, World};

pub const CHANGELOG: &str = "# Changelog\n\n## Unreleased\n\n- old\n\n## 1.0\n\n- first\n";

const UNION: &str = "CHANGELOG.md merge=union\n";

pub const REGENERATE: &str = "regenerate: [{paths: [deps.lock], run: lock}]";

/// Locks each file of `deps/`, and keeps any version that is locked already.
pub const LOCK: &str = r#"echo >> "$WORLD/locked"
for name in $(ls deps); do grep "^$name " deps.lock || echo "$name 1.0.0"; done > new; mv new deps.lock"#;

pub fn with_entry(name: &str) -> String {
    CHANGELOG.replace("- old\n", &format!("- old\n- {name}\n"))
}

fn file(repo: &Checkout, path: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(repo.dir.join(path)).unwrap()).into_owned()
}

fn with_deps<'w>(world: &'w World, settings: &str, names: &[&str]) -> Checkout<'w> {
    let repo = project(world, settings, &[]);
    world.script("lock", LOCK);
    repo.write("deps/a", "");
    repo.write("deps.lock", "a 1.0.0\n");
    repo.commit("CHANGELOG.md", CHANGELOG);
    for name in names {
        repo.write(&format!("deps/{name}"), "");
        repo.write("CHANGELOG.md", with_entry(name));
        branch(&repo, name, "main", "deps.lock", &format!("a 1.0.0\n{name} 1.0.0\n"));
    }
    repo
}

#[test]
fn changelogs_and_lock_files_cost_no_second_review_or_test_run() {
    for method in ["merge", "squash", "rebase"] {
        let world = World::new();
        let settings = format!("{REGENERATE}\nmerge_to_integration: {method}");
        let repo = with_deps(&world, &settings, &["b", "c", "d"]);
        let start = repo.head();
        let planned = repo.gate_json("land d b c --dry-run", 0);
        assert_eq!(outcomes(&planned), "d:waiting b:waiting c:waiting");
        assert_eq!(world.read("locked"), "");

        let landed = land_all(&repo, &["d", "b", "c"], "");
        assert_eq!((world.take_calls().len(), test_runs(&world)), (3, 1), "{method}");
        assert_eq!(file(&repo, "CHANGELOG.md"), with_entry("d\n- b\n- c"));
        assert_eq!(file(&repo, "deps.lock"), "a 1.0.0\nb 1.0.0\nc 1.0.0\nd 1.0.0\n");
        assert_reason(&landed, 1, "resolved CHANGELOG.md by keeping both sides' entries");
        assert_reason(&landed, 2, "resolved deps.lock by regenerating it");
        assert!(!landed.to_string().contains("squashed"), "{landed}");
        assert_only_tested_trees_landed(&repo, &start);
    }
}

#[test]
fn a_view_runs_no_command_and_nothing_is_green_before_it_has_run() {
    let world = World::new();
    let repo = with_deps(&world, REGENERATE, &["b", "c"]);
    repo.gate(&["run", "c"]).exits(0);
    land_all(&repo, &["b"], "");
    assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "ready");
    repo.gate(&["check", "c"]).exits(5).says("has not been regenerated");
    repo.gate(&["merge", "c"]).exits(5);
    assert_eq!(world.read("locked"), "");
    repo.gate(&["run", "c"]).exits(0).says("the gate resolves deps.lock by regenerating it");
    repo.gate(&["merge", "c"]).exits(0);
    assert_eq!((world.read("locked").len(), world.take_calls().len()), (1, 2));
    assert_eq!(file(&repo, "deps.lock"), "a 1.0.0\nb 1.0.0\nc 1.0.0\n");
}

#[test]
fn a_version_that_the_change_set_is_never_lost() {
    for (settings, attributes) in [(REGENERATE, ""), ("", "deps.lock merge=ours\n")] {
        let world = World::new();
        let repo = with_deps(&world, settings, &["b"]);
        repo.git(&["config", "merge.ours.driver", "true"]);
        repo.commit(".gitattributes", attributes);
        branch(&repo, "update", "main", "deps.lock", "a 1.0.1\n");
        let answer = repo.gate(&["land", "b", "update"]).exits(1);
        answer.says("would lose a 1.0.1").says("1 of 2 changes merged");
        assert_eq!(repo.gate_json("list", 0)["changes"][0]["standing"], "blocked");
        repo.gate(&["run", "update"]).exits(1).says("conflicts with main in deps.lock");
    }
}

#[test]
fn a_command_that_fails_or_changes_another_file_resolves_nothing() {
    for (more, exit, why) in [
        ("echo more >> README.md", 1, "changed README.md"),
        ("touch stray", 1, "changed stray"),
        ("test ! -f deps/c", 1, "failed (exit 1)"),
        ("false", 2, "on main too"),
    ] {
        let world = World::new();
        let repo = with_deps(&world, REGENERATE, &["b", "c"]);
        world.script("lock", &format!("{LOCK}\n{more}"));
        repo.gate(&["land", "b", "c"]).exits(exit).says(why).says("1 of 2 changes merged");
        world.script("lock", LOCK);
        land_all(&repo, &["c"], "");
    }
}

#[test]
fn the_bases_attributes_count_and_a_changes_own_do_not() {
    let world = World::new();
    let repo = project(&world, "", &[]);
    repo.git(&["config", "merge.sorted.driver", "sh tools/merge.sh %A %B"]);
    repo.git(&["config", "merge.ours.driver", "true"]);
    repo.write("tools/merge.sh", "echo merging; sort -u -o \"$1\" \"$1\" \"$2\"\n");
    repo.write("lists/.gitattributes", "sorted merge=sorted\n");
    let files = ["both", "kept", "lists/sorted", "plain"];
    files.iter().for_each(|it| repo.write(it, "m\n"));
    repo.commit(".gitattributes", "both merge=union\nkept merge=ours\n");
    for name in ["b", "a"] {
        files[..3].iter().for_each(|it| repo.write(it, format!("m\n{name}\n")));
        branch(&repo, name, "main", "kept", &format!("m\n{name}\n"));
    }
    repo.write(".gitattributes", "both merge=union\nkept merge=ours\nplain merge=union\n");
    branch(&repo, "own", "main", "plain", "m\nown\n");
    repo.commit("plain", "m\nmain\n");

    let landed = repo.gate_json("land b a own", 1);
    assert_eq!(outcomes(&landed), "b:merged a:merged own:blocked");
    assert_eq!(files.map(|it| file(&repo, it)), ["m\nb\na\n", "m\nb\n", "a\nb\nm\n", "m\nmain\n"]);
    assert_reason(&landed, 1, "kept with the merge driver ours, which dropped the change's edit");
    assert_eq!(landed.to_string().matches("dropped").count(), 1);
    assert_eq!((world.take_calls().len(), test_runs(&world)), (2, 1));
}

#[test]
fn a_changelog_reads_as_people_save_it() {
    for (start, newline, end) in [("\u{feff}", "\n", "\n"), ("", "\r\n", "\r\n"), ("", "\n", "")] {
        let world = World::new();
        let repo = project(&world, "", &[]);
        let text = |entries: &[&str]| match start {
            "" => format!("{}{end}", [&["- old"], entries].concat().join(newline)),
            _ => format!("{start}{}{end}", [entries, &["- old"]].concat().join(newline)),
        };
        repo.commit("NEWS", text(&[]));
        branch(&repo, "a", "main", "NEWS", &text(&["- a"]));
        branch(&repo, "b", "main", "NEWS", &text(&["- b"]));
        land_all(&repo, &["a", "b"], "");
        assert_eq!(file(&repo, "NEWS").trim_end(), text(&["- a", "- b"]).trim_end());
    }
}

#[test]
fn no_entry_lands_under_a_release_that_was_cut_meanwhile() {
    for (released, attributes) in
        [(CHANGELOG.to_owned(), ""), (with_entry("other"), ""), (with_entry("other"), UNION)]
    {
        let world = World::new();
        let repo = project(&world, "", &[]);
        repo.write(".gitattributes", attributes);
        repo.commit("CHANGELOG.md", CHANGELOG);
        branch(&repo, "a", "main", "CHANGELOG.md", &with_entry("a"));
        repo.commit("CHANGELOG.md", released.replace("## Unreleased", "## Unreleased\n\n## 1.1"));
        repo.gate(&["land", "a"]).exits(1).says("an entry under 1.1").says("move the entry");
    }
}

#[test]
fn a_union_lands_unreleased_entries_and_a_fixture_is_no_changelog() {
    for (path, attributes, exit) in [("CHANGELOG.md", UNION, 0), ("tests/history.txt", "", 1)] {
        let world = World::new();
        let repo = project(&world, "", &[]);
        repo.write(".gitattributes", attributes);
        repo.commit(path, CHANGELOG);
        for name in ["a", "b"] {
            branch(&repo, name, "main", path, &with_entry(name));
        }
        repo.gate(&["land", "a", "b"]).exits(exit);
        assert_eq!(file(&repo, path), with_entry(if exit == 0 { "a\n- b" } else { "a" }));
    }
}

#[test]
fn a_removal_from_a_lock_file_alone_is_never_lost() {
    let world = World::new();
    let repo = with_deps(&world, REGENERATE, &["b"]);
    branch(&repo, "prune", "main", "deps.lock", "");
    repo.gate(&["land", "b", "prune"]).exits(1).says("would keep a, which the change removed");
}

#[test]
fn an_edit_of_an_entry_is_an_ordinary_conflict() {
    let world = World::new();
    let repo = project(&world, "", &[]);
    repo.commit("CHANGELOG.md", CHANGELOG);
    for name in ["a", "b"] {
        branch(&repo, name, "main", "CHANGELOG.md", &CHANGELOG.replace("old", name));
    }
    assert_eq!(outcomes(&repo.gate_json("land a b", 1)), "a:merged b:blocked");
}

fn with_manifests<'w>(world: &'w World, names: &[&str]) -> Checkout<'w> {
    let repo = project(world, "", &[]);
    let manifest =
        |more: &str| format!("{{\n  \"dependencies\": {{\n    \"a\": \"1\"{more}\n  }}\n}}\n");
    repo.commit("package.json", manifest(""));
    for name in names {
        branch(
            &repo,
            name,
            "main",
            "package.json",
            &manifest(&format!(",\n    \"{name}\": \"1\"")),
        );
    }
    repo
}

#[test]
fn what_mergiraf_writes_is_reviewed_once() {
    let world = World::new();
    let repo = with_manifests(&world, &["b", "c", "d", "e"]);
    world.script("mergiraf", r#"git merge-file --stdout --union "$3" "$2" "$4"; echo by mergiraf"#);
    let landed = land_all(&repo, &["b", "c", "d", "e"], "");
    assert_reason(&landed, 3, "resolved package.json with mergiraf");
    assert!(world.read("prompt-code-review").contains("+by mergiraf"));
    assert_eq!(world.take_calls().len(), 4 + 3);
}

#[test]
#[ignore = "needs mergiraf"]
fn mergiraf_merges_two_new_dependencies_and_no_real_conflict() {
    let world = World::new();
    let repo = with_manifests(&world, &["b", "c"]);
    let other = repo.git(&["show", "b:package.json"]).replace(r#""b": "1""#, r#""b": "2""#);
    branch(&repo, "other", "main", "package.json", &format!("{other}\n"));
    repo.gate(&["doctor"]).says("cargo install --locked mergiraf");
    world.link_program("mergiraf");
    assert_eq!(outcomes(&repo.gate_json("land b c other", 1)), "b:merged c:merged other:blocked");
    let manifest: serde_json::Value = serde_json::from_str(&file(&repo, "package.json")).unwrap();
    assert_eq!(manifest["dependencies"], serde_json::json!({"a": "1", "b": "1", "c": "1"}));
}
