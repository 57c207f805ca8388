//! When each test ran, for the totals of `git gate list`. There is a file for each day, in UTC.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use git_gate_core::totals::TestTime;
use git_gate_repo::{Repo, files};
use jiff::{SignedDuration, Timestamp};

fn folder(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("test-runs")
}

fn file(repo: &Repo, time: Timestamp) -> PathBuf {
    folder(repo).join(time.strftime("%Y-%m-%d.jsonl").to_string())
}

/// Also removes the days before yesterday. A full disk must not cost a test's result, so it never fails.
pub(crate) fn note(repo: &Repo, run: TestTime) {
    let yesterday = file(repo, run.ended - SignedDuration::from_hours(24));
    for old in files::entries(&folder(repo)).into_iter().flatten().filter(|it| *it < yesterday) {
        let _ = fs::remove_file(old);
    }
    let line = format!("{}\n", serde_json::json!(run));
    let _ = fs::create_dir_all(folder(repo))
        .and_then(|()| File::options().append(true).create(true).open(file(repo, run.ended)))
        .and_then(|mut it| it.write_all(line.as_bytes()));
}

/// Those of the last day are among them. A line that was cut short is left out.
pub(crate) fn read(repo: &Repo) -> Vec<TestTime> {
    let days = files::entries(&folder(repo)).into_iter().flatten();
    let lines: String = days.filter_map(|it| fs::read_to_string(it).ok()).collect();
    lines.lines().filter_map(|it| serde_json::from_str(it).ok()).collect()
}
