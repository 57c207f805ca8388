//! End-to-end tests of the real binary.

// Tests set up their own processes and environment, and a panic is how they fail.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod support;

mod acp;
mod advisories;
mod agents;
mod api;
mod authors;
mod completions;
mod environment;
mod fault_kinds;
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
mod morning;
mod next_command;
mod policy;
mod policy_edits;
mod presets;
mod processes;
mod proofs;
mod recipes;
mod release;
mod remarks;
mod repair;
mod run;
mod sandbox;
mod screens;
mod state;
mod steps;
mod sync;
mod text;
mod tools;
mod usage;
mod verbs;
