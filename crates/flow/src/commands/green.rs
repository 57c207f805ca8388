//! The green marker, step by step.

use git_gate_core::Result;
use git_gate_core::next::{self, Goal, Next, Why};

use crate::change::{Access, Change, Judgement, Writer};
use crate::jobs::mark;
use crate::report::Report;
use crate::views::status;
use crate::{Request, naming};

/// Records the marker, or refuses with what stands in the way.
pub fn record(request: &Request<'_>) -> Result<Report> {
    let mut change = Change::load(request, Access::Work)?.live()?;
    let judgement = change.judge()?;
    mark::record(&mut change, &judgement)?;
    let report = under_its_marker(&change, &judgement)?;
    mark::publish(&change, &judgement, None, &report)?;
    if report.green { Ok(report) } else { Err(report.refusal()) }
}

/// Refuses unless the live change is green under a fresh marker. Records nothing.
pub fn assert(request: &Request<'_>) -> Result<Report> {
    assert_marked(&Change::load(request, Access::Look)?.live()?)
}

pub fn assert_marked(change: &Change<'_>) -> Result<Report> {
    let report = under_its_marker(change, &change.judge()?)?;
    if report.green { Ok(report) } else { Err(report.refusal()) }
}

fn under_its_marker(change: &Change<'_>, judgement: &Judgement) -> Result<Report> {
    let facts = change.facts(judgement)?;
    let next = match next::next(&change.ledger, &facts, &Goal::default()) {
        Next::Done if !facts.is_marked => Next::Stopped(Why::NoMarker),
        next => next,
    };
    Ok(Report::judged(change, judgement, &next, &facts))
}

pub fn clear(request: &Request<'_>) -> Result<Report> {
    let repo = request.repo()?;
    let mut ledger = naming::ledger(&repo, request.change.as_deref())?;
    let marker = ledger.marker.clone();
    // Here a status that cannot be taken back is an error, and not only a note.
    Writer::for_person(&repo, None, request.console)
        .write(&mut ledger, |pending| pending.clear_green())?;
    marker.map(|void| request.project()?.retract_status(&void)).transpose()?;
    let conclusion = status::of(request, &repo, ledger.clone())?.conclusion;
    Ok(Report { conclusion, ..Report::stored(ledger) })
}
