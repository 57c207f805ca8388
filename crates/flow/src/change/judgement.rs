//! Asks whether a change is green now, and gathers the facts for `next`. It runs and records nothing.

use git_gate_core::Result;
use git_gate_core::ci::Ci;
use git_gate_core::green::{self, CurrentChange, Green, HeadStatus, Obstacle};
use git_gate_core::id::{ChangeId, TreeId};
use git_gate_core::ledger::InBatch;
use git_gate_core::machine::State;
use git_gate_core::next::{Facts, Seen, StopAt, TestFailure};
use git_gate_core::policy::{MergeTerms, VerifyOn, is_in_policy_folder};
use git_gate_repo::environment;
use git_gate_repo::history::MergedTree;

use super::{Change, push_remote};

pub struct Judgement {
    pub green: Result<Green, Vec<Obstacle>>,
    /// `None` if the forge was not asked.
    pub ci: Option<Ci>,
    /// The tree to verify, or else the files that conflict.
    pub(crate) tree: MergedTree,
    pub(crate) terms: MergeTerms,
}

/// A change among others that land on one test run.
#[derive(Clone, Copy)]
pub(crate) struct Batched<'a> {
    pub ahead: &'a [ChangeId],
    pub place: InBatch,
    /// The base with all of them merged in.
    pub tree: &'a TreeId,
}

