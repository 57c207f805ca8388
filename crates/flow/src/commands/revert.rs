//! Undoes one landing with a new commit, which is tested and lands like any other change.

mod dependents;

use git_gate_core::id::{BranchName, ChangeId, CommitId, GateName, TreeId};
use git_gate_core::ledger::{Kind, Ledger, PendingEvents, Skip};
use git_gate_core::next::StopAt;
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::landing::{MessageSource, SKIPPED_GATE, without_skipping_ci};
use git_gate_repo::resolve::{Resolved, Resolver};

use super::decisions::{check_reason, confirm};
use crate::change::reverted::{LandedDiff, check_not_reverted};
use crate::change::{Access, Change, Gathered, Writer};
use crate::jobs::Options;
use crate::report::{Outcome, Report, VerifiedStatus};
use crate::{Project, Request, naming, schedule};

struct Revert<'a> {
    request: &'a Request<'a>,
    project: Project,
    ledger: Ledger,
    landed: LandedDiff,
    /// The base's commit that the revert is made on.
    tip: CommitId,
}

/// `request.change` is the change that landed. The report is that of its revert.
pub fn revert(
    request: &Request<'_>,
    reason: &str,
    confirmed: bool,
    mut options: Options,
) -> Result<Report> {
    request.caller().check_may_decide("`revert`")?;
    let reason = check_reason(reason)?;
    let revert = Revert::find(request)?;
    let Revert { project, ledger, tip, .. } = &revert;
    let (change, base) = (ledger.change(), &ledger.identity.base);
    let undone = revert.undone_on(tip)?;
    let tree = revert.check_nothing_depends(&undone)?;
    request.check_may_push(project, base)?;
    confirm(request, &format!("Revert {change} on {base}, with no review?"), confirmed)?;

    let why = format!("it reverts {change}");
    let subject = match project.policy.terms(base).method {
        // A rebase makes no commit of its own, which could take the message.
        MergeMethod::Rebase => options.merge.message.take(),
        _ => options.merge.message.clone(),
    };
    let (branch, head) = revert.branch(|| revert.commit(&tree, subject, reason, &why))?;
    let mut goal = request.goal;
    (goal.stop_at, goal.opens_pull) = (StopAt::Merged, project.location.is_some());
    let its_own = Request {
        change: Some(ChangeId::Branch(branch.clone()).argument()),
        base: Some(base.clone()),
        head: Some(head.clone()),
        goal,
        ..request.clone()
    };
    if let Gathered::Open(mut change) = Change::load(&its_own, Access::Work)? {
        // A skip holds for this head and this diff. Any other is reviewed.
        let target = change.range.target(&change.project.repo)?;
        let missing = Vec::from_iter(
            revert.reviews().filter(|it| change.ledger.missing_gates().any(|gate| gate == *it)),
        );
        change
            .update(|pending| missing.iter().try_for_each(|it| pending.skip(it, &target, &why)))?;
    }
    let mut report = schedule::run(&Request { head: None, ..its_own }, options)?;
    let has_failed =
        report.verification.iter().any(|it| it.status == VerifiedStatus::Failed && !it.base_fails);
    let is_only_here = report.ledger.change().pr().is_none() && report.head.as_ref() == Some(&head);
    if has_failed
        && is_only_here
        && let Some(refusal) = revert.needed_by_a_test()?
    {
        let writer = Writer::new(project, request.console);
        writer.write(&mut report.ledger.clone(), |pending| pending.close(&refusal.message))?;
        project.repo.delete_branch(&branch, &head, &[])?;
        return Err(refusal);
    }
    if report.conclusion.outcome == Outcome::Waiting && report.head.as_ref() == Some(&head) {
        // So that `land --watch` lands it, ahead of the others, once its CI has passed.
        let submit =
            |pending: &mut PendingEvents| pending.submit((&head, None), true, request.caller());
        Writer::new(project, request.console).write(&mut report.ledger, submit)?;
    }
    Ok(report)
}

