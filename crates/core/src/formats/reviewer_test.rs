//! A test that a reviewer wrote to show a defect, and what running it has shown.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::Digest;

/// One new test file that asserts the right behaviour, and so fails while the defect is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewerTest {
    /// From the repository's root.
    pub path: String,
    pub content: String,
}

impl ReviewerTest {
    /// The most bytes in a file that is run.
    pub const LIMIT: usize = 64 << 10;

    pub fn digest(&self) -> Digest {
        Digest::of_json(self)
    }

    /// The path with no `./` or doubled `/`, or why this file must not be written.
    ///
    /// A bad file does not make the result invalid, because that would lose the finding.
    pub fn checked_path(&self) -> Result<String, &'static str> {
        let parts: Vec<_> = self.path.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
        let is_outside = |part: &&str| *part == ".." || part.eq_ignore_ascii_case(".git");
        if self.path.starts_with('/') || parts.is_empty() || parts.iter().any(is_outside) {
            Err("its path is not a file inside the worktree")
        } else if parts[0].starts_with('-') {
            Err("its path would be read as an option")
        } else if self.path.contains(char::is_control) {
            Err("its path holds a control character")
        } else if self.content.len() > Self::LIMIT {
            Err("it is larger than 64 KiB")
        } else {
            Ok(parts.join("/"))
        }
    }
}

/// What running a reviewer's test has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// It fails on the head, and passes on the merge base.
    Regression,
    /// It fails on the head, and does not pass on the merge base either.
    Reproduced,
    /// It passes on the head.
    NotReproduced,
    /// It could not start, timed out, or failed only sometimes.
    NotRun,
}

impl Proof {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Regression => "proven: its test fails here and passes on the merge base",
            Self::Reproduced => "proven: its test fails",
            Self::NotReproduced => "its test passes",
            Self::NotRun => "its test was not run",
        }
    }

    pub fn is_proven(self) -> bool {
        matches!(self, Self::Regression | Self::Reproduced)
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::text::wire_name(self))
    }
}
