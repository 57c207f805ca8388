//! Finds the landings that their base has since undone.

use std::sync::OnceLock;

use git_gate_core::Result;
use git_gate_core::key::normalise_path;
use git_gate_core::ledger::Ledger;

use super::cache::Cache;
use crate::Project;
use crate::change::reverted::is_reverted;

/// An answer for each of `merged`, which has the newest first.
pub(super) fn find(project: &Project, merged: &[Ledger], cache: &mut Cache) -> Vec<bool> {
    let base = project.integration();
    let usual = merged.first().and_then(|_| project.tip(&base).ok().flatten());
    let tip = |it: &Ledger| match it.identity.base == base {
        true => usual.clone(),
        false => project.tip(&it.identity.base).ok().flatten(),
    };
    // One call of git rules out most: a revert changes each of a landing's files a second time.
    let changed = OnceLock::new();
    let list_changed = || {
        let oldest = merged.iter().rev().find(|it| it.identity.base == base)?.newest()?;
        let paths = project.repo.paths_changed_since(&oldest.merge_base, usual.as_ref()?).ok()?;
        Some(Vec::from_iter(paths.iter().map(|it| normalise_path(it))))
    };
    let may_be = |ledger: &Ledger| {
        let files = ledger.newest().filter(|_| ledger.identity.base == base);
        files.zip(changed.get_or_init(list_changed).as_ref()).is_none_or(|(target, changed)| {
            target.footprint.files().any(|file| changed.iter().filter(|it| *it == file).count() > 1)
        })
    };
    let questions = Vec::from_iter(merged.iter().map(|it| ("reverted", &it.id, tip(it))));
    let answers = cache.get_all(&questions, |(_, id, _)| {
        let ledger = merged.iter().find(|it| it.id == **id).filter(|it| may_be(it));
        ledger.map_or(Ok(false), |it| is_reverted(project, it))
    });
    answers.into_iter().map(Result::unwrap_or_default).collect()
}
