//! What people decide. Only a skip needs the forge, or a policy that can be read.

mod remember;

use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{Ledger, PendingEvents};
use git_gate_core::policy::Sync;
use git_gate_core::{Code, Refusal, Result, formats, text};

use crate::change::{Access, Change, Writer};
use crate::report::{Report, comment};
use crate::views::status;
use crate::{Request, naming};

#[derive(Clone, Debug)]
pub enum Decision {
    /// With no key, the only open blocker.
    Dismiss {
        key: Option<Key>,
        remember: bool,
    },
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
    match decision {
        Decision::Dismiss { .. } => request.caller().check_may_decide("`dismiss`")?,
        Decision::Resume { .. } => request.caller().check_may_decide("`resume`")?,
        Decision::Close => request.caller().check_may_decide("`close`")?,
        Decision::Escalate => {}
    }
    let reason = check_reason(reason)?;
    let repo = request.repo()?;
    let mut ledger = naming::ledger(&repo, request.change.as_deref())?;
    let (project, before) = (request.project().ok(), ledger.clone());
    let remembered = matches!(decision, Decision::Dismiss { remember: true, .. });
    let file = remembered.then(|| remember::path(&repo)).transpose()?;
    let writer = Writer::for_person(&repo, project.as_ref(), request.console);
    let key = |named: &Option<Key>| named.clone().map_or_else(|| only_blocker(&before), Ok);
    let apply = |pending: &mut PendingEvents| match decision {
        Decision::Dismiss { key: named, .. } => pending.dismiss(&key(named)?, reason),
        Decision::Resume { cycles } => pending.resume(reason, *cycles),
        Decision::Close => pending.close(reason),
        Decision::Escalate => pending.escalate(reason),
    };
    let question = match decision {
        Decision::Dismiss { key: named, .. } => {
            Some(format!("Dismiss {} in {}?", key(named)?, ledger.change()))
        }
        Decision::Resume { .. } => Some(format!("Resume the review loop of {}?", ledger.change())),
        Decision::Close => {
            Some(format!("Close the ledger of {}, and forget its blockers?", ledger.change()))
        }
        Decision::Escalate => None,
    };
    let seen = (ledger.round.number, ledger.records.len());
    if let Some(question) = &question {
        writer.recording(false).write(&mut ledger.clone(), apply)?;
        confirm(request, question, confirmed)?;
    }
    writer.write(&mut ledger, |pending| {
        if question.is_some() && (pending.round.number, pending.records.len()) != seen {
            let message = "its review went on while this was being asked";
            return Err(Refusal::new(Code::LedgerChanged, message, "look again: git gate status"));
        }
        apply(pending)
    })?;
    let mut report = status::of(request, &repo, ledger)?;
    if let (Some(file), Decision::Dismiss { key: named, .. }) = (file, decision) {
        remember::append(&file, &before, &key(named)?, reason)?;
        report.notes.push(format!(
            "added to {}; reviewers get it once it is on the default branch",
            file.display()
        ));
    }
    if let Some(project) = &project {
        comment::publish(project, &report.ledger, None, request.console);
        // The writer takes back only a success that this clone has posted.
        if matches!(decision, Decision::Escalate)
            && before.marker.is_none()
            && let Err(failed) = project.hold_status(report.ledger.change())
        {
            report.notes.push(format!("the forge may still show success: {failed}"));
        }
    }
    if project.is_some_and(|project| project.policy.sync == Sync::Auto) {
        let sync = format!("git gate sync {}", report.ledger.change().word());
        report.notes.push(format!("other clones learn of this at the next run, or by: {sync}"));
    }
    Ok(report)
}

/// Does without a gate's review of the live head.
pub fn skip(
    request: &Request<'_>,
    gate: &GateName,
    reason: &str,
    confirmed: bool,
) -> Result<Report> {
    request.caller().check_may_decide("`skip`")?;
    let reason = check_reason(reason)?;
    let mut seen = Change::load(request, Access::Look)?.live()?;
    let target = seen.range.target(&seen.project.repo)?;
    seen.update(|pending| pending.skip(gate, &target, reason))?;
    let question =
        format!("Let {} go on without {gate}, at {}?", seen.ledger.change(), target.head.short());
    confirm(request, &question, confirmed)?;
    let pinned = Request { head: Some(target.head), ..request.clone() };
    let mut change = Change::load(&pinned, Access::Work)?.live()?;
    let target = change.range.target(&change.project.repo)?;
    change.update(|pending| pending.skip(gate, &target, reason))?;
    Ok(Report::of(&change))
}

fn only_blocker(ledger: &Ledger) -> Result<Key> {
    let mut open = ledger.open_keys();
    // The test of a closed blocker can still fail on the tree that lands.
    if open.is_empty() {
        open.extend(ledger.proven_tests().map(|it| it.key().clone()));
    }
    let refuse = |message: String, hint| Err(Refusal::new(Code::NoSuchBlocker, message, hint));
    match Vec::from_iter(open).as_slice() {
        [only] => Ok(only.clone()),
        [] => refuse("no blocker is open".to_owned(), ledger.hint().to_string()),
        several => refuse(
            format!("{} blockers are open", several.len()),
            format!("name one with --key: {}", text::list(several.iter().map(Key::word))),
        ),
    }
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
