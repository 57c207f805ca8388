//! The use cases of git-gate. Each gathers facts, lets core decide, and then acts.
//!
//! A module imports only from those that are declared above it. A test holds that order.

mod console;

mod pull_body;

pub mod project;

pub mod naming;

mod budget;

mod request;

mod exchange;

pub mod change;

pub mod report;

mod last_run;

pub mod workspace;

pub mod sync;

pub mod reproduce;

pub mod trial;

mod review;

mod repair;

mod redesign;

pub mod land;

mod fix;

mod train;

pub mod run;

pub mod land_all;

pub mod wip;

mod heads;

pub mod status;

pub mod show;

pub mod list;

pub mod notify;
pub mod stats;

pub mod decisions;

pub mod gc;

pub mod self_check;

pub mod steps;

pub mod pr;

pub use budget::Budget;
pub use console::{Console, Silent};
pub use project::Project;
pub use request::Request;
