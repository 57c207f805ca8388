//! What became of each blocker that the reviews of one ledger raised.

use std::collections::{BTreeMap, BTreeSet};

use crate::formats::{AnswerStatus, Proof};
use crate::id::GateName;
use crate::key::Key;
use crate::ledger::{Entry, Event};

pub(super) struct Raised<'a> {
    pub gate: &'a GateName,
    /// Who raised it first.
    pub model: Option<&'a str>,
    pub facts: BlockerFacts,
}

#[derive(Default)]
pub(super) struct BlockerFacts {
    pub proven: bool,
    pub not_reproduced: bool,
    pub dismissed: bool,
    pub fixed: bool,
    pub alone: bool,
}

/// A blocker that came from another ledger is counted there.
pub(super) fn raised(entries: &[Entry]) -> Vec<Raised<'_>> {
    let mut raised: BTreeMap<(&Key, &GateName), Raised<'_>> = BTreeMap::new();
    let mut mentioned: BTreeMap<&Key, BTreeSet<&GateName>> = BTreeMap::new();
    let (mut results, mut imported) = (BTreeMap::new(), BTreeSet::new());
    for entry in entries {
        match &entry.event {
            Event::Imported { import } => {
                imported.extend(import.blockers.iter().map(|it| (&it.key, &it.gate)));
            }
            Event::PermitCompleted { token, result, .. } if !result.gate.is_design() => {
                for finding in &result.findings {
                    mentioned.entry(&finding.key).or_default().insert(&result.gate);
                }
                results.insert(token, result);
            }
            Event::GateRecorded { token, record } => {
                let (gate, model) = (&record.gate, record.usage.by.as_deref());
                let refuted = || record.proofs.iter().filter(|it| it.demoted).map(|it| &it.key);
                let keys = record.accepted_blocking.iter().chain(refuted());
                for key in keys.filter(|key| !imported.contains(&(*key, gate))) {
                    let first = || Raised { gate, model, facts: BlockerFacts::default() };
                    let facts = &mut raised.entry((key, gate)).or_insert_with(first).facts;
                    let mut proofs = record.proofs.iter().filter(|it| it.key == *key);
                    facts.proven |= proofs.clone().any(|it| it.proof.is_proven());
                    facts.not_reproduced |= proofs.any(|it| it.proof == Proof::NotReproduced);
                    facts.fixed = false;
                }
                for key in &record.resolved_this_round {
                    let answer = results.get(token).and_then(|result| result.answer_for(key));
                    let is_withdrawn =
                        answer.is_some_and(|it| it.status == AnswerStatus::Withdrawn);
                    let fixed = !is_withdrawn && refuted().all(|it| it != key);
                    raised.entry((key, gate)).and_modify(|it| it.facts.fixed = fixed);
                }
            }
            Event::BlockerDismissed { dismissal } => {
                for gate in &dismissal.gates {
                    raised.entry((&dismissal.key, gate)).and_modify(|it| it.facts.dismissed = true);
                }
            }
            _ => {}
        }
    }
    for ((key, gate), it) in &mut raised {
        it.facts.alone = mentioned.get(key).into_iter().flatten().all(|other| other == gate);
    }
    raised.into_values().collect()
}
