//! Briefs, and the programs and services that review or repair a change.

mod acp;
mod agent;
pub mod api;
pub mod brief;
mod command;
mod diff_check;
mod implementer;
mod installed;
mod job;
mod preset;
mod program;
mod prompt;
mod provider_fault;
mod reply;
mod repository;
mod route;
mod sarif;
mod script;
mod secrets;
mod tally;
#[cfg(test)]
mod tests;
mod trust;
mod usage;

pub use command::broken_setup;
pub use diff_check::{History, Secret, added_allow_marker};
pub use implementer::{plan, repair};
pub use job::{AgentJob, Failure, Listener, Material, Reach, environment};
pub use prompt::{Since, check_size, how_tests_are_run, is_test, prompt};
pub use repository::Repository;
pub use route::{check_installed, describe, review};
pub use secrets::redact;
pub use trust::check_trusted;
pub use usage::reported_usage;
