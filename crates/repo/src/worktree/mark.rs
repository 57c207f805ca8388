//! Tells that nothing in a worktree has changed since its reset, in one quick walk.
//!
//! Each write, rename or removal sets the status change time of a file or of its folder, and no
//! program can set that time back.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use git_gate_core::Result;
use git_gate_core::id::{CommitId, Digest};
use serde::{Deserialize, Serialize};

use super::Worktree;
use crate::files::{self, At, ChangeTime, LONGEST_TICK, changed_at};

/// What the last reset left.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    pub head: CommitId,
    /// Of the patterns that the reset spared.
    pub spared: Digest,
    /// The git dir may be on another disk, with another clock, so the index is compared exactly.
    index: Option<ChangeTime>,
}

impl Worktree {
    fn mark_file(&self) -> PathBuf {
        self.side_dir().join("reset.json")
    }

    fn index_time(&self) -> Option<ChangeTime> {
        self.git_dir.join("index").metadata().ok().as_ref().map(changed_at)
    }

    pub(super) fn remove_mark(&self) -> Result<()> {
        let path = self.mark_file();
        files::optional(fs::remove_file(&path)).map(drop).at("remove", &path)
    }

    /// Writes until the disk's clock has moved on, so that all earlier writes are older.
    pub(super) fn write_mark(&self, head: &CommitId, spared: Digest) -> Result<()> {
        let mark = Mark { head: head.clone(), spared, index: self.index_time() };
        let (path, mark) = (self.mark_file(), serde_json::json!(mark).to_string());
        let write = || {
            files::write(&path, &mark)?;
            path.metadata().map(|file| changed_at(&file)).at("read", &path)
        };
        let (first, started) = (write()?, Instant::now());
        while write()? == first && started.elapsed() < LONGEST_TICK {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// The mark, if no file, no folder, the index and HEAD have changed since it was written.
    pub(super) fn unchanged_mark(&self) -> Option<Mark> {
        let path = self.mark_file();
        let mark: Mark = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let time = changed_at(&path.metadata().ok()?);
        let is_unchanged = mark.index == self.index_time()
            && changed_at(&self.path.metadata().ok()?) < time
            && all_older(self.path.clone(), time)
            && self.head().ok()? == mark.head;
        is_unchanged.then_some(mark)
    }
}

/// Goes down one level at a time. Each core takes the level's next folder when it is free.
fn all_older(top: PathBuf, time: ChangeTime) -> bool {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut level = vec![top];
    while !level.is_empty() {
        let taken = AtomicUsize::new(0);
        let take = || level.get(taken.fetch_add(1, Ordering::Relaxed));
        let work = || older_subfolders(std::iter::from_fn(take), time);
        let next: Option<Vec<_>> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..cores.min(level.len())).map(|_| scope.spawn(work)).collect();
            threads.into_iter().map(|thread| thread.join().ok()?.ok()?).collect()
        });
        let Some(next) = next else { return false };
        level = next.concat();
    }
    true
}

/// The folders in these, or `None` if any entry has changed since `time`.
fn older_subfolders<'a>(
    dirs: impl Iterator<Item = &'a PathBuf>,
    time: ChangeTime,
) -> io::Result<Option<Vec<PathBuf>>> {
    let mut found = Vec::new();
    for dir in dirs {
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let file = entry.metadata()?;
            if changed_at(&file) >= time {
                return Ok(None);
            }
            found.extend(file.is_dir().then(|| entry.path()));
        }
    }
    Ok(Some(found))
}
