//! Keeps one comment on a pull request up to date with its findings, under `publish_findings`.

use git_gate_core::Result;
use git_gate_core::formats::Finding;
use git_gate_core::id::{GateName, PrNumber};
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::text::{self, clip};
use git_gate_forge::Pull;
use git_gate_repo::Memo;

use super::Public;
use crate::{Console, Project};

const MARK: &str = "<!-- git-gate:findings -->";

/// GitHub takes 65,536 characters in a comment.
const LIMIT: usize = 60_000;

/// The text and the URL of each comment that this process has seen to be up to date.
static POSTED: Memo<PrNumber, (String, String)> = Memo::new(64);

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
        let public = Public::of(&project.repo, ledger)?;
        let body = render(ledger, &public);
        let known = POSTED.remove(&number).filter(|it| it.0 == body);
        if let Some((_, url)) = known {
            POSTED.insert(number, (body, url.clone()));
            return Ok(Some(url));
        }
        let mut marked = forge.comments(number)?;
        marked.retain(|it| it.body.starts_with(MARK));
        // Anyone can write the mark, and could later edit a comment of their own.
        let user = if marked.is_empty() { String::new() } else { forge.user()? };
        // A clearance brings no advisories, so the comment of the clone that reviewed says more.
        let says_more = |posted: &str| {
            let heading = posted.lines().nth(1).unwrap_or_default();
            ledger.state == State::GatesClear
                && ledger.is_cleared_by_import()
                && heading.contains(&public.standing())
                && heading.contains(&pushed.short().to_string())
        };
        let url = match marked.into_iter().find(|it| it.is_by(&user)) {
            Some(ours) if ours.body == body || says_more(&ours.body) => ours.url,
            Some(ours) => forge.edit_comment(&ours, &body).map(|()| ours.url)?,
            None => forge.comment(number, &body)?.url,
        };
        POSTED.insert(number, (body, url.clone()));
        Ok(Some(url))
    };
    post()
        .inspect_err(|failed| console.note(&format!("could not post the findings: {failed}")))
        .ok()?
}

fn render(ledger: &Ledger, public: &Public<'_>) -> String {
    let inert = |said: &str| public.markdown(said);
    let blockers = ledger
        .blockers()
        .flat_map(|it| it.claim.findings.iter().map(move |finding| (it.gate, finding)));

    let finding = |(gate, it): (&GateName, &Finding)| {
        let about = format!("{}, {gate}, {}", it.key, text::wire_name(&it.severity));
        let [title, explanation] = public.finding(gate, it);
        let mut item = format!("**{title}** ({}): {explanation}", inert(&about));
        if let Some((proof, test)) = it.proof.zip(it.reproduction.as_ref()) {
            // An indented block, since no text can end one early.
            let content = clip(&public.plain(&text::terminal(&test.content)), 4000);
            let content: String = content.lines().map(|line| format!("\n      {line}")).collect();
            item += &format!("\n\n  {} ({}):\n{content}\n", proof.describe(), inert(&test.path));
        }
        (it.key.clone(), item)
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

    let head = ledger.head().map(|head| format!(" at {}", head.short())).unwrap_or_default();
    let (standing, round) = (public.standing(), ledger.round.number);
    let mut body = format!("{MARK}\n## git gate: {standing} (round {round}{head})\n");
    for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        body += &format!("\n### {title}\n\n");
        let (hidden, shown) = public.items(items);
        let mut left_out = 0;
        for item in hidden.into_iter().chain(shown) {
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
