//! Fixtures for the end-to-end tests.

mod checkout;
#[allow(dead_code)]
mod gitea;
#[allow(dead_code)]
mod github;
mod outcome;
mod world;

pub use checkout::Checkout;
pub use gitea::Gitea;
pub use github::Github;
pub use outcome::Outcome;
pub use world::World;
