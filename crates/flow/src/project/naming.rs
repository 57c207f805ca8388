//! Turns a `<change>` argument, or the lack of one, into a change. Asks no forge.

use git_gate_core::id::{ChangeId, PrNumber};
use git_gate_core::ledger::Ledger;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::choose_remote;
use git_gate_repo::remote::Address;
use git_gate_repo::store::Store;
use git_gate_repo::{Repo, environment};

/// The argument, or else the change that this directory is on.
pub fn resolve(repo: &Repo, argument: Option<&str>) -> Result<ChangeId> {
    named(repo, argument)?.ok_or_else(detached)
}

/// As [`resolve`], but `None` where only the forge could tell.
pub(crate) fn named(repo: &Repo, argument: Option<&str>) -> Result<Option<ChangeId>> {
    argument.map_or_else(|| here(repo), |text| parse(repo, text).map(Some))
}

/// The named change's open ledger, or else the one that ended last.
pub fn ledger(repo: &Repo, argument: Option<&str>) -> Result<Ledger> {
    let change = resolve(repo, argument)?;
    Store::new(repo).latest(&change)?.ok_or_else(|| {
        let hint = format!(
            "start its review: {}\nor step by step: git gate ledger open {}",
            change.run_command(),
            change.word()
        );
        Refusal::new(Code::NoLedger, format!("{change} has no ledger"), hint)
    })
}

/// `12`, `#12`, a pull request's URL, a branch, or `refs/heads/` and a branch.
pub fn parse(repo: &Repo, text: &str) -> Result<ChangeId> {
    if text.trim().is_empty() {
        return Err(Refusal::new(
            Code::BadChange,
            "the change is blank",
            "name a pull request or a branch, or leave it out to mean the current one",
        ));
    }
    if text.contains("://") {
        return from_url(repo, text).map(ChangeId::Pr);
    }
    if names_a_pull_request(text) {
        return number(text.trim_start_matches('#')).map(ChangeId::Pr);
    }
    text.strip_prefix("refs/heads/").unwrap_or(text).parse().map(ChangeId::Branch)
}

pub fn names_a_pull_request(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    text.contains("://") || (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn number(digits: &str) -> Result<PrNumber> {
    let number = digits.parse::<i32>().ok().filter(|number| *number > 0);
    number.map(|number| PrNumber(number.unsigned_abs())).ok_or_else(|| {
        let message = format!("{digits:?} is not a pull request's number");
        Refusal::new(Code::BadChange, message, "name it as in: git gate 12")
    })
}

/// Another repository's pull request 12 is not ours.
fn from_url(repo: &Repo, url: &str) -> Result<PrNumber> {
    let address = Address::parse(url.split(['?', '#']).next().unwrap_or(url));
    let parts: Vec<_> = address.iter().flat_map(|address| address.path.split('/')).collect();
    let at = parts.windows(4).rfind(|it| matches!(it[2], "pull" | "pulls"));
    let Some([owner, name, _, digits]) = at else {
        let message = format!("{url} is not a pull request's URL");
        return Err(Refusal::new(Code::BadChange, message, "name it as in: git gate 12"));
    };
    let slug = format!("{owner}/{name}");
    let ours = choose_remote(repo).map(|remote| remote.addresses(repo)).unwrap_or_default();
    if !ours.is_empty() && !ours.iter().any(|address| address.is_of(&slug)) {
        return Err(Refusal::new(
            Code::OtherRepository,
            format!("that pull request is in {slug}, and this is a clone of {}", ours[0].path),
            format!(
                "run this in a clone of {slug}, or choose the remote: git config gate.remote NAME"
            ),
        ));
    }
    number(digits)
}

/// `None` on a detached HEAD that no ledger knows.
pub fn here(repo: &Repo) -> Result<Option<ChangeId>> {
    if let Some(label) = repo.gate_label() {
        return Ok(Some(label.change));
    }
    if let Some(branch) = repo.current_branch()? {
        // `gh pr checkout` leaves this for a fork's branch.
        let merge = repo.config(&format!("branch.{branch}.merge")).unwrap_or_default();
        return pull_in_ref(&merge)
            .map_or(Ok(ChangeId::Branch(branch)), |digits| number(digits).map(ChangeId::Pr))
            .map(Some);
    }
    // A CI job has the trial merge checked out, which is no change's head.
    let job = environment::variable("GITHUB_ACTIONS").and(environment::variable("GITHUB_REF"));
    if let Some(digits) = job.as_deref().and_then(pull_in_ref) {
        return number(digits).map(|number| Some(ChangeId::Pr(number)));
    }
    let head = repo.resolve("HEAD")?;
    let open = Store::new(repo).list()?.into_iter().flatten();
    let mut at_head = open.filter(|ledger| head.is_some() && ledger.head() == head.as_ref());
    Ok(at_head.next().filter(|_| at_head.next().is_none()).map(|it| it.change().clone()))
}

fn pull_in_ref(name: &str) -> Option<&str> {
    name.strip_prefix("refs/pull/")?.split_once('/').map(|(digits, _)| digits)
}

pub(crate) fn detached() -> Refusal {
    Refusal::new(
        Code::NoChange,
        "HEAD is detached, and is not the head of exactly one known change",
        "name the change, as in `git gate 12` or `git gate run BRANCH`; `git gate list` shows them",
    )
}
