//! What CI said of a commit, against which a reviewer's `ci_verified` claims are held.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::strict::{Document, Object};
use super::{Evidence, ReviewResult};
use crate::ci::{CiAttempt, OWN_STATUS};
use crate::id::CommitId;
use crate::{Code, Refusal, Result, text};

const EVIDENCE: Document = Document {
    noun: "CI evidence",
    code: Code::BadCiEvidence,
    hint: "save it with `gh api --paginate 'repos/{owner}/{repo}/commits/<head>/check-runs'`",
};

/// Attempts of checks, each with the commit that it ran on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiEvidence(Vec<(CommitId, CiAttempt)>);

#[derive(Deserialize)]
struct Page {
    check_runs: Vec<Object<CheckRun>>,
}

#[derive(Deserialize)]
struct CheckRun {
    #[serde(default)]
    id: u64,
    name: String,
    head_sha: CommitId,
    status: Option<String>,
    conclusion: Option<String>,
    #[serde(default)]
    app: Value,
}

impl CiEvidence {
    /// The most bytes that are read.
    pub const LIMIT: u64 = 64 << 20;

    /// GitHub's check-runs response: one page, an array of pages, or pages back to back.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = EVIDENCE.content(json, Self::LIMIT)?;
        let mut attempts = vec![];
        for value in serde_json::Deserializer::from_slice(json).into_iter() {
            let pages = match value.map_err(|error| EVIDENCE.refuse("", error))? {
                Value::Array(pages) => pages,
                page => vec![page],
            };
            for page in pages {
                let Object(Page { check_runs }) = serde_path_to_error::deserialize(page)
                    .map_err(|error| EVIDENCE.unread(&error))?;
                attempts.extend(check_runs.into_iter().map(|Object(run)| run.into_attempt()));
            }
        }
        Ok(Self(attempts))
    }

    /// What a forge reported for `head`.
    pub fn of(head: &CommitId, attempts: &[CiAttempt]) -> Self {
        let counted = crate::ci::counted(attempts, &[]).into_iter();
        Self(counted.map(|attempt| (head.clone(), attempt.clone())).collect())
    }

    /// A line for each check at `head`, for a prompt.
    pub fn summary(&self, head: &CommitId) -> String {
        let line =
            |attempt: &CiAttempt| format!("- {}: {}\n", name(&attempt.name), outcome(attempt));
        let lines: String = self.newest(head).map(line).collect();
        if lines.is_empty() { format!("No check has been reported for {head}.\n") } else { lines }
    }

    /// The newest attempt of each check. Of two that are equally new, a success loses.
    fn newest(&self, head: &CommitId) -> impl Iterator<Item = &CiAttempt> {
        let at_head = self.0.iter().filter(|(sha, run)| sha == head && run.name != OWN_STATUS);
        let mut attempts: Vec<_> = at_head.map(|(_, attempt)| attempt).collect();
        attempts.sort_by_key(|attempt| (attempt.order, !succeeded(attempt)));
        let mut newest = BTreeMap::new();
        for attempt in attempts {
            newest.insert((&attempt.name, &attempt.source), attempt);
        }
        newest.into_values()
    }

    /// Why the evidence does not show that `check` succeeded on `head`.
    fn objection(&self, check: &str, head: &CommitId) -> Option<String> {
        let mut namesakes = self.newest(head).filter(|attempt| attempt.name == check).peekable();
        if namesakes.peek().is_none() {
            return Some(format!("the CI evidence has no such check on {}", head.short()));
        }
        let other = namesakes.find(|attempt| !succeeded(attempt))?;
        Some(format!("its newest attempt is: {}", outcome(other)))
    }
}

impl CheckRun {
    fn into_attempt(self) -> (CommitId, CiAttempt) {
        let finished = self.status.is_none_or(|status| status == "completed");
        let attempt = CiAttempt {
            name: self.name,
            source: self.app["id"].to_string(),
            order: self.id,
            conclusion: self.conclusion.filter(|_| finished),
            ..CiAttempt::default()
        };
        (self.head_sha, attempt)
    }
}

/// A skipped or neutral check lets a merge through, but it has verified nothing.
fn succeeded(attempt: &CiAttempt) -> bool {
    attempt.conclusion.as_ref().is_some_and(|word| word.eq_ignore_ascii_case("success"))
}

fn outcome(attempt: &CiAttempt) -> String {
    name(attempt.conclusion.as_deref().unwrap_or("pending")).to_lowercase()
}

fn name(written: &str) -> String {
    text::clip(&text::line(written), super::MAX_NAME)
}

impl ReviewResult {
    /// The evidence that each `ci_verified` check cites.
    pub fn ci_claims(&self) -> impl Iterator<Item = &Evidence> {
        self.checks.iter().filter_map(|check| check.evidence.as_ref())
    }

    /// A claim holds only if the newest attempt of its check succeeded on exactly `head`.
    pub fn check_ci_claims(&self, head: &CommitId, evidence: Option<&CiEvidence>) -> Result<()> {
        for (n, check) in self.checks.iter().enumerate() {
            let Some(claim) = &check.evidence else { continue };
            let cites =
                format!("checks[{n}].evidence cites the CI check {}", name(&claim.ci_check));
            let objection = match evidence {
                _ if claim.head_sha != *head => {
                    Some(format!("its head_sha is {}, not {head}", claim.head_sha))
                }
                Some(evidence) => evidence.objection(&claim.ci_check, head),
                None => {
                    return Err(Refusal::new(
                        Code::CiEvidenceMissing,
                        format!("{cites}, but there is no CI evidence"),
                        format!(
                            "save `gh api --paginate 'repos/{{owner}}/{{repo}}/commits/{head}\
                             /check-runs'` to a file, and pass it with --ci-evidence"
                        ),
                    ));
                }
            };
            if let Some(objection) = objection {
                return Err(Refusal::new(
                    Code::CiClaimUnproven,
                    format!("{cites}, but {objection}"),
                    "give evidence in which it succeeded on this head, or review again",
                ));
            }
        }
        Ok(())
    }
}
