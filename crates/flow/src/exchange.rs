//! What clones leave for each other on a remote: the refs, what they hold, and its signature.

pub(crate) mod refs;
pub(crate) mod signature;
pub(crate) mod snapshot;
