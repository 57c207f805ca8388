use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;
use crate::policy::Policy;

fn terms(policy: &str) -> MergeTerms {
    let policy = Policy::parse(format!("gates: [diff-check]\n{policy}").as_bytes()).unwrap();
    policy.terms(&"main".parse().unwrap())
}

fn check(name: &str, conclusion: Option<&str>) -> CiAttempt {
    CiAttempt { name: name.into(), conclusion: conclusion.map(Into::into), ..CiAttempt::default() }
}

#[test]
fn a_required_check_is_named_until_it_passes() {
    let checks = ["build", "CI / *", "test (a, [b", OWN_STATUS].map(String::from).to_vec();
    let rules = Protection { checks, ..Protection::default() };
    let obstacle = |checks: &[CiAttempt]| {
        let (state, reviews) = (MergeState::Untold, &Reviews::default());
        let pull =
            Candidate { state, checks, reviews, is_up_to_date: true, lacks_own_status: true };
        rules.obstacle(pull).map(|it| it.describe())
    };
    let passed = ["build", "CI / unit (push)", "test (a, [b"].map(|it| check(it, Some("SUCCESS")));
    assert_eq!(obstacle(&passed), None);
    assert_eq!(
        obstacle(&[check("CI / unit", None), passed[2].clone(), check("other", Some("FAILURE"))])
            .unwrap(),
        "the forge requires checks that have not passed: CI / unit (running), build (not reported)"
    );
}

proptest! {
    #[test]
    fn the_method_is_the_policys_or_else_one_that_can_be_used(
        methods in subsequence(vec![Merge, Squash, Rebase], 1..=3),
        queue in proptest::option::of(select(vec![Merge, Squash, Rebase])),
        squash_forbidden: bool,
    ) {
        let rules = Protection { methods, queue, ..Protection::default() };
        assert_eq!(rules.method(&terms("merge_to_integration: merge")), Merge);
        let open = MergeTerms { squash_forbidden, ..terms("") };
        let method = rules.method(&open);
        assert!(rules.allows(method) || (squash_forbidden && rules.methods == [Squash]));
        assert!(!(squash_forbidden && method == Squash));
        assert_eq!(rules.only_rebases(&open), method == Rebase);
    }

    #[test]
    fn what_the_forge_holds_back_is_never_let_through(
        state in select(vec![
            MergeState::Clean, MergeState::Blocked, MergeState::Behind, MergeState::Conflicts,
            MergeState::Unknown, MergeState::Untold,
        ]),
        up_to_date: Option<bool>, is_up_to_date: bool, is_owed: bool, lacks_own_status: bool,
    ) {
        let reviews = &Reviews { is_owed, ..Reviews::default() };
        let pull = Candidate { state, checks: &[], reviews, is_up_to_date, lacks_own_status };
        let obstacle = Protection { up_to_date, ..Protection::default() }.obstacle(pull);
        let is_free = matches!(state, MergeState::Clean | MergeState::Untold)
            && !is_owed
            && (is_up_to_date || up_to_date != Some(true));
        assert_eq!(obstacle.is_none(), is_free);
        assert!(obstacle != Some(ForgeObstacle::Behind) || !(is_up_to_date || is_owed), "a needless update");
    }
}
