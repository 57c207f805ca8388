//! Finds a change's live head in this clone, without asking the forge.

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::ledger::Ledger;
use serde::Serialize;

use crate::Project;
use crate::change::cleanup::KEEP;
use crate::change::pull_ref;

/// The refs that could be the head. Reading them starts no program, but choosing one may.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Heads {
    pub local: Option<CommitId>,
    tracking: Option<CommitId>,
    /// The pull request's head, as last fetched.
    pull: Option<CommitId>,
}

impl Heads {
    /// `local` is the tip of the change's branch.
    pub fn read(project: &Project, ledger: &Ledger, local: Option<CommitId>) -> Result<Self> {
        let pr = ledger.change().pr();
        if pr.is_none() && local.is_some() {
            return Ok(Self { local, ..Self::default() });
        }
        let resolve = |name: Option<String>| name.map_or(Ok(None), |it| project.repo.resolve(&it));
        let tracking = project.remote.as_ref().zip(ledger.identity.own_branch());
        let tracking = resolve(tracking.map(|(remote, branch)| remote.tracking_ref(branch)))?;
        Ok(Self { local, tracking, pull: resolve(pr.map(pull_ref))? })
    }

    /// `None` if the branch is gone. Of a pull request's refs, one that has gone beyond what the
    /// ledger knows is the head, and one that has stayed behind is not.
    pub fn live(&self, project: &Project, ledger: &Ledger) -> Result<Option<CommitId>> {
        let mut all = [&self.local, &self.tracking, &self.pull].into_iter().flatten();
        let Some(known) = ledger.newest().filter(|_| ledger.change().pr().is_some()) else {
            return Ok(all.next().cloned());
        };
        // No run has read it since unpushed work was submitted.
        let submitted = ledger.submission.as_ref().map(|it| it.head());
        if let Some(head) = submitted.filter(|it| self.local.as_ref() == Some(it))
            && *head != known.head
            && project.repo.contains(head, &known.head)?
        {
            return Ok(Some(head.clone()));
        }
        for head in all {
            let was_seen = project.repo.resolve(&format!("{KEEP}/{}/{head}", ledger.id))?.is_some();
            if !was_seen && !project.repo.contains(&known.head, head)? {
                return Ok(Some(head.clone()));
            }
        }
        Ok(Some(known.head.clone()))
    }
}
