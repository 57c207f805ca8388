//! One ledger on disk: JSON lines, each sealed with its own digest and chained to the one before.

use std::fs::{self, OpenOptions};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use git_gate_core::id::{Digest, LedgerId};
use git_gate_core::ledger::{Entry, Ledger, Stamp};
use git_gate_core::{Code, Refusal, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Memo;
use crate::files::{self, At};

pub const FORMAT: u32 = 1;

/// A line ends with this, its digest and `"}`. The digest is of all that comes before.
const SEAL: &[u8] = b",\"digest\":\"";

/// One atomic write.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LedgerLine {
    /// On the first line only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<u32>,
    pub seq: u64,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub actor: String,
    pub prev: Option<Digest>,
    pub events: Vec<Entry>,
}

#[derive(Clone)]
pub(super) struct LedgerFile {
    pub path: PathBuf,
    pub ledger: Ledger,
    pub end: End,
    /// What was replayed.
    bytes: Arc<Vec<u8>>,
}

/// The ledgers that this process will read again. While a file starts with the same bytes, only its
/// new lines are replayed.
static REPLAYED: Memo<PathBuf, Arc<LedgerFile>> = Memo::new(128);

pub(super) fn forget(path: &Path) {
    REPLAYED.remove(&path.to_owned());
}

/// Where the last whole line ends, before its newline.
#[derive(Clone, Default)]
pub(super) struct End {
    offset: u64,
    seq: u64,
    digest: Option<Digest>,
}

impl LedgerFile {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::optional(fs::read(path)).at("read", path)? else {
            return Ok(None);
        };
        let known = REPLAYED.get(&path.to_owned()).filter(|it| {
            bytes.starts_with(&it.bytes) && it.bytes.len() as u64 == it.end.offset + 1
        });
        let so_far = known.map(|it| (Some(it.ledger.clone()), it.end.clone())).unwrap_or_default();
        let (ledger, end) = replay_to_end(&bytes, so_far).map_err(|fault| in_file(path, fault))?;
        Ok(Some(Self { path: path.to_owned(), ledger, end, bytes: Arc::new(bytes) }))
    }

    pub fn remember(&self) {
        REPLAYED.insert(self.path.clone(), Arc::new(self.clone()));
    }

    pub fn lines(&self) -> Result<Vec<LedgerLine>> {
        let mut lines = Vec::new();
        let collect = |line| {
            lines.push(line);
            Ok(())
        };
        scan(&fs::read(&self.path).at("read", &self.path)?, End::default(), collect)
            .map_err(|fault| in_file(&self.path, fault))?;
        Ok(lines)
    }

    /// The first line appears whole or not at all, so a file without one is damaged.
    pub fn create(path: &Path, stamp: Stamp, entries: Vec<Entry>) -> Result<()> {
        files::replace(path, End::default().next_line(stamp, entries), 0o666)
    }
}

impl End {
    /// Overwrites a torn write, if there is one.
    pub fn append(&self, path: &Path, stamp: Stamp, entries: Vec<Entry>) -> Result<()> {
        let bytes = [b"\n".as_slice(), &self.next_line(stamp, entries)].concat();
        let file = OpenOptions::new().write(true).open(path).at("write", path)?;
        let write = || {
            if file.metadata()?.len() > self.offset + 1 {
                file.set_len(self.offset + 1)?;
            }
            file.write_all_at(&bytes, self.offset)?;
            file.sync_data()
        };
        write().inspect_err(|_| drop(file.set_len(self.offset))).at("write", path)
    }

    fn next_line(&self, Stamp { time, actor }: Stamp, events: Vec<Entry>) -> Vec<u8> {
        let format = (self.seq == 0).then_some(FORMAT);
        let line = LedgerLine {
            format,
            seq: self.seq + 1,
            time,
            actor,
            prev: self.digest.clone(),
            events,
        };
        let mut body = serde_json::to_vec(&line).expect("our types have string keys");
        body.pop();
        [&body, SEAL, Digest::of(&body).as_str().as_bytes(), b"\"}\n"].concat()
    }
}

/// Replays the bytes of a ledger file.
pub fn replay(bytes: &[u8]) -> Result<Ledger> {
    replay_to_end(bytes, Default::default()).map(|(ledger, _)| ledger)
}

