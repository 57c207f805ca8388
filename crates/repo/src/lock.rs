//! Exclusive locks on permanent files. The system frees one when its holder dies.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt as _;
use std::path::Path;
use std::time::{Duration, Instant};

use fs2::FileExt;
use git_gate_core::Result;
use jiff::Timestamp;
use rustix::process::{Pid, test_kill_process};

use crate::files::{self, At};

const QUIET_WAIT: Duration = Duration::from_secs(1);

/// Held until dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Waits in silence: for locks that are held only while a file is read and written.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open(path)?;
        FileExt::lock_exclusive(&file).at("lock", path)?;
        Ok(Self(file))
    }

    /// Waits until nobody holds it alone. Others may hold it in the same way.
    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        FileExt::lock_shared(&file).at("lock", path)?;
        Ok(Self(file))
    }

    /// Takes the lock if it is free, and leaves `holder` in the file for those who find it taken.
    pub fn try_acquire(path: &Path, holder: &str) -> Result<Option<Self>> {
        let file = open(path)?;
        match FileExt::try_lock_exclusive(&file) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            taken => taken.at("lock", path).map(|()| Some(Self(file).signed(holder))),
        }
    }

    /// Waits, and after a second tells `notice` who holds the lock.
    pub fn acquire_with_notice(path: &Path, holder: &str, notice: &dyn Fn(&str)) -> Result<Self> {
        if let Some(lock) = Self::poll(path, holder, QUIET_WAIT)? {
            return Ok(lock);
        }
        notice(&Self::holder(path));
        Ok(Self::acquire(path)?.signed(holder))
    }

    /// As [`Self::acquire_with_notice`], but gives `None` if the lock is still taken at `deadline`.
    pub fn acquire_until(
        path: &Path,
        holder: &str,
        deadline: Instant,
        notice: &dyn Fn(&str),
    ) -> Result<Option<Self>> {
        let left = || deadline.saturating_duration_since(Instant::now());
        let lock = Self::poll(path, holder, QUIET_WAIT.min(left()))?;
        if lock.is_some() || left().is_zero() {
            return Ok(lock);
        }
        notice(&Self::holder(path));
        Self::poll(path, holder, left())
    }

    /// `flock` has no time limit, so this tries again and again, and at least once.
    fn poll(path: &Path, holder: &str, limit: Duration) -> Result<Option<Self>> {
        let started = Instant::now();
        loop {
            let lock = Self::try_acquire(path, holder)?;
            if lock.is_some() || started.elapsed() >= limit {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// When the lock was taken, if a process holds it now.
    ///
    /// Trying a lock would turn away a run that wants it at that moment. So it is tried only while the
    /// process that signed it last is alive.
    pub fn held_since(path: &Path) -> Option<Timestamp> {
        let signature = fs::read_to_string(path).ok()?;
        let pid = signature.strip_suffix(')')?.rsplit_once("(process ")?.1.parse().ok()?;
        if test_kill_process(Pid::from_raw(pid)?) == Err(rustix::io::Errno::SRCH) {
            return None;
        }
        let file = File::open(path).ok()?;
        if FileExt::try_lock_shared(&file).is_ok() {
            let _ = FileExt::unlock(&file);
            return None;
        }
        file.metadata().ok()?.modified().ok()?.try_into().ok()
    }

    pub fn holder(path: &Path) -> String {
        let holder = fs::read_to_string(path).ok().filter(|holder| !holder.is_empty());
        holder.unwrap_or_else(|| "another process".to_owned())
    }

    /// The signature is a courtesy, so failing to write it does not fail the lock.
    fn signed(self, holder: &str) -> Self {
        let signature = format!("{holder} (process {})", std::process::id());
        let _ = self.0.set_len(0).and_then(|()| self.0.write_all_at(signature.as_bytes(), 0));
        self
    }
}

impl Drop for Lock {
    /// Closing alone is not enough: a child that another thread is starting shares the file.
    fn drop(&mut self) {
        let _ = FileExt::unlock(&self.0);
    }
}

fn open(path: &Path) -> Result<File> {
    files::create_parent(path)?;
    OpenOptions::new().write(true).create(true).truncate(false).open(path).at("open", path)
}

#[test]
fn a_wait_with_a_deadline_ends_without_the_lock_and_names_the_holder() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("lock");
    let told = std::cell::RefCell::new(String::new());
    let wait = |time| {
        let notice = |holder: &str| told.borrow_mut().push_str(holder);
        Lock::acquire_until(&path, "a run", Instant::now() + time, &notice).unwrap()
    };
    let first = wait(Duration::ZERO).expect("a free lock is taken even when no time is left");
    assert!(wait(3 * QUIET_WAIT).is_none());
    assert!(told.borrow().starts_with("a run (process "));
    drop(first);
    assert!(wait(Duration::ZERO).is_some());
}
