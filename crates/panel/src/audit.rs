//! One record for each verb that ran, in darkmux's shape, shared by all of a repository's worktrees.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use git_gate_core::Result;
use git_gate_repo::files::{self, At};
use git_gate_repo::lock::Lock;
use git_gate_repo::{Repo, environment};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditRecord")]
pub struct Record {
    pub ts: String,
    level: String,
    category: String,
    tier: String,
    stage: String,
    action: String,
    pub handle: String,
    source: String,
    pub payload: Payload,
    /// What the operator was last shown. darkmux has no such field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditPayload")]
pub struct Payload {
    pub verb: String,
    /// The first word of the arguments, whatever it is.
    pub pr: Option<String>,
    pub worktree: String,
    /// The last answer at a gate; `None` if no gate was reached.
    pub confirmed: Option<bool>,
    pub success: bool,
}

/// What [`read`] found.
#[derive(Debug, Default)]
pub struct History {
    pub path: PathBuf,
    /// Oldest first.
    pub records: Vec<Record>,
    /// The numbers of the lines that hold no record.
    pub damaged: Vec<usize>,
}

impl Record {
    pub(crate) fn new(payload: Payload, facts: Option<String>) -> Self {
        Self {
            ts: format!("{:.0}", environment::now()),
            level: if payload.success { "info" } else { "warn" }.to_owned(),
            category: "audit".to_owned(),
            tier: "operator".to_owned(),
            stage: "review".to_owned(),
            action: "gh.verb.executed".to_owned(),
            handle: payload
                .pr
                .as_ref()
                .map_or(payload.verb.clone(), |pr| format!("{} {pr}", payload.verb)),
            source: "git-gate".to_owned(),
            payload,
            facts,
        }
    }
}

/// Opened before a verb starts, so that one which could not be recorded does not run.
pub(crate) struct Log {
    path: PathBuf,
    file: File,
}

impl Log {
    pub(crate) fn open(repo: &Repo) -> Result<Self> {
        let path = path(repo);
        files::create_parent(&path)?;
        let file = OpenOptions::new().read(true).append(true).create(true).open(&path);
        Ok(Self { file: file.at("open", &path)?, path })
    }

    /// Not synced: that would cost more than most verbs do.
    pub(crate) fn append(mut self, record: &Record) -> Result<()> {
        let line = serde_json::to_string(record).expect("our types have string keys");
        // The log is never replaced, so it can be its own lock file.
        let _lock = Lock::acquire(&self.path)?;
        let gap = if self.is_torn().at("read", &self.path)? { "\n" } else { "" };
        self.file.write_all(format!("{gap}{line}\n").as_bytes()).at("write", &self.path)
    }

    fn is_torn(&self) -> io::Result<bool> {
        let mut last = [b'\n'];
        if let Some(offset) = self.file.metadata()?.len().checked_sub(1) {
            self.file.read_exact_at(&mut last, offset)?;
        }
        Ok(last != [b'\n'])
    }
}

pub fn read(repo: &Repo) -> Result<History> {
    let mut history = History { path: path(repo), ..History::default() };
    let file = files::optional(File::open(&history.path)).at("read", &history.path)?;
    let lines = file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
    for (line, number) in lines.zip(1..) {
        match serde_json::from_slice(&line.at("read", &history.path)?) {
            Ok(record) => history.records.push(record),
            Err(_) => history.damaged.push(number),
        }
    }
    Ok(history)
}

fn path(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("audit.jsonl")
}
