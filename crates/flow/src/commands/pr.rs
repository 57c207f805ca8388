//! What the panel verbs call: the facts about a change, and acts that are pinned to them.

mod facts;
mod shown;
mod subject;

use git_gate_core::id::PrNumber;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::Pull;
use git_gate_repo::environment;

pub use self::facts::PullFacts;
pub use self::shown::ShownPull;
pub use self::subject::Subject;
use crate::change::check_head;
use crate::{Project, naming};

/// The open pull requests, newest first, each with where it stands in the gate.
pub fn list(project: &Project) -> Result<Vec<(Pull, String)>> {
    let pulls = project.forge()?.open_pulls(None)?.into_iter();
    let with_standing = |pull: Pull| {
        let subject = Subject::of_pull(project, pull.clone());
        let standing = subject.and_then(|subject| facts::standing(project, &subject));
        // One damaged ledger hides no other pull request.
        (pull, standing.unwrap_or_else(|refusal| format!("unknown: {refusal}")))
    };
    Ok(pulls.map(with_standing).collect())
}

/// Splits what was typed after a verb into a change, if it starts with one, and a reason.
pub fn change_and_reason<'a>(
    project: &Project,
    typed: &'a str,
) -> Result<(Option<&'a str>, &'a str)> {
    let typed = typed.trim();
    let (first, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let is_change = naming::names_a_pull_request(first)
        || match naming::parse(&project.repo, first) {
            Ok(branch) => project.store.find(&branch)?.is_some(),
            Err(_) => false,
        };
    Ok(if is_change { (Some(first), rest.trim()) } else { (None, typed) })
}

/// Posts an approving review of exactly the subject's head.
pub fn approve(project: &Project, subject: &Subject) -> Result<PrNumber> {
    environment::caller(project.repo.top()).check_may_decide("approving a pull request")?;
    let Some(pull) = subject.pull.as_ref().filter(|pull| pull.is_open()) else {
        let message = format!("{} is not an open pull request", subject.change());
        return Err(Refusal::new(Code::NoPullRequest, message, "git gate pr list"));
    };
    pull.branch_tip.iter().try_for_each(|tip| check_head(subject.change(), &pull.head, tip))?;
    let (forge, head) = (project.forge()?, &subject.head);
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
