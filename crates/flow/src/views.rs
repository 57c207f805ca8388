//! Where changes stand. A view says what comes next, and does none of it.

pub(crate) mod heads;
pub(crate) mod last_run;
pub mod list;
pub mod notify;
pub mod show;
pub mod stats;
pub mod status;
