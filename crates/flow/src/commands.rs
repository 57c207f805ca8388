//! The commands that do one thing, and need no scheduler of their own.

pub mod check;
pub mod decisions;
pub mod gc;
pub mod green;
pub mod pr;
pub mod revert;
pub mod self_check;
pub mod submit;
pub mod trial;
pub mod wip;
