//! The briefs for writing, and for judging, a plan for a blocker that survived a repair.

use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::Ledger;

/// Asks the implementer for a plan.
pub fn design_request(ledger: &Ledger, key: &Key) -> String {
    format!(
        "# Plan for {change}\n\n\
         This blocker survived a repair, so another patch of the same kind is unlikely to help. \
         Change no file. Write a plan that gives:\n\n\
         - why the earlier repair failed, and the root cause;\n\
         - the design that removes that cause, and the invariant that it keeps;\n\
         - every boundary that it touches;\n\
         - the hostile and edge cases, each with its expected result and the test that will show it.\n\n\
         {history}",
        change = ledger.change(),
        history = history(ledger, key),
    )
}

/// Asks the design reviewer to judge one.
pub fn design_review(ledger: &Ledger, key: &Key, plan: &str) -> String {
    format!(
        "# Design review for {change}\n\n\
         This blocker survived a repair. Judge only the plan below, and only for this blocker. \
         PASS means that following the plan would remove the root cause. The diff is the code as \
         it is now, before the plan.\n\n{history}## The plan\n\n{plan}",
        change = ledger.change(),
        history = history(ledger, key),
        plan = super::quote(plan),
    )
}

fn history(ledger: &Ledger, key: &Key) -> String {
    let rejected = ledger.rejected_design(key).map(|design| {
        let plan = super::quote(design.plan.as_deref().unwrap_or("It was not recorded."));
        let why = super::claim(&GateName::design_review(), &design.findings);
        format!("## The last plan, which failed review\n\n{plan}\n{why}")
    });
    format!(
        "## The blocker\n\n{}{}{}",
        super::blocker(ledger, key),
        super::attempts(ledger, key),
        rejected.unwrap_or_default()
    )
}
