//! The runner of panel verbs, with its allowlist, audit log and ACP server.
//!
//! A verb is a small graph of shell steps, in darkmux's format. What the steps do is no concern
//! of this crate.

pub mod acp;
mod allowlist;
pub mod audit;
mod catalog;
pub mod darkmux;
mod json;
mod runner;
mod verb;

pub use allowlist::Allowlist;
pub use catalog::{BuiltIn, Catalog, Entry, Source};
pub use runner::{Operator, Question, Request, Run, run};
pub use verb::Verb;
