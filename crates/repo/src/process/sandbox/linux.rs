//! The sandbox on Linux.

use std::ffi::OsString;
use std::io;

use git_gate_core::sandbox::all_but;
use git_gate_core::{Code, Refusal, Result};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};

use super::{Sandbox, paths};

pub(super) const NAME: &str = "Landlock";
pub(super) const ADVICE: &str = "use Linux 5.19 or later with Landlock enabled";

impl Sandbox {
    /// The words that go before the program's own.
    pub(in crate::process) fn launcher(&self) -> Vec<OsString> {
        Vec::new()
    }

    /// Landlock confines the thread that asks for it, and what that thread starts.
    pub(in crate::process) fn start(
        &self,
        child: &duct::Expression,
    ) -> Result<io::Result<duct::Handle>> {
        let start = || self.confine_this_thread().map(|()| child.start());
        let started = std::thread::scope(|scope| scope.spawn(start).join());
        started.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(|error| {
            Refusal::new(Code::NoSandbox, format!("Landlock is refused: {error}"), ADVICE)
        })
    }

    fn confine_this_thread(&self) -> Result<(), RulesetError> {
        let (write, read) = (AccessFs::from_write(ABI::V3), AccessFs::ReadFile);
        let readable = all_but("/".into(), &self.unreadable, &paths::entries);
        // Under the first version, no file could be moved from one folder to another.
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V2) | read)?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(write)?
            .create()?
            .add_rules(path_beneath_rules(&self.writable, write))?
            .add_rules(path_beneath_rules(readable.iter().chain(&self.readable), read))?
            .restrict_self()
            .map(drop)
    }
}
