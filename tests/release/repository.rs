//! A repository and its remote as the release left them, with a change in each state.

use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::id::Digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{dated_world, frozen, world_of_release};
use crate::support::{Checkout, World};

const POLICY: &str = "green_max_age: 30d\nsetup: ['true']\n\
                      verification: [{name: test, run: echo test >> $WORLD/calls}]";

/// A signed commit does not survive `git fast-export`, so the objects are kept one by one.
#[derive(Serialize, Deserialize)]
struct Saved {
    /// For each id, the object's type and what `git cat-file -p` prints.
    objects: BTreeMap<String, (String, String)>,
    /// For `repo` and `origin`, each ref's commit.
    refs: BTreeMap<String, BTreeMap<String, String>>,
    /// The files under `.git/gate`.
    files: BTreeMap<String, String>,
}

fn write_with_release() -> String {
    let world = world_of_release();
    world.at("origin").git(&["init", "--quiet", "--bare"]);
    let repo = world.criticised(&["code-review"], POLICY);
    repo.commit_on_main(".orchestration/allowed_signers", &repo.sign_as("dev"));
    repo.git(&["remote", "add", "origin", "../origin"]);
    repo.git(&["push", "--quiet", "origin", "main"]);
    for branch in ["clear", "blocked", "dismissed", "escalated"] {
        repo.git(&["switch", "--quiet", "--create", branch, "main"]);
        let is_clear = branch == "clear";
        let text = if is_clear { "fine\n" } else { "blocking code-review total\n" };
        repo.commit(&format!("{branch}.py"), text);
        repo.push();
        repo.gate_json("run", if is_clear { 0 } else { 1 });
    }
    repo.gate_json("escalate escalated --reason unsure", 0);
    repo.gate_json("dismiss dismissed --key dismissed.py:total --reason intended --yes", 0);
    repo.gate_json("run dismissed", 0);
    repo.gate(&["sync", "dismissed"]).exits(0).says("signed clearance");
    repo.gate_json("sync blocked", 0);

    let listed = repo.git(&["rev-list", "--all", "--objects", "--no-object-names"]);
    let object = |id: &str| {
        let text = repo.run("git", &["cat-file", "-p", id]).exits(0).stdout;
        (id.to_owned(), (repo.git(&["cat-file", "-t", id]), text))
    };
    let refs_of = |folder: &str| {
        let shown = world.at(folder).git(&["show-ref"]);
        let pairs = shown.lines().map(|line| line.split_once(' ').unwrap());
        (folder.to_owned(), pairs.map(|(id, name)| (name.to_owned(), id.to_owned())).collect())
    };
    let found = world.at("repo/.git/gate").run("find", &[".", "-type", "f"]).exits(0).stdout;
    let file = |name: &str| (name[2..].to_owned(), world.read(&format!("repo/.git/gate/{name}")));
    let saved = Saved {
        objects: listed.lines().map(object).collect(),
        refs: ["repo", "origin"].map(refs_of).into(),
        files: found
            .lines()
            .filter(|name| !name.ends_with(".lock") && !name.starts_with("./locks"))
            .map(file)
            .collect(),
    };
    serde_json::to_string_pretty(&saved).unwrap() + "\n"
}

fn saved() -> Saved {
    serde_json::from_str(&frozen("repository.json", write_with_release)).unwrap()
}

