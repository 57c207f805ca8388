//! The use cases of git-gate. Each gathers facts, lets core decide, and then acts.

pub mod case;
pub mod change;
pub mod ci_files;
mod commit_status;
mod console;
pub mod decisions;
pub mod demo;
mod design;
pub mod doctor;
mod earlier;
pub mod green;
pub mod guard;
pub mod init;
mod landing;
pub mod leftovers;
pub mod lending;
pub mod manual;
pub mod merge;
pub mod naming;
pub mod policy;
pub mod pr;
mod repair;
pub mod report;
mod request;
mod round;
pub mod run;
pub mod self_check;
pub mod site;
pub mod status;
pub mod steps;
pub mod sync;
pub mod verify;
mod workshop;

pub use console::{Console, Silent};
pub use request::Request;
pub use site::Site;
