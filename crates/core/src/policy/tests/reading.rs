use proptest::prelude::*;

use super::*;

const CLEAN: &str = "\
gates:
  - code-review
  - security-review
reviewers:
  code-review:
    preset: claude
    model: opus
  security-review:
    preset: claude
    model: sonnet
verification:
  - name: e2e
    run: |
      make
      make test
";

#[test]
fn an_empty_file_is_the_defaults() {
    let defaults = policy("");
    assert_eq!(
        defaults.gates,
        [GateName::diff_check(), GateName::code_review(), GateName::security_review()]
    );
    assert!(defaults.refuses_outside_reviews);
    assert_eq!((defaults.max_repair_cycles, defaults.max_design_rounds), (2, 5));
    assert_eq!(defaults.green_max_age, Duration::from_secs(3600));
    assert_eq!((defaults.on_rebase, defaults.ci_may_be_absent), (OnRebase::Review, false));
    for same in [
        "# nothing yet\n",
        "---\n",
        "\u{feff}",
        "gates:\nllm:\n  roles:\nintegration_branch: ''\n",
        "gates: [security-review]\nmax_repair_cycles: 2\ngreen_max_age: 60m\nticket: none\n",
    ] {
        assert_eq!(policy(same).digest, defaults.digest, "{same:?}");
    }
    assert_eq!(Policy::builtin().gates, [GateName::diff_check()]);
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let anchored = "\
x-reviewer: &claude {preset: claude, model: opus}
verification: [{run: \"make\\nmake test\\n\", name: e2e}]
reviewers: {code-review: *claude, security-review: [{<<: *claude, model: sonnet}]} # terse
";
    for saved in [&format!("\u{feff}{CLEAN}"), &CLEAN.replace('\n', "\r\n"), anchored] {
        let read = policy(saved);
        assert_eq!(read.digest, policy(CLEAN).digest, "{saved:?}");
        assert_eq!(read.verification("e2e").unwrap().run, "make\nmake test\n");
    }
}

#[test]
fn every_setting_is_in_the_digest() {
    let settings = [
        "",
        "ci: none",
        "outside_reviews: true",
        "diff_check_allow: [a]",
        "summarize_paths: [a]",
        "security_required_when: []",
        "security_required_when: [a]",
        "ci_checks_production: [a]",
        "merge_to_integration: squash",
        "verification: [{name: a, run: b}]",
        "verification: [{name: a, run: b, when: never}]",
        "llm: {timeout: 1m}",
        "schema_version: 2",
        "schema_version: 2\nmerge_guard: {block_squash: true}",
    ];
    let digests: std::collections::BTreeSet<_> = settings.map(|yaml| policy(yaml).digest).into();
    assert_eq!(digests.len(), settings.len());
}

#[test]
fn texts_that_look_like_numbers_keep_their_spelling() {
    let read = policy("integration_branch: 1.10\nci_checks_integration: [3.10, no]\nsetup: [true]");
    assert_eq!(read.integration(&branch("main")), branch("1.10"));
    assert_eq!(read.terms(&branch("1.10")).ci_checks, ["3.10", "no"]);
    assert_eq!(read.setup[0].run, "true");
}

#[test]
fn keys_that_we_do_not_use_are_listed() {
    let read = policy(
        "ticket: {kind: none}\nminimum_orka_version: 9.0.0\n\
         llm: {effort: high, roles: {scoper: {execution: api}}}\n\
         reviewers: {x-lint: {run: x}}\nself_check: [{name: a, run: b, x-note: c}]",
    );
    assert_eq!(
        read.ignored_keys,
        [
            "ticket",
            "minimum_orka_version",
            "llm.effort",
            "self_check[0].x-note",
            "reviewers.x-lint",
            "llm.roles.scoper"
        ]
    );
}

#[test]
fn a_near_miss_is_refused_at_any_depth() {
    assert_refused(&[
        ("\ngate: [a]", "line 2: gate: unknown name; did you mean `gates`?"),
        ("Gates: [a]", "line 1: Gates: unknown name; did you mean `gates`?"),
        ("verifications: []", "line 1: verifications: unknown name; did you mean `verification`?"),
        ("security-required-when: always", "line 1: security-required-when: unknown name"),
        ("verification:\n- name: a\n  rnu: b", "line 3: verification[0].rnu: unknown name"),
        ("reviewers:\n code-review:\n  - {timout: 1m}", "line 3: reviewers.code-review[0].timout"),
        ("reviewers:\n code_review: {run: a}", "line 2: reviewers.code_review: unknown name"),
        ("llm:\n roles:\n  securty-reviewer: {}", "line 3: llm.roles.securty-reviewer: unknown"),
        ("gates:\n- code-review\n- securty-review", "line 3: gates[1]: unknown name"),
    ]);
}

#[test]
fn a_wrong_value_is_refused_with_its_line() {
    assert_refused(&[
        ("ci: none\nci: required", "line 2: duplicate mapping key `ci`"),
        ("\n\nci: maybe", "line 3: ci: unknown value `maybe`, expected `required` or `none`"),
        ("gates: code-review", "line 1: gates: it must be a list"),
        ("- gates", "line 1: it must be a map"),
        ("setup:\n- echo a: b", "line 2: setup[0]: it must be a text"),
        ("max_repair_cycles: -1", "line 1: max_repair_cycles: it must be a whole number"),
        ("max_design_rounds: 0", "line 1: max_design_rounds: it must be at least 1"),
        ("publish_status: maybe", "line 1: publish_status: it must be true or false"),
        ("summarize_paths: [*.lock]", "line 1: no such anchor; a value that starts with `*`"),
        ("summarize_paths: ['a[']", "line 1: summarize_paths[0]: \"a[\" is not a path pattern"),
        ("schema_version: 3", "line 1: schema_version: it must be 1 or 2"),
        ("green_max_age: 60", "line 1: green_max_age: \"60\" is not a time"),
        ("green_max_age: 20M", "line 1: green_max_age: \"20M\" is not a time"),
        ("keep: [a, ../b]", "line 1: keep[1]: \"../b\" is not a path inside"),
        ("production_branch: a b", "line 1: production_branch: \"a b\" is not a branch name"),
        ("minimum_gate_version: 1.2", "line 1: minimum_gate_version: \"1.2\" is not a version"),
        ("verification:\n- name: a", "line 2: verification[0]: it needs `run`"),
        ("self_check:\n- {name: a, run: b}\n- {name: a, run: c}", "line 3: self_check[1]: `a` is"),
        ("self_check:\n- name: a\n  run: ! grep x y", "line 3: self_check[0].run: YAML drops"),
        ("ci: none\n---\nci: required", "line 3: only single YAML document"),
    ]);
    assert_eq!(Policy::parse(b"\n# \xe9\n").unwrap_err().message, "line 2: it is not UTF-8 text");
}

#[test]
fn too_much_is_refused_however_it_is_spelt() {
    let level = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (1..20).map(level).collect::<String>());
    let echoed = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1000));
    for yaml in [bomb, echoed, format!("a: {}{}", "[".repeat(100), "]".repeat(100))] {
        let refusal = Policy::parse(yaml.as_bytes()).unwrap_err();
        assert!(refusal.message.ends_with("too much once aliases are expanded"), "{refusal}");
    }
    assert_refused(&[(&" ".repeat(LIMIT as usize + 1), "it is over the limit of 1 MiB")]);
}

