//! Sets git-gate up in a repository, and checks the set-up.

pub mod ci_files;
pub mod demo;
pub mod doctor;
pub mod init;
pub mod manual;
