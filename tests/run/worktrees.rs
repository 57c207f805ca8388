//! Review worktrees: lent, reused and removed.

use super::{CODE, FLAWED};
use crate::support::{Checkout, World};

fn count(repo: &Checkout<'_>) -> usize {
    repo.git(&["worktree", "list"]).lines().count()
}

#[test]
fn a_lent_worktree_knows_its_change_and_keeps_work_in_it() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let path = repo.gate(&["worktree", "add", "topic"]).exits(0).stdout;
    let lent = world.at(path.trim_end());
    assert_eq!(lent.head(), repo.head());
    assert_eq!(lent.gate_json("status", 0)["branch"], "topic");
    repo.gate(&["worktree", "list"]).exits(0).says(path.trim_end());

    lent.write("cart.py", "an idea\n");
    repo.gate(&["worktree", "remove", "topic"]).exits(2).says("--force");
    repo.gate(&["worktree", "add", "topic"]).exits(2).says("nowhere else");
    repo.gate(&["--merge"]).exits(0);
    repo.gate(&["gc"]).exits(0);
    assert_eq!(std::fs::read_to_string(lent.dir.join("cart.py")).unwrap(), "an idea\n");
    repo.gate(&["worktree", "remove", path.trim_end(), "--force"]).exits(0);
    assert_eq!(count(&repo), 1);
}

#[test]
fn a_worktree_is_reused_clean_and_made_again_if_deleted() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let litter = r#"[ ! -e litter ] || exit 1; touch litter; echo "$PWD" >> "$WORLD/where""#;
    world.write("before-code-review", litter);
    for round in ["1", "2", "3"] {
        repo.commit("round.txt", round);
        repo.gate(&[]).exits(0);
        assert_eq!(count(&repo), 2);
        if round == "2" {
            std::fs::remove_dir_all(world.path("home/.cache")).unwrap();
        }
    }
    let seen = world.read("where");
    assert_eq!(seen.lines().next(), seen.lines().nth(1));
}

#[test]
fn a_reused_worktree_holds_what_a_new_one_would() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let contents =
        "git ls-files --stage; find . -name .git -prune -o -type f -perm -u+x -print | sort
        find . -name .git -prune -o -print | sort | while read -r path; do
            echo \"$path\"; readlink \"$path\" || [ -d \"$path\" ] || cat \"$path\"
        done";
    world.script("contents", contents);
    world.write("before-code-review", r#"contents > "$WORLD/seen"; touch left"#);
    for edit in [
        "mkdir dir; echo 1 > dir/a; echo 1 > b; ln -s b link",
        "echo 2 > b; chmod +x dir/a; ln -sf dir/a link",
        "echo 3 > '*'; echo 3 > ':!b'; echo 3 > -n; echo 3 > 'two words'",
        "rm b",
        "rm -r dir; echo 4 > dir",
        "rm dir link; mkdir dir; echo 5 > dir/a; echo 5 > link",
        "echo '* text eol=crlf' > dir/.gitattributes; echo 6 > dir/a; echo 6 > 'dir/!first'",
        "echo '* text eol=lf' > dir/.gitattributes; echo 7 > dir/a; echo 7 > 'dir/!first'",
        "echo '* text eol=crlf' > dir/.gitattributes",
        "rm dir/.gitattributes",
        "echo 'link text eol=crlf' > .gitattributes",
        "true",
    ] {
        let commit = "git add --all; git commit --quiet --allow-empty --message Edit";
        repo.run("sh", &["-ec", &format!("{edit}; {commit}")]).exits(0);
        repo.gate(&[]).exits(0);
        repo.git(&["worktree", "add", "--quiet", "--detach", "../new"]);
        assert_eq!(world.read("seen"), world.at("new").run("contents", &[]).stdout, "{edit}");
        repo.git(&["worktree", "remove", "../new"]);
    }
}

