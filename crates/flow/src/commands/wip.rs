//! `--wip`: reviews a snapshot of the working tree, under a ledger that is then thrown away.

use std::path::Path;

use git_gate_core::id::{BranchName, ChangeId, LedgerId};
use git_gate_core::ledger::{Hint, Identity, Kind};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::lock::Lock;
use git_gate_repo::store::Store;
use git_gate_repo::{Repo, environment, files};

use crate::change::Change;
use crate::jobs::review;
use crate::report::{Conclusion, Outcome, Report};
use crate::{Project, Request};

/// Stands for the branch where HEAD is detached or on the base.
const NAME: &str = "working-tree";

/// Held in the run's folder for as long as it runs.
const LOCK: &str = "run";

/// The names under which the runs that are going now keep their logs, refs and worktrees.
pub(crate) fn running(repo: &Repo) -> Result<Vec<LedgerId>> {
    let mut ids = Vec::new();
    for dir in files::entries(&repo.gate_dir().join("logs"))? {
        let lock = dir.join(LOCK);
        if lock.is_file() && Lock::try_acquire(&lock, "git gate gc")?.is_none() {
            ids.extend(dir.file_name().and_then(|name| name.to_str()?.parse().ok()));
            ids.extend(Store::new(repo).apart(dir).open_ids()?);
        }
    }
    Ok(ids)
}

pub fn review(request: &Request<'_>, intent: Option<&str>) -> Result<Report> {
    let project = request.project()?;
    // Among the logs, so that `gc` removes it if this run is killed.
    let name: LedgerId = environment::random_id(8)?;
    let dir = project.repo.gate_dir().join("logs").join(name.as_str());
    let report = review_in(&dir, request, project, intent);
    files::remove_dir(&dir).and(report)
}

fn review_in(
    dir: &Path,
    request: &Request<'_>,
    mut project: Project,
    intent: Option<&str>,
) -> Result<Report> {
    let usage = |message: &str, hint: &str| Refusal::new(Code::Usage, message, hint);
    let repo = &project.repo;
    let head = repo.work_dir().and(repo.resolve("HEAD")?).ok_or_else(|| {
        usage(
            "--wip needs a checkout that has a commit",
            "run it in the checkout that holds the work",
        )
    })?;
    let is_outside = |gate| project.policy.reviewers[gate].iter().all(|it| it.route.is_outside());
    if let Some(gate) = project.policy.gates.iter().find(|gate| is_outside(*gate)) {
        let message =
            format!("{gate} is reviewed from outside, and --wip keeps no ledger for its result");
        return Err(usage(&message, "commit the work, then run: git gate"));
    }
    let branch = repo.current_branch()?;
    let known =
        branch.clone().map(|it| project.store.find(&ChangeId::Branch(it))).transpose()?.flatten();
    let base = request.base.clone().or(known.as_ref().map(|it| it.identity.base.clone()));
    let base = base.unwrap_or_else(|| project.integration());
    let branch: BranchName = branch.filter(|it| *it != base).map_or_else(|| NAME.parse(), Ok)?;
    let change = ChangeId::Branch(branch.clone());
    let identity =
        Identity { change, branch: Some(branch), base, url: None, fork: false, parent: None };

    let lock = Lock::acquire(&dir.join(LOCK))?;
    let snapshot = repo.snapshot(&head, &dir.join("git-index"), &project.policy.copy)?;
    project.store = project.store.apart(dir.to_owned());
    let mut change = Change::apart(request, project, identity, snapshot, lock)?;
    let intent = intent.map(str::to_owned).or(known.and_then(|it| it.intent));
    let reviewed =
        change.update(|pending| intent.iter().try_for_each(|it| pending.record_intent(it)));
    let reviewed = reviewed.and_then(|()| change.range.diff(&change.project.repo).map(drop));
    let reviewed = reviewed.and_then(|()| review::run(&mut change, &[Kind::Tool, Kind::Reviewer]));
    let report = reviewed.map(|unfinished| {
        let report = Report::of(&change);
        // Where another tool has blocked, that is what to fix first.
        for_the_working_tree(match change.ledger.state {
            State::Review => report.failing(unfinished.errors),
            _ => Report { errors: unfinished.errors, ..report },
        })
    });
    // This removes its worktrees and refs.
    change.update(|pending| pending.close("it was a snapshot")).and(report)
}

/// The usual commands are for a change that has a ledger.
fn for_the_working_tree(mut report: Report) -> Report {
    let again = |advice| Hint::new(advice, "git gate --wip");
    report.conclusion = match (report.conclusion.outcome, report.ledger.state) {
        (Outcome::Error, _) => report.conclusion,
        (_, State::GatesClear) => {
            let next = Hint::new("commit it, then run", "git gate");
            Conclusion::new(Outcome::Clear, "the working tree has no blocker", next)
        }
        (_, State::Review) => {
            Conclusion::new(Outcome::Waiting, "a reviewer gave no result", again("try again"))
        }
        _ => {
            let blockers = text::count(report.ledger.open_keys().len(), "blocker");
            report.ledger.state = State::Repair;
            Conclusion::new(
                Outcome::Blocked,
                format!("{blockers} in the working tree"),
                again("fix the files, then run"),
            )
        }
    };
    report.outside.clear();
    report
        .notes
        .push("this reviewed a snapshot: nothing was recorded, and nothing is green".into());
    report
}
