//! What people with write access have asked of a pull request.

use serde::Serialize;

/// A review that requests changes, and that has been neither dismissed nor followed by its
/// author's approval. A push does not lift it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
pub struct ChangeRequest {
    /// The forge's id for the review. The same person's next request has another.
    pub id: String,
    pub author: String,
    /// Empty if the review is only comments on the diff.
    pub body: String,
    pub url: String,
}

/// Where people's reviews of a pull request stand.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reviews {
    /// Oldest first.
    pub requests: Vec<ChangeRequest>,
    pub approvals: usize,
    /// The forge itself says that a required review is missing.
    pub is_owed: bool,
    /// Who has been asked for a review, and has given none.
    pub asked: Vec<String>,
}

/// A comment on a line or a file of the diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewComment {
    pub id: String,
    pub author: String,
    pub path: String,
    pub line: Option<u32>,
    pub body: String,
}