#[test]
fn an_edit_between_rounds_is_undone_wherever_it_is() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    let look = r#"pwd > "$WORLD/where"
        git status --porcelain --ignored > "$WORLD/seen"
        git ls-files -v | grep -v ^H >> "$WORLD/seen"
        cat changed/deep/file >> "$WORLD/seen""#;
    world.write("before-code-review", look);
    for path in ["changed/beside", "changed/deep/beside", "changed/other/file", "other/deep/file"] {
        repo.commit(path, "as committed\n");
    }
    repo.commit("changed/deep/file", "first\n");
    repo.gate(&[]).exits(0);
    let worktree = format!("cd '{}'", world.read("where").trim_end());
    for edit in [
        "echo edited > changed/beside",
        "rm changed/deep/beside",
        "touch changed/deep/new",
        "echo '* text eol=crlf' > changed/.gitattributes",
        "echo edited > changed/other/file",
        "echo edited > other/deep/file",
        "rm other/deep/file",
        "touch other/deep/new",
        "git update-index --skip-worktree changed/beside; echo edited > changed/beside",
    ] {
        repo.run("sh", &["-ec", &format!("{worktree}; {edit}")]).exits(0);
        repo.commit("changed/deep/file", format!("{edit}\n"));
        repo.gate(&[]).exits(0);
        assert_eq!(world.read("seen"), format!("{edit}\n"));
    }
}

#[test]
fn an_edit_that_keeps_a_files_size_and_time_is_seen_whatever_git_is_set_to_ignore() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.git(&["config", "core.trustctime", "false"]);
    repo.git(&["config", "core.checkStat", "minimal"]);
    repo.commit("word", "old\n");
    let edit = "touch -t 200101010000 word; git update-index -q --refresh; sleep 1.1
        echo new > word; touch -t 200101010000 word";
    world.write("before-code-review", edit);
    repo.gate(&[]).exits(2).says("changed a tracked file");
}

#[test]
fn attributes_that_were_left_in_a_worktree_decide_no_line_ending() {
    let world = World::new();
    let repo = world.criticised(CODE, "keep: [kept]");
    let look = r#"pwd > "$WORLD/where"; git ls-files --eol > "$WORLD/seen"; ls -A kept/cache >> "$WORLD/seen""#;
    world.write("before-code-review", format!("mkdir -p kept/cache; {look}"));
    repo.commit("kept/file", "first\n");
    repo.commit("old/file", "first\n");
    repo.gate(&[]).exits(0);
    let worktree = format!("cd '{}'", world.read("where").trim_end());
    let leave = |folder| format!("echo '* text eol=crlf' > {folder}/.gitattributes");
    let rewrite = "rm old/file; git checkout old/file; sleep 1.1; git status";
    for (edit, changed) in [
        (format!("{}; {}", leave("kept"), leave("kept/cache")), "kept/file"),
        (format!("{}; {rewrite}", leave("old")), "another"),
        (format!("git init nested; {}", leave("nested")), "nested/file"),
        (format!("mkdir kept/new; {}", leave("kept/new")), "a third"),
        ("true".into(), "kept/new/file"),
    ] {
        repo.run("sh", &["-ec", &format!("{worktree}; {edit}")]).exits(0);
        repo.commit(changed, "second\n");
        repo.gate(&[]).exits(0);
        let expected = format!("{}\n.gitattributes\n", repo.git(&["ls-files", "--eol"]));
        assert_eq!(world.read("seen"), expected, "{edit}");
    }
}

#[test]
fn gc_removes_only_what_the_gate_made_for_ended_changes() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    repo.git(&["switch", "--quiet", "--create", "open", "main"]);
    repo.commit("cart.txt", FLAWED);
    repo.gate(&[]).exits(1);
    repo.git(&["worktree", "add", "--quiet", "--detach", "../mine"]);
    repo.git(&["branch", "--force", "main", "topic"]);
    assert_eq!(count(&repo), 4);

    repo.gate(&["gc"]).exits(0).says("topic");
    assert_eq!(count(&repo), 3);
    assert!(world.path("mine/cart.txt").exists());
    assert_eq!(repo.git(&["for-each-ref", "--format=%(objectname)", "refs/gate"]), repo.head());
    repo.gate(&["log", "topic"]).exits(0).says("PASS");
}
