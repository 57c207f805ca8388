//! What a ledger holds, for an orchestrating agent.

use git_gate_core::ledger::{Ledger, Stage};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result};
use serde_json::{Map, Value, json};

use super::{metrics, with_plan};
use crate::{Request, fix};

pub fn overview(ledger: &Ledger) -> Value {
    let open = ledger.open_keys();
    let component =
        |(key, component): (&git_gate_core::key::Key, &git_gate_core::ledger::Component)| {
            let claims = &component.claims;
            let is_dismissed =
                claims.iter().any(|(gate, claim)| claim.open && ledger.is_dismissed(key, gate));
            let status = match (open.contains(key), is_dismissed) {
                (true, _) => "open",
                (false, true) => "dismissed",
                (false, false) => "resolved",
            };
            let strikes: u32 = claims.values().map(|claim| claim.strikes).sum();
            let gates: Vec<_> = claims.keys().collect();
            (key.to_string(), json!({ "strikes": strikes, "status": status, "gates": gates }))
        };
    let permits = ledger.unspent_permits().map(|permit| {
        let run = if let Stage::Started { run, .. } = &permit.stage { Some(run) } else { None };
        json!({ "token": permit.token, "role": permit.gate.role(), "stage": permit.stage.name(), "run_id": run })
    });
    with_plan(
        ledger,
        json!({
            "components": ledger.components.iter().map(component).collect::<Map<_, _>>(),
            "permits": permits.collect::<Vec<_>>(),
            "usage": metrics::Total::of(ledger),
        }),
    )
}

/// Only once the round is complete, so that one brief holds every blocker.
pub fn repair_brief(request: &Request<'_>, ledger: &Ledger) -> Result<String> {
    if ledger.state == State::Repair {
        return Ok(git_gate_review::brief::repair(ledger));
    }
    let may_be_stopped = matches!(ledger.state, State::Review | State::GatesClear);
    if let Some(brief) = may_be_stopped.then(|| fix::brief(request)).transpose()?.flatten() {
        return Ok(brief);
    }
    let message = format!("{} is in {}, where no repair is owed", ledger.change(), ledger.state);
    Err(Refusal::new(Code::WrongState, message, ledger.next().to_string()))
}
