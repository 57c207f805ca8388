//! The use cases of git-gate. Each gathers facts, lets core decide, and then acts.

pub mod guard;
pub mod init;
pub mod naming;
pub mod policy;
pub mod pr;
pub mod site;

pub use site::Site;
