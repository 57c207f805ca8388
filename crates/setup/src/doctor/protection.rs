//! Says what the forge's rules for the base branch will mean for a landing.

use git_gate_core::ci::OWN_STATUS;
use git_gate_core::id::BranchName;
use git_gate_core::policy::{MergeMethod, Policy};
use git_gate_core::protection::Protection;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_flow::Project;

use super::Diagnosis;

/// For the integration branch, and the production branch if there is one.
pub(super) fn diagnose(project: &Project) -> Vec<Diagnosis> {
    let (policy, integration) = (&project.policy, project.integration());
    let production = policy.production_branch.iter().filter(|it| **it != integration);
    let of = |base| match project.forge().and_then(|it| it.protection(base)) {
        Err(refusal) => vec![Diagnosis::of("protection", Err(refusal))],
        Ok(rules) => {
            let method = Diagnosis::of("merge method", method(&rules, policy, base));
            if let Some(why) = &rules.unread {
                let detail = format!("the rules of {base} cannot be read: {why}");
                let fix = "use a login that may read them. Until then, the gate learns of each rule \
                           when the forge holds a pull request back";
                return vec![method, Diagnosis::advice("protection", detail, fix)];
            }
            let updates = Diagnosis::of("updates", Ok(updates(&rules, policy, base)));
            let people = Diagnosis::of("people", Ok(people(&rules, base)));
            vec![checks(&rules, policy, base), method, updates, people]
        }
    };
    [&integration].into_iter().chain(production).flat_map(of).collect()
}

fn checks(rules: &Protection, policy: &Policy, base: &BranchName) -> Diagnosis {
    const NAME: &str = "required checks";
    let detail = match rules.checks.as_slice() {
        [] => format!("{base} requires none"),
        names => format!("{base} requires {}", text::line(&text::list(names))),
    };
    if rules.checks.iter().any(|it| it == OWN_STATUS) && !policy.publish_status {
        let detail = format!("{detail}, and the gate does not post {OWN_STATUS}");
        let fix = "set `publish_status: true` in the policy, unless a workflow reports that check";
        return Diagnosis::advice(NAME, detail, fix);
    }
    Diagnosis::of(NAME, Ok(detail))
}

fn method(rules: &Protection, policy: &Policy, base: &BranchName) -> Result<String> {
    let terms = policy.terms(base);
    let method = rules.method(&terms);
    let name = text::wire_name(&method);
    if !rules.allows(method) {
        return Err(Refusal::new(
            Code::MergeForbidden,
            format!("the forge does not allow a {name} into {base}"),
            "allow it in the repository's settings, or change merge_to_integration or \
             merge_to_production in the policy",
        ));
    }
    Ok(match rules.queue {
        Some(own) => format!("{}, by the merge queue of {base}", text::wire_name(&own)),
        None if terms.names_method => format!("{name} into {base}, as the policy says"),
        None if method == MergeMethod::Merge => format!("{name} into {base}"),
        None => format!("{name} into {base}, since the forge allows no merge commit there"),
    })
}

fn updates(rules: &Protection, policy: &Policy, base: &BranchName) -> String {
    let how = match rules.only_rebases(&policy.terms(base)) {
        true => "rebase each in its turn, and a conflict is left to its author".to_owned(),
        false => format!("merge {base} into each in its turn"),
    };
    match rules.up_to_date {
        _ if rules.wants_up_to_date() => {
            format!("branches must be up to date with {base}, so the forge is asked to {how}")
        }
        None if rules.queue.is_none() => format!(
            "only an administrator can read whether branches must be up to date with {base}. If so, \
             the forge is asked to {how}"
        ),
        _ => format!("branches need not be up to date with {base}"),
    }
}

fn people(rules: &Protection, base: &BranchName) -> String {
    let needs = [
        (rules.approvals > 0, text::count(rules.approvals, "approval")),
        (rules.code_owners, "the review of its files' code owners".to_owned()),
        (rules.resolved_threads, "every conversation resolved".to_owned()),
        (rules.signed_commits, "signed commits".to_owned()),
    ];
    let needs: Vec<_> = needs.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    match needs.is_empty() {
        true => format!("no rule of {base} needs a person"),
        false => format!("a pull request into {base} waits until it has {}", text::list(needs)),
    }
}
