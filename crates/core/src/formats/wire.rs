//! Results and reports as they are written, and the checks that turn them into ours.
//!
//! The doc comments on fields become the descriptions in the JSON Schemas, which models read.

mod report;
mod version_2;

use schemars::JsonSchema;
use serde::Deserialize;

pub(super) use self::report::WrittenReport;
pub(super) use self::version_2::WrittenResult2;
use super::strict::{Document, Object};
use super::{
    AnswerStatus, Check, CheckStatus, Disposition, Evidence, Finding, MAX_NAME, MAX_TEXT,
    ReviewResult, Severity, Verdict,
};
use crate::id::GateName;
use crate::policy::SecurityDecision;
use crate::{Code, Result};

const RESULT: Document = Document {
    noun: "review result",
    code: Code::BadResult,
    hint: "`git gate schema review-result` prints the format",
};

/// Enough of a result to tell which type reads the rest.
#[derive(Deserialize)]
struct Versioned {
    schema_version: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenResult {
    #[schemars(extend("enum" = [1]))]
    #[expect(dead_code, reason = "`Versioned` reads it")]
    schema_version: u32,
    /// The gate that this review is for.
    gate: String,
    /// FAIL if any finding is blocking, and PASS if none is.
    verdict: Verdict,
    /// What was checked. A check that is `fail` or `not_run` needs a blocking finding.
    checks: Vec<Object<WrittenCheck>>,
    findings: Vec<Object<WrittenFinding>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCheck {
    name: String,
    status: CheckStatus,
    /// Null unless the status is `ci_verified`.
    evidence: Option<Object<WrittenEvidence>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenEvidence {
    /// The exact name of a CI check that succeeded on this head.
    ci_check: String,
    /// The full id of the commit under review.
    head_sha: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenFinding {
    /// The defect's stable key, as `path:symbol` with no line number.
    #[serde(rename = "component")]
    key: String,
    disposition: Disposition,
    /// How much harm it does.
    severity: Severity,
    /// One line.
    title: String,
    /// The failing input, the path that reaches it, the wrong outcome and how to reproduce it.
    explanation: String,
    /// Whether a repair brought this defect in.
    regression: bool,
}

impl SecurityDecision {
    /// Reads what `git gate policy security-gate` printed.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let hint = "give the output of `git gate policy security-gate`";
        Document { noun: "security decision", code: Code::BadDecision, hint }.read(json)
    }
}

impl ReviewResult {
    /// As a reviewer would have written it.
    pub fn written(&self) -> ResultFile {
        let mut result = self.clone();
        result.findings.iter_mut().for_each(|finding| finding.location = None);
        let schema_version = if self.answers.is_some() { 2 } else { 1 };
        ResultFile { schema_version, verdict: self.verdict(), result }
    }

    /// Reads what a reviewer of `gate` handed in, in either version.
    pub fn parse(json: &[u8], gate: &GateName) -> Result<Self> {
        let (verdict, result) = match RESULT.read::<Versioned>(json)?.schema_version {
            1 => RESULT.read::<WrittenResult>(json)?.checked(gate)?,
            2 => version_2::read(json, gate)?,
            other => {
                let why = format!("it is {other}, and must be 1 or 2");
                return Err(RESULT.refuse("schema_version", why));
            }
        };
        result.check_verdict(verdict).map(|()| result)
    }

    fn check_verdict(&self, written: Verdict) -> Result<()> {
        let finding = self.findings.iter().position(Finding::blocks);
        let answer = self.answers.iter().flatten().position(|it| it.status == AnswerStatus::Open);
        let blocker = (finding.map(|n| format!("findings[{n}] is blocking")))
            .or(answer.map(|n| format!("answers[{n}] is open")));
        let unmet = |check: &Check| matches!(check.status, CheckStatus::Fail | CheckStatus::NotRun);
        match (written, blocker, self.checks.iter().position(unmet)) {
            (Verdict::Pass, Some(blocker), _) => {
                Err(RESULT.refuse("verdict", format!("it is PASS, but {blocker}")))
            }
            (Verdict::Fail, None, _) => {
                Err(RESULT.refuse("verdict", "it is FAIL, but no finding is blocking"))
            }
            (Verdict::Pass, None, Some(n)) => Err(RESULT.refuse(
                &format!("checks[{n}].status"),
                "a check that failed or did not run needs a blocking finding",
            )),
            _ => Ok(()),
        }
    }
}

impl WrittenResult {
    fn checked(self, gate: &GateName) -> Result<(Verdict, ReviewResult)> {
        if self.gate != gate.as_str() {
            let why = format!("it is {:?}, but this review is for {gate}", self.gate);
            return Err(RESULT.refuse("gate", why));
        }
        let checks = each(&RESULT, "checks", self.checks, WrittenCheck::checked)?;
        let findings = each(&RESULT, "findings", self.findings, WrittenFinding::checked)?;
        Ok((self.verdict, ReviewResult::new(gate.clone(), checks, findings)))
    }
}

/// Checks each entry of a list, telling it where it stands.
fn each<W, T>(
    document: &Document,
    field: &str,
    entries: Vec<Object<W>>,
    check: fn(W, &str) -> Result<T>,
) -> Result<Vec<T>> {
    document.check_count(field, &entries)?;
    let numbered = entries.into_iter().enumerate();
    numbered.map(|(n, Object(entry))| check(entry, &format!("{field}[{n}]"))).collect()
}

impl WrittenCheck {
    fn checked(self, at: &str) -> Result<Check> {
        let name = RESULT.filled(&format!("{at}.name"), self.name, MAX_NAME)?;
        let at = format!("{at}.evidence");
        let evidence = match (self.status, self.evidence) {
            (CheckStatus::CiVerified, Some(Object(evidence))) => Some(evidence.checked(&at)?),
            (CheckStatus::CiVerified, None) => {
                return Err(RESULT.refuse(&at, "a ci_verified check needs {ci_check, head_sha}"));
            }
            (_, Some(_)) => return Err(RESULT.refuse(&at, "only a ci_verified check has any")),
            (_, None) => None,
        };
        Ok(Check { name, status: self.status, evidence })
    }
}

impl WrittenEvidence {
    fn checked(self, at: &str) -> Result<Evidence> {
        let head_sha = self.head_sha.to_ascii_lowercase().parse();
        Ok(Evidence {
            ci_check: RESULT.filled(&format!("{at}.ci_check"), self.ci_check, MAX_NAME)?,
            head_sha: head_sha.map_err(|why| RESULT.refuse(&format!("{at}.head_sha"), why))?,
        })
    }
}

impl WrittenFinding {
    fn checked(self, at: &str) -> Result<Finding> {
        let explained = match self.disposition {
            Disposition::Blocking => Document::filled,
            Disposition::Advisory => Document::bounded,
        };
        let explanation = format!("{at}.explanation");
        Ok(Finding {
            key: RESULT.key(&format!("{at}.component"), self.key)?,
            disposition: self.disposition,
            severity: self.severity,
            title: RESULT.filled(&format!("{at}.title"), self.title, MAX_NAME)?,
            explanation: explained(&RESULT, &explanation, self.explanation, MAX_TEXT)?,
            regression: self.regression,
            location: None,
            line: None,
            reproduction: None,
            proof: None,
        })
    }
}

/// A result as a reviewer would hand it in.
#[derive(Debug, serde::Serialize, JsonSchema)]
pub struct ResultFile {
    schema_version: u32,
    verdict: Verdict,
    #[serde(flatten)]
    result: ReviewResult,
}

impl std::fmt::Display for ResultFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&serde_json::to_string_pretty(self).map_err(|_| std::fmt::Error)?)
    }
}
