//! The round brief: what may block in this round, and which keys are open.

use std::collections::BTreeMap;

use git_gate_core::formats::Verdict;
use git_gate_core::id::GateName;
use git_gate_core::ledger::{Ledger, Scope};
use git_gate_core::policy::TrustProfile;

const FULL: &str = "Any defect that this change introduces or exposes may block. This may be the \
only round with that authority, so report all that you find now: do not stop at the first blocker.";

const FROZEN: &str = "This change has been reviewed before. A finding may block only if it is:

- `high` or `critical`;
- on an open key below, or on one that blocked earlier;
- a regression that the commits since then caused (set `regression: true`);
- a security reviewer's; or
- in a file whose changed lines are new since the last review.

Report anything else as an advisory. The gate demotes it if you do not.";

const INVESTIGATE: &str = "If you suspect a defect, investigate until you can show it or rule it \
out. Doubt alone is neither a blocker nor a reason to pass.";

const ADVISE: &str = "A repair has been made. If you cannot show that something fails, report it \
as an advisory.";

const EVIDENCE: &str = "## What a blocker must name

1. The failing input or precondition.
2. The production path that reaches it.
3. The wrong outcome, and its impact.
4. A reproduction, or the exact assertion that would fail.

Without all four it is an advisory. Its key is `<path>:<symbol>`, with no line number.";

const COOPERATIVE: &str = "The agents that work on this repository make mistakes, but do not attack \
the machine that they run on. Do not block for defences against a hostile worker.";

const ISOLATED: &str = "The agents that work on this repository are not trusted with the machine \
that they run on. A way for one to cross that boundary may block.";

/// For `gate`, or with the widest scope among the gates. Holds no finding of this round.
pub fn round(ledger: &Ledger, gate: Option<&GateName>, trust: TrustProfile) -> String {
    let plan = ledger.plan();
    let scope = gate.map_or(plan.next_scope_mode, |gate| ledger.scope(gate));
    let head = ledger.head().map_or("bound by the first permit", |head| head.as_str());
    format!(
        "# Round {round} of {change}\n\n\
         Head: {head}\n\n\
         ## Scope: {scope}\n\n{may_block}\n\n\
         ## Uncertainty: {rule}\n\n{on_doubt}\n\n\
         {EVIDENCE}\n\n\
         ## Trust profile: {profile}\n\n{assume} This never relaxes the security of the \
         application, its users or its inputs.\n\n\
         ## Open keys\n\n{open}{dismissed}{repairs}{tests}{correction}",
        round = plan.review_round,
        change = ledger.change(),
        may_block = if scope == Scope::FullAuthority { FULL } else { FROZEN },
        rule = plan.uncertainty_rule,
        on_doubt = if ledger.has_been_repaired() { ADVISE } else { INVESTIGATE },
        profile = git_gate_core::text::wire_name(&trust),
        assume = if trust == TrustProfile::CooperativeWorker { COOPERATIVE } else { ISOLATED },
        open = open_keys(ledger),
        correction = corrections(ledger, gate),
        repairs = in_repairs(ledger, gate),
        tests = super::edited_tests::for_reviewer(ledger),
        dismissed = super::dismissals(ledger) + &super::lapsed_dismissals(ledger),
    )
}

fn corrections(ledger: &Ledger, gate: Option<&GateName>) -> String {
    let gates = ledger.rules.gates.keys().filter(|it| gate.is_none_or(|gate| gate == *it));
    let owed = gates.filter_map(|gate| ledger.owed_correction(gate));
    owed.map(|fail| super::correction(&fail.explanation, Verdict::Fail)).collect()
}

fn in_repairs(ledger: &Ledger, gate: Option<&GateName>) -> String {
    let notes: String = ledger.notes_for(gate).map(|note| super::quote(note)).collect();
    if notes.is_empty() {
        return notes;
    }
    format!(
        "## Check these in the unattended repairs\n\nBlock if a test was weakened so that it \
         passes, or if work was lost in a merge, and set `regression: true`.\n\n{notes}\n"
    )
}

fn open_keys(ledger: &Ledger) -> String {
    let inherited = ledger.round.inherited.iter().map(|((key, gate), said)| ((key, gate), said));
    let imported = ledger.blockers().filter(|blocker| !blocker.current);
    let mut claims: BTreeMap<_, _> =
        inherited.chain(imported.map(|it| ((it.key, it.gate), &it.claim.findings))).collect();
    claims.retain(|(key, gate), _| {
        let awaits_correction = ledger.owed_correction(gate).is_some_and(|it| it.key == **key);
        !awaits_correction && !ledger.is_dismissed(key, gate)
    });
    if claims.is_empty() {
        return "None.\n\n".to_owned();
    }
    let mut listed = "Check each one that your gate raised against this head. If it still fails, \
        block on it under the same key. If it is fixed, say so in `answers`. A result of version 1 \
        has none: leave the key out, and your silence closes it.\n\n"
        .to_owned();
    let mut last = None;
    for ((key, gate), findings) in claims {
        if last.replace(key) != Some(key) {
            listed += &super::heading(key);
        }
        listed += &super::claim(gate, findings);
        listed += &super::reviewer_tests::for_reviewer(ledger, key, gate);
    }
    listed
}
