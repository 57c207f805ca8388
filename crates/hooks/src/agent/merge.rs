//! Whether an agent may merge a pull request with the forge's own client.

use std::path::Path;

use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::remote::Address;

use crate::check_marker_is_enough;
use crate::intent::Merge;
use git_gate_flow::change::{Access, Change};
use git_gate_flow::commands::green;
use git_gate_flow::{Project, Request, Silent, naming};

/// The repository that the merge names. Its host is empty if it names none.
pub fn repository(merge: &Merge) -> Option<Address> {
    let url = merge.pull.as_deref().filter(|pull| pull.contains("://"));
    let url = url.map(|url| url.rsplit_once("/pull").map_or(url, |(repository, _)| repository));
    let named = url.or(merge.repository.as_deref())?;
    let whole = match named.matches('/').count() {
        _ if named.contains(':') => Address::parse(named),
        2 => Address::parse(&format!("https://{named}")),
        _ => None,
    };
    whole.or_else(|| {
        Some(Address { host: String::new(), port: None, is_web: true, path: named.to_owned() })
    })
}

pub fn check(merge: &Merge, project: Project, config: Option<&Path>) -> Result<()> {
    check_repository(merge, &project)?;
    let change = naming::resolve(&project.repo, merge.pull.as_deref())?;
    let by_the_gate = format!("{} --merge", change.run_command());
    if let Some(option) = merge.bypass {
        let message =
            format!("{option} merges later, or past the forge's rules, which no marker covers");
        return Err(Refusal::new(Code::MergeBypass, message, by_the_gate));
    }
    // The usual refusal need not wait for the forge.
    let ledger = project.store.find(&change)?;
    if ledger.as_ref().is_none_or(|ledger| ledger.marker.is_none()) {
        let state =
            ledger.map_or("has not been reviewed".into(), |it| format!("is in {}", it.state));
        let message = format!("{change} has no green marker: it {state}");
        return Err(Refusal::new(Code::NotGreen, message, by_the_gate));
    }

    let request = Request {
        config: config.map(Path::to_owned),
        change: merge.pull.clone(),
        ..Request::new(project.repo.top().to_owned(), &Silent)
    };
    let live = Change::load(&request, Access::Look)?.live()?;
    if live.pull.is_none() {
        let message = format!("the gate knows of no pull request for {change}");
        return Err(Refusal::new(Code::NotGreen, message, by_the_gate));
    }
    green::assert_marked(&live)?;
    check_marker_is_enough(&live.terms()?, merge.squash, &change.word())?;
    if live.edits_policy()? {
        let message =
            format!("{change} edits the policy's folder, so it lands only when a person names it");
        return Err(Refusal::new(
            Code::PersonOnly,
            message,
            format!("ask your user to run: {}", change.land_command()),
        ));
    }
    // Where the forge holds it back, its client would turn on auto-merge, or use an admin's rights.
    live.forge_obstacle().map_or(Ok(()), |obstacle| {
        let hint = format!("let the gate wait for it: {} --wait", change.land_command());
        Err(Refusal::new(
            Code::MergeHeld,
            format!("it is green, but {}", obstacle.describe()),
            hint,
        ))
    })
}

/// The marker of our pull request 12 says nothing of another repository's.
fn check_repository(merge: &Merge, project: &Project) -> Result<()> {
    let is_ours = |named: &Address| {
        project.location.as_ref().is_some_and(|ours| {
            named.is_of(&ours.slug()) && (named.host.is_empty() || named.host == ours.host)
        })
    };
    let ours = project.remote.as_ref().map(|remote| &remote.0);
    let other = repository(merge).filter(|named| !is_ours(named)).map(|named| named.path);
    let Some(other) = other.or(merge.remote.clone().filter(|name| Some(name) != ours)) else {
        return Ok(());
    };
    Err(Refusal::new(
        Code::OtherRepository,
        format!("it is in {other}, and the ledgers here are of another repository"),
        format!("run it in a clone of {other}"),
    ))
}
