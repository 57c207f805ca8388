//! What the panel verbs call: the facts about a change, and acts that are pinned to them.

mod facts;
mod shown;
mod subject;

use git_gate_core::id::PrNumber;
use git_gate_core::{Refusal, Result};
use git_gate_forge::Pull;
use git_gate_repo::environment;

pub use self::facts::Facts;
pub use self::shown::Shown;
pub use self::subject::Subject;
use crate::change::check_head;
use crate::{Site, naming};

/// The open pull requests, newest first, each with where it stands in the gate.
pub fn list(site: &Site) -> Result<Vec<(Pull, String)>> {
    let pulls = site.forge()?.open_pulls(None)?.into_iter();
    let with_standing = |pull: Pull| {
        let subject = Subject::of_pull(site, pull.clone());
        let standing = subject.and_then(|subject| facts::standing(site, &subject));
        // One damaged ledger hides no other pull request.
        (pull, standing.unwrap_or_else(|refusal| format!("unknown: {refusal}")))
    };
    Ok(pulls.map(with_standing).collect())
}

/// Splits what was typed after a verb into a change, if it starts with one, and a reason.
pub fn change_and_reason<'a>(site: &Site, typed: &'a str) -> Result<(Option<&'a str>, &'a str)> {
    let typed = typed.trim();
    let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let is_change = naming::names_a_pull_request(first)
        || match naming::parse(&site.repo, first) {
            Ok(branch) => site.store.find(&branch)?.is_some(),
            Err(_) => false,
        };
    Ok(if is_change { (Some(first), rest.trim()) } else { (None, typed) })
}

/// Posts an approving review of exactly the subject's head.
pub fn approve(site: &Site, subject: &Subject) -> Result<PrNumber> {
    if environment::inside_a_gate() {
        return Err(Refusal::new(
            "inside-a-gate",
            "a reviewer or an implementer cannot approve a pull request",
            "leave that to a person",
        ));
    }
    let Some(pull) = subject.pull.as_ref().filter(|pull| pull.is_open()) else {
        let message = format!("{} is not an open pull request", subject.change());
        return Err(Refusal::new("no-pull-request", message, "git gate pr list"));
    };
    pull.branch_tip.iter().try_for_each(|tip| check_head(subject.change(), &pull.head, tip))?;
    let (forge, head) = (site.forge()?, &subject.head);
    forge.approve(pull.number, head, &format!("Approved {head} through git gate."))?;

    // No forge refuses a review of an old head.
    let posted = format!("the approval of {} was posted", head.short());
    let now = forge.pull(pull.number).map_err(|refusal| refusal.during(&posted))?.head;
    check_head(subject.change(), head, &now).map_err(|moved| {
        moved.during(posted).with_hint(format!(
            "the forge may count it for the new head: review that, or dismiss it at {}",
            pull.url
        ))
    })?;
    Ok(pull.number)
}
