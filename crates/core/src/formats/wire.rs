//! Results and reports as they are written, and the checks that turn them into ours.
//!
//! The doc comments on fields become the descriptions in the JSON Schemas, which models read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::strict::{Document, Object};
use super::{
    Check, CheckStatus, Closure, Disposition, Evidence, Finding, MAX_NAME, MAX_TEXT, RepairReport,
    RepairedFinding, ReviewResult, Severity, Verdict,
};
use crate::id::GateName;
use crate::policy::SecurityDecision;
use crate::{Code, Result};

const RESULT: Document = Document {
    noun: "review result",
    code: Code::BadResult,
    hint: "`git gate schema review-result` prints the format",
};

const REPORT: Document = Document {
    noun: "repair report",
    code: Code::BadReport,
    hint: "`git gate schema repair-report` prints the format",
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenResult {
    #[schemars(extend("enum" = [1]))]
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
    component: String,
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenReport {
    #[schemars(extend("enum" = [1]))]
    schema_version: u32,
    /// The commit that holds the repair, in full or abbreviated.
    head: Option<String>,
    /// Each open blocker, once.
    findings: Vec<Object<WrittenRepair>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenRepair {
    /// The blocker's key, as the repair brief gives it.
    component: String,
    status: Closure,
    /// Why the defect arose.
    root_cause: String,
    /// What was changed, or why nothing was.
    change: String,
    /// The test or command that shows the outcome.
    verification: String,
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
    pub fn written(&self) -> serde_json::Value {
        let Self { gate, checks, findings } = self;
        let findings: Vec<_> =
            findings.iter().map(|it| Finding { location: None, ..it.clone() }).collect();
        serde_json::json!({
            "schema_version": 1, "gate": gate, "verdict": self.verdict(),
            "checks": checks, "findings": findings,
        })
    }

    /// Reads what a reviewer of `gate` handed in.
    pub fn parse(json: &[u8], gate: &GateName) -> Result<Self> {
        let written: WrittenResult = RESULT.read(json)?;
        RESULT.check_version(written.schema_version)?;
        if written.gate != gate.as_str() {
            let why = format!("it is {:?}, but this review is for {gate}", written.gate);
            return Err(RESULT.refuse("gate", why));
        }
        let result = Self {
            gate: gate.clone(),
            checks: each(&RESULT, "checks", written.checks, WrittenCheck::checked)?,
            findings: each(&RESULT, "findings", written.findings, WrittenFinding::checked)?,
        };

        let blocker = result.findings.iter().position(Finding::blocks);
        let unmet = |check: &Check| matches!(check.status, CheckStatus::Fail | CheckStatus::NotRun);
        match (written.verdict, blocker, result.checks.iter().position(unmet)) {
            (Verdict::Pass, Some(n), _) => {
                Err(RESULT.refuse("verdict", format!("it is PASS, but findings[{n}] is blocking")))
            }
            (Verdict::Fail, None, _) => {
                Err(RESULT.refuse("verdict", "it is FAIL, but no finding is blocking"))
            }
            (Verdict::Pass, None, Some(n)) => Err(RESULT.refuse(
                &format!("checks[{n}].status"),
                "a check that failed or did not run needs a blocking finding",
            )),
            _ => Ok(result),
        }
    }
}

impl RepairReport {
    /// Reads what an implementer handed in.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let written: WrittenReport = REPORT.read(json)?;
        REPORT.check_version(written.schema_version)?;
        let head = written.head.map(|head| head.to_ascii_lowercase());
        if let Some(head) = &head
            && !((4..=64).contains(&head.len()) && head.bytes().all(|b| b.is_ascii_hexdigit()))
        {
            let why = format!("it must be a commit id of 4 to 64 hex digits, not {head:?}");
            return Err(REPORT.refuse("head", why));
        }
        let findings = each(&REPORT, "findings", written.findings, WrittenRepair::checked)?;
        let mut seen = BTreeMap::new();
        for (n, RepairedFinding { component, .. }) in findings.iter().enumerate() {
            if let Some(first) = seen.insert(component, n) {
                let why = format!("{component} is already in findings[{first}]");
                return Err(REPORT.refuse(&format!("findings[{n}].component"), why));
            }
        }
        Ok(Self { head, findings })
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
            component: RESULT.key(&format!("{at}.component"), self.component)?,
            disposition: self.disposition,
            severity: self.severity,
            title: RESULT.filled(&format!("{at}.title"), self.title, MAX_NAME)?,
            explanation: explained(&RESULT, &explanation, self.explanation, MAX_TEXT)?,
            regression: self.regression,
            location: None,
        })
    }
}

impl WrittenRepair {
    fn checked(self, at: &str) -> Result<RepairedFinding> {
        let text = |field, text| REPORT.filled(&format!("{at}.{field}"), text, MAX_TEXT);
        Ok(RepairedFinding {
            component: REPORT.key(&format!("{at}.component"), self.component)?,
            status: self.status,
            root_cause: text("root_cause", self.root_cause)?,
            change: text("change", self.change)?,
            verification: text("verification", self.verification)?,
        })
    }
}
