//! `git gate land`: reviews several changes side by side, and lands those that are clear.

mod choose;
mod dry_run;
mod labelled;
mod prepare;
mod summary;

use std::time::{Duration, Instant};

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::Next;
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::lock::Lock;
use git_gate_repo::{environment, process};

use self::labelled::Labelled;
use self::prepare::Prepared;
pub use self::summary::{Fate, Line, Summary};
use crate::land::merge::Terms;
use crate::land::tidy;
use crate::report::{Conclusion, Outcome, Report};
use crate::train::{Ended, Entry, Retry, Train, waiting};
use crate::{Request, last_run, sync};

/// How often one change may come back for a review or a repair in one run.
const MOST_RETURNS: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// As they were written. With none, and without `all`, it is the current change.
    pub changes: Vec<String>,
    pub all: bool,
    pub wait: Option<Duration>,
    pub repair: bool,
    pub delete_branch: bool,
    pub dry_run: bool,
    pub terms: Terms,
}

/// One change, from the start of the run to its end.
struct Wanted<'a> {
    id: ChangeId,
    request: Request<'a>,
    /// The head that is to land. Only this run's own repairs and updates replace it.
    head: Option<CommitId>,
    ended: Option<Ended>,
    /// How many changes had landed when it last ended.
    landed_then: usize,
    returns: usize,
    was_updated: bool,
}

pub fn land(request: &Request<'_>, options: &Options) -> Result<Summary> {
    let is_one = !options.all && options.changes.len() <= 1;
    if !is_one && (request.trust_fork || !options.terms.is_empty()) {
        return Err(Refusal::new(
            Code::Usage,
            "--approval, --evidence, --trust-fork and -m are each for one change, and several are named",
            "land that change by itself first, as in: git gate land CHANGE --approval NAME",
        ));
    }
    process::allow_many_open_files();
    let (chosen, mut lines) = choose::choose(request, options)?;
    let consoles: Vec<_> =
        chosen.iter().map(|it| Labelled::new(request.console, &it.id, !is_one)).collect();
    let is_bound = request.trust_fork || !options.terms.is_empty();
    let mut wanted: Vec<_> = (chosen.into_iter().zip(&consoles))
        .map(|(choose::Chosen { id, head, .. }, console)| Wanted {
            request: Request {
                change: Some(id.argument()),
                head: head.clone().filter(|_| is_bound),
                console,
                ..request.clone()
            },
            id,
            head,
            ended: None,
            landed_then: 0,
            returns: 0,
            was_updated: false,
        })
        .collect();
    if options.dry_run {
        lines.splice(..0, dry_run::lines(&wanted));
    } else {
        run(request, &mut wanted, options);
        lines.splice(..0, wanted.into_iter().map(|it| it.into_line(options)));
    }
    Ok(Summary { changes: lines, dry_run: options.dry_run })
}

/// Each pass prepares the changes that are worth trying, and gives the clear ones to the train.
fn run<'a>(request: &Request<'a>, wanted: &mut [Wanted<'a>], options: &Options) {
    let deadline = options.wait.and_then(|wait| Instant::now().checked_add(wait));
    let (mut train, mut pause) = (Train::default(), Duration::from_secs(1));
    loop {
        let mut places = due(wanted, options.repair, train.landed());
        if places.is_empty() {
            places = with_retry(wanted, |_, retry| matches!(retry, Retry::Soon | Retry::Behind));
            let left = deadline.and_then(|it| it.checked_duration_since(Instant::now()));
            let Some(left) = left.filter(|_| !places.is_empty()) else { return };
            let count = git_gate_core::text::count(places.len(), "change");
            request
                .console
                .started("waiting", &format!("{count}, for CI, the forge or another run"));
            std::thread::sleep(pause.min(left));
            request.console.finished("waiting", "looking again", true);
            pause = pause.mul_f32(1.5).min(Duration::from_secs(30));
        }
        let (mut entries, mut ended) = (Vec::new(), Vec::new());
        for (place, prepared) in prepare::all(wanted, &places, options) {
            match prepared {
                Prepared::Clear(change) => {
                    wanted[place].head = Some(change.span.head.clone());
                    entries.push(Entry::new(place, *change, options.terms.clone()));
                }
                Prepared::Ended(it) => ended.push((place, *it)),
            }
        }
        let before = train.landed();
        let is_awaited = |it: &Wanted<'_>, retry: &Retry| {
            it.was_updated && matches!(retry, Retry::Soon | Retry::Updated(_))
        };
        train.may_update = with_retry(wanted, is_awaited).is_empty();
        ended.extend(run_train(request, &mut train, entries, deadline));
        for (place, ended) in ended {
            wanted[place].end(ended, before);
        }
    }
}