#[test]
fn an_older_gate_is_told_so() {
    assert_eq!(policy(&format!("minimum_gate_version: {VERSION}")).check_version(), Ok(()));
    let newer = policy("minimum_gate_version: 999.0.0").check_version();
    assert_eq!(newer.unwrap_err().code.as_str(), "version-too-old");
    let unread = Policy::parse(b"minimum_gate_version: 999.0.0\nforge: future").unwrap_err();
    assert!(unread.hint.contains("needs git-gate 999.0.0 or later"), "{}", unread.hint);
}

#[test]
fn path_patterns_read_as_in_gitignore() {
    let set = PathSet::new(["*.lock", "tests/fixtures/**", "dist/", "/NOTES", "doc/*.md"]).unwrap();
    for path in
        ["a.lock", "x/y/.b.lock", "tests/fixtures/a/b", "web/dist/a.js", "NOTES", "doc/a.md"]
    {
        assert!(set.matches(path), "{path}");
    }
    for path in ["a.locks", "x/tests/fixtures/a", "dist", "redist/a", "x/NOTES", "doc/x/a.md"] {
        assert!(!set.matches(path), "{path}");
    }
    assert!(PathSet::new(["!a"]).is_err());
}

proptest! {
    #[test]
    fn a_damaged_policy_is_refused_or_usable(
        version_2: bool,
        at: prop::sample::Index,
        cut in 0..12usize,
        noise in r#"[-:\[\]{},&*!|>'"?#%<a-z0-9 \n\t\r\x00é\u{feff}]{0,6}"#,
    ) {
        let mut yaml = if version_2 { super::terms::VERSION_2 } else { CLEAN }.to_owned();
        let at = at.index(yaml.len());
        yaml.replace_range(at..yaml.len().min(at + cut), &noise);
        match Policy::parse(yaml.as_bytes()) {
            Ok(read) => {
                prop_assert!(read.gates.iter().all(|gate| !read.reviewers[gate].is_empty()));
                prop_assert!(read.gates.contains(&GateName::diff_check()));
                read.terms(&branch("stable"));
                read.plan("land", &BTreeMap::new()).ok();
            }
            Err(refusal) => prop_assert!(refusal.message.starts_with("line "), "{refusal}"),
        }
    }

    #[test]
    fn no_bytes_cause_a_panic(bytes: Vec<u8>) {
        prop_assert!(Policy::parse(&bytes).err().is_none_or(|why| why.code.as_str() == "bad-policy"));
    }
}

#[test]
fn a_no_break_space_is_refused_where_it_would_pass_for_layout() {
    assert_refused(&[
        ("ci:\u{a0}none\nsync: auto", "line 1: it has a no-break space"),
        ("llm:\n\u{a0}\u{a0}execution: api", "line 2: it has a no-break space"),
        ("setup:\n  -\u{a0}make", "line 2: it has a no-break space"),
    ]);
    assert_eq!(policy("# Note:\u{a0}a\nsetup: [echo\u{a0}b]").setup[0].run, "echo\u{a0}b");
}
