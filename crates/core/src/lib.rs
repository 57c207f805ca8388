//! The rules of git-gate, with no file, process, clock or environment.

pub mod ci;
pub mod footprint;
pub mod formats;
pub mod green;
pub mod id;
pub mod key;
pub mod ledger;
pub mod machine;
pub mod policy;
mod refusal;
pub mod text;

pub use refusal::{Refusal, Result};

/// The version that policies and green markers are checked against.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
