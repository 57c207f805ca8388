//! Version 2 of the review result. It adds a summary, answers, lines and reviewers' tests.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{RESULT, WrittenCheck, WrittenFinding, WrittenResult, each};
use crate::Result;
use crate::formats::strict::Object;
use crate::formats::{
    AnswerStatus, BlockerAnswer, Disposition, Finding, MAX_NAME, MAX_TEXT, ReviewResult,
    ReviewerTest, Severity, Verdict,
};
use crate::id::GateName;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::formats) struct WrittenResult2 {
    #[schemars(extend("enum" = [2]))]
    schema_version: u32,
    /// The gate that this review is for.
    gate: String,
    /// What the change does, in two sentences.
    summary: Option<String>,
    /// FAIL if any finding is blocking or any answer is `open`, and PASS otherwise.
    verdict: Verdict,
    /// What was checked. A check that is `fail` or `not_run` needs a blocking finding.
    checks: Vec<Object<WrittenCheck>>,
    findings: Vec<Object<WrittenFinding2>>,
    /// One for each open blocker of this gate that no finding raises again.
    answers: Option<Vec<Object<WrittenAnswer>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenFinding2 {
    /// The defect's stable key, as `path:symbol` with no line number.
    #[serde(rename = "component")]
    key: String,
    /// The line of that file on the head, counted from 1.
    line: Option<u32>,
    disposition: Disposition,
    /// How much harm it does.
    severity: Severity,
    /// One line.
    title: String,
    /// The failing input, the path that reaches it, the wrong outcome and how to reproduce it.
    explanation: String,
    /// Whether a repair brought this defect in.
    regression: bool,
    /// One new test file that asserts the right behaviour, and so fails on the head.
    reproduction: Option<Object<WrittenReproduction>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenReproduction {
    /// From the repository's root. The base branch must not have this file.
    path: String,
    /// The whole file, at most 64 KiB.
    content: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenAnswer {
    /// The blocker's key, as the brief gives it.
    #[serde(rename = "component")]
    key: String,
    status: AnswerStatus,
    /// What in the code shows it.
    reason: String,
}

/// The verdict as it was written, and the result.
pub(super) fn read(json: &[u8], for_gate: &GateName) -> Result<(Verdict, ReviewResult)> {
    let WrittenResult2 { schema_version, gate, summary, verdict, checks, findings, answers } =
        RESULT.read(json)?;
    let shared = WrittenResult { schema_version, gate, verdict, checks, findings: vec![] };
    let (verdict, shared) = shared.checked(for_gate)?;
    let findings = each(&RESULT, "findings", findings, WrittenFinding2::checked)?;
    let answers = each(&RESULT, "answers", answers.unwrap_or_default(), WrittenAnswer::checked)?;
    let mut seen = BTreeSet::new();
    if let Some(n) = answers.iter().position(|answer| !seen.insert(&answer.key)) {
        let why = format!("{} is answered twice", answers[n].key);
        return Err(RESULT.refuse(&format!("answers[{n}].component"), why));
    }
    let summary = summary.filter(|text| !text.trim().is_empty());
    let summary = summary.map(|text| RESULT.bounded("summary", text, MAX_TEXT)).transpose()?;
    Ok((verdict, ReviewResult { findings, summary, answers: Some(answers), ..shared }))
}

impl WrittenFinding2 {
    fn checked(self, at: &str) -> Result<Finding> {
        let Self { key, disposition, severity, title, explanation, regression, .. } = self;
        let shared = WrittenFinding { key, disposition, severity, title, explanation, regression };
        let reproduction =
            self.reproduction.map(|Object(WrittenReproduction { path, content })| {
                let path = RESULT.bounded(&format!("{at}.reproduction.path"), path, MAX_NAME);
                path.map(|path| ReviewerTest { path, content })
            });
        Ok(Finding {
            line: self.line.filter(|line| *line > 0),
            reproduction: reproduction.transpose()?,
            ..shared.checked(at)?
        })
    }
}

impl WrittenAnswer {
    fn checked(self, at: &str) -> Result<BlockerAnswer> {
        Ok(BlockerAnswer {
            key: RESULT.key(&format!("{at}.component"), self.key)?,
            status: self.status,
            reason: RESULT.filled(&format!("{at}.reason"), self.reason, MAX_TEXT)?,
        })
    }
}
