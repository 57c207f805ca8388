//! A change in one clone, driven as the store drives it: a refusal writes nothing, and all that is
//! written is read back through JSON.

use crate::ledger::{Kind, Moved, Permit, Runner, Stage};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use jiff::Timestamp;

use super::*;
use crate::Result;
use crate::footprint::Footprint;
use crate::formats::Finding;
use crate::formats::{Check, CheckStatus, Disposition, Evidence, ReviewResult, Severity, Verdict};
use crate::id::PrNumber;
use crate::policy::{Policy, SecurityDecision};

pub const FILES: [&str; 3] = ["a.rs", "b.rs", "c.rs"];

#[derive(Clone)]
pub struct Change {
    ledger: Ledger,
    replayed: Option<Ledger>,
    pub policy: Policy,
    /// The rules that the last request was asked under.
    pub asked_under: Rules,
    /// The change as git shows it.
    pub live: Target,
    /// What the last request wrote.
    pub written: Vec<Entry>,
    /// In seconds. It also makes tokens and commits differ.
    pub clock: i64,
}

impl Deref for Change {
    type Target = Ledger;

    fn deref(&self) -> &Ledger {
        &self.ledger
    }
}

pub fn gate(name: &str) -> GateName {
    name.parse().unwrap()
}

pub fn key(written: &str) -> Key {
    written.parse().unwrap()
}

pub fn object<Id: std::str::FromStr<Err = crate::Refusal>>(n: i64) -> Id {
    format!("{n:040x}").parse().unwrap()
}

/// Each finding is a key, then any of `advisory`, `high`, `critical` and `regression`. All of it is the title.
pub fn result(by: &str, findings: &[&str]) -> ReviewResult {
    let finding = |said: &&str| Finding {
        key: key(said.split(' ').next().unwrap()),
        disposition: if said.contains(" advisory") {
            Disposition::Advisory
        } else {
            Disposition::Blocking
        },
        severity: match said {
            _ if said.contains(" critical") => Severity::Critical,
            _ if said.contains(" high") => Severity::High,
            _ => Severity::Medium,
        },
        title: (*said).to_owned(),
        explanation: format!("{by} says so"),
        regression: said.contains(" regression"),
        location: None,
        line: None,
        reproduction: None,
        proof: None,
    };
    ReviewResult::new(gate(by), vec![], findings.iter().map(finding).collect())
}

pub fn citing_ci(result: ReviewResult, head: &CommitId) -> ReviewResult {
    let evidence = Some(Evidence { ci_check: "build".to_owned(), head_sha: head.clone() });
    let check = Check { name: "tests".to_owned(), status: CheckStatus::CiVerified, evidence };
    ReviewResult { checks: vec![check], ..result }
}

/// As earlier versions read it: with `diff-check` only if it is listed, and taking typed-in verdicts.
pub fn as_listed(yaml: &str) -> Policy {
    let mut policy = Policy::parse(yaml.as_bytes()).unwrap();
    policy.gates.retain(|it| *it != GateName::diff_check() || yaml.contains(it.as_str()));
    policy.refuses_outside_reviews = false;
    policy
}

impl Change {
    pub fn new(policy: &str) -> Self {
        Self::in_clone("here", as_listed(policy))
    }

    pub fn in_clone(id: &str, policy: Policy) -> Self {
        let base: BranchName = "main".parse().unwrap();
        let mut live = Target {
            head: object(1),
            base: base.clone(),
            merge_base: object(0),
            footprint: Arc::default(),
            removed_tests: Vec::new(),
            landing: None,
        };
        let mut footprint = Footprint::default();
        FILES.iter().for_each(|file| footprint.insert(file, &Digest::of("first")));
        live.footprint = Arc::new(footprint);
        let (change, branch) = (ChangeId::Pr(PrNumber(12)), "topic".parse().ok());
        let identity = Identity { change, branch, base, url: None, fork: false, parent: None };
        let rules = Rules::new(&policy, "a test".to_owned());
        let (ledger, entries) =
            PendingEvents::open(id.parse().unwrap(), identity, rules.clone(), stamp(1)).finish();
        let mut change = Self {
            ledger,
            replayed: None,
            policy,
            asked_under: rules,
            live,
            written: vec![],
            clock: 1,
        };
        change.write(entries);
        change
    }

    /// A fresh clone, at the same head and under the same policy.
    pub fn cloned(&self, id: &str) -> Self {
        let fresh = Self::in_clone(id, self.policy.clone());
        Self { live: self.live.clone(), clock: self.clock + 1000, ..fresh }
    }

    pub fn ask<T>(&mut self, request: impl FnOnce(&mut PendingEvents) -> Result<T>) -> Result<T> {
        self.clock += 1;
        self.written.clear();
        let mut pending = PendingEvents::new(self.ledger.clone(), stamp(self.clock));
        self.asked_under = Rules::new(&self.policy, "a test".to_owned());
        pending.asked_under(&self.policy, &self.asked_under);
        let answer = request(&mut pending)?;
        let entries;
        (self.ledger, entries) = pending.finish();
        self.write(entries);
        Ok(answer)
    }

    fn write(&mut self, entries: Vec<Entry>) {
        let json = serde_json::to_string(&entries).unwrap();
        for entry in serde_json::from_str::<Vec<Entry>>(&json).unwrap() {
            Ledger::replay(&mut self.replayed, entry, &stamp(self.clock)).unwrap();
        }
        assert_eq!(self.replayed.as_ref(), Some(&self.ledger), "replay differs after {json}");
        self.written = entries;
    }

