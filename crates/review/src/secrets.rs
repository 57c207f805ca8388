//! What credentials look like: for `diff-check` to block, and to keep out of ledgers and errors.

use std::sync::LazyLock;

use git_gate_repo::{environment, mask};
use regex::Regex;

pub(crate) const HIDDEN: &str = mask::MASK;

pub(crate) const KEY_HEADER: &str = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";

/// Each format's name in a key, what it is called, and its pattern. Only formats with a fixed
/// prefix: a guess from entropy would block hashes and fixtures.
pub(crate) const TOKENS: [(&str, &str, &str); 13] = [
    ("aws-key", "An AWS access key", r"(?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\b)"),
    ("github-token", "A GitHub token", "gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{60,}"),
    ("gitlab-token", "A GitLab token", "gl(?:pat|rt|dt|ptt)-[A-Za-z0-9_-]{20,}"),
    ("slack-token", "A Slack token", "xox[abeprs]-[0-9]+-[A-Za-z0-9-]{10,}"),
    (
        "slack-webhook",
        "A Slack webhook",
        r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/[A-Za-z0-9]{24,}",
    ),
    ("stripe-key", "A live Stripe key", "[sr]k_live_[A-Za-z0-9]{20,}"),
    ("google-key", "A Google API key", "AIza[A-Za-z0-9_-]{35}"),
    ("anthropic-key", "An Anthropic key", "sk-ant-[a-z]+[0-9]{2}-[A-Za-z0-9_-]{32,}"),
    (
        "openai-key",
        "An OpenAI key",
        "sk-(?:(?:proj|svcacct|admin)-[A-Za-z0-9_-]{40,}|[A-Za-z0-9]{48,})",
    ),
    ("npm-token", "An npm token", "npm_[A-Za-z0-9]{36,}"),
    ("pypi-token", "A PyPI token", "pypi-AgEIcHlwaS5vcmc[A-Za-z0-9_-]{50,}"),
    ("hugging-face-token", "A Hugging Face token", "hf_[A-Za-z0-9]{34,}"),
    ("sendgrid-key", "A SendGrid key", r"SG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}"),
];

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
