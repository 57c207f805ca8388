//! The JSON that reviewers and implementers hand in.

mod ci_evidence;
mod repair_report;
mod review_result;
mod reviewer_test;
pub mod schema;
mod strict;
#[cfg(test)]
mod tests;
mod wire;

pub use ci_evidence::CiEvidence;
pub use repair_report::{Closure, RepairReport, RepairedFinding};
pub use review_result::{
    AnswerStatus, BlockerAnswer, Check, CheckStatus, Disposition, Evidence, Finding, Location,
    ResultVersion, ReviewResult, Severity, Verdict,
};
pub use reviewer_test::{Proof, ReviewerTest};
pub use wire::ResultFile;

/// The most bytes in a review result or a repair report.
pub const LIMIT: u64 = 4 << 20;
/// The most checks, and the most findings, in one of them.
pub const MAX_ENTRIES: usize = 1000;
/// The most characters in a key, a title or a check's name.
pub const MAX_NAME: usize = 1000;
/// The most characters in an explanation, or in each text of a repair.
pub const MAX_TEXT: usize = 20_000;
