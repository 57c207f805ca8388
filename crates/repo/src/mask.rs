//! Keeps secrets out of this process's logs, output and prompts: the values of private files and of
//! variables, and all that looks like a key.

mod keys;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use aho_corasick::{AhoCorasick, MatchKind};
use bstr::ByteSlice;
use git_gate_core::id::CommitId;
use git_gate_core::{Result, text};

pub use self::keys::{KEY_HEADER, TOKENS};
pub(crate) use self::values::Extent;
use crate::Repo;
use crate::files::At;
use crate::git::Git;

pub const MASK: &str = "[redacted]";

/// A larger file is data, and is not searched for values.
const LARGEST_FILE: u64 = 1 << 20;
/// How many of the shortest values, and how many keys, are looked for in the repository.
const MOST_LOOKUPS: usize = 200;

struct Known {
    /// What this commit holds in the clear is no secret. Masking a word such as `postgres` would
    /// only make diffs hard to read.
    public: Option<(Git, CommitId)>,
    seen: BTreeSet<String>,
    secret: Vec<String>,
    search: Option<AhoCorasick>,
    /// Each key that was looked for, and whether it is public.
    keys: BTreeMap<String, bool>,
}

fn known() -> MutexGuard<'static, Known> {
    static KNOWN: Mutex<Known> = Mutex::new(Known {
        public: None,
        seen: BTreeSet::new(),
        secret: Vec::new(),
        search: None,
        keys: BTreeMap::new(),
    });
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From here on, masks the values of variables with a secret's name, and nothing that `public` holds.
pub(crate) fn start(repo: &Repo, public: Option<&CommitId>) -> Result<()> {
    known().public = public.map(|commit| (repo.git(), commit.clone()));
    add(values::in_environment().into_iter().collect())
}

/// From here on, masks the values in these files.
pub(crate) fn values_in(files: impl Iterator<Item = PathBuf>, extent: Extent) -> Result<()> {
    let mut found = BTreeSet::new();
    for path in files {
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE) {
            let bytes = fs::read(&path).at("read", &path)?;
            let text = if bytes.contains(&0) { "".into() } else { String::from_utf8_lossy(&bytes) };
            let lines = text::without_bom(&text).lines();
            found.extend(lines.flat_map(|line| values::values(line, extent)).map(str::to_owned));
        }
    }
    add(found)
}

fn add(values: BTreeSet<String>) -> Result<()> {
    let mut new: Vec<_> = values.difference(&known().seen).cloned().collect();
    if new.is_empty() {
        return Ok(());
    }
    new.sort_by_key(String::len);
    let public = public_among(&new[..new.len().min(MOST_LOOKUPS)])?;
    let mut known = known();
    known.secret.extend(new.iter().filter(|value| !public.contains(*value)).cloned());
    known.seen.extend(new);
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&known.secret);
    known.search = Some(search.expect("the values are few enough to be searched for"));
    Ok(())
}

/// No lock is held while git runs, since `--verbose` masks its line.
fn public_among(values: &[String]) -> Result<BTreeSet<String>> {
    let Some((git, commit)) = known().public.clone() else { return Ok(BTreeSet::new()) };
    held_by(git, &[&commit], values)
}

fn is_public_key(key: String) -> bool {
    let is_new = |it: &Known| {
        it.public.is_some() && !it.keys.contains_key(&key) && it.keys.len() < MOST_LOOKUPS
    };
    if is_new(&known()) {
        let is_public = public_among(std::slice::from_ref(&key)).is_ok_and(|it| !it.is_empty());
        known().keys.insert(key.clone(), is_public);
    }
    known().keys.get(&key) == Some(&true)
}

/// Those of the values that a text file in one of the commits holds.
pub(crate) fn held_by(
    git: Git,
    commits: &[&CommitId],
    values: &[String],
) -> Result<BTreeSet<String>> {
    let grep = git.with(|git| git.stdin_bytes(values.join("\n")));
    let options = ["grep", "-hoIF", "--no-color", "--no-line-number", "--no-column", "-f", "-"];
    let found = grep.args(options).args(commits).answer()?.unwrap_or_default();
    Ok(found.lines().map(str::to_owned).collect())
}

