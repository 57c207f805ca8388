//! Reads every ledger, open or ended, for `git gate stats`.

use std::time::Duration;

use git_gate_core::Result;
use git_gate_core::stats::{Counter, Stats};
use git_gate_repo::environment;
use git_gate_repo::store::Store;

use crate::Request;

/// With `since`, of the changes on which anything has happened in that time.
pub fn stats(request: &Request<'_>, since: Option<Duration>) -> Result<Stats> {
    let from = since.and_then(|since| environment::now().checked_sub(since).ok());
    let mut counter = Counter::default();
    for read in Store::new(&request.repo()?).all_with_entries()? {
        match read {
            Ok((ledger, _)) if from.is_some_and(|from| ledger.updated < from) => {}
            Ok((ledger, entries)) => counter.add(&ledger, &entries),
            Err(unreadable) => request.console.note(&format!("left out: {unreadable}")),
        }
    }
    Ok(counter.finish())
}