fn run_train<'a>(
    request: &Request<'a>,
    train: &mut Train<'a>,
    entries: Vec<Entry<'a>>,
    deadline: Option<Instant>,
) -> Vec<(usize, Ended)> {
    // A run inside a test would wait for the train that waits for that test.
    let Some(first) = entries.first().filter(|_| !environment::inside_a_gate()) else {
        return train.run(entries);
    };
    let (path, holder) = (waiting::lock_path(&first.change.project.repo), "git gate land");
    let notice =
        |it: &str| request.console.note(&format!("waiting for {it}, which is landing changes"));
    let lock = match deadline {
        Some(deadline) => Lock::acquire_until(&path, holder, deadline, &notice),
        None => Lock::acquire_with_notice(&path, holder, &notice).map(Some),
    };
    if let Ok(Some(_lock)) = lock {
        return train.run_with_waiting(request, entries);
    }
    let report = |it: &Entry<'_>| {
        lock.as_ref().map(|_| waiting::no_turn(&it.change, &path)).map_err(Refusal::clone)
    };
    entries.iter().map(|it| (it.place, Ended::new(report(it), Retry::Never))).collect()
}

fn with_retry(wanted: &[Wanted<'_>], is_due: impl Fn(&Wanted<'_>, &Retry) -> bool) -> Vec<usize> {
    let is_due = |it: &Wanted<'_>| it.ended.as_ref().is_some_and(|ended| is_due(it, &ended.retry));
    (0..wanted.len()).filter(|place| is_due(&wanted[*place])).collect()
}

/// A conflict is resolved last, and for one change at a time, so that it lands before the base moves.
fn due(wanted: &[Wanted<'_>], repairs: bool, landed: usize) -> Vec<usize> {
    if wanted.iter().any(|it| it.ended.is_none()) {
        return (0..wanted.len()).collect();
    }
    let due = with_retry(wanted, |it, retry| match retry {
        Retry::Now | Retry::Updated(_) => it.returns < MOST_RETURNS,
        Retry::AfterARepair => repairs && it.returns < MOST_RETURNS,
        Retry::Soon | Retry::Behind | Retry::AfterALanding | Retry::WhenBaseIsFixed => {
            it.landed_then < landed
        }
        Retry::Never | Retry::AfterResolving => false,
    });
    if !due.is_empty() || !repairs {
        return due;
    }
    let conflicting = with_retry(wanted, |it, retry| {
        *retry == Retry::AfterResolving && it.returns < MOST_RETURNS
    });
    conflicting.into_iter().take(1).collect()
}

impl Wanted<'_> {
    fn end(&mut self, mut ended: Ended, landed: usize) {
        let was_queued =
            self.ended.as_ref().is_some_and(|it| it.report.as_ref().is_ok_and(|it| it.queued));
        match &ended.retry {
            Retry::Updated(head) => (self.head, self.was_updated) = (Some(head.clone()), true),
            // Another run has put the ledger under a new policy.
            Retry::Never
                if ended.report.as_ref().is_err_and(|it| it.code == Code::LedgerChanged) =>
            {
                ended.retry = Retry::Now
            }
            // A long wait outlasts a dropped connection.
            Retry::Never if was_queued && ended.report.is_err() => ended.retry = Retry::Soon,
            _ => {}
        }
        self.returns += usize::from(matches!(
            ended.retry,
            Retry::Now | Retry::Updated(_) | Retry::AfterARepair | Retry::AfterResolving
        ));
        (self.ended, self.landed_then) = (Some(ended), landed);
    }

    fn into_line(self, options: &Options) -> Line {
        let Ended { report, retry } = self.ended.expect("every change has had a pass");
        let mut report: Result<Report> = sync::after(&self.request, report);
        match &mut report {
            Ok(report) if report.ledger.merge.is_some() && options.delete_branch => {
                tidy::delete_branch(&self.request, report);
            }
            Err(moved) if moved.code == Code::WrongHead && self.request.head.is_some() => {
                let message = "it has new commits, and --approval, --evidence, --trust-fork and -m \
                               hold only for the head that it had when this command started";
                let hint = format!(
                    "read them in `git gate show {}`, then repeat this command",
                    self.id.word()
                );
                *moved = Refusal::new(Code::WrongHead, message, hint);
            }
            Ok(Report {
                conclusion: Conclusion { outcome: outcome @ Outcome::Blocked, .. },
                ..
            }) if retry == Retry::WhenBaseIsFixed => *outcome = Outcome::Waiting,
            Ok(report) if report.ledger.state == State::EscalateHuman => {
                report.conclusion.next =
                    Next::new("see the question", format!("git gate status {}", self.id.word()));
            }
            Ok(report) if report.conclusion.next.command == Some(self.id.run_command()) => {
                report.conclusion.next =
                    Next::new(&report.conclusion.next.advice, self.id.land_command());
            }
            _ => {}
        }
        report.iter().for_each(|report| last_run::record(&self.request, report));
        Line::new(Some(self.id), report)
    }
}
