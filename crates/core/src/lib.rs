//! The rules of git-gate, with no file, process, clock or environment.

pub mod advisories;
pub mod anchor;
pub mod batch;
pub mod budget;
pub mod caller;
pub mod ci;
mod code;
pub mod conflicts;
mod cost;
pub mod footprint;
pub mod formats;
pub mod green;
pub mod id;
pub mod key;
pub mod ledger;
pub mod machine;
pub mod next;
pub mod patches;
pub mod people;
pub mod policy;
pub mod protection;
mod refusal;
pub mod repair;
pub mod sandbox;
pub mod schedule;
pub mod stats;
pub mod text;
pub mod totals;

pub use code::Code;
pub use cost::Cost;
pub use refusal::{FaultKind, Refusal, Result};

/// The version that policies and green markers are checked against.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// For `skip_serializing_if` on a field that was added after a release. While the field has its
/// default value, digests and stored lines stay as that release made them.
pub fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