fn replay_to_end(bytes: &[u8], (mut ledger, from): (Option<Ledger>, End)) -> Result<(Ledger, End)> {
    let end = scan(bytes, from, |line| {
        let stamp = Stamp { time: line.time, actor: line.actor };
        line.events.into_iter().try_for_each(|entry| Ledger::replay(&mut ledger, entry, &stamp))
    })?;
    Ok((ledger.ok_or_else(|| damaged(1, "it holds no event"))?, end))
}

/// Reads the lines that come after `end`.
fn scan(
    bytes: &[u8],
    mut end: End,
    mut take: impl FnMut(LedgerLine) -> Result<(), &'static str>,
) -> Result<End> {
    let mut offset = if end.seq == 0 { check_format(bytes).map(|()| 0)? } else { end.offset + 1 };
    for written in bytes[offset as usize..].lines_with_terminator() {
        let seq = end.seq + 1;
        let text = written.strip_suffix(b"\n").unwrap_or(written);
        let Some((body, sealed)) = unseal(text) else {
            if text.len() == written.len() {
                break; // A torn last write, which nobody was told had succeeded.
            }
            return Err(damaged(seq, "it is not a ledger line"));
        };
        let digest = Digest::of(body);
        if digest.as_str().as_bytes() != sealed {
            return Err(damaged(seq, "it does not match its digest"));
        }
        let line: LedgerLine = serde_json::from_slice(text)
            .or_else(|_| without_unknown_options(text))
            .map_err(|error| unknown(format!("line {seq}: {error}")))?;
        if line.seq != seq || line.prev != end.digest {
            return Err(damaged(seq, "it does not follow the line before"));
        }
        take(line).map_err(|misfit| damaged(seq, misfit))?;
        end = End { offset: offset + text.len() as u64, seq, digest: Some(digest) };
        offset += written.len() as u64;
    }
    Ok(end)
}

/// A later version marks an entry `"optional": true` if it changes no state and no verdict.
fn without_unknown_options(text: &[u8]) -> serde_json::Result<LedgerLine> {
    let mut line: serde_json::Value = serde_json::from_slice(text)?;
    if let Some(entries) = line.get_mut("events").and_then(|it| it.as_array_mut()) {
        entries.retain(|entry| entry["optional"] != true || Entry::deserialize(entry).is_ok());
    }
    LedgerLine::deserialize(line)
}

/// The ledger's id, from the start of its first line, which is the same in every version.
pub(super) fn id_in(path: &Path) -> Option<LedgerId> {
    let mut start = Vec::new();
    fs::File::open(path).ok()?.take(1024).read_to_end(&mut start).ok()?;
    let (_, rest) = start.split_once_str(r#""type":"opened","id":""#)?;
    rest.split_once_str("\"")?.0.to_str().ok()?.parse().ok()
}

fn unseal(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, digest) = line.strip_suffix(b"\"}")?.split_last_chunk::<64>()?;
    Some((rest.strip_suffix(SEAL)?, digest))
}

/// Comes before any other check, since a newer format may seal its lines in another way.
fn check_format(bytes: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct First {
        format: u32,
    }
    match serde_json::Deserializer::from_slice(bytes).into_iter::<First>().next() {
        Some(Ok(First { format: FORMAT })) => Ok(()),
        Some(Ok(First { format })) => Err(unknown(format!(
            "line 1: it has format {format}, and this git-gate reads {FORMAT}"
        ))),
        _ => Err(damaged(1, "it states no format")),
    }
}

fn damaged(line: u64, why: &str) -> Refusal {
    Refusal::new(
        Code::DamagedLedger,
        format!("line {line} is damaged: {why}"),
        "restore it from a backup",
    )
}

/// Whole, but not of a kind that this version writes.
fn unknown(message: String) -> Refusal {
    Refusal::new(Code::NewerLedger, message, "upgrade git-gate")
}

fn in_file(path: &Path, fault: Refusal) -> Refusal {
    let fault = fault.during(path.display());
    if fault.code != Code::DamagedLedger {
        return fault;
    }
    let (from, to) = (files::word(path), files::word(&path.with_extension("damaged")));
    let hint = format!("{}, or set it aside and review from the start: mv {from} {to}", fault.hint);
    fault.with_hint(hint)
}
