//! All that a ledger holds of a change's review, with the code that it is about. Asks no forge.

mod code;
mod reviewer_test;

use std::collections::BTreeMap;

use git_gate_core::formats::{Check, Finding};
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::{Design, Event, Ledger, Record, RepairRecord, Target};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::store::Store;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::code::Excerpt;
pub use self::reviewer_test::{ShownTest, WrittenTests, write_tests};
use crate::Request;
use crate::change::CommitRange;
use crate::report::{Outcome, Report};
use crate::views::heads::Heads;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Shown {
    pub outcome: Outcome,
    pub reason: String,
    /// What the change does, as a reviewer put it.
    pub summary: Option<String>,
    /// The blockers, then the advisories.
    pub findings: Vec<ShownFinding>,
    /// Each gate's last review.
    pub reviews: Vec<ShownReview>,
    pub repairs: Vec<ShownRepair>,
    pub designs: Vec<Design>,
    /// With `--diff`.
    pub diff: Option<SinceReview>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShownFinding {
    pub gate: GateName,
    pub blocks: bool,
    #[serde(flatten)]
    pub finding: Finding,
    pub code: Option<Excerpt>,
    pub tests: Vec<ShownTest>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShownReview {
    #[serde(flatten)]
    pub record: Record,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShownRepair {
    #[serde(flatten)]
    pub repair: RepairRecord,
    /// What it edited. Empty once its commits are gone.
    pub files: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SinceReview {
    pub reviewed: CommitId,
    pub head: CommitId,
    /// Without what a rebase or a merge of the base brought in.
    pub patch: String,
}

pub fn show(request: &Request<'_>, with_diff: bool) -> Result<(Report, Shown)> {
    let (repo, report) = (request.repo()?, crate::views::status::status(request)?);
    let ledger = &report.ledger;
    // This learns which values to hide in the code. A ledger is shown even under a bad policy.
    if let Ok(project) = request.project() {
        project.private_files()?;
    }
    let (mut rounds, mut results, mut reviews) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for entry in Store::new(&repo).history(ledger.change())?.into_iter().flat_map(|it| it.events) {
        match entry.event {
            Event::RoundStarted { number, target, .. } => drop(rounds.insert(number, target)),
            Event::PermitCompleted { token, result, .. } => drop(results.insert(token, result)),
            Event::GateRecorded { token, record } => {
                let checks = results.remove(&token).map(|it| it.checks.clone()).unwrap_or_default();
                reviews.insert(record.gate.clone(), ShownReview { record, checks });
            }
            _ => {}
        }
    }
    let repairs = ledger.repairs.iter().map(|repair| {
        let ends = rounds.get(&repair.round).zip(rounds.get(&(repair.round + 1)));
        let files = ends.and_then(|(old, new)| repo.edited_since(range(old), range(new)).ok());
        ShownRepair { repair: repair.clone(), files: files.unwrap_or_default() }
    });
    let reviewed = ledger.records.last().and_then(|record| rounds.get(&record.round));
    let shown = Shown {
        outcome: report.conclusion.outcome,
        reason: report.conclusion.reason().to_owned(),
        summary: ledger.summary.clone(),
        findings: findings(&repo, &report)?,
        reviews: reviews.into_values().collect(),
        repairs: repairs.collect(),
        designs: ledger.designs.clone(),
        diff: with_diff.then(|| since_review(request, ledger, reviewed)).transpose()?,
    };
    Ok((report, shown))
}

fn range(target: &Target) -> (&CommitId, &CommitId) {
    (&target.merge_base, &target.head)
}

fn findings(repo: &Repo, report: &Report) -> Result<Vec<ShownFinding>> {
    let ledger = &report.ledger;
    let shown = report.placed(repo)?.into_iter().map(|placed| {
        // A blocker's line is one of the head that it was raised on.
        let mut claims = ledger.blockers().filter(|it| placed.blocks && it.gate == placed.gate);
        let claim = claims.find(|it| *it.key == placed.finding.key);
        let head = claim.map(|it| &it.claim.head).or(report.head.as_ref());
        ShownFinding {
            gate: placed.gate.clone(),
            blocks: placed.blocks,
            finding: placed.finding.clone(),
            tests: ShownTest::of(ledger, placed.gate, placed.finding),
            code: head.and_then(|head| Excerpt::of(repo, head, &placed)),
        }
    });
    Ok(shown.collect())
}

fn since_review(
    request: &Request<'_>,
    ledger: &Ledger,
    reviewed: Option<&Target>,
) -> Result<SinceReview> {
    let reviewed = reviewed.ok_or_else(|| {
        let message = format!("{} has had no review to compare with", ledger.change());
        Refusal::new(Code::WrongState, message, ledger.change().run_command())
    })?;
    let project = request.project()?.for_change(&ledger.identity)?;
    let repo = &project.repo;
    let local = ledger.identity.own_branch().map(|it| repo.resolve(&it.to_ref())).transpose()?;
    let live = Heads::read(&project, ledger, local.flatten())?.live(&project, ledger)?;
    let (base, head) = match live.filter(|_| ledger.state.is_open()) {
        Some(head) if head != reviewed.head => {
            (CommitRange::new(&project, &ledger.identity, head.clone())?.merge_base, head)
        }
        Some(head) => (reviewed.merge_base.clone(), head),
        None => {
            let (base, head) = range(ledger.newest().unwrap_or(reviewed));
            (base.clone(), head.clone())
        }
    };
    let old = repo.scratch_commit(&repo.rebased_tree(range(reviewed), &base)?, &[])?;
    let patch = String::from_utf8_lossy(repo.diff(&old, &head)?.patch()).into_owned();
    Ok(SinceReview {
        reviewed: reviewed.head.clone(),
        head,
        patch: git_gate_review::redact(&patch),
    })
}
