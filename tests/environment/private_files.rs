//! `copy` and git-crypt: who gets the files, and where their values never show.

use super::{branch, project, testing};
use crate::support::{Checkout, Github, World};

const VALUE: &str = "plum-orchard-42";
const REVIEWED: &str = "reviewers: {code-review: {run: critic}}";

fn with_env<'world>(world: &'world World, settings: &str) -> Checkout<'world> {
    world.install_critic();
    let repo = project(world, &format!("copy: [.env]\n{settings}"), &[(".gitignore", ".env\n")]);
    repo.write(".env", format!("\u{feff}API=\"{VALUE}\"\r\nWHAT=project\r\n"));
    repo
}

/// In no log, prompt or ledger.
#[track_caller]
fn assert_never_shown(repo: &Checkout) {
    let found = repo.run("sh", &["-c", &format!("grep -rl {VALUE} .git/gate $WORLD/prompt*")]);
    assert_eq!(found.stdout, "");
}

#[test]
fn steps_tools_and_the_implementer_get_a_copy_and_a_reviewer_never_does() {
    let world = World::new();
    let settings = "gates: [lint, code-review]\n\
        reviewers: {lint: {run: 'cat .env; ! git grep ^blocking', format: exit}, code-review: {run: critic}}\n\
        setup: [cat .env]\nverification: [{name: test, run: cat .env}]\nimplementer: {run: fix}";
    let repo = with_env(&world, settings);
    world.write("before-code-review", "test ! -e .env || exit 9");
    world.script(
        "fix",
        "cat > $WORLD/prompt-fix; cat .env && echo fixed > cart.txt && rm .gitignore",
    );
    branch(&repo, "topic", "cart.txt", "blocking code-review project\n");
    // An agent's worktree has no .env of its own.
    repo.git(&["worktree", "add", "--quiet", "../agent", "topic"]);

    let run = world.at("agent").gate(&["--repair", "--merge"]).exits(0);
    assert!(!run.to_string().contains(VALUE));
    assert_never_shown(&repo);
    assert!(world.read("prompt-fix").contains("[redacted]"));
    assert!(
        world.read("prompt-fix").contains("code-review project"),
        "a committed word is no secret"
    );
    assert_eq!(repo.git(&["log", "--all", "--format=%h", "--", ".env"]), "");
}

#[test]
fn wip_and_show_keep_a_copied_value_hidden() {
    let world = World::new();
    let repo = with_env(&world, &format!("gates: [code-review]\n{REVIEWED}"));
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.write(".gitignore", "");
    repo.write("new.txt", "new work\n");
    repo.gate(&["--wip"]).exits(0);
    assert!(world.read("prompt-code-review").contains("new work"));
    assert_never_shown(&repo);

    repo.git(&["checkout", ".gitignore"]);
    repo.commit("new.txt", format!("blocking code-review api high false {VALUE}\n"));
    repo.gate(&[]).exits(1);
    let shown = repo.gate(&["show"]).says("false [redacted]");
    assert!(!shown.to_string().contains(VALUE));
}

#[test]
fn a_reviewer_does_not_inherit_the_worktree_of_a_tool() {
    let world = World::new();
    let tool = "{run: 'cp .env kept; exit 127', format: exit}";
    let settings = format!("keep: [kept]\ngates: [lint]\nreviewers: {{lint: {tool}}}");
    let repo = with_env(&world, &settings);
    branch(&repo, "topic", "a.txt", "a\n");
    repo.gate(&["run", "topic"]).exits(2);
    repo.commit(
        ".orchestration/config.yaml",
        format!("copy: [.env]\n{}", settings.replace(tool, "{run: critic}")),
    );
    world.write("before-lint", "test ! -e kept -a ! -e .env || exit 9");
    repo.gate(&["run", "topic"]).exits(0);
}

