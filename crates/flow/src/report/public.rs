//! What of a ledger may be shown on the forge, where anyone may read it.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::formats::Finding;
use git_gate_core::id::GateName;
use git_gate_core::key::Key;
use git_gate_core::ledger::{InvalidAnswer, Ledger};
use git_gate_core::machine::State;
use git_gate_core::text::{self, clip, markdown};
use git_gate_repo::Repo;
use git_gate_repo::exchange::snapshot::LocalPaths;

use super::{Conclusion, Outcome, Report};

pub(crate) struct Public<'a> {
    ledger: &'a Ledger,
    /// By key, since another gate's words on the same code would describe the finding too.
    security: BTreeSet<&'a Key>,
    paths: LocalPaths,
}

impl<'a> Public<'a> {
    pub fn of(repo: &Repo, ledger: &'a Ledger) -> Result<Self> {
        Ok(Self { ledger, security: ledger.security_keys(), paths: LocalPaths::of(repo)? })
    }

    /// With no secret and no local path.
    pub fn plain(&self, said: &str) -> String {
        git_gate_review::redact(&self.paths.hide(said))
    }

    pub fn markdown(&self, said: &str) -> String {
        markdown(&clip(&self.plain(said), 2000))
    }

    /// A finding's title and explanation. That of a failed command or an invalid FAIL is its
    /// output, which can hold anything.
    pub fn finding(&self, gate: &GateName, finding: &Finding) -> [String; 2] {
        let is_output = finding.key.is_exit_of(gate) || finding.key == InvalidAnswer::key(gate);
        let explanation =
            if is_output { "its output is not shown here" } else { &finding.explanation };
        [&finding.title, explanation].map(|it| self.markdown(it))
    }

    /// The items, with a count in place of those about a security finding.
    pub fn items(
        &self,
        items: impl IntoIterator<Item = (Key, String)>,
    ) -> (Option<String>, Vec<String>) {
        let (hidden, shown): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|(key, _)| self.security.contains(key));
        let hidden = BTreeSet::from_iter(hidden.into_iter().map(|(key, _)| key)).len();
        let count = format!("{}, not described here", text::count(hidden, "security finding"));
        ((hidden > 0).then_some(count), shown.into_iter().map(|(_, item)| item).collect())
    }

    /// For words about the whole change, which may mention any of its findings.
    pub fn unless_security(&self, said: &str) -> Option<String> {
        self.security.is_empty().then(|| self.markdown(said))
    }

    /// Why the change is not green. An escalation or an error may quote a finding.
    pub fn reason(&self, report: &Report) -> String {
        let Conclusion { outcome, why, .. } = &report.conclusion;
        match outcome {
            Outcome::Escalated => "a person must decide".to_owned(),
            Outcome::Error => "the gate's last run ended in an error".to_owned(),
            _ if self.security.iter().any(|key| why.contains(key.as_str())) => {
                "a security finding holds it back".to_owned()
            }
            _ if self.ledger.state == State::Repair && !report.dismissed_elsewhere => {
                self.standing()
            }
            _ => self.plain(why),
        }
    }

    pub fn standing(&self) -> String {
        let blockers = text::count(self.ledger.open_keys().len(), "blocker");
        match self.ledger.state {
            State::Review => "the review is not finished".to_owned(),
            State::Repair => format!("{blockers} to repair"),
            State::Redesign => format!("{blockers}, and a repair has not helped"),
            State::EscalateHuman => "a person must decide".to_owned(),
            State::GatesClear => "the review is clear".to_owned(),
            state @ (State::Merged | State::Closed) => format!("it was {state}"),
        }
    }
}
