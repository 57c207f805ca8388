//! The API route, step by step. A request whose outcome is unknown is never sent twice.

use crate::change::Writer;
use std::path::{Path, PathBuf};

use git_gate_core::formats::{CiEvidence, ResultVersion, ReviewResult};
use git_gate_core::id::{CommitId, GateName, RunId, Token};
use git_gate_core::ledger::{Permit, Runner, Stage, Usage, WithPlan};
use git_gate_core::policy::{Api, Reviewer};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files;
use git_gate_repo::process::Jobs;
use git_gate_repo::store::Store;
use git_gate_review::{Failure, Material, Reach, api, brief, check_installed, reported_usage};
use serde_json::Value;

use super::StepByStep;
use super::answers::ApiRun;
use super::reviews::read_ci_evidence;
use crate::jobs::redesign;
use crate::jobs::review;
use crate::steps::worktrees;
use crate::workspace::{RunFolder, Workspace, material};
use crate::{Project, Request};

const REQUEST_LIMIT: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct Payload {
    /// Left out, it is the round's head, or else HEAD.
    pub head: Option<CommitId>,
    pub ci_evidence: Option<PathBuf>,
    pub fetch_ci_evidence: bool,
    /// What a design review judges.
    pub plan: Option<PathBuf>,
    pub result_version: ResultVersion,
}

#[derive(Clone, Debug)]
pub struct Sending {
    pub request: PathBuf,
    pub token: Token,
    pub run: RunId,
    /// Where the result goes, besides the run's own folder.
    pub result: Option<PathBuf>,
}

fn route<'project>(
    project: &'project Project,
    gate: &GateName,
) -> Result<(&'project Reviewer, &'project Api)> {
    let mut chain = project.policy.reviewers.get(gate).into_iter().flatten();
    let found = chain.find_map(|it| Some((it, it.route.api()?)));
    found.ok_or_else(|| {
        let hint = format!("see its route: git gate policy route --role {}", gate.role());
        Refusal::new(Code::NotAnApiRoute, format!("the policy gives {gate} no API route"), hint)
    })
}

impl StepByStep<'_> {
    /// The provider defines the shape of this request.
    pub fn api_payload(
        &mut self,
        request: &Request<'_>,
        gate: &GateName,
        asked: &Payload,
    ) -> Result<Value> {
        let brief = match (gate.is_design(), self.ledger.redesign_required().first(), &asked.plan) {
            (false, ..) => self.brief(Some(gate))?,
            (true, Some(key), Some(plan)) => {
                brief::design_review(&self.ledger, key, &redesign::read_plan(plan)?)
            }
            (true, ..) => {
                let message = "a design review needs a plan, and a blocker that survived a repair";
                return Err(Refusal::new(Code::BadPlan, message, "give the plan with --plan FILE"));
            }
        };
        let (project, ledger) = (&self.project, &self.ledger);
        let head = asked.head.as_ref().or(ledger.head());
        let range =
            self.range(&worktrees::commit(&project.repo, head.map_or("HEAD", CommitId::as_str))?)?;
        let ci_evidence = match (&asked.ci_evidence, asked.fetch_ci_evidence) {
            (Some(file), _) => Some(read_ci_evidence(file)?),
            (None, true) => {
                Some(CiEvidence::of(&range.head, &project.forge()?.checks(&range.head)?))
            }
            (None, false) => None,
        };
        let material =
            Material { ci_evidence, ..material(project, ledger, &range, None, request.console)? };
        let workspace =
            Workspace::new(project, ledger, &range, request.console)?.for_prompts(material);
        let attempt = workspace.attempt("payload")?;
        let payload = api::payload(
            route(project, gate)?.1,
            workspace.job(gate, &attempt, &attempt.dir, &brief)?,
            asked.result_version,
        );
        files::remove_dir(&attempt.dir).and(payload)
    }

    /// `gate` is the caller's word on the permit's role, if it gives one.
    pub fn api_run(
        &mut self,
        gate: Option<&GateName>,
        sending: &Sending,
    ) -> Result<WithPlan<ApiRun>> {
        self.project.policy.check_version()?;
        self.follow()?;
        let (Sending { token, run, .. }, project) = (sending, &self.project);
        let permit = self.ledger.permit(token)?.clone();
        if permit.stage != Stage::Issued {
            return Err(self.ledger.permit_refusal(&permit));
        }
        let (reviewer, route) = route(project, &permit.gate)?;
        let body = read_request(&sending.request, &permit, gate)?;
        check_installed(reviewer, project.repo.top())?;
        let attempt = RunFolder::named(&project.repo, &self.ledger, run)?;
        if api::saved_result(&attempt.dir, &permit.gate) != Ok(None)
            || started_by(&self.ledger, run).is_some()
        {
            let message = format!("the run id {run} has been used for another request");
            return Err(Refusal::new(
                Code::RunIdUsed,
                message,
                "give each request a --run-id of its own",
            ));
        }

        let _job = Jobs::Agents.take(run.as_str(), &|note| self.request.console.note(note));
        Writer::new(project, self.request.console)
            .write(&mut self.ledger, |pending| pending.start_permit(token, run, Runner::Api))?;
        let answer = api::send(reviewer, route, &body, &attempt.dir, &permit.gate);
        match review::checked(&self.ledger, &permit, answer) {
            Ok(value) => {
                let usage = attempt.usage(reviewer);
                self.complete(&permit, &attempt, value, usage, sending.result.as_deref())
            }
            Err(Failure { refusal, reach: Reach::Unknown, .. }) => {
                Err(refusal.with_hint(format!("git gate api reconcile --run-id {run}")))
            }
            Err(failure) => {
                Writer::new(project, self.request.console).write(&mut self.ledger, |pending| {
                    pending.record_usage(permit.gate.as_str(), attempt.usage(reviewer))?;
                    review::end_without_result(pending, token, &failure)
                })?;
                Err(failure
                    .refusal
                    .during("the permit is cancelled, so ask for a new permit and payload"))
            }
        }
    }

    fn complete(
        &mut self,
        permit: &Permit,
        attempt: &RunFolder,
        result: ReviewResult,
        usage: Usage,
        copy: Option<&Path>,
    ) -> Result<WithPlan<ApiRun>> {
        let (written, file) = (result.written(), attempt.dir.join("result.json"));
        files::write(&file, format!("{written}\n"))?;
        let completed = self.write(|pending| {
            pending.complete_permit(&permit.token, Some(&attempt.run), result, usage)
        })?;
        copy.map(|copy| files::write(copy, format!("{written}\n"))).transpose()?;
        let (change, gate, head, token) =
            (self.ledger.change().word(), &permit.gate, &permit.head, &permit.token);
        let record = format!(
            "git gate ledger record {change} --gate {gate} --head {head} --phase-permit {token} --result {}",
            files::word(&file)
        );
        let mut answer = self.answer(ApiRun::Completed {
            run_id: attempt.run.clone(),
            completion_receipt: completed.receipt,
            result: written,
            result_file: file,
        });
        answer.plan.next_command = Some(record);
        Ok(answer)
    }
}

