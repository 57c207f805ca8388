//! Fetches a pull request's exact head.

use std::time::Duration;

use git_gate_core::id::PrNumber;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::Repo;
use git_gate_repo::remote::Remote;

use crate::{Forge, Pull};

/// A forge takes a moment to notice a push.
const WAITS_MS: [u64; 3] = [300, 1500, 3000];

/// Where a fetched head is kept.
pub fn pull_ref(number: PrNumber) -> String {
    format!("refs/gate/pull/{number}")
}

/// Stops unless the forge, its pull ref and the branch itself agree on the head.
pub fn fetch_head(repo: &Repo, forge: &dyn Forge, remote: &Remote, pull: &mut Pull) -> Result<()> {
    let (theirs, ours) = (format!("refs/pull/{}/head", pull.number), pull_ref(pull.number));
    let branch = pull.branch.to_ref();
    let mut waits = WAITS_MS.into_iter();
    loop {
        let tips = remote.list(repo, &[&theirs, &branch])?.tips;
        if tips.contains_key(&theirs) && repo.resolve(&ours)?.as_ref() != tips.get(&theirs) {
            remote.fetch(repo, &[], &[format!("+{theirs}:{ours}")])?;
        }
        let fetched = repo.resolve(&ours)?.filter(|_| tips.contains_key(&theirs));
        let branch_tips =
            tips.get(&branch).filter(|_| pull.fork.is_none()).into_iter().chain(&pull.branch_tip);
        let mut others = branch_tips.filter(|_| pull.is_open()).map(Some).chain([fetched.as_ref()]);
        let Some(other) = others.find(|other| *other != Some(&pull.head)) else { return Ok(()) };
        let other = other.map_or(format!("no {theirs}"), |other| other.short().to_owned());
        drop(others);
        let Some(wait) = waits.next() else {
            return Err(Refusal::new(
                Code::HeadMismatch,
                format!(
                    "the forge says that PR #{} is at {}, but the remote {} has {}",
                    pull.number,
                    pull.head.short(),
                    remote.0,
                    other,
                ),
                format!("a push may be under way; run it again: git gate {}", pull.number),
            )
            .passing());
        };
        std::thread::sleep(Duration::from_millis(wait));
        let Pull { head, branch_tip, merge_state, .. } = forge.pull(pull.number)?;
        *pull = Pull { head, branch_tip, merge_state, details: None, ..pull.clone() };
    }
}
