//! The states of a change, and the one function that moves between them.

mod render;
mod table;
#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};
use statig::blocking::{self, IntoStateMachine, IntoStateMachineExt};

pub use render::{table_json, table_mermaid, table_text};
pub use table::{Facts, Trigger};
use table::{SETTLE, TABLE, To};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    pub new_generation: bool,
}

/// The first row that matches; `None` if the table has none.
pub fn step(from: Option<State>, trigger: Trigger, facts: &Facts) -> Option<Step> {
    let mut machine = Machine.uninitialized_state_machine();
    *machine.state_mut() = Position(from);
    // statig drops an event that nothing handles, so the answer starts as a refusal.
    let mut answer = None;
    let mut machine = machine.init_with_context(&mut answer);
    machine.handle_with_context(&(trigger, *facts), &mut answer);
    Some(Step { new_generation: answer?, to: machine.state().0? })
}

/// Has no entry or exit actions: they would repeat on replay.
struct Machine;

struct Position(Option<State>);

impl IntoStateMachine for Machine {
    type Event<'event> = (Trigger, Facts);
    /// Set once a row has matched: whether it starts a generation.
    type Context<'context> = Option<bool>;
    type State = Position;
    type Superstate<'state> = ();

    fn initial() -> Position {
        Position(None)
    }
}

impl blocking::State<Machine> for Position {
    fn call_handler(
        &mut self,
        _: &mut Machine,
        (trigger, facts): &(Trigger, Facts),
        answer: &mut Option<bool>,
    ) -> statig::Outcome<Self> {
        let Some(row) = TABLE.iter().find(|row| row.matches(self.0, *trigger, facts)) else {
            return statig::Outcome::Super;
        };
        let settled = SETTLE.iter().find(|(guard, _)| (guard.holds)(facts)).map(|(_, to)| *to);
        let to = if row.to == To::Settle { settled } else { Some(row.to) };
        *answer = to.map(|to| to == To::NewGeneration);
        match to {
            Some(To::State(state)) => statig::Outcome::Transition(Self(Some(state))),
            Some(To::NewGeneration) => statig::Outcome::Transition(Self(Some(State::Review))),
            Some(To::Unchanged | To::Settle) | None => statig::Outcome::Handled,
        }
    }
}
