//! Reads the log of a job of Gitea Actions.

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
pub(super) fn read(tea: &Tea, link: &str) -> Result<String, String> {
    let Some((_, wanted)) = link.split_once(&format!("/{}/actions/runs/", tea.location.slug()))
    else {
        return Err(JobLog::ELSEWHERE.to_owned());
    };
    for page in 1..=MOST_PAGES {
        let listed = tea.get(&format!("actions/jobs?status=failure&limit=50&page={page}"));
        let Jobs { jobs } = listed.map_err(|failed| failed.message)?;
        if let Some(job) =
            jobs.iter().find(|job| job.html_url.ends_with(&format!("/runs/{wanted}")))
        {
            return tea
                .text(&format!("actions/jobs/{}/logs", job.id))
                .map_err(|failed| failed.message);
        } else if jobs.is_empty() {
            break;
        }
    }
    Err("Gitea lists no failed job for the check".to_owned())
}
