//! A report's findings, each with the file that it is about.

use std::collections::BTreeMap;

use git_gate_core::Result;
use git_gate_core::formats::{Finding, Location};
use git_gate_core::id::GateName;
use git_gate_core::key::normalise_path;
use git_gate_repo::Repo;

use super::Report;

pub struct Placed<'a> {
    pub gate: &'a GateName,
    pub finding: &'a Finding,
    pub blocks: bool,
    /// `None` if it names no file of the head.
    pub location: Option<Location>,
}

impl Report {
    /// The blockers, then the advisories. A key is lower-cased, so its file is looked up.
    pub fn placed(&self, repo: &Repo) -> Result<Vec<Placed<'_>>> {
        let paths = match &self.head {
            Some(head) if repo.has_commit(head)? => repo.paths_in(head, "", true)?,
            _ => Vec::new(),
        };
        let paths: BTreeMap<_, _> = paths.into_iter().map(|it| (normalise_path(&it), it)).collect();
        let blockers = self.ledger.blockers().flat_map(|blocker| {
            blocker.claim.findings.iter().map(move |finding| (blocker.gate, finding, true))
        });
        let advisories =
            self.ledger.advisories().into_iter().map(|it| (it.gate, it.finding, false));
        let placed = blockers.chain(advisories).map(|(gate, finding, blocks)| {
            let named = finding.key.paths().find_map(|path| paths.get(path));
            let named = named.map(|path| Location { path: path.clone(), line: finding.line });
            Placed { gate, finding, blocks, location: finding.location.clone().or(named) }
        });
        Ok(placed.collect())
    }
}
