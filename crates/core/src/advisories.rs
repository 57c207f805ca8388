//! The advisories that a change still had when it landed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formats::{Finding, Severity};
use crate::id::{BranchName, ChangeId, CommitId, GateName, LedgerId};
use crate::key::Key;
use crate::ledger::{Kind, Ledger};

/// How many of a landing's files are looked at for a sign that it was reverted.
const MOST_FILES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub ledger: LedgerId,
    pub change: ChangeId,
    pub base: BranchName,
    pub time: Timestamp,
    pub merge_base: CommitId,
    pub head: CommitId,
    /// The commit that it landed as, or else its head.
    pub commit: CommitId,
    /// Some of those that it changed, normalised.
    pub files: Vec<String>,
    pub advisories: Vec<Raised>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raised {
    pub gate: GateName,
    pub finding: Finding,
    /// The head that was reviewed.
    pub head: CommitId,
    pub by_tool: bool,
    pub is_security: bool,
}

/// An advisory whose code is still on its base, and that nobody has marked as done.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct OpenAdvisory {
    pub key: Key,
    pub severity: Severity,
    pub title: String,
    pub explanation: String,
    /// Of the other advisories on this key, the most severe first.
    pub other_titles: Vec<String>,
    /// Where its code is now. `None` if its key names no file.
    pub path: Option<String>,
    pub line: Option<usize>,
    pub gate: GateName,
    /// It may describe a weakness, so it is not to be published.
    pub security: bool,
    pub change: ChangeId,
    pub commit: CommitId,
    #[schemars(with = "String")]
    pub landed: Timestamp,
}

/// For each key, the landings whose advisories on it are done. A later landing raises it anew.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Done {
    done: BTreeMap<Key, BTreeSet<LedgerId>>,
}

impl Landing {
    /// `None` unless it has landed with an advisory. A blocker that a person dismissed is not one.
    pub fn of(ledger: &Ledger) -> Option<Self> {
        let (merge, target, security) =
            (ledger.merge.as_ref()?, ledger.newest()?, ledger.security_keys());
        let is_dismissed = |it: &Finding| {
            it.blocks() && ledger.standing_dismissals().any(|held| held.key == it.key)
        };
        let advisories = ledger.advisories().into_iter().filter(|it| !is_dismissed(it.finding));
        let advisories = Vec::from_iter(advisories.map(|it| Raised {
            gate: it.gate.clone(),
            finding: Finding { reproduction: None, ..it.finding.clone() },
            head: it.head.clone(),
            by_tool: ledger.rules.kind(it.gate) == Kind::Tool,
            is_security: security.contains(&it.finding.key),
        }));
        (!advisories.is_empty()).then(|| Self {
            ledger: ledger.id.clone(),
            change: ledger.change().clone(),
            base: ledger.identity.base.clone(),
            time: ledger.updated,
            merge_base: target.merge_base.clone(),
            head: merge.head.clone(),
            commit: merge.commit.as_ref().unwrap_or(&merge.head).clone(),
            files: target.footprint.files().take(MOST_FILES).map(str::to_owned).collect(),
            advisories,
        })
    }

    pub fn open(&self, raised: &Raised, path: Option<String>, line: Option<usize>) -> OpenAdvisory {
        let Finding { key, severity, title, explanation, .. } = raised.finding.clone();
        OpenAdvisory {
            key,
            severity,
            title,
            explanation,
            other_titles: Vec::new(),
            path,
            line,
            gate: raised.gate.clone(),
            security: raised.is_security,
            change: self.change.clone(),
            commit: self.commit.clone(),
            landed: self.time,
        }
    }
}

impl Done {
    /// Says whether any of the landings has an advisory on that key.
    pub fn mark(&mut self, key: &Key, landings: &[&Landing]) -> bool {
        let has_it = |it: &&&Landing| it.advisories.iter().any(|it| it.finding.key == *key);
        let ledgers = Vec::from_iter(landings.iter().filter(has_it).map(|it| it.ledger.clone()));
        let is_known = !ledgers.is_empty();
        if is_known {
            self.done.entry(key.clone()).or_default().extend(ledgers);
        }
        is_known
    }

    /// Those that are not done: the most severe first, and then the newest.
    pub fn left<'a>(&self, landings: &[&'a Landing]) -> Vec<(&'a Landing, &'a Raised)> {
        let all = landings.iter().flat_map(|&it| it.advisories.iter().map(move |one| (it, one)));
        let mut left = Vec::from_iter(all.filter(|(landing, it)| {
            self.done.get(&it.finding.key).is_none_or(|it| !it.contains(&landing.ledger))
        }));
        left.sort_by_key(|(landing, it)| Reverse((it.finding.severity, landing.time)));
        left
    }
}
