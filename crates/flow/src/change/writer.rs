//! The one way to change a ledger.

use git_gate_core::Result;
use git_gate_core::green::GreenMarker;
use git_gate_core::ledger::{Identity, Ledger, PendingEvents};
use git_gate_repo::Repo;
use git_gate_repo::store::Store;

use super::cleanup;
use crate::{Console, Project};

/// Locks, replays, lets core decide, and appends. Then it does what every write calls for: it keeps
/// the heads reachable, takes back a void status, and cleans up after a change that has ended.
#[derive(Clone, Copy)]
pub(crate) struct Writer<'a> {
    repo: &'a Repo,
    /// A person can decide where the policy cannot be read.
    project: Option<&'a Project>,
    pub console: &'a dyn Console,
    /// If not, it decides in memory only.
    pub records: bool,
}

#[expect(clippy::disallowed_methods, reason = "this is the one place that writes")]
impl<'a> Writer<'a> {
    pub fn new(project: &'a Project, console: &'a dyn Console) -> Self {
        Self::for_person(&project.repo, Some(project), console)
    }

    pub fn for_person(
        repo: &'a Repo,
        project: Option<&'a Project>,
        console: &'a dyn Console,
    ) -> Self {
        Self { repo, project, console, records: true }
    }

    pub fn recording(self, records: bool) -> Self {
        Self { records: self.records && records, ..self }
    }

    /// Brings `ledger` up to date. Nothing is written if `decide` refuses.
    pub fn write<T>(
        self,
        ledger: &mut Ledger,
        decide: impl FnOnce(&mut PendingEvents) -> Result<T>,
    ) -> Result<T> {
        let store = self.project.map_or_else(|| Store::new(self.repo), |it| it.store.clone());
        let mut marker = None;
        let decide = |pending: &mut PendingEvents| self.prepared(pending, &mut marker, decide);
        if !self.records {
            return store.preview(ledger, decide);
        }
        let was_open = ledger.state.is_open();
        let answer = store.update(ledger, decide)?;
        self.after(ledger, marker)?;
        if let Some(project) = self.project.filter(|_| was_open && ledger.may_go_on_after_merge())
            && let Err(failed) = super::open::open_the_rest(project, self, ledger)
        {
            self.console
                .note(&format!("its later commits are neither held nor submitted: {failed}"));
        }
        Ok(answer)
    }

    /// As [`Self::write`], on the ledger that is open, or adopted, or else started. A preview takes
    /// the one that is `found`.
    pub fn open(
        self,
        project: &Project,
        identity: &Identity,
        found: Option<Ledger>,
        decide: impl FnOnce(&mut PendingEvents) -> Result<()>,
    ) -> Result<Ledger> {
        if !self.records {
            let fresh = || project.store.preview_opened(identity, &project.rules);
            let mut ledger = found.map_or_else(fresh, Ok)?;
            return self.write(&mut ledger, decide).map(|()| ledger);
        }
        let mut marker = None;
        let decide = |pending: &mut PendingEvents| self.prepared(pending, &mut marker, decide);
        let ledger = project.store.open(identity, &project.rules, decide)?;
        self.after(&ledger, marker).map(|()| ledger)
    }

    pub fn check_policy_may_judge(self, project: &Project, ledger: &Ledger) -> Result<()> {
        let chosen = project.chosen.filter(|_| self.records);
        chosen.map_or(Ok(()), |it| it.check_may_record(ledger, &project.rules))
    }

    fn prepared<T>(
        self,
        pending: &mut PendingEvents,
        marker: &mut Option<GreenMarker>,
        decide: impl FnOnce(&mut PendingEvents) -> Result<T>,
    ) -> Result<T> {
        marker.clone_from(&pending.marker);
        if let Some(project) = self.project {
            self.check_policy_may_judge(project, pending)?;
            pending.asked_under(&project.policy, &project.rules);
        }
        decide(pending)
    }

    /// `marker` is the one that the ledger had before the write.
    fn after(self, ledger: &Ledger, marker: Option<GreenMarker>) -> Result<()> {
        let is_void =
            ledger.merge.is_none() && (ledger.marker.is_none() || !ledger.state.is_open());
        if let (Some(void), Some(project), true) = (marker, self.project, is_void)
            && let Err(failed) = project.retract_status(&void)
        {
            self.console.note(&format!("the forge still shows success: {failed}"));
        }
        if !ledger.state.is_open() {
            let kept_folders = self.project.map_or(&[][..], |project| &project.policy.keep);
            cleanup::after_ending(self.repo, ledger, kept_folders, self.console);
            return Ok(());
        }
        let mut targets = ledger.round.target.iter().chain(&ledger.round.moved_to);
        targets.try_for_each(|target| cleanup::keep(self.repo, ledger, &target.head))
    }
}
