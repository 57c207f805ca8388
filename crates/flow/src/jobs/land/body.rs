//! The marked section of a pull request's body: advisories, and what people decided.

use git_gate_core::Result;
use git_gate_core::ledger::{Event, Ledger};
use git_gate_forge::Pull;
use git_gate_forge::body::{LIMIT, comments, section, with_section, without_section};

use crate::change::Change;
use crate::report::Public;

/// Whether the body, as last read, lacks the section as it would be written now.
pub(crate) fn is_old(change: &Change<'_>) -> Result<bool> {
    let Some(pull) = &change.pull else { return Ok(false) };
    let lines = lines(&change.ledger, &Public::of(&change.project.repo, &change.ledger)?);
    Ok(with_section(&pull.body, &section(&lines)) != pull.body)
}

/// Says whether it edited the body.
pub(crate) fn publish(change: &mut Change<'_>) -> Result<bool> {
    let (true, Some(pull)) = (is_old(change)?, &mut change.pull) else { return Ok(false) };
    // Its author may have edited it during the review.
    let Pull { body, body_is_exact, .. } = change.forge.pull(pull.number)?;
    (pull.body, pull.body_is_exact) = (body, body_is_exact);
    let lines = lines(&change.ledger, &Public::of(&change.project.repo, &change.ledger)?);
    let body = with_section(&pull.body, &section(&lines));
    if body == pull.body {
        return Ok(false);
    } else if pull.body_is_exact && body.len() <= LIMIT {
        change.forge.set_body(pull.number, &body)?;
        pull.body = body;
        return Ok(true);
    }
    let posted = change.forge.comments(pull.number)?;
    let mut unposted =
        comments(&lines).into_iter().filter(|comment| posted.iter().all(|it| it.body != *comment));
    unposted.try_for_each(|comment| change.forge.comment(pull.number, &comment).map(drop))?;
    let rest = without_section(&pull.body);
    if pull.body_is_exact && rest != pull.body {
        change.forge.set_body(pull.number, &rest).map(|()| true)
    } else {
        Ok(false)
    }
}

fn lines(ledger: &Ledger, public: &Public<'_>) -> Vec<String> {
    let inert = |said: &str| public.markdown(said);
    let listed = |what: &str, (hidden, shown): (Option<String>, Vec<String>)| {
        Vec::from_iter(
            hidden.map(|count| format!("- **{what}**: {count}")).into_iter().chain(shown),
        )
    };
    let advisories = ledger.advisories().into_iter().map(|it| {
        let (key, [title, why]) = (&it.finding.key, public.finding(it.gate, it.finding));
        (key.clone(), format!("- **{title}** ({}, {}): {why}", inert(key.as_str()), it.gate))
    });
    let advisories = listed("Advisory", public.items(advisories));
    let dismissals = ledger.standing_dismissals().map(|it| {
        let [key, by, reason] = [it.key.as_str(), &it.by, &it.reason].map(inert);
        (it.key.clone(), format!("- **Dismissed** {key} ({by}): {reason}"))
    });
    let dismissals = listed("Dismissed", public.items(dismissals));
    let because = |reason: &str| {
        public.unless_security(reason).map(|it| format!(": {it}")).unwrap_or_default()
    };
    let resumptions = ledger.decisions.iter().filter_map(|(stamp, event)| match event {
        Event::Resumed { reason, .. } => {
            Some(format!("- **Resumed** ({}){}", inert(&stamp.actor), because(reason)))
        }
        _ => None,
    });
    let skips = ledger.skips_by_people().map(|it| {
        format!(
            "- **Skipped** {} ({}){}",
            it.gate,
            inert(it.by.as_deref().unwrap_or_default()),
            because(&it.reason)
        )
    });
    let summary = ledger.summary.iter().filter_map(|it| public.unless_security(it));
    let summary = summary.map(|it| format!("- **Summary**: {it}"));
    summary.chain(advisories).chain(dismissals).chain(resumptions).chain(skips).collect()
}
