//! Keeps credentials out of ledgers and errors, even those that the base holds.

use std::sync::LazyLock;

pub(crate) use git_gate_repo::mask::{KEY_HEADER, TOKENS};
use git_gate_repo::{environment, mask};
use regex::Regex;

pub(crate) const HIDDEN: &str = mask::MASK;

/// Their values are hidden whatever they look like.
const VARIABLES: [&str; 10] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "GEMINI_API_KEY",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_TOKEN",
    "GOOGLE_API_KEY",
    "OPENAI_API_KEY",
];

/// Local servers take a placeholder such as `none` for a key, and that is an ordinary word.
const SHORTEST_KEY: usize = 8;

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let tokens = TOKENS.map(|(_, _, pattern)| pattern).join("|");
    let key = format!(r"{KEY_HEADER}(?:(?s:.*?)-----END [A-Z0-9 ]+-----|[A-Za-z0-9+/=\\\r\n]*)");
    let bearer = r"(?i-u:bearer) [A-Za-z0-9._~+/=-]{20,}";
    Regex::new(&format!("{key}|{tokens}|{bearer}")).expect("the patterns are valid")
});

/// Hides keys and tokens in text that goes to a ledger or an error.
pub fn redact(text: &str) -> String {
    let keys = VARIABLES.into_iter().filter_map(environment::variable);
    let text = keys.fold(mask::text(text), |text, key| without(&text, &key));
    SECRET.replace_all(&text, HIDDEN).into_owned()
}

/// Hides one known key.
pub(crate) fn without(text: &str, key: &str) -> String {
    match key.trim() {
        key if key.len() < SHORTEST_KEY => text.to_owned(),
        key => text.replace(key, HIDDEN),
    }
}
