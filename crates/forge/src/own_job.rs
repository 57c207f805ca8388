//! The CI job that runs the gate, which must not wait for itself.

use git_gate_core::ci::OWN_STATUS;
use git_gate_repo::environment;

/// Gitea Actions sets the same variables as GitHub Actions. Outside both, every field is `None`.
pub(crate) struct OwnJob {
    pub run: Option<u64>,
    workflow: Option<String>,
    id: Option<String>,
}

impl OwnJob {
    pub fn find() -> Self {
        let variable =
            |name| environment::variable("GITHUB_ACTIONS").and(environment::variable(name));
        Self {
            run: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()),
            workflow: variable("GITHUB_WORKFLOW"),
            id: variable("GITHUB_JOB"),
        }
    }

    /// A job or workflow with the name of the gate's status is the gate's, wherever it is seen from.
    pub fn is_named(&self, workflow: &str, job: &str) -> bool {
        [workflow, job].contains(&OWN_STATUS)
            || (self.workflow.as_deref(), self.id.as_deref()) == (Some(workflow), Some(job))
    }
}
