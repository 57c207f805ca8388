use super::*;

const TRIGGERS: &str = "
security_required_when: [migrations/, auth, '*.sql', 'deploy/*.yml', SECURITY DEFINER, größe, 2fa]
security_required_source_branches: ['hotfix/*']
security_required_target_branches: [stable]";

fn reasons(yaml: &str, source: Option<&str>, target: &str, paths: &[&str], patch: &str) -> String {
    let source = source.map(branch);
    let decision =
        policy(yaml).security_decision(source.as_ref(), &branch(target), paths, patch.as_bytes());
    assert_eq!(decision.required, !decision.reasons.is_empty());
    let shown = |why: &SecurityReason| format!("{} {} {}", why.kind, why.value, why.pattern);
    crate::text::list(decision.reasons.iter().map(shown))
}

#[test]
fn branches_match_on_the_whole_name() {
    let of = |source, target| reasons(TRIGGERS, source, target, &["a"], "");
    assert_eq!(of(Some("hotfix/a/b"), "main"), "source_branch hotfix/a/b hotfix/*");
    assert_eq!(of(Some("topic"), "stable"), "target_branch stable stable");
    assert_eq!(of(Some("my/hotfix/a"), "unstable"), "");
    assert_eq!(of(None, "main"), "source_branch (unknown) hotfix/*");
}

#[test]
fn paths_match_as_fragments_or_globs_in_any_case() {
    let of = |path| reasons(TRIGGERS, Some("topic"), "main", &["README", path], "");
    assert_eq!(of("db/Migrations/1.py"), "diff_path db/Migrations/1.py migrations/");
    assert_eq!(of("a/b/X.SQL"), "diff_path a/b/X.SQL *.sql");
    assert_eq!(of("ops/deploy/eu/a.yml"), "diff_path ops/deploy/eu/a.yml deploy/*.yml");
    assert_eq!(of(".orchestration/a"), "diff_path .orchestration/a .orchestration/");
    assert_eq!(of("src/sql.rs"), "");
}

#[test]
fn the_hunks_are_searched_and_never_quoted() {
    let header =
        "diff --git a/x b/x\nindex 12fa000..2fa1111 100644\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n";
    let of = |lines| reasons(TRIGGERS, Some("topic"), "main", &["x"], &format!("{header}{lines}"));
    assert_eq!(of("+OAuth = hunter2\n"), "diff_content auth auth");
    assert_eq!(of("-security definer\n"), "diff_content SECURITY DEFINER SECURITY DEFINER");
    assert_eq!(of(" if auth {\n+GRÖẞE\n"), "diff_content auth auth, diff_content größe größe");
    assert_eq!(of("--- auth\n"), "diff_content auth auth");
    assert_eq!(of("-a\n+b\n"), "");
}

#[test]
fn only_a_policy_that_names_its_triggers_can_waive() {
    let of = |yaml| reasons(yaml, Some("topic"), "main", &["a"], "");
    assert_eq!(of(""), "diff the policy has no security trigger always");
    assert_eq!(of("security_required_when:"), of(""));
    assert_eq!(of("security_required_when: always"), "diff always always");
    assert_eq!(of("security_required_when: [always]"), "diff always always");
    assert_eq!(of("security_required_when: []"), "");
    assert_refused(&[
        ("security_required_when: auth, sql", "line 1: security_required_when: it must be"),
        ("security_required_when: ['*.{sql']", "line 1: security_required_when[0]: error parsing"),
        ("security_required_when: ['']", "line 1: security_required_when[0]: it is blank"),
    ]);
}

#[test]
fn the_reasons_are_bounded() {
    let decision = policy(TRIGGERS).security_decision(None, &branch("main"), &["auth"; 999], b"");
    assert_eq!(decision.reasons.len(), 50);
}
