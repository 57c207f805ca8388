//! Collects what a tool finds into a review result of bounded size.

use std::collections::BTreeMap;

use git_gate_core::formats::{
    Check, CheckStatus, Disposition, Finding, Location, MAX_NAME, MAX_TEXT, ReviewResult, Severity,
};
use git_gate_core::id::{Digest, GateName};
use git_gate_core::key::Key;
use git_gate_core::{Result, text};

use crate::redact;

/// The most blockers that are listed one by one, and the most advisories.
pub(crate) const LISTED: usize = 200;

pub(crate) struct Hit {
    /// `None` files it under the gate's name.
    pub place: Option<Location>,
    pub symbol: String,
    pub disposition: Disposition,
    pub severity: Severity,
    pub title: String,
    pub explanation: String,
}

/// A symbol that follows the flagged text when its line moves, and does not give the text away.
pub(crate) fn symbol(rule: &str, flagged: &[u8]) -> String {
    format!("{rule}-{}", &Digest::of(flagged.trim_ascii()).short()[..8])
}

/// Numbers the findings that would have the same key.
#[derive(Default)]
pub(crate) struct Keys(BTreeMap<Key, usize>);

impl Keys {
    pub fn next(&mut self, path: &str, symbol: &str) -> Result<Key> {
        let key = Key::parse(&redact(&format!("{path}:{symbol}")))?;
        match self.0.entry(key.clone()).and_modify(|n| *n += 1).or_insert(1) {
            1 => Ok(key),
            nth => Key::parse(&format!("{key}-{nth}")),
        }
    }
}

#[derive(Default)]
struct Pile {
    listed: Vec<Hit>,
    unlisted: usize,
}

pub(crate) struct Tally<'a> {
    gate: &'a GateName,
    blockers: Pile,
    advisories: Pile,
}

impl<'a> Tally<'a> {
    pub fn new(gate: &'a GateName) -> Self {
        Self { gate, blockers: Pile::default(), advisories: Pile::default() }
    }

    pub fn add(&mut self, hit: Hit) {
        self.add_with(hit.disposition, || hit);
    }

    /// Past the limit a hit is only counted, and never built.
    pub fn add_with(&mut self, disposition: Disposition, hit: impl FnOnce() -> Hit) {
        let pile = match disposition {
            Disposition::Blocking => &mut self.blockers,
            Disposition::Advisory => &mut self.advisories,
        };
        if pile.listed.len() < LISTED { pile.listed.push(hit()) } else { pile.unlisted += 1 }
    }

    pub fn finish(self) -> Result<ReviewResult> {
        let Self { gate, blockers, advisories } = self;
        let status = if blockers.listed.is_empty() { CheckStatus::Pass } else { CheckStatus::Fail };
        let mut keys = Keys::default();
        let mut findings = vec![];
        for hit in blockers.hits("blocker").chain(advisories.hits("advisory finding")) {
            let path = hit.place.as_ref().map_or(gate.as_str(), |place| &place.path);
            findings.push(Finding {
                key: keys.next(path, &hit.symbol)?,
                disposition: hit.disposition,
                severity: hit.severity,
                title: text::clip(&text::line(&redact(&hit.title)), MAX_NAME),
                explanation: text::clip(&redact(&hit.explanation), MAX_TEXT),
                regression: false,
                location: hit.place,
                line: None,
                reproduction: None,
                proof: None,
            });
        }
        let checks = vec![Check { name: gate.to_string(), status, evidence: None }];
        Ok(ReviewResult::new(gate.clone(), checks, findings))
    }
}

impl Pile {
    fn hits(self, noun: &str) -> impl Iterator<Item = Hit> + use<> {
        let rest = self.listed.last().filter(|_| self.unlisted > 0).map(|last| Hit {
            place: None,
            symbol: format!("more-{}", text::wire_name(&last.disposition)),
            disposition: last.disposition,
            severity: Severity::Medium,
            title: format!("{} not listed", text::count(self.unlisted, noun)),
            explanation: format!("Only {LISTED} are listed. Fix those, and the rest follow."),
        });
        self.listed.into_iter().chain(rest)
    }
}
