//! A seeded night on a protected repository, with lag, faults and a teammate who merges.

use serde_json::json;

use super::{add_pull, only_rebases, protected};
use crate::land::outcomes;
use crate::support::{World, fraction, sized};

#[test]
#[ignore = "needs gh"]
fn all_that_can_land_lands_and_nothing_else_does() {
    for seed in 0..sized(1, 6) {
        let world = World::new();
        let settings = [json!({}), json!({ "mergeCommitAllowed": false }), only_rebases()];
        let state = json!({
            "seed": seed, "faults": 0.08, "settings": settings[seed % 3],
            "protection": { "shown": "reader", "strict": true, "checks": ["build", "git-gate"] },
            "workflows": [{ "name": "build", "bases": ["main"], "late": 1, "seconds": 1 }, { "name": "title", "on_edit": true }],
            "lag": { "status": 2, "push": 2, "update": 2, "merge": 3, "state": 2 },
        });
        let (github, repo) =
            protected(&world, "publish_status: true", &["a", "bad", "left", "red"], state);
        add_pull(&github, &repo, ("child", "a"), "child.txt", "advisory code-review name\n");
        add_pull(&github, &repo, ("flawed", "main"), "flawed.txt", "blocking code-review total\n");
        add_pull(&github, &repo, ("right", "main"), "right.txt", "fine\n");
        for (number, name) in [(8, "theirs"), (9, "theirs-too")] {
            add_pull(&github, &repo, (name, "main"), &format!("{name}.txt"), "fine\n");
            let skip = 15 + (fraction((seed, name)) * 45.0) as u32;
            github.trigger(json!({ "on": "", "skip": skip, "merge": number }));
        }

        let landed = repo.gate_json("land 1 2 3 4 5 6 7 --wait=10m", 1);
        // `left` and `right` pass alone and fail together.
        let ends = |left, right| {
            format!("1:merged 2:blocked 3:{left} 4:blocked 5:merged 6:blocked 7:{right}")
        };
        let either = [ends("merged", "blocked"), ends("blocked", "merged")];
        assert!(either.contains(&outcomes(&landed)), "seed {seed}: {landed:#}");
        assert_eq!(github.edit(|it| it["repeats"].clone()), json!(null), "seed {seed}");
        assert_eq!(world.take_calls().len(), 7, "seed {seed}: a review is paid twice");
        for number in 1..=7 {
            let Some(commit) = github.pr(number)["mergeCommit"]["oid"].as_str().map(str::to_owned)
            else {
                continue;
            };
            let tree = github.origin.git(&["rev-parse", &format!("{commit}^{{tree}}")]);
            assert!(world.read("tested").contains(&tree), "seed {seed}: {number} landed untested");
        }
        assert_eq!(github.origin.git(&["ls-tree", "main", "bad.txt", "red.txt", "flawed.txt"]), "");
    }
}
