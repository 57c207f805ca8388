mod attempts;
mod change;
mod corrections;
mod exchange;
mod findings;
mod gates;
mod green;
mod moves;
mod night;
mod oracle;
mod permits;
mod proof_properties;
mod proofs;
mod properties;
mod requests;
mod standing;
mod upgrades;
mod withheld;

use self::change::{Change, gate, key, result};
use super::*;
use crate::formats::Verdict::{Fail, Pass};
use crate::machine::State::{EscalateHuman, GatesClear, Redesign, Repair, Review};

const CODE: &str = "code-review";
const SECURITY: &str = "security-review";
const TOOL: &str = "diff-check";

const ONE_GATE: &str = "gates: [code-review]\n";
const TWO_REVIEWERS: &str = "gates: [code-review, second]\n";
const WITH_TOOL: &str = "gates: [diff-check, code-review]\n";
const WITH_SECURITY: &str = "gates: [code-review, security-review]\n";
const KEEPING: &str = "gates: [code-review]\non_rebase: keep\n";

#[track_caller]
fn refused<T: std::fmt::Debug>(answer: crate::Result<T>, code: &str) -> crate::Refusal {
    let refusal = answer.unwrap_err();
    assert_eq!(refusal.code.as_str(), code, "{refusal}");
    refusal
}

fn words(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    crate::text::list(items)
}
