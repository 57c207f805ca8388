//! Lands a batch of one in the same way as `--merge`, under a green marker.

use git_gate_core::ledger::Next;
use git_gate_forge::merge_base_into;

use super::{Ahead, Ended, Entry, Retry, Train};
use crate::land::merge::{self, Marker, Merged};
use crate::land::{green, verify};
use crate::report::{Conclusion, Fault, Outcome, Report};

impl<'a> Train<'a> {
    pub(super) fn land_alone(&mut self, mut entry: Entry<'a>) {
        let (place, tested_on) = (entry.place, entry.change.span.base_tip.clone());
        match verify::run_owed(&mut entry.change) {
            Ok(false) => {}
            Ok(true) => {
                let Some(reloaded) = self.reload(entry) else { return };
                entry = reloaded;
            }
            Err(refusal) => {
                let report = Report::of(&entry.change);
                return self.end(place, report.failing(vec![Fault::new("verification", refusal)]));
            }
        }
        if entry.change.span.base_tip != tested_on {
            return self.try_again(entry);
        }
        let judgement = match green::judge(&entry.change) {
            Ok(judgement) => judgement,
            Err(refusal) => return self.end(place, refusal),
        };
        let Ok(green) = &judgement.green else { return self.explain(entry, &judgement) };
        let ahead = Ahead::of(&entry.change, tested_on);
        let is_wanted = || !entry.waiter.as_ref().is_some_and(|waiter| waiter.is_gone());
        let merged = judgement.mark(&mut entry.change).and_then(|()| {
            merge::merge(entry.change, green, &entry.terms, Marker::Renew, &is_wanted)
        });
        match merged {
            Ok(Merged::Ended(report)) => {
                self.landed.extend(report.ledger.merge.is_some().then_some(ahead));
                self.end(place, *report);
            }
            Ok(Merged::OtherTree(report)) => {
                self.halt(&report);
                self.end(place, *report);
            }
            Ok(Merged::BaseMoved(change, _)) => self.try_again(Entry { change: *change, ..entry }),
            Ok(Merged::Behind(change, _)) => self.update(Entry { change: *change, ..entry }),
            Err(refusal) => self.end(place, refusal),
        }
    }

    pub(super) fn held_by_forge(&mut self, entry: Entry<'a>) {
        let change = &entry.change;
        let queued = change.is_queued();
        match merge::held(change) {
            Some(conclusion) if queued || change.pull.as_ref().is_none_or(|it| !it.is_behind) => {
                self.end(entry.place, Report { conclusion, queued, ..Report::of(change) });
            }
            _ => self.update(entry),
        }
    }

    /// For a pull request that the forge wants up to date.
    fn update(&mut self, Entry { place, change, waiter, .. }: Entry<'a>) {
        let (id, base) = (change.ledger.change(), &change.span.identity.base);
        let waiting = |why: String, retry| {
            let next = Next::new("go on", format!("{} --wait", id.land_command()));
            let conclusion = Conclusion::new(Outcome::Waiting, why, next);
            Ended::new(Ok(Report { conclusion, ..Report::of(&change) }), retry)
        };
        let ended = match change.pull.as_ref().filter(|_| self.may_update && waiter.is_none()) {
            None => waiting(format!("the forge wants {base} merged into it first"), Retry::Behind),
            Some(pull) => match merge_base_into(&*change.forge, pull) {
                Ok(updated) => {
                    self.may_update = false;
                    let why = format!("{base} was merged into it, as the forge wants");
                    change.request.console.note(&why);
                    waiting(why, Retry::Updated(updated.head))
                }
                Err(refusal) => refusal.into(),
            },
        };
        self.end(place, ended);
    }
}
