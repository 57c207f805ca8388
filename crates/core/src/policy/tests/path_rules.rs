//! What paths skip, add and require.

use proptest::prelude::*;
use proptest::sample::subsequence;

use crate::policy::Policy;

const POLICY: &str = "gates: [diff-check, code-review, security-review]\n\
    verification: [{name: test, run: t}, {name: lint, run: l}]\npath_rules:\n\
    - {paths: [docs/, '*.md'], skip: [code-review, test, diff-check, security-review, tset]}\n\
    - {paths: [art/], skip: [test]}\n\
    - {paths: [migrations/], instructions: Be reversible., approval: dba}";

const PATHS: [&str; 7] = [
    "docs/a.txt",
    "b.md",
    "art/c.png",
    "src/d.rs",
    "migrations/e.md",
    ".orchestration/f.md",
    ".Orchestration/g.md",
];

#[test]
fn a_name_that_cannot_be_skipped_is_listed_as_ignored() {
    let ignored = Policy::parse(POLICY.as_bytes()).unwrap().ignored_keys;
    assert_eq!(
        ignored,
        ["path_rules[0].skip[2]", "path_rules[0].skip[3]", "path_rules[0].skip[4]"]
    );
    for rule in ["{skip: [test]}", "{paths: []}", "{paths: ['!a']}", "{paths: [a], aproval: b}"] {
        let refusal = Policy::parse(format!("path_rules: [{rule}]").as_bytes()).unwrap_err();
        assert!(refusal.message.contains("path_rules[0]"), "{refusal}");
    }
}

proptest! {
    #[test]
    fn a_skip_needs_every_path_and_a_duty_needs_one(chosen in subsequence(PATHS.to_vec(), 0..4)) {
        let policy = Policy::parse(POLICY.as_bytes()).unwrap();
        let paths: Vec<_> = chosen.iter().map(ToString::to_string).collect();
        let only = |allowed: &[&str]| !chosen.is_empty() && chosen.iter().all(|it| allowed.contains(it));
        assert_eq!(policy.skips("code-review", &paths), only(&["docs/a.txt", "b.md", "migrations/e.md"]));
        assert!(!policy.skips("diff-check", &paths) && !policy.skips("security-review", &paths));

        let terms = policy.terms_for(&"main".parse().unwrap(), &paths);
        let skips_test = only(&["docs/a.txt", "b.md", "migrations/e.md", "art/c.png"]);
        assert_eq!((terms.skipped.len(), terms.verifications.len()), if skips_test { (1, 1) } else { (0, 2) });
        let duties = usize::from(chosen.contains(&"migrations/e.md"));
        assert_eq!((terms.approvals.len(), policy.instructions(&paths).len()), (duties, duties));
    }
}
