//! The patterns that `diff-check` knows.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use git_gate_core::formats::{Disposition, Severity};
use regex::bytes::{Regex, RegexSet};

use crate::secrets::{KEY_HEADER, TOKENS};

/// Which part of a fault a pattern matches.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    /// Either end of a conflict gives it away, and the two together count once.
    Opening,
    Closing,
    /// It counts unless it is a placeholder.
    Token,
    /// It counts only if a body follows.
    KeyHeader,
    KeyBody,
}

#[derive(Clone, Copy)]
enum Files {
    All,
    Text,
    Named(&'static [&'static str]),
}

#[derive(Clone)]
pub(super) struct Rule {
    pub name: &'static str,
    pub what: &'static str,
    pub advice: &'static str,
    pub disposition: Disposition,
    pub severity: Severity,
    pub part: Part,
    files: Files,
    pattern: String,
    /// Most runs match nothing, and compile only the set.
    compiled: OnceLock<Regex>,
}

const SCRIPT: Files =
    Files::Named(&["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte"]);
const RUBY: Files = Files::Named(&["rb"]);
const GO: Files = Files::Named(&["go"]);

/// Where a statement can start, which leaves out comments and most strings.
const STATEMENT: &str = r"(?:^(?:\xEF\xBB\xBF)?|[{;]|=>)\s*";

/// How the first line of a key's body starts in PKCS #1, PKCS #8, SEC 1 and OpenSSH: all that
/// the diff adds when one key replaces another.
const KEY_BODY: &str = r"^\s*(?:MII[A-Za-z0-9+/]{3}IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)|MHcCAQEEI|MIGHAgEAMBMG|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE)[A-Za-z0-9+/]{20}";

const FOCUSED: [(Files, &str); 4] = [
    (SCRIPT, r"(?:describe|it|test|context|suite|specify)(?:\.\w+)*\.only\s*[(.`].*"),
    (SCRIPT, r#"f(?:describe|it)\s*\(\s*['"`].*"#),
    (
        RUBY,
        r#"(?:f(?:describe|context|it)[ (]+['"A-Z]|(?:describe|context|it)\b.*, *(?::focus\b|focus: true)).*"#,
    ),
    (GO, r"(?:var _ = )?F(?:Describe|DescribeTable|Context|When|It|Entry)\(.*"),
];

const SKIPPED: [(Files, &str); 8] = [
    (
        SCRIPT,
        r#"(?:(?:describe|it|test|context|suite)(?:\.\w+)*\.skip|x(?:describe|it|test))\s*\(\s*['"`].*"#,
    ),
    (RUBY, r#"x(?:describe|context|it)[ (]+['"A-Z].*"#),
    (GO, r"t\.Skip(?:f|Now)?\(.*"),
    (Files::Named(&["py"]), r"@(?:pytest\.mark|unittest)\.skip\b.*"),
    (Files::Named(&["rs"]), r"#\[ignore\].*"),
    (Files::Named(&["java", "kt"]), r"@(?:Disabled|Ignore)\b.*"),
    (Files::Named(&["cs"]), r"\[(?:Ignore\b|(?:Fact|Theory)\(Skip\b).*"),
    (Files::Named(&["php"]), r"\$this->markTestSkipped\(.*"),
];

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let secret = Rule {
        name: "private-key",
        what: "A private key",
        advice: "Revoke it, and take it out of every commit of the branch: deleting the line \
                 leaves it in the history.",
        disposition: Disposition::Blocking,
        severity: Severity::Critical,
        part: Part::Whole,
        files: Files::All,
        pattern: String::new(),
        compiled: OnceLock::new(),
    };
    let conflict = Rule {
        name: "conflict-marker",
        what: "A conflict marker",
        advice: "A merge was left unfinished. Keep the right lines, and delete the markers.",
        severity: Severity::High,
        files: Files::Text,
        ..secret.clone()
    };
    let focused = Rule {
        name: "focused-test",
        what: "A focused test",
        advice: "While it is focused, the other tests do not run. Take the focus off.",
        ..conflict.clone()
    };
    let skipped = Rule {
        name: "skipped-test",
        what: "A newly skipped test",
        advice: "What it covered is no longer tested. Fix the test, or delete it.",
        disposition: Disposition::Advisory,
        severity: Severity::Low,
        ..conflict.clone()
    };
    let in_code = |rule: &Rule, (files, pattern): (Files, &str)| Rule {
        files,
        ..rule.seeking(Part::Whole, &format!("{STATEMENT}{pattern}"))
    };
    let mut rules = vec![
        secret.seeking(Part::KeyHeader, KEY_HEADER),
        secret.seeking(Part::KeyBody, KEY_BODY),
        conflict.seeking(Part::Opening, r"^(?:\xEF\xBB\xBF)?<{7}(?: .*|\r?$)"),
        conflict.seeking(Part::Closing, r"^>{7}(?: .*|\r?$)"),
    ];
    rules.extend(TOKENS.map(|(name, what, pattern)| Rule {
        name,
        what,
        ..secret.seeking(Part::Token, &format!(r"(?:\b|\\[nrt]|_)(?:{pattern})"))
    }));
    rules.extend(FOCUSED.map(|entry| in_code(&focused, entry)));
    rules.extend(SKIPPED.map(|entry| in_code(&skipped, entry)));
    rules
});

static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(RULES.iter().map(|rule| &rule.pattern)).expect("the patterns are valid")
});

pub(super) fn matching(line: &[u8]) -> impl Iterator<Item = &'static Rule> + use<> {
    let matches = ANY.is_match(line).then(|| ANY.matches(line));
    matches.into_iter().flatten().map(|index| &RULES[index])
}

pub(super) fn may_be_secret(line: &[u8]) -> bool {
    matching(line).any(Rule::is_secret)
}

impl Rule {
    pub fn is_secret(&self) -> bool {
        matches!(self.part, Part::Token | Part::KeyHeader | Part::KeyBody)
    }

    /// Patterns work on bytes, so a file's encoding hides nothing that is ASCII.
    fn seeking(&self, part: Part, pattern: &str) -> Self {
        Self { part, pattern: format!("(?-u){pattern}"), ..self.clone() }
    }

    pub fn applies_to(&self, path: &str, binary: bool) -> bool {
        match self.files {
            Files::All => true,
            Files::Text => !binary,
            Files::Named(endings) => {
                path.rsplit('.').next().is_some_and(|it| endings.contains(&it))
            }
        }
    }

    pub fn flagged(&self, line: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let regex =
            self.compiled.get_or_init(|| Regex::new(&self.pattern).expect("it is in the set"));
        regex.find_iter(line).map(|found| found.range())
    }
}
