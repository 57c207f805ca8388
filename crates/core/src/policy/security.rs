//! Decides whether a change needs a security review.

use globset::{Glob, GlobBuilder, GlobSet};
use regex::bytes::{Regex, RegexSet, RegexSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Policy;
use super::fault::{self, Checked, Fault, each};
use super::written::OneOrMany;
use crate::id::BranchName;
use crate::text;

/// One reason is enough to decide, and a ledger stores them all.
const MAX_REASONS: usize = 50;
const ALWAYS: &str = "always";
/// The lines from `diff --git` to the first hunk, whose words and ids are git's own.
const FILE_HEADER: &str = r"(?m-u)^diff --git .*\n(?:(?:[a-z]|Binary files |--- |\+\+\+ ).*\n)*";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecurityDecision {
    pub required: bool,
    pub source_branch: Option<String>,
    pub target_branch: String,
    pub reasons: Vec<SecurityReason>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecurityReason {
    pub kind: ReasonKind,
    /// The branch, path or word that matched. Never a line of the diff, which may hold a secret.
    pub value: String,
    pub pattern: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReasonKind {
    SourceBranch,
    TargetBranch,
    DiffPath,
    DiffContent,
    /// Any change at all.
    Diff,
}

impl std::fmt::Display for ReasonKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Triggers {
    /// Whether any of the three keys is there, even as an empty list.
    configured: bool,
    words: Vec<String>,
    source_branches: Vec<String>,
    target_branches: Vec<String>,
}

impl Triggers {
    pub fn read(
        when: Option<OneOrMany<String>>,
        sources: Option<Vec<String>>,
        targets: Option<Vec<String>>,
    ) -> Checked<Self> {
        let at = "security_required_when";
        let configured = when.is_some() || sources.is_some() || targets.is_some();
        let words = match when {
            // As one word, `auth, payment` would match nothing and waive every review.
            Some(OneOrMany::One(word)) if !word.eq_ignore_ascii_case(ALWAYS) => {
                return Err(Fault::new(at, "it must be `always`, or a list such as [auth, sql]"));
            }
            Some(OneOrMany::One(word)) => Some(vec![word]),
            Some(OneOrMany::Many(words)) => Some(words),
            None => None,
        };
        let word = |at: &str, word| {
            let word = fault::name(at, word)?;
            match path_globs(&word) {
                // Without a `*`, it may well be a piece of code such as `environ[`.
                Err(why) if word.contains('*') => Err(Fault::new(at, why)),
                _ => Ok(word),
            }
        };
        let branch = |at: &str, pattern| {
            let pattern = fault::name(at, pattern)?;
            Glob::new(&pattern).map(|_| pattern).map_err(|why| Fault::new(at, why))
        };
        Ok(Self {
            configured,
            words: each(at, words, word)?,
            source_branches: each("security_required_source_branches", sources, branch)?,
            target_branches: each("security_required_target_branches", targets, branch)?,
        })
    }
}

impl Policy {
    /// `paths` holds a renamed file under both names. Whatever cannot be ruled out is required.
    pub fn security_decision(
        &self,
        source: Option<&BranchName>,
        target: &BranchName,
        paths: &[&str],
        patch: &[u8],
    ) -> SecurityDecision {
        let Triggers { configured, words, source_branches, target_branches } = &self.triggers;
        let mut reasons = Reasons::default();
        if !configured {
            reasons.add(ReasonKind::Diff, "the policy has no security trigger", ALWAYS);
        } else if words.iter().any(|word| word.eq_ignore_ascii_case(ALWAYS)) {
            reasons.add(ReasonKind::Diff, ALWAYS, ALWAYS);
        }
        reasons.branch(ReasonKind::SourceBranch, source, source_branches);
        reasons.branch(ReasonKind::TargetBranch, Some(target), target_branches);
        for path in paths {
            if super::is_in_policy_folder(path) {
                reasons.add(ReasonKind::DiffPath, path, &format!("{}/", super::FOLDER));
            }
        }
        let words = words.iter().map(String::as_str);
        let words: Vec<_> = words.filter(|word| !word.eq_ignore_ascii_case(ALWAYS)).collect();
        if !words.is_empty() && reasons.diff(&words, paths, patch).is_none() {
            reasons.add(ReasonKind::Diff, "the triggers are too large to search for", ALWAYS);
        }
        SecurityDecision {
            required: !reasons.0.is_empty(),
            source_branch: source.map(BranchName::to_string),
            target_branch: target.to_string(),
            reasons: reasons.0,
        }
    }
}

#[derive(Default)]
struct Reasons(Vec<SecurityReason>);

impl Reasons {
    fn add(&mut self, kind: ReasonKind, value: &str, pattern: &str) {
        if self.0.len() < MAX_REASONS {
            let value = text::clip(value, 500);
            self.0.push(SecurityReason { kind, value, pattern: pattern.to_owned() });
        }
    }

    fn branch(&mut self, kind: ReasonKind, branch: Option<&BranchName>, patterns: &[String]) {
        for pattern in patterns {
            let glob = Glob::new(pattern).and_then(|glob| GlobSet::new([glob]));
            match (branch, glob) {
                (Some(branch), Ok(glob)) if !glob.is_match(branch.as_str()) => {}
                _ => self.add(kind, branch.map_or("(unknown)", BranchName::as_str), pattern),
            }
        }
    }

    /// `None` if the words cannot be compiled.
    fn diff(&mut self, words: &[&str], paths: &[&str], patch: &[u8]) -> Option<()> {
        let literals = words.iter().map(|word| regex::escape(word));
        let literals = RegexSetBuilder::new(literals).case_insensitive(true).build().ok()?;
        let (owners, globs): (Vec<_>, Vec<_>) = (words.iter().enumerate())
            .flat_map(|(n, word)| path_globs(word).into_iter().flatten().map(move |glob| (n, glob)))
            .unzip();
        let globs = GlobSet::new(globs).ok()?;

        for path in paths {
            // With `./` before it, a path at the root holds `/db/` and `./db` too.
            let held = literals.matches(format!("./{path}").as_bytes());
            let globbed: Vec<_> = globs.matches(path).into_iter().map(|n| owners[n]).collect();
            for n in (0..words.len()).filter(|n| held.matched(*n) || globbed.contains(n)) {
                self.add(ReasonKind::DiffPath, path, words[n]);
            }
        }
        for (word, _) in words.iter().zip(in_hunks(&literals, patch)).filter(|(_, held)| *held) {
            self.add(ReasonKind::DiffContent, word, word);
        }
        Some(())
    }
}

/// Which of the words the hunks hold. Context counts: an edit beside a check can undo it.
fn in_hunks(words: &RegexSet, patch: &[u8]) -> Vec<bool> {
    let mut held = vec![false; words.len()];
    for hunks in Regex::new(FILE_HEADER).expect("it is a constant").split(patch) {
        words.matches(hunks).iter().for_each(|n| held[n] = true);
    }
    held
}

/// Wider than in `.gitignore`, since a miss waives a review: any case, any depth, `*` across `/`.
fn path_globs(word: &str) -> Result<Vec<Glob>, globset::Error> {
    if !word.contains(['*', '?', '[', '{']) {
        return Ok(vec![]);
    }
    let stem = word.trim_end_matches('/');
    let rooted = stem.strip_prefix("./").or_else(|| stem.strip_prefix('/'));
    let stem = rooted.map_or_else(|| format!("**/{stem}"), str::to_owned);
    let build = |glob: String| GlobBuilder::new(&glob).case_insensitive(true).build();
    [format!("{stem}/**"), stem].into_iter().map(build).collect()
}
