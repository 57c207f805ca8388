//! The few verification worktrees that all changes share, so that each finds a warm build.

use std::path::PathBuf;
use std::time::Duration;

use git_gate_core::Result;

use super::Slot;
use crate::lock::Lock;
use crate::process::Jobs;
use crate::{Repo, environment};

const LARGEST: usize = 4;
const POLL: Duration = Duration::from_millis(50);
const QUIET_POLLS: usize = 20;

impl Repo {
    /// The first free place in the pool, which is the caller's while it holds the lock. If all are
    /// taken this waits, and after a second tells `notice` who has the first. Take it before a job.
    pub fn take_from_pool(&self, holder: &str, notice: &dyn Fn(&str)) -> Result<(Slot, Lock)> {
        // A run that a step started must not wait for that step's own worktree.
        let size = if environment::inside_a_gate() {
            usize::MAX
        } else {
            Jobs::Tests.limit().min(LARGEST)
        };
        let mut polls = 0;
        loop {
            for number in 1..=size {
                if let Some(lock) = self.try_pool(number, holder)? {
                    return Ok((Slot::Pool(number), lock));
                }
            }
            polls += 1;
            if polls == QUIET_POLLS {
                notice(&Lock::holder(&self.pool_lock(1)));
            }
            std::thread::sleep(POLL);
        }
    }

    /// `None` while that place is in use.
    pub fn try_pool(&self, number: usize, holder: &str) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.pool_lock(number), holder)
    }

    fn pool_lock(&self, number: usize) -> PathBuf {
        self.gate_dir().join(format!("locks/pool-{number}"))
    }
}
