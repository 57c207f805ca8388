//! The use cases of git-gate. Each gathers facts, lets core decide, and then acts.
//!
//! A module imports only from those that are declared above it. A test holds that order.

mod console;

pub mod project;

mod request;

pub mod change;

pub mod report;

pub mod advisories;

pub mod workspace;

pub mod sync;

pub mod jobs;

pub mod views;

pub mod schedule;

pub mod commands;

pub mod steps;

pub use console::{Console, Silent};
pub use project::{Project, naming};
pub use request::Request;