impl Change<'_> {
    pub fn judge(&self) -> Result<Judgement> {
        self.judge_in(None)
    }

    pub(crate) fn judge_in(&self, batch: Option<Batched<'_>>) -> Result<Judgement> {
        let (range, ledger, policy) = (&self.range, &self.ledger, &self.project.policy);
        let is_asked = ledger.state == State::GatesClear
            && matches!(self.head_status, HeadStatus::Open | HeadStatus::Draft)
            && self.request.goal.stop_at != StopAt::Clear;
        let forge = is_asked.then(|| self.on_forge()).transpose()?;
        let tree = batch
            .map_or_else(|| self.tree_to_verify(), |it| Ok(MergedTree::Clean(it.tree.clone())))?;
        let old_tests = tree.clean().map(|tree| self.with_old_tests(tree));
        let old_tests = old_tests.transpose()?.flatten();
        let never_green = Ci::judge(&[], &[], false);
        let live = CurrentChange {
            dependencies: &self.dependencies,
            paths: &range.ruled_paths(&self.project)?,
            requests: forge.map_or(&[], |it| &it.requests),
            branch: self.branch(),
            head: &range.head,
            base: &range.identity.base,
            base_tip: &range.base_tip,
            moved: self.moved.as_ref(),
            head_status: self.head_status,
            tree: tree.clean(),
            old_tests: old_tests.as_deref(),
            regeneration_owed: batch.is_none()
                && range.owes_regeneration(&self.project.repo, &range.base_tip)?,
            forge_merge_differs: self.pull.is_some()
                && range.differs_from_plain_merge(&self.project.repo)?,
            ci: forge.map_or(&never_green, |it| &it.ci),
        };
        let now = environment::now();
        let green = match batch {
            Some(it) => green::decide_in_batch(ledger, policy, live, (it.ahead, it.place), now),
            None => green::decide(ledger, policy, live, now),
        };
        Ok(Judgement { green, ci: forge.map(|it| it.ci.clone()), tree, terms: self.terms()? })
    }

    pub(crate) fn tree_to_verify(&self) -> Result<MergedTree> {
        let (repo, range) = (&self.project.repo, &self.range);
        Ok(match (range.merged_into(repo, &range.base_tip)?, self.project.policy.verify_on) {
            (MergedTree::Clean(_), VerifyOn::Head) => MergedTree::Clean(repo.tree_of(&range.head)?),
            (merged, _) => merged,
        })
    }

    pub fn edits_policy(&self) -> Result<bool> {
        Ok(self.range.diff(&self.project.repo)?.paths().any(is_in_policy_folder))
    }

    /// All that the change itself shows. A run adds what its own jobs have found.
    pub(crate) fn facts(&self, judgement: &Judgement) -> Result<Facts> {
        let (project, base) = (&self.project, &self.range.identity.base);
        // Merging into an open change would only undo its review.
        let open_base = (!project.is_protected(base))
            .then(|| project.store.find(&ChangeId::Branch(base.clone())));
        let needs_a_merge =
            |it: &Obstacle| matches!(it, Obstacle::Conflict | Obstacle::ForgeMergeDiffers);
        Ok(Facts {
            obstacles: judgement.obstacles().to_vec(),
            conflicts: judgement.tree.conflicts().to_vec(),
            failure: self.failure(judgement),
            is_marked: judgement.marked(self).is_some(),
            open_base: open_base.transpose()?.flatten().map(|it| it.change().clone()),
            ci: judgement.ci.clone(),
            forge: self.forge_obstacle(),
            has_new_base: self.forge_said().is_some_and(|it| it.has_new_base),
            // A view asks no forge.
            only_rebases: self.request.goal.runs
                && judgement.obstacles().iter().any(needs_a_merge)
                && self.only_rebases()?,
            push: self.push_command(),
            unmet: judgement.terms.unmet(&Default::default()),
            // Work on the base itself is pushed, and not merged.
            edits_policy: self.branch() != base && self.edits_policy()?,
            has_tests: !judgement.terms.verifications.is_empty(),
            ..self.facts_of_review()
        })
    }

    pub(crate) fn facts_of_review(&self) -> Facts {
        let policy = &self.project.policy;
        Facts {
            now: environment::now(),
            head: Some(self.range.head.clone()),
            no_new_round: self.no_new_round,
            outside: self.ledger.awaited_from_outside().cloned().collect(),
            has_implementer: policy.implementer.is_some(),
            has_design_reviewer: policy.has_design_reviewer(),
            publishes_status: policy.publish_status,
            ..Facts::default()
        }
    }

    /// A failure stands when the base moves. Only a pass, or a new round, ends it.
    pub(crate) fn failure(&self, judgement: &Judgement) -> Option<TestFailure> {
        judgement.obstacles().iter().find_map(|obstacle| {
            let (Obstacle::VerificationFailed(name) | Obstacle::VerificationOwed(name)) = obstacle
            else {
                return None;
            };
            let run = self.ledger.round.verified.get(name).filter(|run| !run.passed);
            (run.is_some() || matches!(obstacle, Obstacle::VerificationFailed(_))).then(|| {
                TestFailure {
                    name: name.clone(),
                    how: run.and_then(|run| run.failure.clone()),
                    seen: Seen::Earlier,
                    base_fails: false,
                    only_with: None,
                }
            })
        })
    }

    fn push_command(&self) -> String {
        let project = &self.project;
        let of_pull = self
            .pull
            .as_ref()
            .and_then(|pull| push_remote(&project.repo, project.remote.as_ref(), pull));
        let remote = of_pull
            .as_ref()
            .or(project.remote.as_ref())
            .map_or("origin".to_owned(), |it| it.word());
        let rewrites = (self.pull.as_ref())
            .is_some_and(|pull| project.repo.contains(&self.range.head, &pull.head) == Ok(false));
        let force = if rewrites { " --force-with-lease" } else { "" };
        format!("git push{force} {remote} {}", ChangeId::Branch(self.branch().clone()).word())
    }
}

impl Judgement {
    pub fn obstacles(&self) -> &[Obstacle] {
        self.green.as_ref().err().map_or(&[], Vec::as_slice)
    }

    /// Green, and under a fresh marker.
    pub fn marked(&self, change: &Change<'_>) -> Option<&Green> {
        let marker = change.ledger.marker.as_ref()?;
        self.green.as_ref().ok().filter(|green| green.is_marked_by(marker))
    }
}