#[test]
fn a_repair_that_commits_a_copied_file_or_value_is_not_delivered() {
    for leak in ["git add -f .env; git commit -qm Add; git rm -q .env", "cat .env > settings.py"] {
        let world = World::new();
        let settings = format!("gates: [code-review]\n{REVIEWED}\nimplementer: {{run: fix}}");
        let repo = with_env(&world, &settings);
        world.script("fix", &format!("{leak}; echo fixed > cart.txt"));
        branch(&repo, "topic", "cart.txt", "blocking code-review total\n");
        let head = repo.git(&["rev-parse", "topic"]);
        let run = repo.gate(&["run", "topic", "--repair"]).says("a copied or decrypted file");
        assert_ne!(run.code, Some(0));
        assert_eq!(repo.git(&["rev-parse", "topic"]), head);
    }
}

#[test]
fn a_copy_replaces_no_tracked_file_and_follows_no_link() {
    let world = World::new();
    let policy = testing("grep committed config/.env", "copy: [config/.env, absent]");
    let repo = project(&world, &policy, &[(".gitignore", ".env\n")]);
    repo.git(&["switch", "--quiet", "--create", "tracked"]);
    repo.write("config/.env", "committed\n");
    repo.commit(".gitignore", "");
    repo.git(&["switch", "--quiet", "--create", "linked", "main"]);
    std::os::unix::fs::symlink(world.at("outside").dir, repo.dir.join("config")).unwrap();
    repo.commit("a.txt", "a\n");
    repo.git(&["switch", "--quiet", "main"]);
    repo.write("config/.env", VALUE);

    repo.gate(&["run", "tracked"]).exits(0).says("no ignored file at absent");
    repo.gate(&["run", "linked"]).exits(2).says("is a link");
    assert!(!world.path("outside/.env").exists());
}

#[test]
#[ignore = "needs gh and python3"]
fn a_forks_code_gets_no_copy_and_no_shared_worktree() {
    let world = World::new();
    let (github, repo) = Github::start(&world);
    let run = "ls -A > $WORLD/seen; test ! -f .env || cp .env kept";
    repo.write(".gitignore", ".env\n");
    repo.commit(".orchestration/config.yaml", testing(run, "copy: [.env]\nkeep: [kept]\nci: none"));
    repo.git(&["push", "--quiet", "origin", "HEAD:main"]);
    repo.write(".env", VALUE);
    for name in ["ours", "theirs"] {
        repo.git(&["switch", "--quiet", "--create", name, "main"]);
        repo.commit("a.txt", name);
        let number =
            if name == "ours" { github.open_pr(&repo) } else { github.open_fork_pr(&repo) };
        repo.git(&["switch", "--quiet", "main"]);
        repo.gate(&[&number.to_string(), "--trust-fork"]).exits(0);
        let seen = world.read("seen");
        assert_eq!((seen.contains(".env"), seen.contains("kept")), (name == "ours", false));
    }
}

#[test]
#[ignore = "needs git-crypt"]
fn an_unlocked_git_crypt_repository_is_decrypted_for_steps_alone() {
    let world = World::new();
    world.link_program("git-crypt");
    world.install_critic();
    let settings = format!(
        "gates: [code-review]\n{REVIEWED}\nimplementer: {{run: fix}}\n\
         verification: [{{name: test, run: grep orchard vault.txt}}]"
    );
    let repo = project(&world, &settings, &[]);
    repo.run("git-crypt", &["init"]).exits(0);
    repo.write(".gitattributes", "vault.txt filter=git-crypt diff=git-crypt\n");
    repo.commit("vault.txt", "an older secret\n");
    repo.write("cart.txt", "blocking code-review total\n");
    branch(&repo, "topic", "vault.txt", VALUE);
    let look = "touch vault.txt && git status >&2 && git diff main >> $WORLD/prompt-diff && \
                cat vault.txt >> $WORLD/prompt-diff || exit 9";
    world.write("before-code-review", look);
    world.script("fix", "echo fixed > cart.txt; echo 'a later secret' | tee -a vault.txt");

    repo.gate(&["run", "topic", "--repair", "--merge"]).exits(0);
    assert_never_shown(&repo);
    assert!(world.read("repo/vault.txt").contains("later secret"));
    assert!(repo.git(&["cat-file", "blob", "main:vault.txt"]).starts_with("\0GITCRYPT"));
}
