//! Secrets in a change's commits. Deleting one in a later commit leaves it in the history.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::formats::{Disposition, Severity};
use git_gate_core::id::{CommitId, Digest, GateName};
use git_gate_core::key::Key;
use git_gate_core::policy::PathSet;
use git_gate_repo::Repo;
use git_gate_repo::commits::Commit;
use git_gate_repo::diff::{Diff, FileDiff};

use super::marker::MARKER;
use super::rules::{self, Rule};
use super::scan::{self, Match};
use crate::tally::{self, Hit};

/// Which commits to scan.
pub struct History<'a> {
    pub repo: &'a Repo,
    pub head: &'a CommitId,
    pub merge_base: &'a CommitId,
    /// What these commits contain is not scanned.
    pub known: Vec<&'a CommitId>,
    pub allowed_paths: &'a PathSet,
}

/// A secret, and the first commit that adds it.
pub struct Secret {
    pub commit: CommitId,
    /// `None` for the commit's message.
    pub path: Option<String>,
    /// That of the finding for it, by which a person may dismiss it.
    pub key: Key,
    /// The file that still has it at the head.
    pub still_in: Option<String>,
    pub is_allowed: bool,
    rule: &'static Rule,
    line: u32,
    symbol: String,
}

struct HistoryHit {
    path: Option<String>,
    line: u32,
    rule: &'static Rule,
    /// Names the finding for it in a diff.
    symbol: String,
    /// The same wherever this secret stands.
    identity: Digest,
    is_marked: bool,
}

impl History<'_> {
    pub fn secrets(&self) -> Result<Vec<Secret>> {
        let commits = self.repo.commits_only_in(self.head, &self.known)?;
        let suspects = self.repo.commits_adding(&commits, rules::may_be_secret)?;
        let (mut first, mut seen, mut marked) = (vec![], BTreeSet::new(), BTreeSet::new());
        for commit in &commits {
            let mut all = in_text(None, commit.message.as_bytes());
            if suspects.contains(&commit.id) {
                all.extend(self.added_by(commit)?);
            }
            for found in all {
                marked.extend(found.is_marked.then(|| found.identity.clone()));
                if seen.insert(found.identity.clone()) {
                    first.push((&commit.id, found));
                }
            }
        }
        if first.is_empty() {
            return Ok(vec![]);
        }
        let at_head = self.at_head()?;
        let mut secrets = vec![];
        for (commit, HistoryHit { path, line, rule, identity, .. }) in first {
            let symbol =
                tally::symbol(&format!("history-{}", rule.name), identity.as_str().as_bytes());
            let (key, still_in, is_allowed) = match at_head.get(&identity) {
                Some((key, path, is_allowed)) => (key.clone(), Some(path.clone()), *is_allowed),
                None => {
                    let key = Key::parse(&format!("{}:{symbol}", GateName::DIFF_CHECK))?;
                    (key, None, marked.contains(&identity))
                }
            };
            let commit = commit.clone();
            secrets.push(Secret { commit, path, key, still_in, is_allowed, rule, line, symbol });
        }
        Ok(secrets)
    }

    /// A merge adds only what none of its parents has. What the merge base has in the same file is
    /// in the history already.
    fn added_by(&self, commit: &Commit) -> Result<Vec<HistoryHit>> {
        let mut diffs = self.repo.diffs_of(commit);
        let in_diff = |diff: Diff| {
            let files = diff.files().filter(|file| !self.allowed_paths.matches(file.path));
            files.flat_map(in_file).collect::<Vec<_>>()
        };
        let mut added = diffs.next().transpose()?.map(in_diff).unwrap_or_default();
        while !added.is_empty()
            && let Some(diff) = diffs.next()
        {
            let here: BTreeSet<_> = in_diff(diff?).into_iter().map(|it| it.identity).collect();
            added.retain(|found| here.contains(&found.identity));
        }
        for path in added.iter().filter_map(|it| it.path.clone()).collect::<BTreeSet<_>>() {
            let old = self.repo.read_file(self.merge_base, &path)?.unwrap_or_default();
            let old: BTreeSet<_> = in_text(None, &old).into_iter().map(|it| it.identity).collect();
            added.retain(|found| !old.contains(&found.identity));
        }
        Ok(added)
    }

    /// For each secret in the change's whole diff: its key, its file, and whether it is allowed.
    fn at_head(&self) -> Result<BTreeMap<Digest, (Key, String, bool)>> {
        let (mut at_head, mut keys) = (BTreeMap::new(), tally::Keys::default());
        for file in self.repo.diff(self.merge_base, self.head)?.files() {
            let is_listed = self.allowed_paths.matches(file.path);
            let mut all = in_file(file);
            all.sort_by_key(|found| found.is_marked);
            for HistoryHit { symbol, identity, is_marked, .. } in all {
                let entry =
                    (keys.next(file.path, &symbol)?, file.path.into(), is_listed || is_marked);
                // One copy that is not allowed counts.
                if at_head.get(&identity).is_none_or(|(_, _, is_allowed)| *is_allowed) {
                    at_head.insert(identity, entry);
                }
            }
        }
        Ok(at_head)
    }
}

fn in_file(file: FileDiff<'_>) -> Vec<HistoryHit> {
    in_lines(Some(file.path), &file.added().collect::<Vec<_>>())
}

fn in_text(path: Option<&str>, text: &[u8]) -> Vec<HistoryHit> {
    in_lines(path, &(1..).zip(text.split_str(b"\n")).collect::<Vec<_>>())
}

fn in_lines(path: Option<&str>, lines: &[(u32, &[u8])]) -> Vec<HistoryHit> {
    let mut all = vec![];
    scan::scan(path.unwrap_or_default(), true, lines.iter().copied(), |found: Match<'_>| {
        let Match { rule, line, flagged, is_allowed } = found;
        let from_here = lines[lines.partition_point(|it| it.0 < line)..].iter().map(|it| it.1);
        all.extend(rule.is_secret().then(|| HistoryHit {
            path: path.map(str::to_owned),
            line,
            rule,
            symbol: tally::symbol(rule.name, flagged),
            identity: found.identity(from_here),
            is_marked: is_allowed,
        }));
    });
    all
}

impl Secret {
    /// What it is, and where, without the secret itself.
    pub fn title(&self) -> String {
        let (what, commit) = (self.rule.what, self.commit.short());
        match &self.path {
            Some(path) => format!("{what} in commit {commit}, on line {} of {path}", self.line),
            None => format!("{what} in the message of commit {commit}"),
        }
    }

    /// `rewrite` says how to take it out of the history.
    pub(super) fn hit(&self, rewrite: &str) -> Hit {
        let hit = Hit {
            // A key that names no file makes any new head count as the repair.
            place: None,
            symbol: self.symbol.clone(),
            disposition: Disposition::Blocking,
            severity: self.rule.severity,
            title: self.title(),
            explanation: format!(
                "The head's files do not have it, but the history does. Revoke it, and {rewrite}"
            ),
        };
        if !self.is_allowed {
            return hit;
        }
        let title = format!("{}, allowed by `{MARKER}`", hit.title);
        let explanation = format!("Check that it is meant to be there. If it is not, {rewrite}");
        Hit {
            disposition: Disposition::Advisory,
            severity: Severity::Low,
            title,
            explanation,
            ..hit
        }
    }
}
