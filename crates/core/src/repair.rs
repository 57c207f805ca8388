//! What an edit may do to the checks that judge it, and what a resolution of a conflict must keep.

pub mod breakage;
mod edits;
mod imports;
mod resolution;
mod scripts;
mod source;
mod test_cases;
mod test_files;
#[cfg(test)]
mod tests;
mod weakening;

pub use edits::{Edit, Edits, FileEdit};
pub use resolution::{Side, Versions, gives_a_reason};
pub(crate) use test_files::is_a_test;
pub use test_files::{is_assertion, may_hold_tests};
pub use weakening::{Editor, Owed, RedCheck};
