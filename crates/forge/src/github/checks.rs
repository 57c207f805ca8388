//! Reads the check runs, commit statuses and workflow runs of one commit.

use git_gate_core::Result;
use git_gate_core::ci::{CiAttempt, OWN_STATUS};
use git_gate_core::id::CommitId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::gh::{Gh, Page, unreadable};
use crate::own_job::OwnJob;
use crate::{CommitStatus, PostedStatus};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    check_suites: Option<Suites>,
    status_check_rollup: Option<Rollup>,
}

#[derive(Deserialize)]
struct Suites {
    nodes: Vec<Suite>,
}

#[derive(Deserialize)]
struct Rollup {
    contexts: Page<Context>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
enum Context {
    #[serde(rename = "StatusContext")]
    Status {
        context: String,
        state: String,
        target_url: Option<String>,
        description: Option<String>,
        created_at: Option<String>,
    },
    CheckRun {
        database_id: u64,
        name: String,
        status: String,
        conclusion: Option<String>,
        details_url: Option<String>,
        check_suite: Suite,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    status: Option<String>,
    conclusion: Option<String>,
    app: Option<App>,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Deserialize)]
struct App {
    slug: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkflowRun {
    database_id: u64,
    event: String,
    url: Option<String>,
    workflow: Workflow,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workflow {
    database_id: Option<u64>,
    name: String,
}

const QUERY: &str = concat!(include_str!("checks.graphql"), include_str!("check_fields.graphql"));

/// With the gate's own status. `first_page` saves a request, if it is of this commit.
pub(super) fn of(
    gh: &Gh,
    head: &CommitId,
    first_page: &Value,
) -> Result<(Vec<CiAttempt>, Option<PostedStatus>)> {
    let (mut contexts, mut suites, mut after) = (Vec::new(), None, None);
    let mut known = Some(first_page).filter(|it| it["oid"] == head.as_str());
    loop {
        let commit = match known.take() {
            Some(page) => Commit::deserialize(page).map_err(unreadable)?,
            None => gh.query(QUERY, json!({ "head": head, "after": after }), "/object")?,
        };
        let page = commit.status_check_rollup.map(|rollup| rollup.contexts);
        after = page.as_ref().map(Page::next).transpose()?.flatten();
        contexts.extend(page.into_iter().flat_map(|page| page.nodes));
        // Those of the first page: a workflow that had ended by then has all its jobs listed.
        suites = suites.or(commit.check_suites);
        if after.is_none() {
            break;
        }
    }
    let (own, posted) = (OwnJob::find(), contexts.iter().find_map(Context::own_status));
    let ours = take_own_jobs(&own, &mut contexts);
    let suites = suites.into_iter().flat_map(|suites| suites.nodes);
    let checks: Vec<_> = contexts.into_iter().map(Context::attempt).collect();
    let workflows = suites.filter_map(|suite| suite.attempt(&own, &ours, &checks)).collect();
    Ok(([checks, workflows].concat(), posted))
}

/// Takes out every attempt of the job that runs the gate. A job is told its id but not its name:
/// where they differ, it is known as the last unfinished job of its run.
fn take_own_jobs(own: &OwnJob, contexts: &mut Vec<Context>) -> Vec<CiAttempt> {
    let unfinished: Vec<_> = (contexts.iter().filter_map(Context::job))
        .filter(|(run, _, finished)| Some(run.database_id) == own.run && !finished)
        .map(|(run, name, _)| (run.workflow.name.clone(), name.to_owned()))
        .collect();
    let is_ours = |context: &mut Context| {
        context.job().is_some_and(|(run, name, _)| {
            let workflow = &run.workflow.name;
            own.is_named(workflow, name) || unfinished == [(workflow.clone(), name.to_owned())]
        })
    };
    contexts.extract_if(.., is_ours).map(Context::attempt).collect()
}

impl Context {
    fn own_status(&self) -> Option<PostedStatus> {
        let Self::Status { context, state, target_url, description, created_at } = self else {
            return None;
        };
        (context == OWN_STATUS).then(|| PostedStatus {
            status: CommitStatus::of(state),
            link: target_url.clone(),
            description: description.clone().unwrap_or_default(),
            time: created_at.clone(),
        })
    }

    /// For a job of GitHub Actions: its run, its name, and whether it has finished.
    fn job(&self) -> Option<(&WorkflowRun, &str, bool)> {
        let Self::CheckRun { name, status, check_suite, .. } = self else { return None };
        Some((check_suite.workflow_run.as_ref()?, name, status == "COMPLETED"))
    }

    fn attempt(self) -> CiAttempt {
        match self {
            Self::Status { context, state, target_url, .. } => {
                let conclusion =
                    Some(state).filter(|state| !matches!(state.as_str(), "PENDING" | "EXPECTED"));
                CiAttempt {
                    name: context,
                    source: "status".to_owned(),
                    conclusion,
                    url: target_url,
                    ..CiAttempt::default()
                }
            }
            // A queued re-run has no start time, so only the id tells its age.
            Self::CheckRun { database_id, name, status, conclusion, details_url, check_suite } => {
                CiAttempt {
                    name,
                    source: check_suite.source(),
                    order: database_id,
                    run: check_suite.workflow_run.as_ref().map(|run| run.database_id),
                    job: check_suite.workflow_run.as_ref().map(|_| database_id),
                    url: details_url,
                    conclusion: (status == "COMPLETED").then(|| conclusion.unwrap_or_default()),
                    is_workflow: false,
                }
            }
        }
    }
}

impl Suite {
    fn source(&self) -> String {
        let app = self.app.as_ref().map_or("", |app| &app.slug);
        let run = self.workflow_run.as_ref();
        let run = run.map(|run| (&run.workflow.name, run.workflow.database_id, &run.event));
        format!("{app} {run:?}")
    }

    /// A run in which the gate's own job is running, or has failed, is judged by its other jobs.
    fn attempt(
        self,
        own: &OwnJob,
        own_jobs: &[CiAttempt],
        jobs: &[CiAttempt],
    ) -> Option<CiAttempt> {
        let WorkflowRun { database_id, workflow, url, .. } = self.workflow_run.as_ref()?;
        let (run, has_ended) = (Some(*database_id), self.status.as_deref() == Some("COMPLETED"));
        let any_failed =
            |jobs: &[CiAttempt]| jobs.iter().any(|it| it.run == run && it.has_failed());
        let conclusion = if run == own.run || (has_ended && any_failed(own_jobs)) {
            Some(if any_failed(jobs) { "FAILURE" } else { "NEUTRAL" }.to_owned())
        } else {
            has_ended.then(|| self.conclusion.clone().unwrap_or_default())
        };
        (workflow.name != OWN_STATUS).then(|| CiAttempt {
            name: format!("workflow {}", workflow.name),
            source: self.source(),
            order: *database_id,
            conclusion,
            run,
            job: None,
            url: url.clone(),
            is_workflow: true,
        })
    }
}