impl<'a> Revert<'a> {
    fn find(request: &'a Request<'a>) -> Result<Self> {
        let project = Project::fetch(request.repo()?, request.config.as_deref())?;
        let change = naming::resolve(&project.repo, request.change.as_deref())?;
        let ended = project
            .store
            .latest(&change)?
            .into_iter()
            .chain(project.store.ended(&change)?.flatten());
        let ledger = match ended.into_iter().find(|it| it.merge.is_some()) {
            Some(ledger) => ledger,
            // It may have been merged since the last run.
            None => match Change::load(request, Access::Look)? {
                Gathered::Settled(settled) if settled.ledger.merge.is_some() => settled.ledger,
                _ => {
                    let hint =
                        format!("to give it up: git gate close {} --reason REASON", change.word());
                    return Err(Refusal::new(
                        Code::WrongState,
                        format!("{change} has not landed"),
                        hint,
                    ));
                }
            },
        };
        let base = &ledger.identity.base;
        project.fetch_base(base)?;
        request.fetch_upstream(&project, base)?;
        let project = request.project()?;
        check_not_reverted(&project, &ledger)?;
        // The merge of a base that has diverged is on no branch, so nothing is built on it.
        let tips = match project.divergence(base)? {
            Some(diverged) => diverged.tips.to_vec(),
            None => vec![project.base_tip(&ledger.identity)?],
        };
        for tip in tips {
            if let Some(landed) = LandedDiff::of(&project, &ledger, &tip)? {
                return Ok(Self { request, project, ledger, landed, tip });
            }
        }
        Err(Refusal::new(
            Code::UnknownCommit,
            format!("the gate cannot tell which commits of {base} are those of {change}"),
            format!(
                "if {base} has them, use `git revert` on a new branch, then run: git gate land"
            ),
        ))
    }

    fn undone_on(&self, onto: &CommitId) -> Result<Resolved> {
        let Project { repo, policy, .. } = &self.project;
        let (regenerate, test_paths) = (policy.regenerate.clone(), policy.test_paths.clone());
        let resolver = Resolver { base_tip: self.tip.clone(), regenerate, test_paths };
        let LandedDiff { before, after, .. } = &self.landed;
        let undone = repo.scratch_commit(&repo.tree_of(before)?, &[after])?;
        resolver.apply(repo, onto, (after, &undone))
    }

    fn reviews(&self) -> impl Iterator<Item = &GateName> {
        let rules = &self.project.rules;
        rules.gates.keys().filter(|gate| rules.kind(gate) == Kind::Reviewer)
    }

    /// A branch with nothing but the revert on it, and its head. An earlier try's is used again.
    fn branch(&self, commit: impl FnOnce() -> Result<CommitId>) -> Result<(BranchName, CommitId)> {
        let Project { repo, store, .. } = &self.project;
        let name = format!(
            "revert-{}",
            self.ledger.change().short().trim_start_matches('#').replace('/', "-")
        );
        let mut number = 0;
        loop {
            number += 1;
            let branch: BranchName =
                if number == 1 { name.clone() } else { format!("{name}-{number}") }.parse()?;
            let ledger = store.latest(&ChangeId::Branch(branch.clone()))?;
            match repo.resolve(&branch.to_ref())? {
                None if ledger.as_ref().is_none_or(|it| {
                    !it.state.is_open() && it.merge.is_none() && it.change().pr().is_none()
                }) =>
                {
                    let head = commit()?;
                    return repo.advance_branch(&branch, None, &head).map(|()| (branch, head));
                }
                Some(head)
                    if ledger.is_none_or(|it| it.state.is_open()) && self.is_made_by(&head)? =>
                {
                    return Ok((branch, head));
                }
                _ => {}
            }
        }
    }

    /// Whether `head` is one commit on the base, which undoes the landing and does nothing else.
    fn is_made_by(&self, head: &CommitId) -> Result<bool> {
        let repo = &self.project.repo;
        let [parent] = &repo.parents(head)?[..] else { return Ok(false) };
        Ok(repo.contains(&self.tip, parent)?
            && repo.contains(parent, &self.landed.commit)?
            && !repo.contains(&self.tip, head)?
            && self.undone_on(parent)?.finished() == Some(repo.tree_of(head)?))
    }

    fn commit(
        &self,
        tree: &TreeId,
        subject: Option<String>,
        reason: &str,
        why: &str,
    ) -> Result<CommitId> {
        let (Project { repo, store, .. }, LandedDiff { before, after, commit }) =
            (&self.project, &self.landed);
        let change = self.ledger.change();
        let first = repo.messages(&[before], after)?.into_iter().next();
        let title =
            first.as_deref().and_then(|it| it.lines().next()).map_or(change.short(), str::to_owned);
        let subject =
            subject.unwrap_or_else(|| format!("Revert \"{}\"", without_skipping_ci(&title)));
        let trailer = |gate: &GateName| {
            let skip = Skip {
                gate: gate.clone(),
                by: Some(store.actor().to_owned()),
                reason: why.to_owned(),
            };
            format!("\n{SKIPPED_GATE}: {}", skip.line())
        };
        let trailers: String = self.reviews().map(trailer).collect();
        let message = format!(
            "{subject}\n\n{reason}\n\nThis reverts {}, which landed as {commit}.\n{trailers}",
            text::line(&change.to_string())
        );
        let message =
            repo.accepted_message(&format!("{}\n", message.trim_end()), MessageSource::Message)?;
        repo.commit_tree(tree, &[&self.tip], &message)
    }
}
