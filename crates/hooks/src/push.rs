//! Judges a push by the ledger alone, since the remote's connection is waiting.

mod input;

use std::path::Path;

use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::policy::PrePush;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::{Repo, environment};

use self::input::Update;
use super::check_marker_is_enough;
use git_gate_flow::Project;
use git_gate_flow::project::pushes::Unpushable;

#[derive(Debug, Default)]
pub struct Verdict {
    /// Any one of them fails the whole push.
    pub refusals: Vec<Refusal>,
    pub warnings: Vec<String>,
}

/// Judges the push that standard input describes.
pub fn judge(repo: Repo, config: Option<&Path>) -> Result<Verdict> {
    let updates = input::read(&repo)?;
    let mut verdict = Verdict::default();
    if updates.is_empty() {
        return Ok(verdict);
    }
    let project =
        Project::guarding(repo, config).map_err(|it| it.during("cannot check the push"))?;
    for update in &updates {
        let push = Push { project: &project, config, update };
        let judged = if project.is_protected(&update.branch) {
            push.protected().map(|()| None)
        } else {
            push.other()
        };
        match judged {
            Ok(warning) => verdict.warnings.extend(warning),
            Err(refusal) => verdict.refusals.push(refusal.during(update.branch.to_ref())),
        }
    }
    Ok(verdict)
}

struct Push<'a> {
    project: &'a Project,
    config: Option<&'a Path>,
    update: &'a Update,
}

