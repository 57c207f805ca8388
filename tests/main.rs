//! End-to-end tests of the real binary.

// Tests set up their own processes and environment, and a panic is how they fail.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod support;

mod agents;
mod api;
mod completions;
mod environment;
mod faults;
mod gitea;
mod github;
mod hooks;
mod imports;
mod init;
mod land;
mod layouts;
mod macos;
mod manual;
mod policy;
mod presets;
mod processes;
mod proofs;
mod recipes;
mod release;
mod repair;
mod run;
mod screens;
mod state;
mod steps;
mod sync;
mod text;
mod tools;
mod usage;
mod verbs;
