//! Whether an agent may merge a pull request with the forge's own client.

use std::path::Path;

use git_gate_core::id::ChangeId;
use git_gate_core::{Refusal, Result};
use git_gate_repo::environment;
use git_gate_repo::remote::Address;

use crate::guard::check_marker_is_enough;
use crate::guard::intent::Merge;
use crate::{Site, naming};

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

pub fn check(merge: &Merge, site: Site, config: Option<&Path>) -> Result<()> {
    check_repository(merge, &site)?;
    let change = naming::resolve(&site.repo, merge.pull.as_deref())?;
    let by_the_gate = format!("{} --merge", change.run_command());
    if let Some(option) = merge.bypass {
        let message =
            format!("{option} merges later, or past the forge's rules, which no marker covers");
        return Err(Refusal::new("merge-bypass", message, by_the_gate));
    }
    let ledger = site.store.find(&change)?;
    let Some(marker) = ledger.as_ref().and_then(|ledger| ledger.marker.as_ref()) else {
        let state =
            ledger.map_or("has not been reviewed".into(), |it| format!("is in {}", it.state));
        let message = format!("{change} has no green marker: it {state}");
        return Err(Refusal::new("not-green", message, by_the_gate));
    };
    let site = Site::fetch(site.repo, config)?;
    check_marker_is_enough(&site, &marker.base, &change.word())?;
    if merge.squash && site.policy.terms(&marker.base).squash_forbidden {
        let message = "the policy's merge_guard has block_squash";
        return Err(Refusal::new("merge-forbidden", message, by_the_gate));
    }
    let number = ledger.as_ref().map(|it| it.change()).and_then(ChangeId::pr);
    let pull = number.map(|number| site.forge()?.pull(number)).transpose()?;
    site.fetch_base(&marker.base)?;
    let live = pull.is_some_and(|pull| {
        pull.head == marker.head
            && pull.branch_tip.is_none_or(|tip| tip == marker.head)
            && pull.base == marker.base
    });
    if live
        && site.tip(&marker.base)?.as_ref() == Some(&marker.base_tip)
        && marker.is_fresh(&site.policy, environment::now())
    {
        return Ok(());
    }
    Err(Refusal::new("not-green", format!("the green marker of {change} is stale"), by_the_gate))
}

/// The marker of our pull request 12 says nothing of another repository's.
fn check_repository(merge: &Merge, site: &Site) -> Result<()> {
    let is_ours = |named: &Address| {
        site.location.as_ref().is_some_and(|ours| {
            named.is_of(&ours.slug()) && (named.host.is_empty() || named.host == ours.host)
        })
    };
    let ours = site.remote.as_ref().map(|remote| &remote.0);
    let other = repository(merge).filter(|named| !is_ours(named)).map(|named| named.path);
    let Some(other) = other.or(merge.remote.clone().filter(|name| Some(name) != ours)) else {
        return Ok(());
    };
    Err(Refusal::new(
        "other-repository",
        format!("it is in {other}, and the ledgers here are of another repository"),
        format!("run it in a clone of {other}"),
    ))
}