impl Push<'_> {
    fn protected(&self) -> Result<()> {
        let Update { branch, from, to, .. } = self.update;
        let Some(to) = to else {
            let hint = "leave it out of the push; if it must go, delete it on the remote itself";
            return Err(Refusal::new(
                Code::ProtectedBranch,
                "a protected branch cannot be deleted",
                hint,
            ));
        };
        let Some(from) = from else { return Ok(()) };
        if !self.project.repo.contains(to, from)? {
            return Err(Refusal::new(
                Code::ProtectedBranch,
                format!(
                    "this would rewind a protected branch: {} lacks {}",
                    to.short(),
                    from.short()
                ),
                "to undo a landing, use `git gate revert`; to merge in what the remote has, test \
                 that and push it: git gate land --all --push",
            ));
        }
        match self.project.unpushable(branch, (from, to))? {
            None => Ok(()),
            Some(Unpushable::Ungated(commit)) => {
                self.check_green(&commit, from, &self.project.store.about_commit(&commit)?)
            }
            Some(Unpushable::PartOfABatch) => Err(Refusal::new(
                Code::ProtectedBranch,
                format!(
                    "{} was tested only together with the changes that landed after it",
                    to.short()
                ),
                format!("push the whole batch: git push REMOTE {}", branch.word()),
            )),
        }
    }

    fn check_green(&self, head: &CommitId, tip: &CommitId, ledgers: &[Ledger]) -> Result<()> {
        let mut lack = None;
        for ledger in ledgers.iter().filter(|ledger| ledger.state == State::GatesClear) {
            match self.what_marker_lacks(ledger, head, tip)? {
                Some(what) => lack = Some((ledger, what)),
                None => {
                    let approvals = ledger.marker.as_ref().map_or(&[][..], |it| &it.approvals);
                    return check_marker_is_enough(
                        &self.project.policy.terms(&self.update.branch).with_approvals(approvals),
                        false,
                        &ledger.change().word(),
                    );
                }
            }
        }
        let (state, hint) = match lack {
            Some((ledger, what)) => (
                format!("{} is in {}, but {what}", ledger.change(), ledger.state),
                ledger.change().run_command(),
            ),
            None => self.standing(head)?,
        };
        let message = format!(
            "the branch is protected, and {} is neither green nor a merge that the gate made: {state}",
            head.short()
        );
        Err(Refusal::new(Code::ProtectedBranch, message, hint))
    }

    fn what_marker_lacks(
        &self,
        ledger: &Ledger,
        head: &CommitId,
        tip: &CommitId,
    ) -> Result<Option<String>> {
        let Some(marker) = ledger.marker.as_ref().filter(|marker| marker.head == *head) else {
            return Ok(Some("this head has no green marker".into()));
        };
        if !marker.covers(head, (&self.update.branch, Some(tip))) {
            let (base, marked) = (&marker.base, marker.base_tip.short());
            return Ok(Some(format!(
                "its marker is for {base} at {marked}, and the remote's {} is at {}",
                self.update.branch,
                tip.short()
            )));
        }
        let project = Project::guarding(Repo::discover(self.project.repo.top())?, self.config)?;
        let Project { policy, rules, .. } = project.for_change(&ledger.identity)?;
        let fresh = marker.is_fresh(&policy, environment::now()) && ledger.rules.is_same_as(&rules);
        Ok((!fresh).then(|| "its marker is too old, or of another policy or version".into()))
    }

    /// Gives a warning, if there is one.
    fn other(&self) -> Result<Option<String>> {
        let Some(head) = &self.update.to else { return Ok(None) };
        let ledger = self.ledger(head)?;
        if self.project.policy.pre_push == PrePush::All {
            let Project { repo, store, rules, .. } = &self.project;
            let is_clear = |head: &CommitId| -> Result<bool> {
                let holds = |it: &Ledger| {
                    it.holds_clear(head, &it.identity.base) && it.rules.is_same_as(rules)
                };
                Ok(store.about_commit(head)?.iter().any(holds))
            };
            // An empty commit on a clear head, as the gate pushes to start CI, changes nothing.
            let only_starts_ci = || -> Result<bool> {
                let Some(pushed) = self.update.from.as_ref().filter(|it| is_clear(it) == Ok(true))
                else {
                    return Ok(false);
                };
                Ok(repo.tree_of(pushed)? == repo.tree_of(head)?
                    && repo.commits_only_in(head, &[pushed])?.len() == 1)
            };
            if is_clear(head)? || only_starts_ci()? {
                return Ok(None);
            }
            let (state, hint) = self.standing(head)?;
            let message = format!(
                "the policy has `pre_push: all`, and {} is not clear: {state}",
                head.short()
            );
            return Err(Refusal::new(Code::NotClear, message, hint));
        }
        Ok(ledger.filter(|ledger| ledger.blockers().next().is_some()).map(|ledger| {
            let (change, open) =
                (ledger.change(), text::count(ledger.open_keys().len(), "blocker"));
            format!("{change} has {open} open: git gate status {}", change.word())
        }))
    }

    /// The branch here that `head` is pushed from.
    fn source(&self, head: &CommitId) -> Result<Option<BranchName>> {
        let repo = &self.project.repo;
        match &self.update.source {
            None if repo.resolve("HEAD")?.as_ref() == Some(head) => repo.current_branch(),
            source => Ok(source.clone()),
        }
    }

    fn ledger(&self, head: &CommitId) -> Result<Option<Ledger>> {
        let find = |branch| self.project.store.find(&ChangeId::Branch(branch));
        match self.source(head)?.map(find).transpose()?.flatten() {
            None => find(self.update.branch.clone()),
            found => Ok(found),
        }
    }

    /// Where the pushed work stands, and the way on.
    fn standing(&self, head: &CommitId) -> Result<(String, String)> {
        let base = &self.update.branch;
        let usual = !self.project.is_protected(base) || *base == self.project.integration();
        let onto = if usual { String::new() } else { format!(" --base {}", base.word()) };
        Ok(match (self.ledger(head)?, self.source(head)?) {
            (Some(ledger), _) if ledger.state == State::GatesClear => (
                format!("{} is in {}, for another head or policy", ledger.change(), ledger.state),
                ledger.change().run_command(),
            ),
            (Some(ledger), _) => {
                (format!("{} is in {}", ledger.change(), ledger.state), ledger.hint().to_string())
            }
            (None, Some(source)) => (
                "it has not been reviewed".into(),
                format!("{}{onto}", ChangeId::Branch(source).run_command()),
            ),
            (None, None) => {
                let branch = format!("review-{}", head.short());
                let hint = format!("git branch {branch} {head} && git gate run {branch}{onto}");
                ("it has not been reviewed".into(), hint)
            }
        })
    }
}
