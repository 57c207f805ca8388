//! The edits that may have weakened a check, and who has accepted which.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, Kind, Ledger, Record};
use crate::formats::{AnswerStatus, ReviewResult, Verdict};
use crate::green::WITH_OLD_TESTS;
use crate::id::{CommitId, Digest, GateName};
use crate::is_unset;
use crate::key::{Key, normalise_path};
use crate::machine::State;
use crate::repair::RedCheck;

/// A test, a fixture or a tool's settings, whose old version must pass too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EditedTest {
    pub path: String,
    /// The head that has the old version.
    pub before: CommitId,
    /// Someone other than the gate's implementer made the edit, so a reviewer can accept it.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub by_author: bool,
    /// The old version cannot be run, and counts as failing.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub cannot_run: bool,
    /// The tools that had failed. They run on the old version, as the verifications do.
    #[serde(default, skip_serializing_if = "is_unset")]
    pub tools: Vec<GateName>,
}

/// What an author did to the base's checks while the change was red.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuthorsEdit {
    pub tests: Vec<EditedTest>,
    /// What had failed, with the end of its output. This and the diff stay in this clone.
    pub failure: String,
    pub diff: String,
}

impl EditedTest {
    pub fn new(path: &str, before: &CommitId) -> Self {
        let (by_author, cannot_run, tools) = Default::default();
        Self { path: path.to_owned(), before: before.clone(), by_author, cannot_run, tools }
    }

    /// What a reviewer's answer about it is filed under.
    pub fn key(&self) -> Key {
        Key::parse(&format!("{}:test-edit", self.path)).expect("it is not empty")
    }

    /// The same in every ledger that it travels to.
    pub(super) fn origin(&self) -> Digest {
        Digest::of_json(self)
    }
}

impl Ledger {
    /// What has failed, and has not passed since.
    pub fn red(&self) -> &BTreeSet<RedCheck> {
        &self.attempts.used.red
    }

    /// This round's failed run of the verification, or else an earlier one.
    pub fn last_failure(&self, name: &str) -> Option<&super::Verification> {
        let mut runs = self.round.verified.values().chain(self.verifications.values());
        runs.find(|run| run.name == name && !run.passed)
    }

    /// The edits that nobody has accepted.
    pub(super) fn unaccepted_tests(&self) -> impl Iterator<Item = &EditedTest> {
        self.attempts.used.edited_tests.iter().filter(|it| !self.resumed.contains(&it.origin()))
    }

    /// The author's edits, for which a reviewer must say whether the ticket asks for them.
    pub fn edits_to_answer(&self) -> impl Iterator<Item = &EditedTest> {
        self.unaccepted_tests().filter(|it| it.by_author)
    }

    /// The edits whose old version must pass, oldest first. An author's is among them once the
    /// reviewers have been silent on it.
    pub fn guarded_tests(&self) -> Vec<&EditedTest> {
        let is_guarded = |test: &&EditedTest| match test.by_author {
            true => self.state == State::GatesClear,
            false => !self.rules.repair_may_edit_tests,
        };
        self.unaccepted_tests().filter(is_guarded).collect()
    }

    /// The sets of files to put back, each file with the head that has that version. Every old version
    /// is in one of them, since a test may have been added between two edits.
    pub fn old_versions(&self) -> Vec<BTreeMap<&str, &CommitId>> {
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for test in self.guarded_tests().into_iter().filter(|it| !it.cannot_run) {
            versions.entry(test.path.as_str()).or_default().push(&test.before);
        }
        let sets = 0..versions.values().map(Vec::len).max().unwrap_or(0);
        sets.map(|n| {
            versions.iter().map(|(path, heads)| (*path, heads[n.min(heads.len() - 1)])).collect()
        })
        .collect()
    }

    pub(super) fn note_red(&mut self, event: &Event) {
        let (check, is_red) = match event {
            Event::VerificationRecorded { verification: run }
                if !run.name.ends_with(WITH_OLD_TESTS) =>
            {
                (RedCheck::Verification(run.name.clone()), !run.passed)
            }
            Event::GateRecorded {
                record: Record { gate, kind: Kind::Tool, effective_verdict, .. },
                ..
            } if *gate != GateName::diff_check() => {
                (RedCheck::Tool(gate.clone()), *effective_verdict == Verdict::Fail)
            }
            Event::CiFailed => (RedCheck::Ci, true),
            Event::GreenRecorded { .. } => return self.attempts.used.red.clear(),
            _ => return,
        };
        let red = &mut self.attempts.used.red;
        _ = if is_red { red.insert(check) } else { red.remove(&check) };
    }

    /// Only a reviewer's word that the ticket asks for an author's edit accepts it.
    pub(super) fn take_answers_on_edits(&mut self, record: &Record, result: &ReviewResult) {
        let is_asked_for = |test: &&EditedTest| {
            let is_about_it =
                |key: &Key| *key == test.key() || key.as_str() == normalise_path(&test.path);
            let mut answers = result.answers.iter().flatten();
            answers.any(|it| is_about_it(&it.key) && it.status == AnswerStatus::Fixed)
                && !result.findings.iter().any(|it| it.blocks() && is_about_it(&it.key))
        };
        let is_current = record.kind == Kind::Reviewer && record.round == self.round.number;
        let accepted = self.edits_to_answer().filter(|_| is_current).filter(is_asked_for);
        self.resumed.extend(Vec::from_iter(accepted.map(EditedTest::origin)));
    }
}
