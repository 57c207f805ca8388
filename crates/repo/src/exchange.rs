//! What clones leave for each other on a remote: the refs, what they hold, and its signature.

pub mod refs;
pub mod signature;
pub mod snapshot;
