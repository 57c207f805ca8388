//! Tells that nothing in a worktree has changed since its reset, in one quick walk.
//!
//! Each write, rename or removal sets the status change time of a file or of its folder, and no
//! program can set that time back.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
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
    /// Of the mark's own file.
    #[serde(skip)]
    time: ChangeTime,
}

impl Worktree {
    pub(super) fn mark_file(&self) -> PathBuf {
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
        let mark = Mark { head: head.clone(), spared, index: self.index_time(), time: (0, 0) };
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

    /// The mark, if the index, HEAD and the top folder have not changed since it was written.
    /// What is in the folder must still be checked.
    pub(super) fn read_mark(&self) -> Option<Mark> {
        let path = self.mark_file();
        let mark: Mark = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let time = changed_at(&path.metadata().ok()?);
        let is_unchanged = mark.index == self.index_time()
            && changed_at(&self.path.metadata().ok()?) < time
            && self.head().ok()? == mark.head;
        is_unchanged.then_some(Mark { time, ..mark })
    }
}

impl Mark {
    /// Whether everything in these folders, at any depth, is older than the mark.
    pub fn all_older(&self, folders: Vec<PathBuf>) -> bool {
        self.check(folders, |_| true).is_some()
    }

    /// As [`Self::all_older`], but goes only into the subfolders that `enters` chooses. Gives the
    /// others, or `None` if something has changed.
    pub fn check(
        &self,
        folders: Vec<PathBuf>,
        enters: impl Fn(&Path) -> bool,
    ) -> Option<Vec<PathBuf>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (mut level, mut others) = (folders, Vec::new());
        while !level.is_empty() {
            // Each core takes the level's next folder when it is free.
            let taken = AtomicUsize::new(0);
            let take = || level.get(taken.fetch_add(1, Ordering::Relaxed));
            let work = || older_subfolders(std::iter::from_fn(take), self.time);
            let found: Option<Vec<_>> = std::thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..cores.min(level.len())).map(|_| scope.spawn(work)).collect();
                threads.into_iter().map(|thread| thread.join().ok()?.ok()?).collect()
            });
            let (next, passed): (Vec<_>, Vec<_>) =
                found?.into_iter().flatten().partition(|it| enters(it));
            others.extend(passed);
            level = next;
        }
        Some(others)
    }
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