    pub fn token(&self) -> Token {
        format!("{}-{}", self.id, self.clock).parse().unwrap()
    }

    pub fn issue(&mut self, name: &str) -> Result<Issued> {
        let (target, fresh) = (self.live.clone(), self.token());
        self.ask(|pending| pending.issue_permit(&gate(name), &target, fresh))
    }

    pub fn complete(&mut self, token: &Token, result: ReviewResult) -> Result<Completed> {
        let is_tool = |it: &Permit| self.rules.kind(&it.gate) == Kind::Tool;
        let run = self.permit(token).is_ok_and(is_tool).then(|| "run".parse().unwrap());
        self.ask(|pending| {
            if let (Some(run), Stage::Issued) = (&run, &pending.permit(token)?.stage) {
                pending.start_permit(token, run, Runner::Local)?;
            }
            pending.complete_permit(token, run.as_ref(), result, Usage::default())
        })
    }

    /// Hands a result in, and leaves it unrecorded.
    #[track_caller]
    pub fn submit(&mut self, name: &str, findings: &[&str]) -> Token {
        let token = self.issue(name).unwrap().token;
        self.complete(&token, result(name, findings)).unwrap();
        token
    }

    /// Gives a FAIL on these keys, in an answer that is no valid result.
    pub fn fail_invalidly(&mut self, name: &str, keys: &[&str]) -> Result<()> {
        let token = self.issue(name)?.token;
        let blockers = keys.iter().map(|it| (key(it), Severity::Medium)).collect();
        let fail = InvalidAnswer {
            answer: format!("{name} says so"),
            fault: "major".to_owned(),
            blockers,
        };
        self.ask(|pending| {
            pending.start_permit(&token, &"run".parse().unwrap(), Runner::Local)?;
            pending.keep_invalid_fail(&token, fail)
        })
    }

    pub fn record(&mut self, token: &Token) -> Result<Record> {
        self.ask(|pending| pending.record_gate(token, None))
    }

    #[track_caller]
    pub fn review(&mut self, name: &str, findings: &[&str]) -> Record {
        let token = self.submit(name, findings);
        self.record(&token).unwrap()
    }

    pub fn decide_security(&mut self, required: bool) -> Result<()> {
        let target = self.live.clone();
        let target_branch = target.base.to_string();
        let decision =
            SecurityDecision { required, source_branch: None, target_branch, reasons: vec![] };
        self.ask(|pending| pending.decide_security(&target, decision))
    }

    /// A new head with the same lines.
    pub fn rebase(&mut self) -> &mut Self {
        self.clock += 1;
        self.live.head = object(self.clock);
        self
    }

    pub fn edit(&mut self, file: &str) -> &mut Self {
        self.rebase();
        let json = serde_json::to_value(&self.live.footprint).unwrap();
        let mut lines: BTreeMap<String, String> = serde_json::from_value(json).unwrap();
        lines.insert(file.to_owned(), self.clock.to_string());
        self.live.footprint = serde_json::from_value(serde_json::json!(lines)).unwrap();
        self
    }

    pub fn moved(&self) -> Option<Move> {
        let reviewed = self.round.target.as_ref().filter(|it| !it.is_same(&self.live))?;
        Some(Move {
            from: self.round.number,
            target: self.live.clone(),
            base_only: reviewed.base == self.live.base && reviewed.footprint == self.live.footprint,
            restacked: false,
            updated: false,
            resolved: vec![],
            secrets: vec![],
            edit: None,
            security_required: false,
        })
    }

    #[track_caller]
    pub fn take_move(&mut self) -> MoveOutcome {
        let moved = self.moved().unwrap();
        self.ask(|pending| pending.take_move(&moved, Moved::ByAnyone)).unwrap()
    }

    #[track_caller]
    pub fn repair(&mut self, file: &str) {
        assert_eq!(self.edit(file).take_move(), MoveOutcome::Repair);
    }

    pub fn dismiss(&mut self, written: &str) -> Result<()> {
        self.ask(|pending| pending.dismiss(&key(written), "it cannot happen"))
    }

    pub fn design(&mut self, written: &str, verdict: Verdict) -> Result<()> {
        self.ask(|pending| pending.record_design_word(&key(written), verdict, true))
    }

    pub fn follow(&mut self, policy: Policy) {
        self.policy = policy;
        self.ask(PendingEvents::follow).unwrap();
    }

    pub fn change_policy(&mut self, yaml: &str) {
        self.follow(as_listed(yaml));
    }

    pub fn import(&mut self, others: &[&Self]) -> bool {
        let standings: Vec<_> = others.iter().map(|other| other.shared_state()).collect();
        self.ask(|pending| pending.import(&standings)).unwrap()
    }

    pub fn take(&mut self, clearance: &Clearance) -> bool {
        self.ask(|pending| pending.import_clearance(clearance, "a signer")).unwrap()
    }

    /// Whether the ledger holds the live head clear.
    pub fn is_clear(&self) -> bool {
        self.holds_clear(&self.live.head, &self.live.base)
    }

    pub fn open(&self) -> String {
        words(self.open_keys())
    }

    pub fn missing(&self) -> String {
        words(self.missing_gates())
    }

    pub fn claim(&self, written: &str, by: &str) -> &Claim {
        &self.keys[&key(written)].claims[&gate(by)]
    }
}

fn stamp(clock: i64) -> Stamp {
    Stamp { time: Timestamp::from_second(clock).unwrap(), actor: "a person".to_owned() }
}
