//! Compares a live change with what its round reviews.

use std::sync::Arc;

use git_gate_core::Result;
use git_gate_core::ledger::{Ledger, Move, Target};
use git_gate_repo::Repo;

use super::CommitRange;
use super::updates::HeadNote;
use crate::Project;

impl CommitRange {
    /// The files in which a merge since `old` has resolved a conflict, and that no other commit changes.
    fn resolved_since(&self, repo: &Repo, old: &Target) -> Result<Vec<String>> {
        if old.merge_base == self.merge_base || !repo.contains(&self.head, &old.head)? {
            return Ok(Vec::new());
        }
        let edited = repo.edited_outside_merges(&old.head, &self.head, &self.merge_base)?;
        let conflicts = repo.remerge(&old.head, &self.merge_base)?.conflicts.into_keys();
        Ok(conflicts.filter(|path| !edited.contains(path)).collect())
    }

    /// How this differs from the ledger's round, if it does.
    pub fn move_from(&self, project: &Project, ledger: &Ledger) -> Result<Option<Move>> {
        let Some(old) = &ledger.round.target else { return Ok(None) };
        let repo = &project.repo;
        let on_landed = self.landed.commits.iter().try_fold(false, |found, commit| {
            Result::<_>::Ok(found || repo.contains(commit, &old.merge_base)?)
        })?;
        let start = if self.is_stacked() { &self.merge_base } else { &self.base_tip };
        let same_base = old.base == self.identity.base
            && (on_landed || repo.contains(start, &old.merge_base)?);
        let has_old = repo.has_commit(&old.head)?;
        // `None` for a change that conflicts, and so cannot land as it is.
        let lands_as_reviewed = has_old.then(|| self.lands_as_reviewed(repo, ledger, start));
        let lands_as_reviewed = lands_as_reviewed.transpose()?.flatten();
        if same_base && old.head == self.head && lands_as_reviewed != Some(false) {
            return Ok(None);
        }
        let new = (&self.merge_base, &self.head);
        let edited =
            has_old.then(|| repo.edited_since((&old.merge_base, &old.head), new)).transpose()?;
        let is_same = lands_as_reviewed.unwrap_or(edited.as_ref().is_some_and(Vec::is_empty));
        let restacked = match self.parent.as_ref().filter(|parent| parent.landed) {
            _ if !is_same => false,
            Some(parent) if repo.contains(&parent.head, &old.merge_base)? => true,
            _ => on_landed && repo.contains(&self.head, &old.head)?,
        };
        let cleared = &ledger.round.kept.as_ref().unwrap_or(old).head;
        let was_updated = |head| HeadNote::Updated.is_on(repo, ledger, head);
        let updated = was_updated(cleared)? || (*cleared == self.head && was_updated(&old.head)?);
        // A rebase drops the commits of a landed parent, where the reviewed diff may have started.
        let stands = same_base || restacked || (updated && lands_as_reviewed == Some(true));
        let mut moved = self.as_move(project, ledger, is_same && stands)?;
        let footprint = Arc::unwrap_or_clone(moved.target.footprint).after(
            &old.footprint,
            &edited.unwrap_or_default(),
            &self.head,
        );
        moved.target.footprint = Arc::new(footprint);
        let mut moved = Move { restacked, updated, ..moved };
        if same_base && !is_same {
            moved.resolved = self.resolved_since(repo, old)?;
        }
        // Otherwise a new round scans them.
        if ledger.keeps_review(&moved) {
            let secrets = self.secrets(project, None)?.into_iter().filter(|it| !it.is_allowed);
            moved.secrets = secrets.map(|it| it.key).collect();
        }
        Ok(Some(moved))
    }

    pub(crate) fn as_move(
        &self,
        project: &Project,
        ledger: &Ledger,
        base_only: bool,
    ) -> Result<Move> {
        Ok(Move {
            from: ledger.round.number,
            target: self.target(&project.repo)?,
            base_only,
            restacked: false,
            updated: false,
            resolved: Vec::new(),
            secrets: vec![],
            edit: if base_only { None } else { self.authors_edit(project, ledger)? },
            security_required: ledger.rules.has_security_review()
                && self.security_decision(project)?.required,
        })
    }
}
