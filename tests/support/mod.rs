//! Fixtures for the end-to-end tests.

#[allow(dead_code)]
mod change;
mod checkout;
mod critic;
#[allow(dead_code)]
mod gitea;
#[allow(dead_code)]
mod github;
mod outcome;
mod team;
mod world;

pub use change::result;
pub use checkout::Checkout;
pub use gitea::Gitea;
pub use github::Github;
pub use outcome::Outcome;
pub use world::World;
