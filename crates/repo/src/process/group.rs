//! Process groups that never outlive the gate.

use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use git_gate_core::{Code, Refusal, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Command;

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// The leader of each group waits on a pipe from us. If we are killed outright, the pipe closes
/// and it takes the group down.
const WATCHDOG: &str = "trap '' TERM INT HUP; read _; kill -s KILL 0";

pub(super) fn pid(child: &duct::Handle) -> Pid {
    let id = child.pids().first().and_then(|pid| Pid::from_raw(pid.cast_signed()));
    id.expect("a started process has an id")
}

fn groups() -> MutexGuard<'static, Vec<Pid>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Everything in the group is killed when this is dropped.
pub(super) struct Group {
    id: Pid,
    watchdog: duct::Handle,
    _lifeline: PipeWriter,
}

impl Group {
    pub(super) fn new() -> Result<Self> {
        Self::watch(None)
    }

    /// Takes charge of an existing group, or makes one.
    pub(super) fn watch(existing: Option<Pid>) -> Result<Self> {
        let command = Command::shell(WATCHDOG);
        let (reader, lifeline) = io::pipe().map_err(|error| command.cannot_run(&error))?;
        let mut groups = groups();
        let watchdog = command.spawn(|child| {
            in_group(&child.stdin_file(reader).stdout_null().stderr_null(), Pid::as_raw(existing))
        })?;
        let id = existing.unwrap_or_else(|| pid(&watchdog));
        groups.push(id);
        Ok(Self { id, watchdog, _lifeline: lifeline })
    }

    pub(super) fn admit(&self, child: &duct::Expression) -> duct::Expression {
        in_group(child, self.id.as_raw_pid())
    }

    pub(super) fn terminate(&self) {
        let _ = kill_process_group(self.id, Signal::TERM);
    }

    pub(super) fn kill(&self) {
        let _ = kill_process_group(self.id, Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        groups().retain(|id| *id != self.id);
        self.kill();
        let _ = self.watchdog.wait();
    }
}

/// Group 0 is a new one.
pub(super) fn in_group(child: &duct::Expression, group: i32) -> duct::Expression {
    child.before_spawn(move |command| {
        command.process_group(group);
        Ok(())
    })
}

/// On Ctrl-C, SIGTERM or SIGHUP: stops every supervised child, calls `farewell` and exits.
/// Nothing is tidied, because the next run has to recover from a crash anyway.
pub fn stop_children_on_signal(farewell: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(|error| {
            Refusal::new(Code::Io, format!("cannot catch signals: {error}"), "try again")
        })?;
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // Held until the exit, so that no thread starts a child or takes a death for a result.
        let groups = groups();
        for (signal, grace) in [(Signal::TERM, 300), (Signal::KILL, 20)] {
            if groups.iter().filter(|id| kill_process_group(**id, signal).is_ok()).count() > 0 {
                std::thread::sleep(Duration::from_millis(grace));
            }
        }
        farewell();
        std::process::exit(128 + signal);
    });
    Ok(())
}
