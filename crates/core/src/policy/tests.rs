mod lost_checks;
mod path_rules;
mod reading;
mod reviewers;
mod security;
mod terms;

use super::*;

fn policy(yaml: &str) -> Policy {
    Policy::parse(yaml.as_bytes()).unwrap()
}

fn branch(name: &str) -> BranchName {
    name.parse().unwrap()
}

/// Each policy is refused with a message that starts as given.
#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (yaml, start) in cases {
        let refusal = Policy::parse(yaml.as_bytes()).map(drop).expect_err(yaml);
        assert_eq!(refusal.code.as_str(), "bad-policy");
        assert!(refusal.message.starts_with(start), "{yaml:?} gave: {refusal}");
    }
}
