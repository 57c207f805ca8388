//! Reads the check runs, commit statuses and workflow runs of one commit.

use git_gate_core::Result;
use git_gate_core::ci::Attempt;
use git_gate_core::id::CommitId;
use serde::Deserialize;
use serde_json::json;

use super::gh::{Gh, Page};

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
    Status { context: String, state: String },
    CheckRun {
        database_id: u64,
        name: String,
        status: String,
        conclusion: Option<String>,
        check_suite: Suite,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    database_id: Option<u64>,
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
struct WorkflowRun {
    event: String,
    workflow: Workflow,
}

#[derive(Deserialize)]
struct Workflow {
    name: String,
}

pub(super) fn of(gh: &Gh, head: &CommitId) -> Result<Vec<Attempt>> {
    let (mut attempts, mut after) = (Vec::new(), None);
    loop {
        let variables = json!({ "head": head, "after": after });
        let commit: Commit = gh.query(include_str!("checks.graphql"), variables, "/object")?;
        let contexts = commit.status_check_rollup.map(|rollup| rollup.contexts);
        after = contexts.as_ref().map(Page::next).transpose()?.flatten();
        attempts.extend(contexts.into_iter().flat_map(|page| page.nodes).map(Context::attempt));
        if after.is_none() {
            attempts.extend(unreported(
                commit.check_suites.map(|suites| suites.nodes).unwrap_or_default(),
            ));
            return Ok(attempts);
        }
    }
}

impl Context {
    fn attempt(self) -> Attempt {
        match self {
            Self::Status { context, state } => {
                let conclusion =
                    Some(state).filter(|state| !matches!(state.as_str(), "PENDING" | "EXPECTED"));
                Attempt { name: context, source: "status".to_owned(), order: 0, conclusion }
            }
            // A queued re-run has no start time, so only the id tells its age.
            Self::CheckRun { database_id, name, status, conclusion, check_suite } => Attempt {
                name,
                source: check_suite.source(),
                order: database_id,
                conclusion: (status == "COMPLETED").then(|| conclusion.unwrap_or_default()),
            },
        }
    }
}

impl Suite {
    fn source(&self) -> String {
        let app = self.app.as_ref().map_or("", |app| &app.slug);
        let run = self.workflow_run.as_ref().map(|run| (&run.workflow.name, &run.event));
        format!("{app} {run:?}")
    }
}

/// Workflows whose jobs may be absent from the list of checks: a job that waits for another is
/// not listed yet, and a workflow that could not start or awaits approval lists none.
fn unreported(mut suites: Vec<Suite>) -> impl Iterator<Item = Attempt> {
    suites.sort_by_key(|suite| (suite.source(), std::cmp::Reverse(suite.database_id)));
    suites.dedup_by_key(|suite| suite.source());
    suites.into_iter().filter_map(|suite| {
        let conclusion = match (suite.status.as_deref(), suite.conclusion.as_deref()) {
            (Some("COMPLETED"), Some("STARTUP_FAILURE" | "ACTION_REQUIRED")) => {
                suite.conclusion.clone()
            }
            (Some("COMPLETED"), _) => return None,
            _ => None,
        };
        let name = format!("workflow {}", suite.workflow_run.as_ref()?.workflow.name);
        Some(Attempt { name, source: suite.source(), order: 0, conclusion })
    })
}
