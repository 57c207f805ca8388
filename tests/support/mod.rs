//! Fixtures for the end-to-end tests.

mod checkout;
mod outcome;
mod world;

pub use checkout::Checkout;
pub use outcome::Outcome;
pub use world::World;
