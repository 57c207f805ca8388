//! The states of a change, and the one function that moves between them.

mod render;
mod table;
#[cfg(test)]
mod tests;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statig::blocking::{self, IntoStateMachine, IntoStateMachineExt};

pub use render::{Table, table_json, table_mermaid, table_text};
pub use table::{GuardFacts, Trigger};
use table::{Row, SETTLE, TABLE, To};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Review,
    Repair,
    Redesign,
    EscalateHuman,
    GatesClear,
    Merged,
    Closed,
}

impl State {
    pub const OPEN: [Self; 5] =
        [Self::Review, Self::Repair, Self::Redesign, Self::EscalateHuman, Self::GatesClear];

    pub fn is_open(self) -> bool {
        Self::OPEN.contains(&self)
    }

    /// For people: "the change is …".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Review => "in review",
            Self::Repair => "blocked",
            Self::Redesign => "waiting for a plan",
            Self::EscalateHuman => "escalated",
            Self::GatesClear => "reviewed",
            Self::Merged => "merged",
            Self::Closed => "closed",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::text::wire_name(self))
    }
}

/// Where an event leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub to: State,
    pub new_round: bool,
}

/// The first of the state's rows that matches, or else of those for any open state;
/// `None` if the table has none.
pub fn step(from: Option<State>, trigger: Trigger, facts: &GuardFacts) -> Option<Step> {
    let mut machine = Machine.uninitialized_state_machine();
    *machine.state_mut() = Position(from);
    // statig drops an event that nothing handles, so the answer starts as a refusal.
    let mut answer = None;
    let mut machine = machine.init_with_context(&mut answer);
    machine.handle_with_context(&(trigger, *facts), &mut answer);
    Some(Step { new_round: answer?, to: machine.state().0? })
}

/// Has no entry or exit actions: they would repeat on replay.
struct Machine;

/// `None` before there is a ledger.
struct Position(Option<State>);

/// The superstate of every open state. It takes the events that a state has no row of its own for.
struct AnyOpen;

impl IntoStateMachine for Machine {
    type Event<'event> = (Trigger, GuardFacts);
    /// Set once a row has matched: whether it starts a round.
    type Context<'context> = Option<bool>;
    type State = Position;
    type Superstate<'state> = AnyOpen;

    fn initial() -> Position {
        Position(None)
    }
}

impl blocking::State<Machine> for Position {
    fn call_handler(
        &mut self,
        _: &mut Machine,
        event: &(Trigger, GuardFacts),
        answer: &mut Option<bool>,
    ) -> statig::Outcome<Self> {
        let is_own = |row: &Row| {
            self.0
                .map_or(row.from.is_empty(), |it| row.from != State::OPEN && row.from.contains(&it))
        };
        take_row(is_own, event, answer)
    }

    fn superstate(&mut self) -> Option<AnyOpen> {
        self.0.is_some_and(State::is_open).then_some(AnyOpen)
    }
}

impl blocking::Superstate<Machine> for AnyOpen {
    fn call_handler(
        &mut self,
        _: &mut Machine,
        event: &(Trigger, GuardFacts),
        answer: &mut Option<bool>,
    ) -> statig::Outcome<Position> {
        take_row(|row| row.from == State::OPEN, event, answer)
    }
}

fn take_row(
    applies: impl Fn(&Row) -> bool,
    (trigger, facts): &(Trigger, GuardFacts),
    answer: &mut Option<bool>,
) -> statig::Outcome<Position> {
    let Some(row) = TABLE.iter().find(|row| applies(row) && row.matches(*trigger, facts)) else {
        return statig::Outcome::Super;
    };
    let settled = SETTLE.iter().find(|(guard, _)| (guard.holds)(facts)).map(|(_, to)| *to);
    let to = if row.to == To::Settle { settled } else { Some(row.to) };
    *answer = to.map(|to| to == To::NewRound);
    match to {
        Some(To::State(state)) => statig::Outcome::Transition(Position(Some(state))),
        Some(To::NewRound) => statig::Outcome::Transition(Position(Some(State::Review))),
        Some(To::Unchanged | To::Settle) | None => statig::Outcome::Handled,
    }
}
