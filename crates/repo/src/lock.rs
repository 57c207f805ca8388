//! Exclusive locks on permanent files. The system frees one when its holder dies.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt as _;
use std::path::Path;
use std::time::{Duration, Instant};

use fs2::FileExt;
use git_gate_core::Result;

use crate::files::{self, At};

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
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(1) {
            if let Some(lock) = Self::try_acquire(path, holder)? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        notice(&Self::holder(path));
        Ok(Self::acquire(path)?.signed(holder))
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
