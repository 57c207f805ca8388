//! Decides requests. Each that is granted becomes entries for the store to append.

mod attempts;
mod decisions;
mod imports;
mod landing;
mod moves;
mod permits;
mod policy;
mod reviewer_tests;
mod skips;
mod submission;
mod verdicts;

use std::collections::BTreeSet;
use std::ops::Deref;

pub use moves::{Move, MoveOutcome, Moved, NoNewRound};
pub use permits::{Completed, Issued};

use super::{Cause, Entry, Event, Identity, Ledger, Rules, Stamp, Target};
use crate::id::LedgerId;
use crate::machine::{self, GuardFacts, State, Trigger};
use crate::{Code, Refusal, Result, text};

/// A ledger, and the entries that have been decided since it was replayed.
#[derive(Clone, Debug)]
pub struct PendingEvents {
    ledger: Ledger,
    entries: Vec<Entry>,
    stamp: Stamp,
    /// The policy that the asker has read. A person can decide without one.
    policy: Option<policy::Read>,
    /// The normalised paths of the reviewed head's files, if the asker has listed them.
    files: BTreeSet<String>,
}

impl Deref for PendingEvents {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

/// What the guards need to know about a request, and where a new round would start.
#[derive(Default)]
struct GuardInput {
    base_only: bool,
    keeps_review: bool,
    covers_blockers: bool,
    /// `None` reviews the same head again.
    next: Option<(Target, Cause)>,
}

impl PendingEvents {
    pub fn new(ledger: Ledger, stamp: Stamp) -> Self {
        Self { ledger, entries: Vec::new(), stamp, policy: None, files: BTreeSet::new() }
    }

    pub fn open(id: LedgerId, identity: Identity, rules: Rules, stamp: Stamp) -> Self {
        let step = machine::step(None, Trigger::Opened, &GuardFacts::default());
        let to = step.expect("the table opens a ledger").to;
        let event = Event::Opened { id, identity, rules };
        let ledger = Ledger::opened(event.clone(), &stamp).expect("this is the opening event");
        Self { entries: vec![Entry { event, to }], ..Self::new(ledger, stamp) }
    }

    pub fn finish(self) -> (Ledger, Vec<Entry>) {
        (self.ledger, self.entries)
    }

    pub fn link(&mut self, identity: Identity) -> Result<()> {
        if identity == self.identity {
            return Ok(());
        }
        self.fire(Trigger::Linked, Event::Linked { identity })
    }

    /// Remembers what the change is for. It voids no verdict.
    pub fn record_intent(&mut self, intent: &str) -> Result<()> {
        if self.intent.as_deref() == Some(intent) {
            return Ok(());
        }
        self.fire(Trigger::IntentRecorded, Event::IntentRecorded { intent: intent.to_owned() })
    }

    /// Binds round 1 to its head, or checks that `target` is this round's.
    fn bind(&mut self, target: &Target) -> Result<()> {
        match &self.round.target {
            None => self.start_round(target.clone(), Cause::First),
            Some(bound) if bound.is_same(target) => {}
            Some(Target { head, base, .. }) => {
                let (change, round) = (self.change().word(), self.round.number);
                let fault = if *head == target.head {
                    format!("against {base}, not {}", target.base)
                } else {
                    format!("{head}, not {}", target.head)
                };
                return Err(Refusal::new(
                    Code::WrongHead,
                    format!("round {round} reviews {fault}"),
                    format!(
                        "to review that round's head: git gate worktree add {change} --head {head}\n\
                         to start a round at the new one: git gate ledger rebind-generation {change} --head {} --reason REASON",
                        target.head
                    ),
                ));
            }
        }
        Ok(())
    }

    fn fire(&mut self, trigger: Trigger, event: Event) -> Result<()> {
        self.fire_asking(trigger, event, GuardInput::default())
    }

    fn fire_asking(&mut self, trigger: Trigger, event: Event, asked: GuardInput) -> Result<()> {
        // No event changes what decides whether it has a row, so a refusal leaves all as it was.
        self.step(trigger, &asked)?;
        self.ledger.apply(event.clone(), &self.stamp).expect("a decided event fits its ledger");
        let step = self.step(trigger, &asked)?;
        self.ledger.enter(step.to);
        self.entries.push(Entry { event, to: step.to });
        let again = || Some((self.round.target.clone()?, Cause::Recheck));
        if let Some((target, cause)) = asked.next.or_else(again).filter(|_| step.new_round) {
            self.start_round(target, cause);
        }
        Ok(())
    }

    /// Refuses unless the table has a row for the event in this state.
    fn allow(&self, trigger: Trigger) -> Result<()> {
        self.step(trigger, &GuardInput::default()).map(drop)
    }

    fn step(&self, trigger: Trigger, asked: &GuardInput) -> Result<machine::Step> {
        let GuardInput { base_only, keeps_review, covers_blockers, .. } = *asked;
        let facts = GuardFacts { base_only, keeps_review, covers_blockers, ..self.facts() };
        machine::step(Some(self.state), trigger, &facts).ok_or_else(|| self.wrong_state(trigger))
    }

    fn wrong_state(&self, trigger: Trigger) -> Refusal {
        let blocked = self.state == State::Review && self.blockers().any(|blocker| blocker.current);
        let (change, state, event) = (self.change(), self.state, text::wire_name(&trigger));
        let but = if blocked { " with a current blocker" } else { "" };
        let message = if state.is_open() {
            format!("{change} is in {state}{but}, where the table has no row for {event}")
        } else {
            format!("{change} has been {state}, so nothing more is recorded for it")
        };
        Refusal::new(Code::WrongState, message, self.hint().to_string())
    }

    fn start_round(&mut self, target: Target, cause: Cause) {
        let number = self.round.number + u32::from(self.head().is_some());
        let lapsed = if cause == Cause::First { vec![] } else { self.lapsing(&target.footprint) };
        let event = Event::RoundStarted { number, target, cause, lapsed };
        self.ledger.apply(event.clone(), &self.stamp).expect("a decided event fits its ledger");
        self.entries.push(Entry { event, to: self.state });
    }
}
