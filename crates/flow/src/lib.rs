//! The use cases of git-gate: review, repair, verify and merge.
