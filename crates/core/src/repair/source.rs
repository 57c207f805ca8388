//! Reads source code just well enough to tell code from comments and strings.

use std::collections::BTreeMap;
use std::ops::Range;

/// Stands for each byte of a comment in the mask, and [`IN_STRING`] for each byte of a string.
const IN_COMMENT: u8 = b'\x0c';
const IN_STRING: u8 = b'_';

pub(super) struct Source<'a> {
    text: &'a str,
    /// ASCII, and as long as `text`. Patterns and brackets are looked for in this.
    pub mask: String,
    /// In Python: where each indented statement starts, and how many blocks it is in.
    levels: BTreeMap<usize, usize>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str, ending: &str) -> Self {
        let text = crate::text::without_bom(text);
        let (bytes, mut at) = (text.as_bytes(), 0);
        let mut mask =
            Vec::from_iter(bytes.iter().map(|it| if it.is_ascii() { *it } else { b'x' }));
        while at < bytes.len() {
            match comment_or_string(&bytes[at..], at.checked_sub(1).map(|it| bytes[it]), ending) {
                Some((inside, size, filler)) => {
                    mask[at + inside.start..at + inside.end].fill(filler);
                    at += size;
                }
                None => at += 1,
            }
        }
        let levels = if ending == "py" { join_python_lines(&mut mask) } else { BTreeMap::new() };
        Self { text, mask: mask.into_iter().map(char::from).collect(), levels }
    }

    /// With no comment, no space outside a string, and no comma that ends a list. Python keeps a
    /// tab for each level of indentation.
    pub fn code(&self, range: Range<usize>) -> String {
        let (text, mask, mut code) = (self.text.as_bytes(), self.mask.as_bytes(), Vec::new());
        for at in range.filter(|at| !mask[*at].is_ascii_whitespace() && text[*at] != b'\r') {
            let (byte, masked) = (&text[at], mask[at]);
            code.extend(std::iter::repeat_n(b'\t', self.levels.get(&at).map_or(0, |it| *it)));
            code.pop_if(|last| *last == b',' && b")]}".contains(&masked));
            code.push(*byte);
        }
        String::from_utf8_lossy(&code).into_owned()
    }

    /// The end of the first pair of these brackets after `from`.
    pub fn end_of_pair(&self, from: usize, [open, close]: [u8; 2]) -> usize {
        let mut depth = 0_usize;
        let is_the_end = |byte: u8| {
            depth = (depth + usize::from(byte == open)).saturating_sub(usize::from(byte == close));
            byte == close && depth == 0
        };
        self.mask[from..].bytes().position(is_the_end).map_or(self.mask.len(), |at| from + at + 1)
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.mask[..at].rfind('\n').map_or(0, |it| it + 1)
    }

    /// The range of each line, without its newline.
    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = self.mask.match_indices('\n').map(|(at, _)| at).chain([self.mask.len()]);
        ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end))
    }
}

/// Puts each statement on one line, and gives the levels of indentation.
fn join_python_lines(mask: &mut [u8]) -> BTreeMap<usize, usize> {
    let mut depth = 0_usize;
    for byte in mask.iter_mut() {
        match *byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'\n' if depth > 0 => *byte = b' ',
            _ => {}
        }
    }
    let (mut levels, mut open, mut start) = (BTreeMap::new(), Vec::new(), 0);
    for line in mask.split_inclusive(|byte| *byte == b'\n') {
        if let Some(width) = line.iter().position(|byte| !byte.is_ascii_whitespace()) {
            open.retain(|outer| *outer < width);
            open.extend((width > 0).then_some(width));
            levels.insert(start + width, open.len());
        }
        start += line.len();
    }
    levels
}

/// Where one starts at `rest`: the part to mask, its whole size, and what to mask it with.
fn comment_or_string(
    rest: &[u8],
    before: Option<u8>,
    ending: &str,
) -> Option<(Range<usize>, usize, u8)> {
    let find = |from: usize, end: &[u8]| {
        let at = rest.get(from..).and_then(|it| it.windows(end.len()).position(|it| it == end));
        at.map_or(rest.len(), |at| from + at)
    };
    let comment = |size: usize| Some((0..size.min(rest.len()), size, IN_COMMENT));
    let string = |from: usize, end: usize, last: usize| {
        Some((from..end.min(rest.len()), end + last, IN_STRING))
    };
    let (uses_hash, is_rust) =
        (matches!(ending, "py" | "rb" | "exs" | "sh" | "bash" | "bats"), ending == "rs");
    match rest {
        [b'#', ..] if uses_hash && before.is_none_or(|it| it.is_ascii_whitespace()) => {
            comment(find(0, b"\n"))
        }
        [b'/', b'/', ..] if !uses_hash => comment(find(0, b"\n")),
        [b'/', b'*', ..] if !uses_hash => comment(find(2, b"*/") + 2),
        [b'r', b'#', b'"', ..] if is_rust => string(3, find(3, b"\"#"), 2),
        [b'r', b'"', ..] if is_rust => string(2, find(2, b"\""), 1),
        // Otherwise it starts a lifetime.
        [b'\'', next, last, ..] if is_rust && *next != b'\\' && *last != b'\'' => None,
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] if !is_rust => {
            string(3, find(3, &rest[..3]), 3)
        }
        [quote @ (b'"' | b'\'' | b'`'), ..] => {
            let ends_with_its_line = !is_rust && *quote != b'`';
            let mut end = 1;
            while rest
                .get(end)
                .is_some_and(|it| it != quote && !(ends_with_its_line && *it == b'\n'))
            {
                end += if rest[end] == b'\\' { 2 } else { 1 };
            }
            string(1, end, 1)
        }
        _ => None,
    }
}
