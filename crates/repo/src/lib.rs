//! Git, review worktrees, the ledger store and child processes.

pub mod diff;
pub mod environment;
pub mod files;
pub mod git;
pub mod lock;
pub mod process;
mod repository;

pub use repository::Repo;
