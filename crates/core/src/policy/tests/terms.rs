use super::*;

const VERSION_1: &str = "
integration_branch: develop
production_branch: live
merge_to_production: squash
ci_checks_integration: [unit]
ci_checks_production: [smoke]
verification:
  - {name: any, run: a}
  - {name: early, run: b, when: integration}
  - {name: late, run: c, when: production}
  - {name: by-hand, run: d, when: never}";

pub const VERSION_2: &str = "\
schema_version: 2
branches:
  integration: {name: next}
  production: {name: stable}
  release: {template: 'release/{version}', protected: true}
  topic: {template: 'work/{ticket}-{slug}'}
merge_guard: {block_squash: true, blocked_merge_roles: [production]}
ci_categories: {quick: {checks: [unit]}, full: {checks: [unit, smoke]}}
approvals: {qa: {}}
adapters: {ship: {}}
environments: {live: {deploy_adapter: ship}}
workflow:
  states: [open, landed, shipped]
  initial_state: open
  terminal_states: [shipped]
  transitions:
    - name: land
      from: open
      to: landed
      source_role: topic
      destination_role: integration
      required_ci: [quick]
      branch_operation: merge
    - name: cut
      from: landed
      to: shipped
      destination_role: release
      required_ci: [quick, full]
      required_evidence: [notes]
      required_approvals: [qa]
      adapter: ship
";

fn verifications(terms: &MergeTerms) -> Vec<&str> {
    terms.verifications.iter().map(|command| command.name.as_str()).collect()
}

#[test]
fn any_base_but_production_counts_as_integration() {
    let read = policy(VERSION_1);
    let (other, live) = (read.terms(&branch("other")), read.terms(&branch("live")));
    assert_eq!((other.method, verifications(&other)), (MergeMethod::Merge, vec!["any", "early"]));
    assert_eq!((live.method, verifications(&live)), (MergeMethod::Squash, vec!["any", "late"]));
    assert_eq!([other.ci_checks, live.ci_checks], [["unit"], ["smoke"]]);
    assert_eq!(read.verification("by-hand").unwrap().run, "d");
    assert_eq!(read.verification_names(), ["any", "early", "late", "by-hand"]);
}

#[test]
fn a_branch_that_is_both_meets_the_terms_of_both() {
    let terms = policy(&VERSION_1.replace("develop", "live")).terms(&branch("live"));
    assert_eq!(verifications(&terms), ["any", "early", "late"]);
    assert_eq!(terms.ci_checks, ["unit", "smoke"]);
}

#[test]
fn the_default_base_and_the_protected_branches() {
    let main = branch("main");
    for (yaml, base) in [
        ("production_branch: live", "main"),
        (VERSION_1, "develop"),
        (VERSION_2, "next"),
        ("schema_version: 2\nbranches: {production: {name: trunk}}", "trunk"),
        ("schema_version: 2", "main"),
    ] {
        assert_eq!(policy(yaml).integration(&main), branch(base));
    }
    let protected = |yaml| {
        let all = ["main", "develop", "live", "next", "stable", "release/1.2", "work/1-a"];
        all.into_iter().filter(|name| policy(yaml).is_protected(&branch(name), &main)).collect()
    };
    let [one, two]: [Vec<_>; 2] = [VERSION_1, VERSION_2].map(protected);
    assert_eq!(one, ["main", "develop", "live"]);
    assert_eq!(two, ["main", "next", "stable", "release/1.2"]);
}

#[test]
fn transitions_into_the_bases_role_set_the_terms() {
    let terms = |base| policy(VERSION_2).terms(&branch(base));
    let expected = MergeTerms {
        names_method: false,
        method: MergeMethod::Merge,
        ci_checks: vec!["unit".to_owned(), "smoke".to_owned()],
        verifications: vec![],
        skipped: vec![],
        evidence: vec!["notes".to_owned()],
        approvals: vec!["qa".to_owned()],
        forbidden: None,
        squash_forbidden: true,
    };
    assert_eq!(terms("release/2"), expected);
    assert_eq!(terms("next").ci_checks, ["unit"]);
    assert_eq!(terms("roleless"), terms("next"));
    assert_eq!(
        terms("stable").forbidden.unwrap(),
        "stable has the role production, which is in merge_guard.blocked_merge_roles"
    );
    let by_hand = VERSION_2.replace("required_approvals: [qa]", "human_approval: true");
    assert_eq!(policy(&by_hand).terms(&branch("release/2")).approvals, ["human"]);
}