fn restore(world: &World, saved: Saved) -> Checkout<'_> {
    world.install_critic();
    let (repo, origin) = (world.at("repo"), world.at("origin"));
    repo.git(&["init", "--quiet"]);
    repo.git(&["remote", "add", "origin", "../origin"]);
    origin.git(&["init", "--quiet", "--bare"]);
    for (id, (kind, text)) in &saved.objects {
        let file = std::fs::File::open(world.write("object", text)).unwrap();
        let args: &[&str] = match kind.as_str() {
            "tree" => &["mktree", "--missing"],
            _ => &["hash-object", "-w", "--stdin", "-t", kind],
        };
        let written = repo.command("git", args).stdin(file).output().unwrap();
        assert_eq!(written.stdout, format!("{id}\n").as_bytes());
    }
    world.at("").run("cp", &["-R", "repo/.git/objects", "origin"]).exits(0);
    for (folder, refs) in &saved.refs {
        for (name, id) in refs {
            world.at(folder).git(&["update-ref", name, id]);
        }
    }
    repo.git(&["reset", "--quiet", "--hard"]);
    for (name, text) in &saved.files {
        repo.write(&format!(".git/gate/{name}"), text);
    }
    repo
}

#[test]
fn its_verdicts_and_decisions_count_and_nothing_runs_again() {
    let world = dated_world();
    let repo = restore(&world, saved());
    let listed = repo.gate_json("list", 0);
    let branches = listed["changes"].as_array().unwrap().iter().map(|it| it["branch"].as_str());
    let expected = ["blocked", "clear", "dismissed", "escalated"].map(Some);
    assert_eq!(branches.collect::<BTreeSet<_>>(), expected.into());

    assert_eq!(repo.gate_json("run blocked", 1)["open_blocking"], json!(["blocked.py:total"]));
    assert_eq!(repo.gate_json("run escalated", 4)["state"], "escalate-human");
    repo.gate(&["run", "dismissed"]).exits(0).says("intended");
    repo.gate_json("run clear --merge", 0);
    assert_eq!(repo.git(&["show", "main:clear.py"]), "fine");
    repo.gate_json("gc", 0);
    assert_eq!(world.take_calls(), [""; 0]);

    repo.git(&["switch", "--quiet", "blocked"]);
    repo.commit("blocked.py", "fixed\n");
    assert_eq!(repo.gate_json("run", 0)["fix_cycles"], 1);
    assert_eq!(world.take_calls(), ["code-review", "test"]);
}

/// A marker expires, so this gives the one on a ledger's last line the time `now`, and seals that
/// line again as the release would.
fn with_marker_time(ledger: &str, now: &str) -> String {
    let (earlier, last) = ledger.trim_end().rsplit_once('\n').unwrap();
    let line: serde_json::Value = serde_json::from_str(last).unwrap();
    let recorded = line["events"][0]["event"]["marker"]["time"].as_str().unwrap();
    let body = last.rsplit_once(",\"digest\":").unwrap().0.replace(recorded, now);
    format!("{earlier}\n{body},\"digest\":\"{}\"}}\n", Digest::of(&body).as_str())
}

#[test]
fn its_green_marker_allows_a_merge() {
    let mut saved = saved();
    let mut files = saved.files.iter_mut();
    let (_, ledger) = files.find(|(name, _)| name.starts_with("ledgers/branch-clear")).unwrap();
    let now = humantime::format_rfc3339(std::time::SystemTime::now()).to_string();
    *ledger = with_marker_time(ledger, &now);

    let world = dated_world();
    let repo = restore(&world, saved);
    repo.gate_json("green assert clear", 0);
    repo.gate_json("merge clear", 0);
    assert_eq!(repo.git(&["show", "main:clear.py"]), "fine");
    assert_eq!(world.take_calls(), [""; 0]);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn its_signed_clearance_and_its_blockers_reach_a_fresh_clone() {
    let world = dated_world();
    world.link_program("ssh-keygen");
    restore(&world, saved());
    let fresh = world.at("fresh");
    fresh.git(&["clone", "--quiet", "../origin", "."]);
    for (branch, exit) in [("blocked", 1), ("dismissed", 0)] {
        fresh.git(&["switch", "--quiet", branch]);
        fresh.gate_json("sync", 0);
        fresh.gate_json("check --review-only", exit);
    }
    fresh.gate_json("run", 0);
    assert_eq!(world.take_calls(), [""; 0]);
}
