//! `list`, with fifty changes.

use crate::support::World;
use crate::table;
use crate::timing::{medians, time};
use crate::{POLICY, start_change};

const CHANGES: usize = 50;

pub fn fifty_changes(world: &World) {
    let repo = world.repo();
    start_change(&repo, POLICY);
    repo.gate(&[]).exits(0);
    for number in 1..CHANGES {
        repo.git(&["switch", "--quiet", "--create", &format!("topic-{number}"), "main"]);
        repo.commit(&format!("topic-{number}.txt"), "A change.\n");
        repo.gate(&[]).exits(0);
        if number % 5 == 0 {
            repo.commit("more.txt", "Not reviewed.\n");
        }
    }
    repo.commit_on_main("topic.txt", "A conflict.\n");
    assert_eq!(repo.gate_json("list", 0)["changes"].as_array().unwrap().len(), CHANGES);
    let branches = || time(&repo, "git", &["branch", "-vv"]);
    let [list, git] = medians(101, [&|| time(&repo, "git-gate", &["list"]), &branches]);
    table::ratio(("`list`, 50 changes, warm", list), ("`git branch -vv`", git));
}
