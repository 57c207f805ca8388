use super::*;

#[test]
fn the_remote_ref_decides_and_every_line_is_judged() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    push(&repo, &["main:old"]).exits(0);
    for refspecs in [
        &["HEAD:main"][..],
        &["--dry-run", "topic:main"],
        &[":old", "topic:main"],
        &["topic:main", "topic:z"],
        &["HEAD^{/Change topic}:refs/heads/main"],
    ] {
        push(&repo, refspecs).exits(1).says("refs/heads/main").says("hint:  git gate run topic");
    }
    repo.run("git", &["push", "../origin.git", "HEAD:main"]).exits(1).says("has not been reviewed");
    assert_eq!(world.at("origin.git").git(&["branch", "--format=%(refname:short)"]), "main\nold");
}

#[test]
fn what_is_not_a_protected_branch_goes_through_in_silence() {
    let world = World::new();
    let repo = hooked(&world, "gates: [diff-check]\nproduction_branch: release\n");
    repo.git(&["tag", "--annotate", "--message", "One", "v1"]);
    for refspec in
        ["topic", "v1", "topic:refs/gate/sync/x", ":topic", ":v1", "main", "main:release"]
    {
        assert_silent(push(&repo, &["--quiet", refspec]));
    }
    assert!(!repo.dir.join(".git/gate").exists());
    push(&repo, &["topic:release"]).exits(1).says("git gate run topic --base release");
}

#[test]
fn a_protected_branch_is_not_deleted_or_rewound() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    push(&repo, &[":main"]).exits(1).says("cannot be deleted");
    push(&repo, &["--force", "main^:main"]).exits(1).says("would rewind");

    let other = world.at("other");
    other.git(&["clone", "--quiet", "../origin.git", "."]);
    other.commit("theirs.txt", "Never fetched.\n");
    push(&other, &["main"]).exits(0);
    push(&repo, &["--force", "topic:main"])
        .exits(1)
        .says("would rewind")
        .says("git gate land --all --push");
}

#[test]
fn sha256_and_reftable_repositories_are_guarded() {
    for format in ["--object-format=sha256", "--ref-format=reftable"] {
        let world = World::new();
        let repo = world.at("repo");
        // Git before 2.45 has no reftable.
        if repo.run("git", &["init", "--quiet", format]).stderr.contains("unknown option") {
            continue;
        }
        repo.commit(POLICY_PATH, POLICY);
        repo.gate(&["hooks", "install"]).exits(0);
        publish(&repo, &[format]);
        start_topic(&repo);
        assert_guarded(&repo);
        push(&repo, &[":topic"]).exits(0);
    }
}

#[test]
fn a_bad_policy_refuses_branches_with_its_cause_and_lets_tags_through() {
    let world = World::new();
    let repo = hooked(&world, "pre_push: sometimes\n");
    push(&repo, &["topic"]).exits(1).says("cannot check the push").says("sometimes");
    push(&repo, &["topic:refs/tags/v1"]).exits(0);
}

#[test]
fn the_branch_that_adds_the_policy_can_be_pushed() {
    let world = World::new();
    let repo = world.repo();
    publish(&repo, &[]);
    repo.gate(&["hooks", "install"]).exits(0);
    start_topic(&repo);
    repo.commit(POLICY_PATH, POLICY);
    assert_guarded(&repo);
}

#[test]
fn input_that_is_not_gits_is_refused() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    let (head, null) = (repo.git(&["rev-parse", "HEAD"]), "0".repeat(40));
    let line = format!("HEAD {head} refs/heads/topic {null}");
    assert_silent(hook(&repo, "pre-push", format!("{line}\r\n")));
    assert_silent(hook(&repo, "pre-push", ""));
    for garbage in
        [b"\xff\0".to_vec(), b"a b c d".to_vec(), format!("{line}\n{}", &line[..60]).into()]
    {
        hook(&repo, "pre-push", garbage).exits(2).says("is not a line of git's");
    }
    hook(&repo, "pre-push", vec![b'\n'; (64 << 20) + 1]).exits(2).says("larger than the limit");
}

#[test]
fn a_feature_branch_and_an_unrelated_command_start_no_process() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    let line =
        format!("HEAD {} refs/heads/topic {}\n", repo.git(&["rev-parse", "HEAD"]), "0".repeat(40));
    fs::remove_file(world.path("bin/git")).unwrap();
    world.script("git", "touch \"$WORLD/started\"");
    assert_silent(hook(&repo, "pre-push", line));
    assert_silent(super::agent::ask(&repo, "git commit -m 'merge it' && git push"));
    assert!(!world.path("started").exists());
}

#[test]
fn a_push_with_nothing_to_send_is_left_to_git() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    push(&repo, &["main"]).exits(0).says("up-to-date");
    let behind = push(&repo, &["main^:main"]).exits(1).says("non-fast-forward");
    assert!(!behind.stderr.contains("protected"), "{behind}");
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_terminal_the_hooks_explain_themselves_and_do_not_wait() {
    let world = World::new();
    let repo = hooked(&world, POLICY);
    for (name, says) in [("pre-push", "git push --dry-run"), ("agent", "a coding agent runs this")]
    {
        let terminal = File::options().read(true).write(true).open("/dev/ptmx").unwrap();
        let ran = repo.command("git-gate", &["hook", name]).stdin(terminal).output().unwrap();
        Outcome::from(ran).exits(2).says(says);
    }
}
