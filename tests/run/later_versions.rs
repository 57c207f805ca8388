//! A repository that a later version of the gate shares.

use std::fs;

use git_gate_core::id::Digest;
use serde_json::{Value, json};

use super::CODE;
use crate::support::Checkout;
use crate::support::World;

/// Appends an entry to the only open ledger, sealed as the gate would seal it.
fn append(repo: &Checkout<'_>, entry: &Value) {
    let path =
        fs::read_dir(repo.dir.join(".git/gate/ledgers")).unwrap().next().unwrap().unwrap().path();
    let text = fs::read_to_string(&path).unwrap();
    let last: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    let seq = last["seq"].as_u64().unwrap() + 1;
    let line = json!({"seq": seq, "time": last["time"], "actor": "x", "prev": last["digest"], "events": [entry]}).to_string();
    let body = line.strip_suffix('}').unwrap();
    fs::write(path, format!("{text}{body},\"digest\":\"{}\"}}\n", Digest::of(body))).unwrap();
}

#[test]
fn an_unknown_event_stops_only_its_own_change() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    append(&repo, &json!({"event": {"type": "from-the-future"}, "to": "review"}));
    repo.gate(&["--merge"]).exits(2).says("upgrade git-gate");

    repo.git(&["switch", "--quiet", "--create", "other", "main"]);
    repo.commit("other.txt", "other\n");
    repo.gate(&["--merge"]).exits(0);
    repo.gate(&["gc"]).exits(0);
    assert_eq!(repo.git(&["for-each-ref", "refs/gate/keep"]).lines().count(), 1);
}

#[test]
fn an_unknown_event_that_is_marked_optional_is_skipped() {
    let world = World::new();
    let repo = world.criticised(CODE, "");
    repo.gate(&[]).exits(0);
    append(
        &repo,
        &json!({"event": {"type": "from-the-future"}, "to": "gates-clear", "optional": true}),
    );
    repo.gate(&["--merge"]).exits(0);
}
