//! Who reviews a gate after a reviewer has given no result.

use crate::policy::Reviewer;

/// How far a failed review got, which decides whether another may be tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Nothing was acknowledged.
    Unsent,
    /// It ran, and gave no usable result.
    Answered,
    /// It said FAIL, in a result that cannot be recorded.
    InvalidFail,
    /// An API request was sent, and its outcome is unknown.
    Unknown,
}

/// The next to try, after the reviewers that `failed`. It is a later one of the chain, or nobody.
pub fn next_reviewer(chain: &[Reviewer], failed: &[(usize, Reach)]) -> Option<usize> {
    // Another reviewer's PASS must not replace a FAIL, or an answer that may still come.
    if failed.iter().any(|(_, reach)| matches!(reach, Reach::InvalidFail | Reach::Unknown)) {
        return None;
    }
    // Once a provider has taken the request, the work is not handed to someone outside.
    let was_taken =
        |(at, reach): &(usize, Reach)| *reach != Reach::Unsent && chain[*at].route.api().is_some();
    let may_try = |at: &usize| !chain[*at].route.is_outside() || !failed.iter().any(was_taken);
    (failed.last().map_or(0, |(at, _)| at + 1)..chain.len()).find(may_try)
}
