//! What a ledger holds, for an orchestrating agent.

use std::collections::BTreeMap;

use git_gate_core::id::{GateName, RunId, Token};
use git_gate_core::key::Key;
use git_gate_core::ledger::metrics::Total;
use git_gate_core::ledger::{KeyHistory, Ledger, Stage, WithPlan};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Request;
use crate::jobs::repair;
use crate::views::status;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Overview {
    #[serde(rename = "components")]
    keys: BTreeMap<Key, KeyEntry>,
    permits: Vec<PermitEntry>,
    usage: Total,
}

#[derive(Debug, Serialize, JsonSchema)]
struct KeyEntry {
    strikes: u32,
    status: KeyStatus,
    gates: Vec<GateName>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum KeyStatus {
    Open,
    Dismissed,
    Resolved,
}

#[derive(Debug, Serialize, JsonSchema)]
struct PermitEntry {
    token: Token,
    role: String,
    stage: &'static str,
    run_id: Option<RunId>,
}

pub fn overview(request: &Request<'_>, ledger: &Ledger) -> WithPlan<Overview> {
    let open = ledger.open_keys();
    let entry = |(key, KeyHistory { claims, .. }): (&Key, &KeyHistory)| {
        let is_dismissed =
            claims.iter().any(|(gate, claim)| claim.open && ledger.is_dismissed(key, gate));
        let status = match (open.contains(key), is_dismissed) {
            (true, _) => KeyStatus::Open,
            (false, true) => KeyStatus::Dismissed,
            (false, false) => KeyStatus::Resolved,
        };
        let strikes = claims.values().map(|claim| claim.strikes).sum();
        (key.clone(), KeyEntry { strikes, status, gates: claims.keys().cloned().collect() })
    };
    let permits = ledger.unspent_permits().map(|permit| PermitEntry {
        token: permit.token.clone(),
        role: permit.gate.role().to_owned(),
        stage: permit.stage.name(),
        run_id: if let Stage::Started { run, .. } = &permit.stage {
            Some(run.clone())
        } else {
            None
        },
    });
    let overview = Overview {
        keys: ledger.keys.iter().map(entry).collect(),
        permits: permits.collect(),
        usage: Total::of(ledger),
    };
    status::with_plan(request, ledger, overview)
}

/// Only once the round is complete, so that one brief holds every blocker.
pub fn repair_brief(request: &Request<'_>, ledger: &Ledger) -> Result<String> {
    if ledger.state == State::Repair {
        // The blockers need neither the branch nor the forge.
        let blockers = || git_gate_review::brief::repair(ledger, &Default::default());
        return Ok(repair::brief(request).ok().flatten().unwrap_or_else(blockers));
    }
    let may_be_stopped = matches!(ledger.state, State::Review | State::GatesClear);
    if let Some(brief) = may_be_stopped.then(|| repair::brief(request)).transpose()?.flatten() {
        return Ok(brief);
    }
    let message = format!("{} is in {}, where no repair is owed", ledger.change(), ledger.state);
    Err(Refusal::new(Code::WrongState, message, ledger.hint().to_string()))
}
