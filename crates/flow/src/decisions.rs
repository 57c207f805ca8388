//! What people decide. These need neither the forge nor a policy that can be read.

use git_gate_core::key::Key;
use git_gate_core::ledger::Draft;
use git_gate_core::policy::Sync;
use git_gate_core::{Code, Refusal, Result, formats};
use git_gate_repo::environment;

use crate::change::Writer;
use crate::report::Report;
use crate::{Request, naming, status};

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
    let mut ledger = naming::ledger(&repo, request.change.as_deref())?;
    let project = request.project().ok();
    let writer = Writer::for_person(&repo, project.as_ref(), request.console);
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
    let seen = ledger.generation.number;
    if let Some(question) = &question {
        refuse_inside_a_gate(&ledger)?;
        writer.recording(false).write(&mut ledger.clone(), apply)?;
        confirm(request, question, confirmed)?;
    }
    writer.write(&mut ledger, |draft| {
        if question.is_some() && draft.generation.number != seen {
            let message = "a new round began while this was being asked";
            return Err(Refusal::new(Code::LedgerChanged, message, "look again: git gate status"));
        }
        apply(draft)
    })?;
    let mut report = status::stored(&repo, ledger)?;
    if project.is_some_and(|project| project.policy.sync == Sync::Auto) {
        let sync = format!("git gate sync {}", report.ledger.change().word());
        report.notes.push(format!("other clones learn of this at the next run, or by: {sync}"));
    }
    Ok(report)
}

/// Asks a person, unless they have `confirmed` it with `--yes`.
pub(crate) fn confirm(request: &Request<'_>, question: &str, confirmed: bool) -> Result<()> {
    match confirmed.then_some(true).or_else(|| request.console.ask(question)) {
        Some(true) => Ok(()),
        Some(false) => {
            Err(Refusal::new(Code::Declined, "nothing was changed", "answer y to go ahead"))
        }
        None => Err(Refusal::new(
            Code::ConfirmationNeeded,
            "this is a person's decision, and there is no terminal to ask on",
            "run it in a terminal, or add --yes",
        )),
    }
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
