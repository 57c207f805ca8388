//! The commits that a local merge, squash or rebase writes.

use super::CODE;
use crate::support::{Checkout, World};

fn commit_by(repo: &Checkout, author: &str, file: &str, message: &str) -> String {
    repo.write(file, message);
    repo.git(&["add", "--all"]);
    let author = format!("--author={author} <{author}@example.invalid>");
    repo.git(&["commit", "--quiet", &author, "--date=2020-02-02T02:02:02+0530", "-m", message]);
    repo.head()
}

/// On a new branch `work`, with no commit yet.
fn start<'w>(world: &'w World, method: &str) -> Checkout<'w> {
    let repo = world.criticised(CODE, &format!("merge_to_integration: {method}"));
    repo.git(&["switch", "--quiet", "--create", "work", "main"]);
    repo
}

fn on_main(repo: &Checkout, format: &str) -> String {
    repo.git(&["log", "-1", &format!("--format={format}"), "main"])
}

#[test]
fn a_squash_keeps_the_author_and_ends_with_the_trailers() {
    let world = World::new();
    let repo = start(&world, "squash");
    commit_by(
        &repo,
        "ann",
        "a.txt",
        "Add a cart\n\nWhy.\n\nCo-authored-by: Bot <bot@example.invalid>",
    );
    commit_by(&repo, "op", "b.txt", "Repair the blockers of review round 1\n\n- a.txt:total");
    commit_by(&repo, "op", "b.txt", "Fix the test\n\nRepaired-by: git-gate");
    commit_by(
        &repo,
        "bob",
        "c.txt",
        "Test it\n\nFixes: one\n  and two\nCo-authored-by: Bot <bot@example.invalid>",
    );
    let head = commit_by(&repo, "ann", "d.txt", "fix: a typo");
    repo.gate(&["--merge"]).exits(0);
    assert_eq!(on_main(&repo, "%an %cn"), "ann Test");
    assert_eq!(
        on_main(&repo, "%B"),
        format!(
            "Add a cart\n\nWhy.\n\nTest it\n\nfix: a typo\n\nCo-authored-by: Bot <bot@example.invalid>\n\
             Fixes: one and two\nCo-authored-by: bob <bob@example.invalid>\nReviewed-head: {head}"
        )
    );
}

#[test]
fn the_commit_msg_hook_may_refuse_or_edit_the_message() {
    for method in ["merge", "squash"] {
        let world = World::new();
        let repo = start(&world, method);
        let (base, head) = (repo.head(), commit_by(&repo, "ann", "a.txt", "Add a cart"));
        let hook = "grep -q '^feat: ' \"$1\" || { echo needs a type; exit 1; }\necho 'Seen: yes' >> \"$1\"";
        world.script("commit-msg", hook);
        repo.git(&["config", "core.hooksPath", world.path("bin").to_str().unwrap()]);
        repo.gate(&["--merge"]).exits(2).says("needs a type").says("-m MESSAGE");
        repo.gate(&["merge", "-m", " "]).exits(2).says("blank");
        assert_eq!(on_main(&repo, "%H"), base);

        repo.gate(&["merge", "-m", "feat: a cart\n\nFixes: one"]).exits(0);
        let message = format!("feat: a cart\n\nFixes: one\nReviewed-head: {head}\nSeen: yes");
        assert_eq!(on_main(&repo, "%B"), message);
    }
}

#[test]
fn a_rebase_keeps_authors_and_messages_and_can_be_pushed() {
    let world = World::new();
    let repo = start(&world, "rebase");
    commit_by(&repo, "ann", "a.txt", "Add a cart\n\n# Why\nBecause.");
    commit_by(&repo, "Bøb", "b.txt", "Test it");
    repo.commit_on_main("news.txt", "news\n");
    let base = repo.git(&["rev-parse", "main"]);
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    repo.gate(&["hooks", "install"]).exits(0);

    repo.gate(&["--merge"]).exits(0);
    let log = |branch| repo.git(&["log", "-2", "--format=%an %ae %ai %B", branch]);
    assert_eq!(log("main"), log("work"));
    assert_eq!(repo.git(&["rev-parse", "main~2"]), base);
    assert_eq!(repo.git(&["diff", "--name-only", "main", "work"]), "news.txt");

    // Only the last commit's tree was verified.
    repo.run("git", &["push", "origin", "main~1:main"]).exits(1).says("protected");
    repo.git(&["push", "--quiet", "--dry-run", "origin", "main"]);
    let unreviewed = repo.git(&["commit-tree", "main^{tree}", "-p", "main~1", "-m", "Unreviewed"]);
    repo.run("git", &["push", "origin", &format!("{unreviewed}:main")]).exits(1).says("protected");
}

#[test]
fn a_rebase_of_a_branch_that_is_up_to_date_keeps_its_commits() {
    let world = World::new();
    let repo = start(&world, "rebase");
    let head = commit_by(&repo, "ann", "a.txt", "Add a cart");
    repo.gate(&["--merge"]).exits(0).says("merged");
    assert_eq!(on_main(&repo, "%H"), head);
}

#[test]
fn what_cannot_be_rebased_to_the_verified_tree_is_squashed() {
    let holds_a_merge = |repo: &Checkout| {
        repo.commit_on_main("news.txt", "news\n");
        repo.git(&["merge", "--quiet", "--no-edit", "main"]);
    };
    // Replayed one by one, these commits would conflict with main.
    let adds_and_removes = |repo: &Checkout| {
        repo.commit("news.txt", "other\n");
        repo.git(&["revert", "--no-edit", "HEAD"]);
        repo.commit_on_main("news.txt", "news\n");
    };
    let cases: [&dyn Fn(&Checkout); 2] = [&holds_a_merge, &adds_and_removes];
    for prepare in cases {
        let world = World::new();
        let repo = start(&world, "rebase");
        commit_by(&repo, "ann", "a.txt", "Add a cart");
        prepare(&repo);
        let base = on_main(&repo, "%H");
        repo.gate(&["--merge"]).exits(0).says("squash");
        assert_eq!(on_main(&repo, "%P %an"), format!("{base} ann"));
        assert_eq!(repo.git(&["diff", "--name-status", &base, "main"]), "A\ta.txt");
    }
}

#[test]
fn an_unsigned_head_is_refused_where_git_would_refuse_it() {
    let world = World::new();
    let repo = start(&world, "merge");
    commit_by(&repo, "ann", "a.txt", "Add a cart");
    repo.git(&["config", "merge.verifySignatures", "true"]);
    repo.gate(&["--merge"]).exits(2).says("merge.verifySignatures").says("no valid signature");
    repo.git(&["config", "merge.verifySignatures", "false"]);
    repo.gate(&["--merge"]).exits(0);
}
