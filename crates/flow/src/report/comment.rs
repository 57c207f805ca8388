//! Keeps one comment on a pull request up to date with its findings, under `publish_findings`.

use std::collections::BTreeSet;

use git_gate_core::Result;
use git_gate_core::formats::Finding;
use git_gate_core::id::GateName;
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::text::{self, clip, markdown};
use git_gate_forge::Pull;

use crate::exchange::snapshot::LocalPaths;
use crate::{Console, Project};

const MARK: &str = "<!-- git-gate:findings -->";

/// GitHub takes 65,536 characters in a comment.
const LIMIT: usize = 60_000;

/// Gives the comment's URL. A failure is only noted, since the comment decides nothing. `pull` saves
/// asking the forge for it.
pub(crate) fn publish(
    project: &Project,
    ledger: &Ledger,
    pull: Option<&Pull>,
    console: &dyn Console,
) -> Option<String> {
    let number = ledger.change().pr().filter(|_| project.policy.publish_findings)?;
    let post = || -> Result<_> {
        let forge = project.forge()?;
        let pushed = pull.cloned().map_or_else(|| forge.pull(number), Ok)?.head;
        if ledger.newest().is_none_or(|target| target.head != pushed) {
            return Ok(None);
        }
        // Anyone can write the mark, and could later edit a comment of their own.
        let (user, comments) = (forge.user()?, forge.comments(number)?);
        let body = render(ledger, &LocalPaths::of(&project.repo)?);
        Ok(Some(
            match comments.into_iter().find(|it| it.body.starts_with(MARK) && it.is_by(&user)) {
                Some(ours) if ours.body == body => ours.url,
                Some(ours) => forge.edit_comment(&ours, &body).map(|()| ours.url)?,
                None => forge.comment(number, &body)?.url,
            },
        ))
    };
    post()
        .inspect_err(|failed| console.note(&format!("could not post the findings: {failed}")))
        .ok()?
}

fn render(ledger: &Ledger, paths: &LocalPaths) -> String {
    let inert = |said: &str| markdown(&clip(&git_gate_review::redact(&paths.hide(said)), 2000));
    let blockers = ledger
        .blockers()
        .flat_map(|it| it.claim.findings.iter().map(move |finding| (it.gate, finding)));
    // Another gate's words on the same component would describe the security finding.
    let secret = ledger.security_keys();

    let finding = |(gate, it): (&GateName, &Finding)| {
        let about = format!("{}, {gate}, {}", it.component, text::wire_name(&it.severity));
        let mut item =
            format!("**{}** ({}): {}", inert(&it.title), inert(&about), inert(&it.explanation));
        if let Some((proof, test)) = it.proof.zip(it.reproduction.as_ref()) {
            // An indented block, since no text can end one early.
            let content =
                clip(&git_gate_review::redact(&paths.hide(&text::terminal(&test.content))), 4000);
            let content: String = content.lines().map(|line| format!("\n      {line}")).collect();
            item += &format!("\n\n  {} ({}):\n{content}\n", proof.describe(), inert(&test.path));
        }
        (it.component.clone(), item)
    };
    let dismissals = ledger
        .standing_dismissals()
        .map(|it| (it.key.clone(), inert(&format!("{}, by {}: {}", it.key, it.by, it.reason))));
    let sections: [(&str, Vec<_>); 3] = [
        ("Blockers", blockers.map(finding).collect()),
        ("Dismissed", dismissals.collect()),
        (
            "Advisories",
            ledger.advisories().into_iter().map(|it| finding((it.gate, it.finding))).collect(),
        ),
    ];

    let mut body = format!("{MARK}\n## git gate: {}\n", heading(ledger));
    for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        body += &format!("\n### {title}\n\n");
        let (hidden, shown): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|(key, _)| secret.contains(key));
        let hidden = BTreeSet::from_iter(hidden.into_iter().map(|(key, _)| key)).len();
        if hidden > 0 {
            body += &format!("- {}, not described here\n", text::count(hidden, "security finding"));
        }
        let mut left_out = 0;
        for (_, item) in shown {
            match body.len() + item.len() < LIMIT {
                true => body += &format!("- {item}\n"),
                false => left_out += 1,
            }
        }
        if left_out > 0 {
            body += &format!("- and {left_out} more, for which there is no room\n");
        }
    }
    body.trim_end().to_owned()
}

fn heading(ledger: &Ledger) -> String {
    let blockers = text::count(ledger.open_keys().len(), "blocker");
    let standing = match ledger.state {
        State::Review => "the review is not finished".to_owned(),
        State::Repair => format!("{blockers} to repair"),
        State::Redesign => format!("{blockers}, and a repair has not helped"),
        State::EscalateHuman => "a person must decide".to_owned(),
        State::GatesClear => "the review is clear".to_owned(),
        State::Merged | State::Closed => format!("it was {}", ledger.state),
    };
    let head = ledger.head().map(|head| format!(" at {}", head.short())).unwrap_or_default();
    format!("{standing} (round {}{head})", ledger.generation.number)
}
