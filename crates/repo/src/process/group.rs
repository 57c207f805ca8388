//! Process groups that never outlive the gate.

use std::io::{PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use git_gate_core::{Code, Refusal, Result};
use process_wrap::std::{CommandWrap, CommandWrapper, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};

use super::{Command, descendants, signals};

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Reads a group's id from a pipe, and then waits on that pipe. If we are killed outright, the pipe
/// closes and it takes the group down.
const WATCHDOG: &str = "trap '' TERM INT HUP; read id || exit; read _; kill -s KILL -- -$id";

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
    /// The groups that signals go to.
    members: Vec<Pid>,
    _watchdog: Watchdog,
}

impl Group {
    /// `start` gives a child that leads a group: see [`in_new_session`].
    pub(super) fn start(
        start: impl FnOnce() -> Result<duct::Handle>,
    ) -> Result<(Self, duct::Handle)> {
        let (watchdog, mut groups) = (Watchdog::start()?, groups());
        let child = start()?;
        groups.push(pid(&child));
        Ok((watchdog.guard(pid(&child)), child))
    }

    /// Takes charge of a group that is already running.
    pub(super) fn watch(id: Pid) -> Result<Self> {
        let watchdog = Watchdog::start()?;
        groups().push(id);
        Ok(watchdog.guard(id))
    }

    /// Adds the groups that its processes have started. They can be found only while it runs.
    pub(super) fn include_descendants(&mut self) {
        self.members = descendants::groups_from(&[self.id]);
    }

    pub(super) fn terminate(&self) {
        self.members.iter().for_each(|id| _ = kill_process_group(*id, Signal::TERM));
    }

    pub(super) fn kill(&self) {
        self.members.iter().for_each(|id| _ = kill_process_group(*id, Signal::KILL));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        groups().retain(|id| *id != self.id);
        self.kill();
    }
}

struct Watchdog {
    process: duct::Handle,
    pipe: PipeWriter,
}

impl Watchdog {
    fn start() -> Result<Self> {
        // A group of its own outlives ours.
        let command = Command::shell(WATCHDOG).in_own_group();
        let (reader, pipe) = super::pipe().map_err(|error| command.cannot_run(&error))?;
        let process =
            command.spawn(|child| child.stdin_file(reader).stdout_null().stderr_null())?;
        Ok(Self { process, pipe })
    }

    fn guard(mut self, id: Pid) -> Group {
        let _ = self.pipe.write_all(format!("{}\n", id.as_raw_pid()).as_bytes());
        Group { id, members: vec![id], _watchdog: self }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait().map(drop));
    }
}

pub(super) fn in_new_group(child: &duct::Expression) -> duct::Expression {
    child.before_spawn(|command| {
        command.process_group(0);
        Ok(())
    })
}

/// The child leads a new process group, and has no terminal, as in CI. In a background group of our
/// own session, a child that touched the terminal would be suspended until its time ran out.
pub(super) fn in_new_session(child: &duct::Expression) -> duct::Expression {
    // The library makes the `setsid` call between fork and exec, which takes unsafe code.
    child.before_spawn(|command| {
        ProcessSession.pre_spawn(command, &CommandWrap::with_new("", |_| ()))
    })
}

/// On Ctrl-C, SIGTERM or SIGHUP, unless ignored: stops every supervised child, calls `farewell`
/// and exits. Nothing is tidied, because the next run has to recover from a crash anyway.
pub fn stop_children_on_signal(farewell: impl FnOnce() + Send + 'static) -> Result<()> {
    let mut signals =
        signal_hook::iterator::Signals::new(signals::to_catch()).map_err(|error| {
            Refusal::new(Code::Io, format!("cannot catch signals: {error}"), "try again")
        })?;
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        // Held until the exit, so that no thread starts a child or takes a death for a result.
        let leaders = groups();
        let groups = descendants::groups_from(&leaders);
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
