//! Fixtures for the end-to-end tests.

mod chance;
mod change;
mod checkout;
mod critic;
mod forge_call;
mod gitea;
mod github;
mod history;
mod outcome;
mod screen;
mod team;
mod world;

pub use chance::{fraction, sized};
pub use change::result;
pub use checkout::Checkout;
pub use forge_call::answer_forge_call;
pub use gitea::Gitea;
pub use github::Github;
pub use outcome::Outcome;
#[allow(unused_imports)]
pub use screen::screen_filters;
pub use world::World;
