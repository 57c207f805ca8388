//! Reads the log of a job of Gitea Actions.

use git_gate_core::Result;
use serde::Deserialize;

use super::tea::Tea;
use crate::JobLog;

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

/// How many of the repository's failed jobs are searched, in pages of 50.
const MOST_PAGES: u32 = 40;

/// `link` is the status's. It counts runs and jobs in its own way, so the job is found by it.
/// The inner error is why there is no log.
pub(super) fn read(tea: &Tea, link: &str) -> Result<Result<String, String>> {
    let Some((_, wanted)) = link.split_once(&format!("/{}/actions/runs/", tea.location.slug()))
    else {
        return Ok(Err(JobLog::ELSEWHERE.to_owned()));
    };
    for page in 1..=MOST_PAGES {
        let Jobs { jobs } =
            tea.get(&format!("actions/jobs?status=failure&limit=50&page={page}"))?;
        if let Some(job) =
            jobs.iter().find(|job| job.html_url.ends_with(&format!("/runs/{wanted}")))
        {
            return tea.text(&format!("actions/jobs/{}/logs", job.id)).map(Ok);
        } else if jobs.is_empty() {
            break;
        }
    }
    Ok(Err("Gitea lists no failed job for the check".to_owned()))
}