fn places_of_values(bytes: &[u8]) -> Vec<Range<usize>> {
    let search = known().search.clone().filter(|it| it.patterns_len() > 0);
    search.iter().flat_map(|search| search.find_iter(bytes)).map(|it| it.range()).collect()
}

/// The values of private files and of variables that these bytes hold.
pub(crate) fn values_held(bytes: &[u8]) -> BTreeSet<String> {
    places_of_values(bytes).into_iter().map(|at| bytes[at].to_str_lossy().into_owned()).collect()
}

/// Those and all that looks like a key, for a file that `diff-check` does not see.
pub(crate) fn values_and_keys_held(bytes: &[u8]) -> BTreeSet<String> {
    let keys = keys::find(bytes).into_iter().map(|at| bytes[at].to_str_lossy().into_owned());
    keys.chain(values_held(bytes)).collect()
}

fn masked(bytes: &[u8]) -> Vec<u8> {
    let mut places = keys::find(bytes);
    places.retain(|at| !is_public_key(bytes[at.clone()].to_str_lossy().into_owned()));
    places.extend(places_of_values(bytes));
    places.sort_by_key(|at| at.start);
    let (mut masked, mut end) = (Vec::with_capacity(bytes.len()), 0);
    for at in places {
        if at.start >= end {
            masked.extend([&bytes[end..at.start], MASK.as_bytes()].concat());
        }
        end = end.max(at.end);
    }
    masked.extend_from_slice(&bytes[end..]);
    masked
}

pub fn text(text: &str) -> String {
    String::from_utf8_lossy(&masked(text.as_bytes())).into_owned()
}

/// Masks output that comes in pieces. It holds back what may be the start of a secret.
#[derive(Default)]
pub(crate) struct Stream(Vec<u8>);

impl Stream {
    /// A private key is shorter than this.
    const LONGEST_KEY: usize = 16 << 10;
    const LONGEST_LINE: usize = 4 << 20;

    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let (before, held) = (self.0.len(), &mut self.0);
        held.extend_from_slice(bytes);
        let is_too_long = held.len() > Self::LONGEST_LINE;
        let ends: &[u8] = if is_too_long { b"\n\r \t\",\0" } else { b"\n\r" };
        let after_last = bytes.rfind_byteset(ends).map(|at| before + at + 1);
        let end = after_last.unwrap_or(if is_too_long { held.len() } else { 0 });
        let recent = end.saturating_sub(Self::LONGEST_KEY);
        let key = held[recent..end].rfind("-----BEGIN ").map(|at| recent + at);
        let open_key = key.filter(|at| !held[*at..end].contains_str("-----END "));
        let rest = held.split_off(open_key.unwrap_or(end));
        masked(&std::mem::replace(held, rest))
    }

    pub fn finish(self) -> Vec<u8> {
        masked(&self.0)
    }
}

#[test]
fn a_key_is_masked_however_the_output_is_cut() {
    let (token, line) = (format!("ghp_{}", "a1".repeat(18)), "MIIEvQIBADANBgkq".repeat(4));
    let header = concat!("-----BEGIN ", "PRIVATE KEY-----");
    let code = format!("if pem.starts_with(\"{header}\") {{ parse_the_rest_of_it(pem) }}\n");
    let with =
        |token, line| format!("é {token}\n{header}\n{line}\n{line}\n-----END KEY\n{code}{token}");
    for size in 1..200 {
        let (output, mut stream) = (with(&*token, &*line), Stream::default());
        let mut log: Vec<_> =
            output.as_bytes().chunks(size).flat_map(|it| stream.push(it)).collect();
        log.extend(stream.finish());
        assert_eq!(log.to_str_lossy(), with(MASK, MASK), "in pieces of {size}");
    }
}
