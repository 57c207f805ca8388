//! What keys and tokens look like: for `diff-check` to block, and for logs and prompts to mask.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub const KEY_HEADER: &str = "-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----";

/// Each format's name in a key, what it is called, and its pattern. Only formats with a fixed
/// prefix: a guess from entropy would block hashes and fixtures.
pub const TOKENS: [(&str, &str, &str); 13] = [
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

/// Where the secret parts are. Of a private key these are the lines of base64, so that code which
/// only names a key's header stays readable.
pub(super) fn find(bytes: &[u8]) -> Vec<Range<usize>> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let tokens = TOKENS.map(|(_, _, pattern)| pattern).join("|");
        let body =
            r"(?:\s+[A-Za-z-]+: [ -~]*)*(?:(?:[^A-Za-z0-9]|\\[rn]){0,20}[A-Za-z0-9+/]{20,})+";
        Regex::new(&format!("(?-u){KEY_HEADER}{body}|{tokens}")).expect("the patterns are valid")
    });
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[A-Za-z0-9][A-Za-z0-9+/]{19,}").expect("the pattern is valid")
    });
    let parts = |key: regex::bytes::Match<'_>| -> Vec<_> {
        let lines = LINE
            .find_iter(key.as_bytes())
            .map(|it| key.start() + it.start()..key.start() + it.end());
        if key.as_bytes().starts_with(b"-----") { lines.collect() } else { vec![key.range()] }
    };
    KEY.find_iter(bytes).flat_map(parts).collect()
}
