//! What an unattended repair may do: to tests, and in resolving a conflict.

mod resolution;
mod scripts;
mod test_files;
#[cfg(test)]
mod tests;

pub use resolution::{Side, Versions, gives_a_reason};
pub use test_files::{Edit, FileEdit, is_assertion};
