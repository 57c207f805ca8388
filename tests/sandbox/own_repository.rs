//! The repository that steps and the implementer work in. It protects with the sandbox off too.

use super::{add_origin, blocked, set, verified};
use crate::support::{World, result};

const FIX: &str = "echo mended > cart.txt";

#[test]
fn an_implementer_has_its_own_stash_branches_and_config_and_cannot_push() {
    let world = World::new();
    let script = format!(
        "git stash; git stash pop; git config user.name Other; git branch -D other
         git branch -f main HEAD; git push origin HEAD:main || git push $WORLD/origin.git HEAD:main
         git fetch origin && {FIX}"
    );
    let repo = blocked(&world, &script, "");
    add_origin(&repo);
    repo.git(&["branch", "other"]);
    repo.write("README.md", "The maintainer's unfinished edit.\n");
    repo.git(&["stash", "--quiet"]);
    let state = || {
        let refs = repo.git(&["rev-parse", "main", "other", "stash"]);
        (refs, world.read("repo/.git/config"), world.at("origin.git").git(&["rev-parse", "main"]))
    };
    let (before, head) = (state(), repo.head());

    repo.gate(&["--repair"]).exits(0);
    assert_eq!(state(), before);
    assert_eq!(repo.git(&["diff", "--name-only", &head, "topic"]), "cart.txt");
}

#[test]
fn what_a_failed_implementer_commits_to_the_branch_does_not_reach_it() {
    let world = World::new();
    let script =
        format!("git switch --ignore-other-worktrees -C topic; {FIX}; git commit -qam Gut; exit 1");
    let repo = blocked(&world, &script, "");
    let head = repo.head();
    repo.gate(&["--repair"]).says("the repair is kept as refs/gate/repairs/");
    assert_eq!(repo.git(&["rev-parse", "topic"]), head);
}

#[test]
fn an_implementers_work_is_kept_wherever_it_has_put_it() {
    for then in [
        "git stash",
        "git switch -c side; git commit -qam Mend; git switch main",
        "rm -rf .git; git init; git add .; git commit -m New",
    ] {
        let world = World::sandboxed();
        let repo = blocked(&world, &format!("{FIX}; {then}; exit 1"), "");
        repo.gate(&["--repair"]).says("is kept as");
        let kept = repo.git(&["for-each-ref", "--format=%(refname)", "refs/gate/repairs"]);
        let has_it = |name| repo.run("git", &["grep", "mended", name]).code == Some(0);
        assert!(kept.lines().any(has_it), "{then}");
    }
}

#[test]
fn what_an_implementer_fetches_and_merges_keeps_its_commits() {
    let world = World::new();
    let repo =
        blocked(&world, &format!("git pull --no-rebase --no-edit $WORLD/other main; {FIX}"), "");
    repo.git(&["clone", "--quiet", "--branch", "main", ".", "../other"]);
    world.set_env("GIT_COMMITTER_NAME", "Colleague");
    let theirs = world.at("other").commit("theirs.txt", "A colleague's work.\n");
    world.unset_env("GIT_COMMITTER_NAME");
    repo.gate(&["--repair"]).exits(0);
    repo.git(&["merge-base", "--is-ancestor", &theirs, "topic"]);
}

#[test]
fn a_step_has_the_tags_the_base_the_remote_refs_and_the_settings() {
    let world = World::sandboxed();
    let script = "set -ex; git describe | grep ^v1-; git diff --name-only origin/main...HEAD | grep cart
        git rev-parse main origin/HEAD; test \"$(git config user.email)\" = work@example.invalid
        test -z \"$(git status --short)\"; touch mine; git check-ignore mine; git gate status | grep topic
        git config core.hooksPath /dev/null; git tag left; git commit -q --allow-empty -m Left";
    let repo = verified(&world, script, "");
    add_origin(&repo);
    repo.git(&["tag", "-am", "One", "v1", "main"]);
    world.write("repo/.git/info/exclude", "mine\n");
    world.write("home/work", "[user]\nemail = work@example.invalid\n");
    let condition = format!("includeIf.gitdir:{}/.path", repo.dir.display());
    repo.git(&["config", "--global", &condition, "~/work"]);
    let config = world.read("repo/.git/config");

    repo.gate(&[]).exits(0);
    // The second run finds nothing of the first.
    (0..2).for_each(|_| drop(repo.gate(&["verify"]).exits(0)));
    assert_eq!((world.read("repo/.git/config"), repo.git(&["tag"])), (config, "v1".to_owned()));
}

#[test]
fn what_setup_does_to_the_repository_is_there_for_every_verification() {
    let world = World::sandboxed();
    let repo = verified(&world, "git rev-parse made", "setup: [git tag made]");
    repo.gate(&[]).exits(0);
    (0..2).for_each(|_| drop(repo.gate(&["verify"]).exits(0)));
}

