//! A repair report as it is written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::each;
use crate::formats::strict::{Document, Object};
use crate::formats::{Closure, MAX_TEXT, RepairReport, RepairedFinding};
use crate::{Code, Result};

const REPORT: Document = Document {
    noun: "repair report",
    code: Code::BadReport,
    hint: "`git gate schema repair-report` prints the format",
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::formats) struct WrittenReport {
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
    #[serde(rename = "component")]
    key: String,
    status: Closure,
    /// Why the defect arose.
    root_cause: String,
    /// What was changed, or why nothing was.
    change: String,
    /// The test or command that shows the outcome.
    verification: String,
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
        for (n, RepairedFinding { key, .. }) in findings.iter().enumerate() {
            if let Some(first) = seen.insert(key, n) {
                let why = format!("{key} is already in findings[{first}]");
                return Err(REPORT.refuse(&format!("findings[{n}].component"), why));
            }
        }
        Ok(Self { head, findings })
    }
}

impl WrittenRepair {
    fn checked(self, at: &str) -> Result<RepairedFinding> {
        let text = |field, text| REPORT.filled(&format!("{at}.{field}"), text, MAX_TEXT);
        Ok(RepairedFinding {
            key: REPORT.key(&format!("{at}.component"), self.key)?,
            status: self.status,
            root_cause: text("root_cause", self.root_cause)?,
            change: text("change", self.change)?,
            verification: text("verification", self.verification)?,
        })
    }
}
