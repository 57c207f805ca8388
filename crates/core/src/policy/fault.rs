//! What is wrong at one key of a policy, and the checks that many keys share.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::time::Duration;

use crate::id::BranchName;

/// The most entries in one list.
const MAX_ENTRIES: usize = 1000;
/// The most characters in a name or a pattern.
const MAX_NAME: usize = 256;
const MAX_DURATION: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Debug)]
pub(super) struct Fault {
    /// A path such as `verification[1].run`.
    pub at: String,
    pub why: String,
}

pub(super) type Checked<T> = Result<T, Fault>;

impl Fault {
    pub fn new(at: &str, why: impl Display) -> Self {
        Self { at: at.to_owned(), why: why.to_string() }
    }
}

/// By convention, such a key holds anchors or belongs to another tool.
pub(super) fn is_marked_as_unused(key: &str) -> bool {
    key.starts_with("x-") || key.starts_with('.')
}

/// Refuses `written` if it looks like a misspelling of one of `ours`.
pub(super) fn near_miss<'a>(
    at: &str,
    written: &str,
    ours: impl IntoIterator<Item = &'a str>,
) -> Checked<()> {
    if is_marked_as_unused(written) || written.len() > MAX_NAME {
        return Ok(());
    }
    let letters = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let written = letters(written);
    let near = ours.into_iter().filter_map(|name| {
        let bare = letters(name);
        let slips = match bare.len() {
            0..=2 => 0,
            3..=7 => 1,
            _ => 2,
        };
        let distance = strsim::osa_distance(&written, &bare);
        (distance <= slips).then_some((distance, name))
    });
    match near.min() {
        Some((_, name)) => Err(Fault::new(at, format!("unknown name; did you mean `{name}`?"))),
        None => Ok(()),
    }
}

/// Checks each entry of a list, telling it where it stands.
pub(super) fn each<W, T>(
    at: &str,
    list: Option<Vec<W>>,
    mut check: impl FnMut(&str, W) -> Checked<T>,
) -> Checked<Vec<T>> {
    let list = list.unwrap_or_default();
    if list.len() > MAX_ENTRIES {
        return Err(Fault::new(at, format!("it has more than {MAX_ENTRIES} entries")));
    }
    list.into_iter().enumerate().map(|(n, entry)| check(&format!("{at}[{n}]"), entry)).collect()
}

/// Refuses the second of two equal names in the list at `at`.
pub(super) fn distinct(at: &str, names: impl IntoIterator<Item = impl Display>) -> Checked<()> {
    let mut seen = BTreeSet::new();
    for (n, name) in names.into_iter().enumerate() {
        // Names end up in file names, and some disks ignore case.
        if !seen.insert(name.to_string().to_lowercase()) {
            return Err(Fault::new(&format!("{at}[{n}]"), format!("`{name}` is listed twice")));
        }
    }
    Ok(())
}

/// An empty text stands for a key that is left out.
pub(super) fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

pub(super) fn needed<T>(at: &str, key: &str, value: Option<T>) -> Checked<T> {
    value.ok_or_else(|| Fault::new(at, format!("it needs `{key}`")))
}

pub(super) fn command(at: &str, text: String) -> Checked<String> {
    if text.trim().is_empty() {
        return Err(Fault::new(at, "it is blank"));
    }
    if text.contains('\0') {
        return Err(Fault::new(at, "it holds a NUL character"));
    }
    Ok(text)
}

/// A name or a pattern: one short line.
pub(super) fn name(at: &str, text: String) -> Checked<String> {
    if text.contains(char::is_control) || text.chars().count() > MAX_NAME {
        return Err(Fault::new(
            at,
            format!("it must be one line of at most {MAX_NAME} characters"),
        ));
    }
    command(at, text)
}

pub(super) fn inner_path(at: &str, text: String) -> Checked<String> {
    let path = name(at, text)?;
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if path.starts_with('/') || parts.is_empty() || parts.contains(&"..") {
        return Err(Fault::new(at, format!("{path:?} is not a path inside the repository")));
    }
    Ok(parts.join("/"))
}

pub(super) fn branch(at: &str, text: Option<String>) -> Checked<Option<BranchName>> {
    let check = |text: String| match text.strip_prefix("refs/heads/") {
        Some(short) => Err(Fault::new(at, format!("write the branch's name alone: {short}"))),
        None => text.parse().map_err(|why| Fault::new(at, why)),
    };
    given(text).map(check).transpose()
}

pub(super) fn duration(at: &str, text: Option<String>, default: Duration) -> Checked<Duration> {
    let Some(text) = given(text) else { return Ok(default) };
    let parsed = humantime::parse_duration(&text).ok();
    parsed.filter(|time| !time.is_zero() && *time <= MAX_DURATION).ok_or_else(|| {
        Fault::new(at, format!("{text:?} is not a time such as 90s, 20m or 2h, of at most 30 days"))
    })
}

pub(super) fn positive<N: Default + PartialEq>(at: &str, number: Option<N>) -> Checked<Option<N>> {
    if number == Some(N::default()) {
        return Err(Fault::new(at, "it must be at least 1"));
    }
    Ok(number)
}
