//! What the same tool finds on the merge base, and which findings are new beside that.

use std::collections::BTreeMap;
use std::path::Path;

use git_gate_core::Result;
use git_gate_core::id::Digest;
use git_gate_repo::files;
use serde::{Deserialize, Serialize};

use super::added::Added;
use super::found::LinterResult;

#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
    /// The digest of the paths of the change that it was made for. A command may check those files alone.
    pub made_for: Digest,
    pub findings: Vec<Summary>,
}

/// Enough of a finding to know it again, and none of the code.
#[derive(Serialize, Deserialize)]
pub(super) struct Summary {
    rule: String,
    written: String,
    path: Option<String>,
    line: Digest,
    message: Digest,
}

impl Summary {
    pub fn of(found: &LinterResult<'_>) -> Self {
        let place = found.places.first();
        Self {
            rule: found.rule.clone(),
            written: place.map(|it| it.written.clone()).unwrap_or_default(),
            path: place.and_then(|it| it.path()).map(str::to_owned),
            line: Digest::of(found.flagged.as_deref().unwrap_or_default().trim_ascii()),
            message: Digest::of(&found.message),
        }
    }
}

impl Baseline {
    /// One that is missing or damaged is made again.
    pub fn load(file: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        files::replace(file, serde_json::to_vec(self).expect("it has string keys"), 0o666)
    }

    /// The indices of the findings that the merge base lacks, among those of which it has fewer
    /// for that rule and file.
    pub fn new_among(&self, head: &[LinterResult<'_>], added: &Added<'_>) -> Vec<usize> {
        let head: Vec<_> = head.iter().map(Summary::of).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, it) in head.iter().enumerate() {
            let path = it.path.as_deref().map(|path| added.old_name(path).unwrap_or(path));
            groups.entry((&it.rule, &it.written, path)).or_default().push((index, it));
        }
        let (mut by_path, mut by_written) =
            (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for it in &self.findings {
            by_path.entry((&it.rule, it.path.as_deref())).or_default().push(it);
            by_written.entry((&it.rule, &it.written)).or_default().push(it);
        }
        let mut new = vec![];
        for ((rule, written, path), group) in groups {
            // Where either side's path is ambiguous, only what the tool wrote can be compared.
            let same_file =
                by_path.get(&(rule, path)).into_iter().flatten().filter(|_| path.is_some());
            let same_words = by_written.get(&(rule, written)).into_iter().flatten();
            let same_words = same_words.filter(|it| path.is_none() || it.path.is_none());
            let old: Vec<_> = same_file.chain(same_words).copied().collect();
            if group.len() > old.len() {
                new.extend(unpaired(group, old));
            }
        }
        new
    }
}

/// Pairs findings by their line's text and their message, then by the text alone, since a message
/// may hold a line number.
fn unpaired(mut head: Vec<(usize, &Summary)>, mut old: Vec<&Summary>) -> Vec<usize> {
    for by_message in [true, false] {
        let key = |it: &Summary| (it.line.clone(), by_message.then(|| it.message.clone()));
        let mut left = BTreeMap::<_, Vec<_>>::new();
        old.into_iter().for_each(|it| left.entry(key(it)).or_default().push(it));
        head.retain(|(_, it)| left.get_mut(&key(it)).and_then(Vec::pop).is_none());
        old = left.into_values().flatten().collect();
    }
    head.into_iter().map(|(index, _)| index).collect()
}

#[test]
fn a_stored_baseline_still_loads() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../../state/linter-baseline.json");
    let findings = Baseline::load(file.as_ref()).unwrap().findings;
    assert_eq!((&*findings[0].rule, findings[0].path.as_deref()), ("F401", Some("api/main.py")));
}
