//! Reads the output of `git diff-tree -z --raw --patch`.

use bstr::ByteSlice;
use git_gate_core::{Code, Refusal, Result};

use super::{Diff, DiffLine, Entry};

impl Diff {
    /// Names come from the raw records, which need no unquoting; the patches follow in their order.
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let files = entries(&bytes).ok_or_else(|| {
            Refusal::new(
                Code::GitFailed,
                "git printed a diff that cannot be read",
                "git gate doctor",
            )
        })?;
        Ok(Self { bytes, files })
    }
}

fn entries(bytes: &[u8]) -> Option<Vec<Entry>> {
    let mut rest = bytes;
    let mut records = Vec::new();
    while rest.starts_with(b":") {
        let status = field(&mut rest)?.rsplit(' ').next()?.chars().next()?;
        let renamed_from = if status == 'R' { Some(field(&mut rest)?) } else { None };
        // A file that becomes a link, or the reverse, is shown as a deletion and an addition.
        records.push((field(&mut rest)?, renamed_from, if status == 'T' { 2 } else { 1 }));
    }

    let first = bytes.len() - rest.strip_prefix(b"\0").unwrap_or(rest).len();
    let starts = bytes[first..].find_iter(b"\ndiff --git ").map(|at| first + at + 1);
    let mut ends = starts.chain((first < bytes.len()).then_some(bytes.len()));
    let mut start = first;
    let mut files = Vec::new();
    for (path, renamed_from, patches) in records {
        let end = ends.nth(patches - 1)?;
        files.push(Entry { path, renamed_from, patch: start..end });
        start = end;
    }
    ends.next().is_none().then_some(files)
}

fn field(rest: &mut &[u8]) -> Option<String> {
    let (field, after) = rest.split_once_str(b"\0")?;
    *rest = after;
    Some(field.to_str_lossy().into_owned())
}

pub(super) fn own_lines(patch: &[u8]) -> impl Iterator<Item = DiffLine<'_>> {
    // The number of the next line of the new file; `None` in a header.
    let mut next: Option<u32> = None;
    let mut after_context = false;
    patch.split_str(b"\n").filter_map(move |line| {
        let (&mark, text) = line.split_first()?;
        let follows_context = std::mem::replace(&mut after_context, mark == b' ');
        match (mark, next) {
            (b'@', _) => next = Some(hunk_start(line).unwrap_or(1)),
            (b' ', Some(number)) => next = Some(number.saturating_add(1)),
            (b'+', Some(number)) => {
                next = Some(number.saturating_add(1));
                return Some(DiffLine::Added { number, text });
            }
            (b'-', Some(_)) => return Some(DiffLine::Removed { text }),
            (b'\\', Some(_)) => return (!follows_context).then_some(DiffLine::Note(text)),
            _ => {
                next = None;
                let modes = ["old mode ", "new mode ", "new file mode ", "deleted file mode "];
                return modes
                    .iter()
                    .any(|mode| line.starts_with_str(mode))
                    .then_some(DiffLine::Note(line));
            }
        }
        None
    })
}

fn hunk_start(header: &[u8]) -> Option<u32> {
    let (_, new) = header.split_once_str(b" +")?;
    new.split(|byte| !byte.is_ascii_digit()).next()?.to_str().ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TWO_FILES: &str = ":100644 100644 a b R090\0old name\0new name\0:100644 100755 a a M\0run\0\0\
        diff --git a/old name b/new name\n--- a/old name\n+++ b/new name\n\
        @@ -7,3 +9,3 @@ fn f()\n same\n--- gone\n+++ diff --git a b\n\
        diff --git a/run b/run\nold mode 100644\nnew mode 100755\n";

    #[test]
    fn lines_that_look_like_headers_are_still_lines() {
        let diff = Diff::parse(TWO_FILES.into()).unwrap();
        assert_eq!(diff.paths().collect::<Vec<_>>(), ["new name", "old name", "run"]);
        let lines: Vec<_> = diff.files().flat_map(|file| file.lines()).collect();
        assert_eq!(
            lines,
            [
                DiffLine::Removed { text: b"-- gone" },
                DiffLine::Added { number: 10, text: b"++ diff --git a b" },
                DiffLine::Note(b"old mode 100644"),
                DiffLine::Note(b"new mode 100755"),
            ]
        );
    }

    proptest! {
        #[test]
        fn a_damaged_diff_is_refused_or_read_whole(at in 0..TWO_FILES.len(), byte: u8) {
            let mut bytes = TWO_FILES.as_bytes().to_vec();
            bytes[at] = byte;
            if let Ok(diff) = Diff::parse(bytes) {
                diff.footprint();
                let read: Vec<u8> = diff.files().flat_map(|file| file.patch.to_vec()).collect();
                prop_assert_eq!(read, diff.patch());
            }
        }
    }
}
