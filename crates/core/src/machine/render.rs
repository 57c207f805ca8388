//! The table as text, as JSON and as a diagram.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::State;
use super::table::{SETTLE, TABLE, To, Trigger};
use crate::next::{self, Rule};
use crate::text::{list, wire_name};

fn states_text(states: &[State]) -> String {
    match states {
        [] => "(none)".to_owned(),
        states if states == State::OPEN => "any open state".to_owned(),
        states => list(states),
    }
}

fn to_text(to: To) -> String {
    match to {
        To::State(state) => state.to_string(),
        To::NewRound => "review, new generation".to_owned(),
        To::Unchanged => "unchanged".to_owned(),
        To::Settle => "settle".to_owned(),
    }
}

/// Markdown, which also reads well as it is.
pub fn table_text() -> String {
    let mut lines =
        vec!["| From | Event | Guard | To |".to_owned(), "|---|---|---|---|".to_owned()];
    lines.extend(TABLE.iter().map(|row| {
        let events = list(row.triggers.iter().map(wire_name));
        format!(
            "| {} | {events} | {} | {} |",
            states_text(row.from),
            row.guard.text,
            to_text(row.to)
        )
    }));
    let preface =
        "\nThe first row that matches wins. `settle` stands for these rows, in this order:\n";
    lines.extend([preface, "| Guard | To |", "|---|---|"].map(str::to_owned));
    lines.extend(SETTLE.iter().map(|(guard, to)| format!("| {} | {} |", guard.text, to_text(*to))));
    let preface = "\nWhat comes next for a change. Again the first row that holds wins:\n";
    lines.extend([preface, "| In | When | Next |", "|---|---|---|"].map(str::to_owned));
    let rule = |it: &Rule| format!("| {} | {} | {} |", states_text(it.states), it.when, it.next);
    lines.extend(next::rules().iter().map(rule));
    lines.join("\n")
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Table {
    transitions: Vec<Transition>,
    settle: Vec<Settle>,
    /// What comes next for a change.
    next: Vec<Rule>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Transition {
    from: &'static [State],
    events: &'static [Trigger],
    guard: Option<&'static str>,
    to: String,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Settle {
    guard: &'static str,
    to: String,
}

pub fn table_json() -> Table {
    let rows = TABLE.iter().map(|row| {
        let guard = Some(row.guard.text).filter(|text| !text.is_empty());
        Transition { from: row.from, events: row.triggers, guard, to: to_text(row.to) }
    });
    let settle = SETTLE.iter().map(|(guard, to)| Settle { guard: guard.text, to: to_text(*to) });
    Table { transitions: rows.collect(), settle: settle.collect(), next: next::rules() }
}

/// Rows that leave the state as it is are left out, and rows for any open state are drawn once.
pub fn table_mermaid() -> String {
    let node = |state: State| state.to_string().replace('-', "_");
    let target = |to| match to {
        To::State(state) => Some(node(state)),
        To::NewRound => Some(node(State::Review)),
        To::Settle => Some("settle".to_owned()),
        To::Unchanged => None,
    };
    let mut edges: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
    for row in TABLE {
        let sources = match row.from {
            [] => vec!["[*]".to_owned()],
            states if states == State::OPEN => vec!["any_open".to_owned()],
            states => states.iter().copied().map(node).collect(),
        };
        for (from, to) in sources.into_iter().filter_map(|from| Some((from, target(row.to)?))) {
            if from != to || row.to == To::NewRound {
                edges.entry((from, to)).or_default().extend(row.triggers.iter().map(wire_name));
            }
        }
    }
    for to in SETTLE.iter().filter_map(|(_, to)| target(*to)) {
        edges.entry(("settle".to_owned(), to)).or_default();
    }

    let mut lines = vec!["stateDiagram-v2".to_owned(), "state settle <<choice>>".to_owned()];
    lines.push("any_open: any open state".to_owned());
    let renamed = State::OPEN.into_iter().filter(|state| node(*state) != state.to_string());
    lines.extend(renamed.map(|state| format!("{}: {state}", node(state))));
    lines.extend(edges.into_iter().map(|((from, to), events)| match events.as_slice() {
        [] => format!("{from} --> {to}"),
        events => format!("{from} --> {to}: {}", events.join("<br>")),
    }));
    lines.join("\n    ")
}
