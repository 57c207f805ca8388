//! Git, review worktrees, the ledger store and child processes.

pub mod commits;
pub mod diff;
pub mod environment;
pub mod exchange;
pub mod files;
pub mod git;
pub mod history;
mod hook;
pub mod landed;
pub mod landing;
pub mod lock;
pub mod mask;
mod memo;
mod moved;
pub mod network;
mod patches;
pub mod process;
mod refs;
mod related;
pub mod remerge;
pub mod remote;
mod repository;
pub mod resolve;
mod snapshot;
pub mod store;
mod upstream;
pub mod worktree;

pub use crate::memo::Memo;
pub use refs::Deletion;
pub use repository::Repo;
