//! Multiplies ledgers that the binary wrote, since running it that often would take hours.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use git_gate_core::id::{ChangeId, Digest};
use git_gate_repo::store;
use serde_json::Value;

use crate::support::Checkout;

fn path(repo: &Checkout, branch: &str) -> PathBuf {
    let name = store::name(&ChangeId::Branch(branch.parse().unwrap()));
    repo.dir.join(format!(".git/gate/ledgers/{name}.jsonl"))
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Numbers, chains and seals the lines anew.
fn write(path: &Path, lines: impl IntoIterator<Item = Value>) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    let mut prev = Value::Null;
    for (seq, mut line) in (1..).zip(lines) {
        line.as_object_mut().unwrap().remove("digest");
        (line["seq"], line["prev"]) = (seq.into(), prev);
        let json = line.to_string();
        let body = &json[..json.len() - 1];
        let digest = Digest::of(body);
        writeln!(file, "{body},\"digest\":\"{digest}\"}}").unwrap();
        prev = digest.as_str().into();
    }
    file.flush().unwrap();
}

/// Adds copies of `topic`'s ledger, each with a branch and a made-up commit of its own, up to `count`.
pub fn copy(repo: &Checkout, count: usize) {
    let text = fs::read_to_string(path(repo, "topic")).unwrap();
    let head = repo.git(&["rev-parse", "topic"]);
    for number in 1..count {
        let branch = format!("topic-{number}");
        let copy = text.replace("\"topic\"", &format!("\"{branch}\""));
        let own = format!("{number:040}");
        write(&path(repo, &branch), lines(&copy.replace(&head, &own)));
    }
    fs::remove_dir_all(repo.dir.join(".git/gate/index")).unwrap();
    repo.gate(&["status", "topic-1"]).exits(0);
    // That rebuilds the index.
    repo.gate(&["status", "no-such-branch"]).exits(2);
}

/// Runs two rounds of `topic`, and repeats the second until the ledger has `events` events.
pub fn lengthen(repo: &Checkout, events: usize) {
    let read = || lines(&fs::read_to_string(path(repo, "topic")).unwrap());
    repo.gate(&[]).exits(0);
    let first = read();
    repo.commit("topic.txt", "Another change.\n");
    repo.gate(&[]).exits(0);
    let second = read().split_off(first.len());

    let count =
        |lines: &[Value]| lines.iter().map(|it| it["events"].as_array().unwrap().len()).sum();
    let (opening, each): (usize, usize) = (count(&first), count(&second));
    let last = 1 + (events - opening).div_ceil(each);
    let later = (2..=last).flat_map(|round| second.iter().map(move |line| in_round(line, round)));
    write(&path(repo, "topic"), first.into_iter().chain(later));
    assert_eq!(repo.gate(&["status", "--json"]).exits(0).json()["review_generation"], last);
}

fn in_round(line: &Value, round: usize) -> Value {
    let mut line = line.clone();
    for entry in line["events"].as_array_mut().unwrap() {
        for number in ["/event/number", "/event/record/round"] {
            entry.pointer_mut(number).into_iter().for_each(|it| *it = round.into());
        }
        if let Some(Value::String(token)) = entry.pointer_mut("/event/token") {
            *token = Digest::of(format!("{token}{round}")).as_str()[..token.len()].to_owned();
        }
    }
    line
}
