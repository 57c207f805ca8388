//! Fixtures for the end-to-end tests.

mod chance;
mod change;
mod checkout;
mod critic;
mod gitea;
mod github;
mod history;
mod outcome;
mod team;
mod world;

pub use chance::{fraction, sized};
pub use change::result;
pub use checkout::Checkout;
pub use gitea::Gitea;
pub use github::Github;
pub use outcome::Outcome;
pub use world::World;
