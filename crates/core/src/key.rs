//! A defect's stable key: `<path>:<symbol>`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::GateName;
use crate::{Code, Refusal, Result};

/// Normalised so that two reviewers land on one key, and two defects do not.
///
/// Deserialising takes the text as it is: a stored key must never change.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Key(String);

impl Key {
    /// The key for what a reviewer or a user wrote.
    pub fn parse(written: &str) -> Result<Self> {
        let mut key = plain(written);
        // A key that is printed in a hint must read back as itself.
        while let Some(shorter) = Some(normalise(&key)).filter(|it| *it != key) {
            key = shorter;
        }
        if key.is_empty() {
            return Err(Refusal::new(
                Code::BadKey,
                format!("{written:?} names no file or symbol"),
                "write it as <path>:<symbol>, such as src/cart.rs:total",
            ));
        }
        Ok(Self(key))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The paths that this key could name, longest first: a path may itself hold a colon.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let prefixes = self.0.rmatch_indices(':').map(|(at, _)| &self.0[..at]);
        std::iter::once(self.0.as_str()).chain(prefixes)
    }

    /// Whether it could mean this file, which is normalised. A reviewer may leave out the first
    /// folders of a path, or add some.
    pub fn may_name(&self, file: &str) -> bool {
        self.paths().any(|path| one_ends_the_other(path, file))
    }

    /// Whether the two differ at most in their first folders.
    pub fn may_equal(&self, other: &Self) -> bool {
        one_ends_the_other(&self.0, &other.0)
    }

    /// Whether it is the key of this gate's failed command, whose finding holds that command's output.
    pub fn is_exit_of(&self, gate: &GateName) -> bool {
        self.0.eq_ignore_ascii_case(&format!("{gate}:exit"))
    }

    /// The key as one shell word.
    pub fn word(&self) -> String {
        crate::text::shell(&self.0)
    }
}

impl std::str::FromStr for Key {
    type Err = Refusal;

    fn from_str(written: &str) -> Result<Self> {
        Self::parse(written)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A path as it stands in a key.
pub fn normalise_path(path: &str) -> String {
    let lower = plain(path);
    let parts = lower.split('/').map(str::trim).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}

fn one_ends_the_other(a: &str, b: &str) -> bool {
    let ends = |long: &str, short| long.strip_suffix(short).is_some_and(|it| it.ends_with('/'));
    a == b || ends(a, b) || ends(b, a)
}

fn plain(written: &str) -> String {
    crate::text::line(&written.replace('`', "")).to_lowercase()
}

fn normalise(key: &str) -> String {
    let labelled = key.strip_prefix("[component:").and_then(|rest| rest.strip_suffix(']'));
    let bare = labelled.unwrap_or(key);
    let (path, symbol) = bare.split_once(':').unwrap_or((bare, ""));
    let (path, symbol) = (normalise_path(path), normalise_symbol(symbol));
    if symbol.is_empty() { path } else { format!("{path}:{symbol}") }
}

/// Drops line numbers and a call's empty brackets. Empty parts stay, since they spell `::`.
fn normalise_symbol(symbol: &str) -> String {
    let parts = symbol.split(':').map(|part| part.trim().trim_end_matches("()").trim_end());
    let kept: Vec<_> = parts.filter(|part| !is_line_range(part)).collect();
    kept.join(":").trim_matches(':').to_owned()
}

fn is_line_range(part: &str) -> bool {
    part.splitn(2, '-').all(|end| {
        let digits = end.strip_prefix('l').unwrap_or(end);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// A key is printed in a hint, and comes back as `--key`.
        #[test]
        fn a_key_reads_back_as_itself(
            written in r"([aLİß1:/. `\]\-\x1b]|\(\)|\[component:){0,14}",
        ) {
            if let Ok(key) = Key::parse(&written) {
                prop_assert_eq!(Key::parse(key.as_str()), Ok(key));
            }
        }
    }

    fn key(written: &str) -> String {
        Key::parse(written).unwrap().to_string()
    }

    #[test]
    fn spellings_of_one_defect_meet() {
        for written in [
            "src/auth/session.ts:refreshToken:142",
            "[component: SRC/auth/Session.ts:RefreshToken]",
            " `src/auth/session.ts : refreshToken` ",
            "`src/auth/session.ts`:`refreshToken()`",
        ] {
            assert_eq!(key(written), "src/auth/session.ts:refreshtoken");
        }
        for written in
            ["./src//a.ts:foo()", "src/a.ts:12:foo", "src/a.ts:foo:10-20", "src/a.ts:foo:L42"]
        {
            assert_eq!(key(written), "src/a.ts:foo");
        }
    }

    #[test]
    fn different_defects_stay_apart() {
        assert_eq!(key("src/a.rs:Foo::new"), "src/a.rs:foo::new");
        assert_eq!(key("src/a.rs:Bar::new"), "src/a.rs:bar::new");
        assert_eq!(key(".github/ci.yml:Build"), ".github/ci.yml:build");
        assert_eq!(key("[id]/My Page.tsx:Größe"), "[id]/my page.tsx:größe");
        assert_eq!(key("src/a.py:计算"), "src/a.py:计算");
    }

    #[test]
    fn a_blank_key_is_refused() {
        for written in ["", "  ", "./:12", "[component: ]"] {
            assert_eq!(Key::parse(written).unwrap_err().code.as_str(), "bad-key");
        }
    }
}
