//! What an unattended repair may do: to tests, and in resolving a conflict.

mod resolution;
mod test_files;
#[cfg(test)]
mod tests;

pub use resolution::{Side, Versions};
pub use test_files::{Edit, FileEdit, is_assertion};