#[test]
fn a_plan_fills_in_the_branches() {
    let read = policy(VERSION_2);
    let given = [("ticket", "T1"), ("slug", "fix")].map(|(k, v)| (k.to_owned(), v.to_owned()));
    let plan = read.plan("land", &given.into()).unwrap();
    assert_eq!(
        plan.iter().map(|(key, value)| format!("{key}={value} ")).collect::<String>(),
        "transition=land from=open to=landed source_role=topic source_branch=work/T1-fix \
         destination_role=integration destination_branch=next branch_operation=merge \
         required_ci=quick "
    );
    let hint = |transition| read.plan(transition, &BTreeMap::new()).unwrap_err().hint;
    assert_eq!(hint("land"), "add --var ticket=VALUE --var slug=VALUE");
    assert_eq!(hint("fly"), "name one of: land, cut");
}

#[test]
fn duplicates_and_undeclared_names_are_refused() {
    for (right, wrong, fault) in [
        ("version: 2", "version: 1", "line 2: branches: it needs `schema_version: 2`"),
        ("  production: {", "  prodution: {", "line 4: branches.prodution: unknown name"),
        ("{version}", "{version", "line 5: branches.release.template"),
        ("{name: next}", "{}", "line 3: branches.integration: it needs exactly one"),
        ("[production]", "[prod]", "line 7: merge_guard.blocked_merge_roles[0]: \"prod\" is not"),
        ("{ship: {}}", "{}", "line 11: environments.live.deploy_adapter: \"ship\" is not"),
        ("[open, landed,", "[open, open,", "line 13: workflow.states[1]: `open` is listed twice"),
        ("state: open", "state: new", "line 14: workflow.initial_state: \"new\" is not"),
        ("to: landed", "to: lost", "line 19: workflow.transitions[0].to: \"lost\" is not"),
        ("role: topic", "role: x", "line 20: workflow.transitions[0].source_role: \"x\" is not"),
        ("ci: [quick]", "ci: [x]", "line 22: workflow.transitions[0].required_ci[0]: \"x\" is"),
        ("ci: [quick]", "cl: [quick]", "line 22: workflow.transitions[0].required_cl: unknown"),
        ("name: cut", "name: land", "line 24: workflow.transitions[1]: `land` is listed twice"),
        ("[qa]", "[x]", "line 30: workflow.transitions[1].required_approvals[0]: \"x\" is not"),
        ("  adapter: ship", "  ticket_adapter: x", "line 31: workflow.transitions[1].ticket_ad"),
        ("approvals: {qa: {}}", "approvals: {qa: }\nproduction_branch: x", "line 10: production_"),
    ] {
        assert_refused(&[(&VERSION_2.replace(right, wrong), fault)]);
    }
}

proptest::proptest! {
    #[test]
    fn a_merge_meets_the_terms_only_with_all_that_they_ask(
        [evidence, approvals, given_evidence, given_approvals]
            in proptest::array::uniform4(proptest::collection::vec("[ab]", 0..3)),
        [forbidden, squash_forbidden, squash]: [bool; 3],
    ) {
        let meets = evidence.iter().all(|it| given_evidence.contains(it))
            && approvals.iter().all(|it| given_approvals.contains(it))
            && !(forbidden || (squash && squash_forbidden));
        let forbidden = forbidden.then(String::new);
        let plain = Policy::builtin().terms(&"main".parse().unwrap());
        let terms = MergeTerms { evidence, approvals, forbidden, squash_forbidden, ..plain };
        let evidence = given_evidence.iter().collect();
        let offered = Offered { squash, evidence, approvals: &given_approvals };
        assert_eq!(terms.unmet(&offered).is_none(), meets);
    }
}
