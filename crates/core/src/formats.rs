//! The JSON that reviewers and implementers hand in.

mod repair_report;
mod review_result;

pub use repair_report::{Closure, RepairReport, RepairedFinding};
pub use review_result::{
    Check, CheckStatus, Disposition, Evidence, Finding, Location, ReviewResult, Severity, Verdict,
};
