//! What an operator needs in order to decide, one fact a line.

use std::fmt;

use git_gate_core::ci::Ci;
use git_gate_core::id::CommitId;
use git_gate_core::machine::State;
use git_gate_core::{Result, text};
use git_gate_forge::PullState;
use git_gate_repo::environment;
use schemars::JsonSchema;
use serde::Serialize;

use super::Subject;
use crate::Project;

/// How darkmux signs a review, and its default tagline.
const REVIEW_FOOTER: &str = "Automated review";
const ADVISORY_TAGLINE: &str = "Advisory, not a merge gate";

const NONE: &str = "none";
/// Starts the `pr:` line of a change that has no pull request.
pub(super) const ONLY_A_BRANCH: &str = "none, branch ";

/// Each value is one line, whoever wrote it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullFacts {
    ci: String,
    review: String,
    adjudication: &'static str,
    gate: String,
    pr: String,
    head: CommitId,
    url: String,
    /// Where the branch is in this clone, if that is not the head.
    #[serde(skip_serializing_if = "Option::is_none")]
    local: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl PullFacts {
    pub fn gather(project: &Project, subject: &Subject, reason: Option<&str>) -> Result<Self> {
        let (forge, head) = (project.forge()?, &subject.head);
        let (checks, comments) = match &subject.pull {
            Some(pull) => (forge.checks(head)?, forge.comments(pull.number)?),
            None => Default::default(),
        };
        let review = comments.iter().map(|it| &it.body).rfind(|body| body.contains(REVIEW_FOOTER));
        let first_line = review.and_then(|body| body.trim().lines().next());
        let local = subject.local.as_ref().filter(|local| *local != head);
        Ok(Self {
            ci: Ci::judge(&checks, &project.policy.terms(&subject.identity.base).ci_checks, false)
                .to_string(),
            review: text::clip(&text::line(first_line.unwrap_or(NONE)), 200),
            adjudication: match review {
                None => "no darkmux review posted",
                Some(body) if body.contains(ADVISORY_TAGLINE) => "advisory only",
                Some(_) => "custom attribution: read the comment before you rely on it",
            },
            gate: standing(project, subject)?,
            pr: pr_line(subject),
            head: head.clone(),
            url: url_line(subject),
            local: local.map(|tip| format!("the branch here is at {}, not this head", tip.short())),
            reason: reason.map(text::line),
        })
    }
}

impl fmt::Display for PullFacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ci, review, adjudication, gate, pr, head, url, local, reason } = self;
        writeln!(f, "ci: {ci}\nreview: {review}\nadjudication: {adjudication}\ngate: {gate}")?;
        write!(f, "pr: {pr}\nhead: {head}\nurl: {url}")?;
        local.iter().try_for_each(|local| write!(f, "\nlocal: {local}"))?;
        reason.iter().try_for_each(|reason| write!(f, "\nreason: {reason}"))
    }
}

/// `#12 topic -> main`, or `none, branch topic -> main` for a branch. Git allows no space in a name.
pub(super) fn pr_line(subject: &Subject) -> String {
    let (branch, base) = (subject.branch(), &subject.identity.base);
    let Some(pull) = &subject.pull else {
        return text::line(&format!("{ONLY_A_BRANCH}{branch} -> {base}"));
    };
    let fork = pull.fork.as_ref().map(|fork| format!("{fork}:")).unwrap_or_default();
    let state = match pull.state {
        PullState::Open if pull.draft => " (draft)",
        PullState::Open => "",
        PullState::Queued => " (queued)",
        PullState::Closed => " (closed)",
        PullState::Merged(_) => " (merged)",
    };
    text::line(&format!("#{} {fork}{branch} -> {base}{state}", pull.number))
}

pub(super) fn url_line(subject: &Subject) -> String {
    text::line(subject.pull.as_ref().map_or(NONE, |pull| &pull.url))
}

/// What the ledger says, which is never said of a head that it does not cover.
pub(super) fn standing(project: &Project, subject: &Subject) -> Result<String> {
    let Some(ledger) = subject.ledger(project)? else { return Ok("not reviewed".to_owned()) };
    let (state, head, base) = (ledger.state, &subject.head, &subject.identity.base);
    let blockers = text::count(ledger.open_keys().len(), "open blocker");
    let is_marked = ledger.marker.as_ref().is_some_and(|marker| {
        marker.covers(head, (base, None)) && marker.is_fresh(&project.policy, environment::now())
    });
    let is_current = ledger.holds_clear(head, base) && ledger.rules.is_same_as(&project.rules);
    let mut said = match state {
        State::GatesClear if !is_current => {
            return Ok("stale: the change or the policy has moved since its review".to_owned());
        }
        State::GatesClear if is_marked => return Ok(format!("{state}, with a green marker")),
        State::GatesClear => return Ok(format!("{state}, with no fresh green marker")),
        State::Merged | State::Closed => state.to_string(),
        State::EscalateHuman => format!("{state}, {blockers}: {}", ledger.why_escalated()),
        State::Review | State::Repair | State::Redesign => format!("{state}, {blockers}"),
    };
    said = text::clip(&text::line(&said), 200);
    let other = ledger.head().filter(|reviewed| *reviewed != head);
    said.extend(other.map(|reviewed| format!(" (as of {})", reviewed.short())));
    Ok(said)
}
