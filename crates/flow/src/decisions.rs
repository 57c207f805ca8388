//! What people decide. These need neither the forge nor a policy that can be read.

use git_gate_core::key::Key;
use git_gate_core::ledger::Draft;
use git_gate_core::policy::Sync;
use git_gate_core::{Code, Refusal, Result, formats};
use git_gate_repo::environment;
use git_gate_repo::store::Store;

use crate::change::cleanup;
use crate::report::Report;
use crate::{Project, Request, naming, status};

#[derive(Clone, Debug)]
pub enum Decision {
    Dismiss(Key),
    Resume {
        cycles: Option<u32>,
    },
    Close,
    /// Anyone may stop the loop.
    Escalate,
}

/// `confirmed` stands for a yes on the terminal.
pub fn decide(
    request: &Request<'_>,
    decision: &Decision,
    reason: &str,
    confirmed: bool,
) -> Result<Report> {
    let reason = check_reason(reason)?;
    let repo = request.repo()?;
    let (store, mut ledger) =
        (Store::new(&repo), naming::ledger(&repo, request.change.as_deref())?);
    let apply = |draft: &mut Draft| match decision {
        Decision::Dismiss(key) => draft.dismiss(key, reason),
        Decision::Resume { cycles } => draft.resume(reason, *cycles),
        Decision::Close => draft.close(reason),
        Decision::Escalate => draft.escalate(reason),
    };
    let question = match decision {
        Decision::Dismiss(key) => Some(format!("Dismiss {key} in {}?", ledger.change())),
        Decision::Resume { .. } => Some(format!("Resume the review loop of {}?", ledger.change())),
        Decision::Close => {
            Some(format!("Close the ledger of {}, and forget its blockers?", ledger.change()))
        }
        Decision::Escalate => None,
    };
    let (seen, was_marked) = (ledger.generation.number, ledger.marker.is_some());
    if let Some(question) = &question {
        refuse_inside_a_gate(&ledger)?;
        store.preview(&mut ledger.clone(), apply)?;
        match confirmed.then_some(true).or_else(|| request.console.ask(question)) {
            Some(true) => {}
            Some(false) => {
                return Err(Refusal::new(
                    Code::Declined,
                    "nothing was changed",
                    "answer y to go ahead",
                ));
            }
            None => {
                return Err(Refusal::new(
                    Code::ConfirmationNeeded,
                    "this is a person's decision, and there is no terminal to ask on",
                    "run it in a terminal, or add --yes",
                ));
            }
        }
    }
    store.update(&mut ledger, |draft| {
        if question.is_some() && draft.generation.number != seen {
            let message = "a new round began while this was being asked";
            return Err(Refusal::new(Code::LedgerChanged, message, "look again: git gate status"));
        }
        apply(draft)
    })?;
    if !ledger.state.is_open() {
        cleanup::tidy_after(&repo, &ledger, request.console);
    }
    let mut report = status::stored(&repo, ledger)?;
    if let Ok(Project { policy, location, .. }) = request.project() {
        let change = report.ledger.change();
        if policy.sync == Sync::Auto {
            let sync = format!("git gate sync {}", change.word());
            report.notes.push(format!("other clones learn of this at the next run, or by: {sync}"));
        }
        if policy.publish_status
            && location.is_some()
            && was_marked
            && report.ledger.marker.is_none()
        {
            let run = change.run_command();
            report.notes.push(format!("the forge shows success until the next run: {run}"));
        }
    }
    Ok(report)
}

pub(crate) fn check_reason(reason: &str) -> Result<&str> {
    let fault = match reason.trim() {
        "" => "is blank".to_owned(),
        reason if reason.len() > formats::MAX_TEXT => {
            format!("is longer than {} bytes", formats::MAX_TEXT)
        }
        reason => return Ok(reason),
    };
    Err(Refusal::new(
        Code::BadReason,
        format!("the reason {fault}"),
        "say why in a sentence: --reason TEXT",
    ))
}

pub(crate) fn refuse_inside_a_gate(ledger: &git_gate_core::ledger::Ledger) -> Result<()> {
    if !environment::inside_a_gate() {
        return Ok(());
    }
    Err(Refusal::new(
        Code::InsideAGate,
        "a reviewer or an implementer may not decide this",
        format!("ask a person: git gate escalate {} --reason REASON", ledger.change().word()),
    ))
}
