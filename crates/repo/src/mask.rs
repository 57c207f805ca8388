//! Keeps the values in copied and decrypted files out of this process's logs, output and prompts.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use aho_corasick::{AhoCorasick, MatchKind};
use git_gate_core::id::CommitId;
use git_gate_core::{Result, text};

use crate::Repo;
use crate::files::At;

pub const MASK: &str = "[redacted]";

/// A larger file is data, and is not searched for values.
const LARGEST_FILE: u64 = 1 << 20;
/// Shorter values, such as `true` and `3000`, are masked only under a name from `SECRET_NAMES`.
const SHORTEST: usize = 6;
const SHORTEST_SECRET: usize = 4;
const SECRET_NAMES: [&str; 6] = ["pass", "pwd", "secret", "token", "key", "pin"];
/// How many of the shortest values are looked for in the repository.
const MOST_LOOKUPS: usize = 200;

struct Known {
    seen: BTreeSet<String>,
    secret: Vec<String>,
    search: Option<AhoCorasick>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: Mutex<Known> =
        Mutex::new(Known { seen: BTreeSet::new(), secret: Vec::new(), search: None });
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Values,
    /// Whole lines too.
    Lines,
}

/// From here on, masks the values in these files. One that `public` holds in the clear is no secret,
/// and masking a word such as `postgres` would only make diffs hard to read.
pub(crate) fn values_in(
    repo: &Repo,
    files: impl Iterator<Item = PathBuf>,
    extent: Extent,
    public: Option<&CommitId>,
) -> Result<()> {
    let mut found = BTreeSet::new();
    for path in files {
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE) {
            let bytes = fs::read(&path).at("read", &path)?;
            let text = if bytes.contains(&0) { "".into() } else { String::from_utf8_lossy(&bytes) };
            let lines = text::without_bom(&text).lines();
            found.extend(lines.flat_map(|line| values(line, extent)).map(str::to_owned));
        }
    }
    let mut known = known();
    let mut new: Vec<_> = found.difference(&known.seen).cloned().collect();
    if new.is_empty() {
        return Ok(());
    }
    new.sort_by_key(String::len);
    let mut committed = String::new();
    if let Some(commit) = public {
        let patterns = new[..new.len().min(MOST_LOOKUPS)].join("\n");
        let grep = repo.git().with(|git| git.stdin_bytes(patterns));
        let options = ["grep", "-hoIF", "--no-color", "--no-line-number", "--no-column", "-f", "-"];
        committed = grep.args(options).arg(commit).answer()?.unwrap_or_default();
    }
    let committed: BTreeSet<_> = committed.lines().collect();
    known.secret.extend(new.iter().filter(|value| !committed.contains(value.as_str())).cloned());
    known.seen.extend(new);
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&known.secret);
    known.search = Some(search.expect("the values are few enough to be searched for"));
    Ok(())
}

/// What a line of a dotenv, JSON, YAML, INI or key file may keep secret.
fn values(line: &str, extent: Extent) -> Vec<&str> {
    let line = line.trim();
    let (name, value) = line.split_once(['=', ':']).unwrap_or(("", line));
    let is_name = !name.trim_start_matches("export ").trim().contains(' ');
    let value = value.trim().trim_end_matches(',');
    let mut found = vec![value, value.split(" #").next().unwrap_or(value)];
    // The `=` that pads base64 follows no name.
    let is_padding = line.ends_with('=') && value.chars().all(|c| c == '=') && name.len() > 40;
    if extent == Extent::Lines || is_padding || (!is_name && !line.starts_with('#')) {
        found.push(line);
    } else if line.starts_with('#') && name.is_empty() {
        return Vec::new();
    }
    // Each quoted text that is not a name, and each line in it.
    let pieces: Vec<_> = line.split('"').collect();
    let quoted = pieces.get(1..).unwrap_or_default().chunks_exact(2);
    let quoted = quoted.filter(|pair| !pair[1].trim_start().starts_with(':'));
    found.extend(quoted.flat_map(|pair| pair[0].split("\\n")));

    let is_secret = SECRET_NAMES.iter().any(|word| name.to_lowercase().contains(word));
    let shortest = if is_secret { SHORTEST_SECRET } else { SHORTEST };
    let unquoted = found.into_iter().map(|value| value.trim_matches(['"', '\'', ' ']));
    let in_url =
        line.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@')?.0.split_once(':'));
    let password = in_url.map(|(_, password)| password).filter(|it| it.len() >= SHORTEST_SECRET);
    let is_worth = |it: &&str| it.len() >= shortest && !matches!(*it, "true" | "false" | "null");
    unquoted.filter(is_worth).chain(password).collect()
}

fn search() -> Option<AhoCorasick> {
    known().search.clone()
}

pub fn holds_a_value(bytes: &[u8]) -> bool {
    search().is_some_and(|search| search.is_match(bytes))
}

pub fn text(text: &str) -> String {
    match search() {
        Some(search) => search.replace_all(text, &vec![MASK; search.patterns_len()]),
        None => text.to_owned(),
    }
}

/// Masks a log where it is, since later commands and people read it.
pub fn file(path: &Path) -> Result<()> {
    let Some(search) = search() else { return Ok(()) };
    let bytes = fs::read(path).at("read", path)?;
    let rewrite = || {
        let (mut file, mut end) = (BufWriter::new(File::create(path)?), 0);
        for found in search.find_iter(&bytes) {
            file.write_all(&bytes[end..found.start()])?;
            file.write_all(MASK.as_bytes())?;
            end = found.end();
        }
        file.write_all(&bytes[end..]).and_then(|()| file.flush())
    };
    if search.is_match(&bytes) { rewrite().at("write", path) } else { Ok(()) }
}

#[test]
fn values_are_found_as_people_write_them() {
    let base64 = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQ==";
    for (line, secret) in [
        ("export API='s3cret value' # mine", "s3cret value"),
        ("DB_PASSWORD=1234", "1234"),
        ("# OLD=retired-value", "retired-value"),
        ("URL=postgres://app:hunter2@db/app", "hunter2"),
        ("  token: abcdef", "abcdef"),
        (r#"{"user": "me", "id": "first-line\nsecond-line"}"#, "second-line"),
        (base64, base64),
    ] {
        assert!(values(line, Extent::Values).contains(&secret), "{line}");
    }
    for line in ["PORT=3000", "USE_KEY=true", "# Settings for my laptop", "DATABASE_URL=", ""] {
        assert_eq!(values(line, Extent::Values), [""; 0], "{line}");
    }
}