/// Completes the run's permit from the answer that was saved, and otherwise cancels it.
pub fn reconcile(request: &Request<'_>, run: &RunId) -> Result<WithPlan<ApiRun>> {
    let mut open = Store::new(&request.repo()?).list()?.into_iter().flatten();
    let found = open.find_map(|ledger| Some((started_by(&ledger, run)?.clone(), ledger)));
    let (permit, ledger) = found.ok_or_else(|| {
        let hint = "`git gate ledger status CHANGE` lists the permits that are started";
        Refusal::new(Code::UnknownRun, format!("no permit is waiting for the run {run}"), hint)
    })?;
    let mut steps = StepByStep { request: request.clone(), project: request.project()?, ledger };
    let attempt = RunFolder::named(&steps.project.repo, &steps.ledger, run)?;
    let saved = api::saved_result(&attempt.dir, &permit.gate).transpose();
    let saved = saved.map(|answer| review::checked(&steps.ledger, &permit, answer));
    if let Some(Ok(value)) = saved.clone() {
        let completed =
            steps.complete(&permit, &attempt, value, reported_usage(&attempt.dir), None);
        if !completed.as_ref().is_err_and(|refusal| refusal.code == Code::WrongHead) {
            return completed;
        }
    }
    steps.write(|pending| match &saved {
        Some(Err(failure)) => review::end_without_result(pending, &permit.token, failure),
        _ => pending.cancel_permit(&permit.token, "reconciled with no usable answer"),
    })?;
    Ok(steps.answer(ApiRun::Cancelled { run_id: run.clone(), cancelled_permit: permit.token }))
}

fn started_by<'a>(ledger: &'a git_gate_core::ledger::Ledger, run: &RunId) -> Option<&'a Permit> {
    ledger
        .unspent_permits()
        .find(|it| matches!(&it.stage, Stage::Started { run: by, .. } if by == run))
}

/// A request that was made for an earlier head must not clear this one.
fn read_request(file: &Path, permit: &Permit, gate: Option<&GateName>) -> Result<Value> {
    let bytes = files::read_limited(file, REQUEST_LIMIT)?;
    let text = String::from_utf8_lossy(&bytes);
    let fault = match serde_json::from_str::<Value>(git_gate_core::text::without_bom(&text)) {
        _ if gate.is_some_and(|gate| *gate != permit.gate) => {
            format!("the permit is for {}", permit.gate.role())
        }
        Ok(body) if body.is_object() && text.contains(permit.head.as_str()) => return Ok(body),
        Ok(_) => format!("the request is not about the permit's head {}", permit.head),
        Err(error) => format!("the request is not JSON: {error}"),
    };
    let hint =
        format!("git gate api payload --role {} --review-head {}", permit.gate.role(), permit.head);
    Err(Refusal::new(Code::BadRequest, fault, format!("make it with: {hint}")))
}
