//! The tests that reviewers wrote for a finding: showing them, and writing them into the checkout.

use std::collections::BTreeSet;

use git_gate_core::formats::{Finding, ReviewerTest};
use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{Ledger, TestRun};
use git_gate_core::{Code, Refusal, Result, text};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Request;
use crate::jobs::reviewer_tests::write_inside;

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShownTest {
    #[serde(flatten)]
    pub file: ReviewerTest,
    /// On the newest head that it has run on.
    pub run: Option<TestRun>,
}

impl ShownTest {
    /// The tests that prove the finding now, or else the one that came with it.
    pub(super) fn of(ledger: &Ledger, gate: &GateName, finding: &Finding) -> Vec<Self> {
        let proven = ledger.proven_tests().filter(|it| it.is_for(&finding.key, gate));
        let mut files: Vec<_> = proven.map(|it| &it.reproduction).collect();
        if files.is_empty() || finding.reproduction.as_ref().is_some_and(|it| files.contains(&it)) {
            files = finding.reproduction.iter().collect();
        }
        let shown = |file: &ReviewerTest| Self {
            file: file.clone(),
            run: ledger.last_test_run(file).cloned(),
        };
        files.into_iter().map(shown).collect()
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WrittenTests {
    pub written: Vec<ReviewerTest>,
}

/// Writes the tests of `key` at their paths. It replaces no file.
pub fn write_tests(request: &Request<'_>, key: &Key) -> Result<WrittenTests> {
    let repo = request.repo()?;
    let ledger = crate::views::status::status(request)?.ledger;
    let see = format!("git gate show {}", ledger.change().word());
    let top = repo.work_dir().ok_or_else(|| {
        Refusal::new(
            Code::Usage,
            "there is no checkout to write to",
            format!("print the test: {see}"),
        )
    })?;
    let tests = ledger.reviewer_tests_of(key);
    if tests.is_empty() {
        let message = format!("no reviewer of {} wrote a test for {key}", ledger.change());
        return Err(Refusal::new(Code::NoSuchBlocker, message, format!("see the findings: {see}")));
    }
    let paths: BTreeSet<_> = tests.iter().map(|test| &test.path).collect();
    if paths.len() < tests.len() {
        let message = format!("two tests of {key} have the same path, so none was written");
        return Err(Refusal::new(Code::Io, message, format!("print them: {see}")));
    }
    for test in &tests {
        let refuse = |why: &dyn std::fmt::Display| {
            let message = format!("{} was not written: {why}", text::line(&test.path));
            Refusal::new(
                Code::Io,
                message,
                format!("move what is in its way, or print the test: {see}"),
            )
        };
        let path = test.checked_path().map_err(|why| refuse(&why))?;
        if std::fs::read(top.join(&path)).ok().as_deref() != Some(test.content.as_bytes()) {
            write_inside(top, &path, &test.content, false).map_err(|why| refuse(&why))?;
        }
    }
    Ok(WrittenTests { written: tests.into_iter().cloned().collect() })
}
