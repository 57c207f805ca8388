//! What became of each change. Its fields are a public interface.

use git_gate_core::id::{ChangeId, CommitId, LedgerId};
use git_gate_core::ledger::{Hint, Marks};
use git_gate_core::next::{Conclusion, Next, Outcome, Standing, Until, Why};
use git_gate_core::totals::Totals;
use git_gate_core::{Refusal, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Project;
use crate::report::{Report, Verified};
use crate::views::list::Ungated;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Summary {
    /// In the order in which they were to land.
    pub changes: Vec<Line>,
    /// With `--all`, the work that it left since nobody has gated or submitted it.
    pub ungated: Vec<Ungated>,
    /// The totals of this run.
    pub totals: Totals,
    pub dry_run: bool,
    /// The run was stopped before its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Line {
    /// `None` for a ledger that cannot be read, or a name that is no change.
    pub change: Option<ChangeId>,
    /// Never `green` or `clear`: such a change is `waiting` to land.
    pub outcome: Outcome,
    pub standing: Standing,
    pub reason: String,
    #[serde(flatten)]
    pub marks: Marks,
    pub next_advice: String,
    pub next_command: Option<String>,
    pub head: Option<CommitId>,
    /// The commit that it landed as.
    pub commit: Option<CommitId>,
    pub verification: Vec<Verified>,
    pub notes: Vec<String>,
    pub error: Option<Refusal>,
}

impl Summary {
    /// `so_far` is what the run has used, with the [`Line::totals`] of any change that has no line here.
    pub fn new(changes: Vec<Line>, so_far: Totals, dry_run: bool) -> Self {
        let totals = so_far + changes.iter().map(Line::totals).sum();
        Self { changes, ungated: Vec::new(), totals, dry_run, error: None }
    }

    /// That of the first outcome in this list that any change has.
    pub fn exit_code(&self) -> u8 {
        use Outcome::{Blocked, Error, Escalated, Redesign, Waiting};
        let outcomes: &[_] =
            if self.dry_run { &[Error] } else { &[Error, Escalated, Redesign, Blocked, Waiting] };
        let found = outcomes.iter().find(|it| self.changes.iter().any(|line| line.outcome == **it));
        found.map_or(0, |it| it.exit_code())
    }
}

impl Line {
    pub fn totals(&self) -> Totals {
        Totals::of_change(self.standing, self.marks)
    }

    pub(super) fn new(change: Option<ChangeId>, answer: Option<&(Next, Result<Report>)>) -> Self {
        let again = change.as_ref().map_or("git gate land".into(), ChangeId::land_command);
        match answer {
            Some((next, Ok(report))) => {
                let unmet = match next {
                    Next::NeedsPerson(Why::Unmet(unmet)) => {
                        Some(unmet.refusal(&report.ledger.identity))
                    }
                    _ => None,
                };
                let line = Self::of(report.clone());
                Self {
                    change: change.or(line.change.clone()),
                    error: unmet.or(line.error.clone()),
                    ..line
                }
            }
            Some((Next::Wait(Until::Time(at, fault)), Err(_))) => {
                Self::concluded(change, Conclusion::of_pause(*at, fault, again))
            }
            Some((_, Err(refusal))) => Self::refused(change, refusal.clone()),
            None => {
                let next = Hint::new("go on", again);
                Self::concluded(
                    change,
                    Conclusion::new(Outcome::Waiting, "it has not been read yet", next),
                )
            }
        }
    }

    /// The line for a change that someone else may have merged since the run was done with it.
    pub(super) fn if_merged(project: &Project, change: &ChangeId, id: &LedgerId) -> Option<Self> {
        let ledger = project.store.latest(change).ok()??;
        (ledger.id == *id && ledger.merge.is_some())
            .then(|| Self::of(Report::ended(project, ledger, None).1))
    }

    pub(super) fn of(
        Report { ledger, head, conclusion, verification, notes, errors, .. }: Report,
    ) -> Self {
        Self {
            head,
            marks: ledger.marks(),
            commit: ledger.merge.as_ref().and_then(|merge| merge.commit.clone()),
            verification,
            notes,
            error: errors.into_iter().next().map(|fault| fault.refusal),
            ..Self::concluded(Some(ledger.change().clone()), conclusion.for_land(ledger.change()))
        }
    }

    pub(super) fn refused(change: Option<ChangeId>, refusal: Refusal) -> Self {
        let conclusion = Conclusion::of_fault(&refusal.clone().into());
        Self { error: Some(refusal), ..Self::concluded(change, conclusion) }
    }

    fn concluded(change: Option<ChangeId>, conclusion: Conclusion) -> Self {
        let (outcome, standing) = (conclusion.outcome, conclusion.standing);
        let (reason, next) = conclusion.for_a_list();
        Self {
            change,
            outcome: if matches!(outcome, Outcome::Green | Outcome::Clear) {
                Outcome::Waiting
            } else {
                outcome
            },
            standing,
            reason,
            marks: Marks::default(),
            next_advice: next.advice,
            next_command: next.command,
            head: None,
            commit: None,
            verification: Vec::new(),
            notes: Vec::new(),
            error: None,
        }
    }
}
