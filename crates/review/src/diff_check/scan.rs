//! Applies the rules to one file's lines, and passes over what only looks like a secret.

use std::sync::LazyLock;

use bstr::ByteSlice;
use git_gate_core::formats::Disposition;
use git_gate_core::id::Digest;
use regex::bytes::Regex;

use super::marker::is_marked;
use super::rules::{self, Part, Rule};

#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub rule: &'static Rule,
    pub line: u32,
    /// What the rule matched. For a private key, that may be only its header.
    pub flagged: &'a [u8],
    pub is_allowed: bool,
}

impl Match<'_> {
    pub fn disposition(&self) -> Disposition {
        if self.is_allowed { Disposition::Advisory } else { self.rule.disposition }
    }

    /// Tells one secret from another. Keys start alike, so a key's whole body counts: `lines` are
    /// those from this one on.
    pub fn identity<'a>(&self, lines: impl Iterator<Item = &'a [u8]>) -> Digest {
        if matches!(self.rule.part, Part::Token) {
            return Digest::of(self.flagged);
        }
        let mut has_ended = false;
        let key = lines
            .take(LONGEST_KEY)
            .take_while(|line| !std::mem::replace(&mut has_ended, line.contains_str("-----END")));
        Digest::of_parts(key.flat_map(|line| BASE64.find_iter(line)).map(|run| run.as_bytes()))
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// How far after its header a key's body may start on the same line.
const BODY_WITHIN: usize = 400;

/// In lines.
const LONGEST_KEY: usize = 200;

static BASE64: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)[A-Za-z0-9+/]{32,}(?:\.\.\.)?"));

/// What may stand between a key's header and its body: a blank line, or a field such as `DEK-Info`.
static BEFORE_BODY: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?-u)^(?:\W|\\[nr])*(?:$|(?:Proc-Type|DEK-Info|Version|Comment|Charset): )")
});

/// Each is long enough that a random token is most unlikely to hold it.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i-u)x{8}|0{16}|example|placeholder|redacted|changeme|[-_]your[-_]|your_?(?:api|key|token)",
    )
});

pub(super) fn scan<'a>(
    path: &str,
    binary: bool,
    lines: impl Iterator<Item = (u32, &'a [u8])>,
    mut report: impl FnMut(Match<'a>),
) {
    let mut opened = None;
    // A key's header whose body may be on a later line.
    let mut header: Option<Match<'a>> = None;
    for (line, text) in lines {
        let mut body_is_reported = false;
        if let Some(header) = header.take_if(|_| !BEFORE_BODY.is_match(text))
            && has_key_body(text)
        {
            report(Match { is_allowed: header.is_allowed || is_marked(text), ..header });
            body_is_reported = true;
        }
        for rule in rules::matching(text).filter(|rule| rule.applies_to(path, binary)) {
            match rule.part {
                Part::Opening => opened = Some(rule.name),
                Part::Closing if opened.take() == Some(rule.name) => continue,
                Part::KeyBody if body_is_reported => continue,
                _ => {}
            }
            let is_allowed = is_marked(text);
            for range in rule.flagged(text) {
                let (flagged, after) = (&text[range.clone()], &text[range.end..]);
                let found = Match { rule, line, flagged, is_allowed };
                let counts = match rule.part {
                    Part::KeyHeader => {
                        let has_body = has_key_body(&after[..after.len().min(BODY_WITHIN)]);
                        header = (!has_body && !after.contains_str("-----END")).then_some(found);
                        has_body
                    }
                    Part::KeyBody => has_key_body(text),
                    Part::Token => !PLACEHOLDER.is_match(flagged),
                    Part::Whole | Part::Opening | Part::Closing => true,
                };
                if counts {
                    report(found);
                }
            }
        }
    }
}

/// Base64 of random bytes is about 40% capitals, which a long name or a path is not. A body that
/// breaks off with `...` is an illustration.
fn has_key_body(text: &[u8]) -> bool {
    let text = &text[..text.find("-----END").unwrap_or(text.len())];
    BASE64.find_iter(text).map(|run| run.as_bytes()).any(|run| {
        let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        let is_key = capitals * 5 >= run.len() || run.starts_with(b"MII");
        is_key && !run.ends_with(b"...") && !PLACEHOLDER.is_match(run)
    })
}
