//! A type for each kind of name and id. Each is checked once, where it is made.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::{Code, Refusal, Result, text};

macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $what:literal, $valid:expr, $hint:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Refusal;

            fn try_from(text: String) -> Result<Self> {
                if $valid(text.as_str()) {
                    return Ok(Self(text));
                }
                Err(Refusal::new(Code::BadName, format!("{text:?} is not {}", $what), $hint))
            }
        }

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl AsRef<std::ffi::OsStr> for $name {
            fn as_ref(&self) -> &std::ffi::OsStr {
                self.0.as_ref()
            }
        }
    };
}

checked_string!(
    /// Always full: SHA-1 or SHA-256.
    CommitId, "a full commit id", is_object_id, "`git rev-parse HEAD` prints the full id"
);
checked_string!(TreeId, "a full tree id", is_object_id, "`git rev-parse HEAD^{tree}` prints one");
checked_string!(
    /// SHA-256, in hex.
    Digest, "a SHA-256 digest", |text: &str| text.len() == 64 && is_hex(text),
    "give all 64 hex digits"
);
checked_string!(
    /// A branch, without `refs/heads/`.
    BranchName, "a branch name", is_branch_name, "`git branch --list` shows the branches"
);
checked_string!(
    GateName,
    "a gate name",
    is_word,
    "use at most 64 letters, digits, `-`, `_` and `.`, starting with a letter or digit"
);
checked_string!(
    /// Names a permit. Unguessable, but no proof of who holds it.
    Token, "a permit token", is_word, "`git gate ledger permit-review` prints the token"
);
checked_string!(
    RunId,
    "a run id",
    is_word,
    "use at most 64 letters, digits, `-`, `_` and `.`, starting with a letter or digit"
);
checked_string!(
    /// Stays with a ledger when a pull request adopts it or the repository moves.
    LedgerId, "a ledger id", is_word, "`git gate list --json` shows the open ledgers"
);

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hex(text)
}

/// Safe as a file name, as a part of a ref and as a shell word.
fn is_word(text: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The rules of git-check-ref-format(1).
fn is_branch_name(text: &str) -> bool {
    !text.ends_with('.')
        && !text.contains("..")
        && !text.contains("@{")
        && !text.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
        && text
            .split('/')
            .all(|part| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock"))
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

impl CommitId {
    pub fn short(&self) -> &str {
        &self.0[..10]
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::of_parts([bytes])
    }

    /// The digest of the parts, one after the other.
    pub fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        parts.into_iter().for_each(|part| hasher.update(part));
        Self(hex(&hasher.finalize()))
    }

    /// The digest of a value's canonical JSON: compact, with sorted keys.
    pub fn of_json(value: &impl Serialize) -> Self {
        let mut value = serde_json::to_value(value).expect("our types have string keys");
        value.sort_all_objects();
        Self::of(value.to_string())
    }

    pub fn short(&self) -> &str {
        &self.0[..16]
    }
}

impl BranchName {
    pub fn to_ref(&self) -> String {
        format!("refs/heads/{self}")
    }

    /// The name as one shell word.
    pub fn word(&self) -> String {
        text::shell(&self.0)
    }
}

impl GateName {
    pub const CODE_REVIEW: &str = "code-review";
    pub const SECURITY_REVIEW: &str = "security-review";
    pub const DESIGN_REVIEW: &str = "design-review";
    pub const DIFF_CHECK: &str = "diff-check";

    const ROLES: [(&str, &str); 3] = [
        ("code-reviewer", Self::CODE_REVIEW),
        ("security-reviewer", Self::SECURITY_REVIEW),
        ("design-reviewer", Self::DESIGN_REVIEW),
    ];

    pub fn code_review() -> Self {
        Self(Self::CODE_REVIEW.to_owned())
    }

    pub fn security_review() -> Self {
        Self(Self::SECURITY_REVIEW.to_owned())
    }

    pub fn design_review() -> Self {
        Self(Self::DESIGN_REVIEW.to_owned())
    }

    pub fn diff_check() -> Self {
        Self(Self::DIFF_CHECK.to_owned())
    }

    pub fn is_security(&self) -> bool {
        self.0 == Self::SECURITY_REVIEW
    }

    pub fn is_design(&self) -> bool {
        self.0 == Self::DESIGN_REVIEW
    }

    /// The gate that a role such as `code-reviewer` reviews for. Any other role is a gate's name.
    pub fn from_role(role: &str) -> Result<Self> {
        Self::ROLES.iter().find(|(name, _)| *name == role).map_or(role, |(_, gate)| gate).parse()
    }

    pub fn role(&self) -> &str {
        Self::ROLES.iter().find(|(_, gate)| *gate == self.0).map_or(&self.0, |(role, _)| role)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct PrNumber(pub u32);

impl fmt::Display for PrNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a ledger is about.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ChangeId {
    Pr(PrNumber),
    Branch(BranchName),
}

impl ChangeId {
    pub fn pr(&self) -> Option<PrNumber> {
        match self {
            Self::Pr(number) => Some(*number),
            Self::Branch(_) => None,
        }
    }

    /// The `<change>` argument that names this change, as one shell word.
    pub fn word(&self) -> String {
        text::shell(&self.argument())
    }

    /// The `<change>` argument that names this change.
    pub fn argument(&self) -> String {
        match self {
            Self::Pr(number) => number.to_string(),
            Self::Branch(branch) => {
                let name = branch.as_str();
                let misread = name.starts_with(['-', '#']) || name.parse::<u64>().is_ok();
                if misread { branch.to_ref() } else { name.to_owned() }
            }
        }
    }

    /// For a column of changes: `#12`, or the branch's name.
    pub fn short(&self) -> String {
        match self {
            Self::Pr(number) => format!("#{number}"),
            Self::Branch(branch) => branch.to_string(),
        }
    }

    pub fn submit_command(&self) -> String {
        format!("git gate submit {}", self.word())
    }

    pub fn land_command(&self) -> String {
        format!("git gate land {}", self.word())
    }

    /// The command that takes this change as far as it can go.
    pub fn run_command(&self) -> String {
        match self {
            Self::Pr(number) => format!("git gate {number}"),
            Self::Branch(_) => format!("git gate run {}", self.word()),
        }
    }
}

impl fmt::Display for ChangeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pr(number) => write!(f, "PR #{number}"),
            Self::Branch(branch) => write!(f, "branch {branch}"),
        }
    }
}