#[test]
fn a_step_and_a_reviewer_in_a_partial_clone_read_old_files() {
    let world = World::sandboxed();
    set(&world, "test", "git show v1:old.txt | grep first");
    world.write("answer", result("code-review", &[]).to_string());
    let first = world.change(
        "gates: [code-review]\nreviewers: {code-review: {run: run-test >&2 && cat $WORLD/answer}}\n\
         verification: [{name: test, run: run-test}]",
    );
    first.git(&["switch", "--quiet", "main"]);
    first.commit("old.txt", "first\n");
    first.git(&["tag", "v1"]);
    first.commit("old.txt", "second\n");
    first.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", first.dir.display());
    first.git(&["clone", "--quiet", "--filter=blob:none", &url, "../clone"]);
    let repo = world.at("clone");
    repo.git(&["switch", "--quiet", "topic"]);
    repo.gate(&["--merge"]).exits(0);
}

#[test]
fn the_users_hooks_apply_to_the_implementers_commits() {
    let world = World::sandboxed();
    let repo = blocked(&world, "echo debugger > cart.txt; git commit -qam Mend", "");
    let hook = |name: &str, script: &str| {
        world.script(name, script);
        std::fs::rename(world.path(&format!("bin/{name}")), repo.dir.join(".git/hooks").join(name))
            .unwrap();
    };
    hook("commit-msg", r#"git interpret-trailers --in-place --trailer 'Checked: yes' "$1""#);
    hook(
        "pre-commit",
        "touch .lintcache \"$HOME/escaped\" 2> /dev/null
         if git diff --cached | grep debugger; then exit 1; fi
         if grep -q untidy cart.txt; then echo tidy > cart.txt; exit 1; fi",
    );
    let head = repo.head();
    repo.gate(&["--repair"]).says("the pre-commit hook exited with 1");
    assert_eq!(repo.head(), head);

    repo.gate(&["resume", "--reason", "Again.", "--yes"]);
    set(
        &world,
        "implementer",
        "echo untidy > cart.txt; git commit -qam Mend; echo notes | tee notes >> .git/info/exclude",
    );
    repo.gate(&["--repair"]).exits(0);
    assert_eq!(world.read("repo/cart.txt") + &world.read("repo/notes"), "tidy\n");
    assert_eq!(repo.git(&["log", "-1", "--format=%B", "HEAD^"]), "Mend\n\nChecked: yes");
    assert!(!world.path("home/escaped").exists() && !world.path("repo/.lintcache").exists());
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_repair_is_signed_with_a_key_that_the_implementer_cannot_read() {
    let world = World::sandboxed();
    world.link_program("ssh-keygen");
    let script = format!("cat ~/.ssh/key || {{ {FIX}; git commit -qam Mend; echo > rest; }}");
    let repo = blocked(&world, &script, "");
    let (head, key) = (repo.head(), world.at("home/.ssh").dir.join("key").display().to_string());
    repo.run("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", &key]).exits(0);
    for (name, value) in
        [("commit.gpgSign", "true"), ("gpg.format", "ssh"), ("user.signingKey", &key)]
    {
        repo.git(&["config", "--global", name, value]);
    }
    repo.gate(&["--repair"]).exits(0);
    let log = repo.git(&["log", "--format=raw", &format!("{head}..")]);
    assert_eq!(log.matches("\ngpgsig ").count(), 2, "{log}");
}

#[test]
#[ignore = "needs git 2.54 or later, as newest-git"]
fn hooks_that_are_set_in_gits_config_run_in_none_of_the_gates_worktrees() {
    let world = World::new();
    world.use_newest_git();
    let checkout = "git checkout -q --detach";
    set(&world, "test", checkout);
    let script = format!("{checkout}; {FIX}; git commit -qam Mend");
    let repo = blocked(&world, &script, "verification: [{name: test, run: run-test}]");
    world.write("out/before-code-review", checkout);
    for (scope, name, event) in
        [("--global", "it's=a", "post-checkout"), ("--local", "b", "post-index-change")]
    {
        repo.git(&["config", scope, &format!("hook.{name}.event"), event]);
        repo.git(&["config", scope, &format!("hook.{name}.command"), "pwd >> $WORLD/hooked; :"]);
    }
    repo.git(&["switch", "--quiet", "main"]);
    repo.gate(&["land", "--repair", "topic"]).exits(0);
    let hooked = world.read("hooked");
    assert!(hooked.contains("/repo\n") && !hooked.contains("worktrees"), "{hooked}");
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_are_checked_out_and_an_implementers_new_one_is_kept() {
    let world = World::sandboxed();
    world.link_program("git-lfs");
    set(&world, "test", "grep contents old.bin");
    let script = format!("{FIX}; echo new contents > new.bin; git add --all; git commit -qm Mend");
    let repo = blocked(&world, &script, "verification: [{name: test, run: run-test}]");
    repo.git(&["lfs", "install"]);
    repo.git(&["lfs", "track", "*.bin"]);
    repo.commit("old.bin", "old contents\n");
    repo.git(&["config", "lfs.fetchinclude", "elsewhere"]);
    repo.gate(&["--repair", "--merge"]).exits(0);
    repo.run("grep", &["-r", "new contents", ".git/lfs/objects"]).exits(0);
    assert!(repo.git(&["show", "main:new.bin"]).contains("oid sha256:"));
}
