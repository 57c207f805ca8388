//! Random histories: a landing changes only lines that a reviewer saw, and drops no reviewed edit.

use std::collections::{BTreeMap, BTreeSet};

use super::project;
use crate::support::{Checkout, World, fraction, sized};

/// Each `(file, sign and line)` that a diff changes. Every line of these histories is unique.
fn edits(diff: &str) -> BTreeSet<(String, String)> {
    let (mut file, mut edits) = ("", BTreeSet::new());
    for line in diff.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            file = names.rsplit('/').next().unwrap();
        } else if line.starts_with("+value") || line.starts_with("-value") {
            edits.insert((file.to_owned(), line.to_owned()));
        }
    }
    edits
}

struct History<'w> {
    repo: Checkout<'w>,
    seed: u32,
    draws: u32,
    /// For each branch, the commit after which its work has yet to land, and its parent branch.
    branches: BTreeMap<String, (String, Option<String>)>,
    landings: usize,
}

impl History<'_> {
    fn draw(&mut self, below: usize) -> usize {
        self.draws += 1;
        (fraction((self.seed, self.draws)) * below as f64) as usize % below
    }

    fn pick(&mut self) -> Option<String> {
        let place = self.draw(self.branches.len().max(1));
        self.branches.keys().nth(place).cloned()
    }

    /// Adds, edits or deletes a file, or takes the last commit back.
    fn commit_on(&mut self, branch: &str) {
        let (file, kind) = (format!("f{}.txt", self.draw(6)), self.draw(5));
        let script = match kind {
            0 => "git log -1 --format=%s | grep -q ^Edit && git revert -n HEAD || true".to_owned(),
            1 => format!("rm -f {file}"),
            _ => format!("echo value {} > {file}", self.draws),
        };
        let own = format!("echo value {0} > own{0}.txt", self.draws);
        let commit = format!("git add -A; git commit -qm 'Edit {}'", self.draws);
        self.sh(&format!("git switch -q {branch}; {script}; {own}; {commit}; git switch -q main"));
    }

    fn sh(&self, script: &str) {
        self.repo.run("sh", &["-ec", script]).exits(0);
    }

    fn shown(&self, branch: &str) -> Vec<String> {
        let shown = self.repo.world.read(&format!("shown-{branch}"));
        shown.split_terminator("\n=\n").map(str::to_owned).collect()
    }

    fn land(&mut self, branch: &str) {
        let (repo, seed) = (&self.repo, self.seed);
        let before = repo.git(&["rev-parse", "main"]);
        let landed = repo.gate(&["land", branch]);
        if repo.git(&["rev-parse", "main"]) == before {
            return;
        }
        let changed = edits(&repo.git(&["diff", "--no-renames", &before, "main"]));
        let reviewed = edits(self.shown(branch).last().unwrap());
        assert!(
            changed.is_subset(&reviewed),
            "seed {seed}: {changed:?} was not all shown\n{landed}"
        );
        let (start, parent) = self.branches[branch].clone();
        // Its author's own edits, unless it also lands a parent that was never gated.
        let written = edits(&repo.git(&["diff", "--no-renames", &start, branch]));
        let holds_parent = parent.is_some_and(|it| {
            repo.run("git", &["merge-base", "--is-ancestor", &start, &self.branches[&it].0]).code
                != Some(0)
        });
        for (file, line) in reviewed.iter().chain(written.iter().filter(|_| !holds_parent)) {
            let has =
                repo.run("git", &["show", &format!("main:{file}")]).stdout.trim() == &line[1..];
            assert_eq!(
                has,
                line.starts_with('+'),
                "seed {seed}: {line} in {file} was dropped\n{landed}"
            );
        }
        // It has also landed the commits that it shares with other branches.
        for (other, (start, _)) in &mut self.branches {
            let shared = repo.git(&["merge-base", other, branch]);
            if repo.run("git", &["merge-base", "--is-ancestor", start, &shared]).code == Some(0) {
                *start = shared;
            }
        }
        self.branches.insert(branch.to_owned(), (repo.git(&["rev-parse", branch]), None));
        self.landings += 1;
    }

    fn step(&mut self) {
        match (self.draw(8), self.pick()) {
            (0 | 1, Some(branch)) => self.commit_on(&branch),
            (2, Some(branch)) => _ = self.repo.gate(&["run", &branch]),
            (3..=5, Some(branch)) => self.land(&branch),
            (6, Some(_)) => self.commit_on("main"),
            (_, parent) => {
                let (name, from) =
                    (format!("b{}", self.draws), parent.as_deref().unwrap_or("main"));
                self.repo.git(&["branch", &name, from]);
                let start = self.repo.git(&["rev-parse", from]);
                self.branches.insert(name.clone(), (start, parent));
                self.commit_on(&name);
            }
        }
    }
}

#[test]
fn every_landed_line_was_reviewed_and_every_reviewed_edit_lands() {
    let mut landings = 0;
    for seed in 0..sized(6, 120) {
        let (world, method) = (World::new(), ["merge", "squash", "rebase"][seed as usize % 3]);
        let repo = project(&world, &format!("merge_to_integration: {method}"), &[]);
        let save = r#"{ cat "$GIT_GATE_DIFF"; echo =; } >> "$WORLD/shown-$GIT_GATE_CHANGE""#;
        world.write("before-code-review", save);
        let mut history = History { repo, seed, draws: 0, branches: BTreeMap::new(), landings: 0 };
        (0..30).for_each(|_| history.step());
        landings += history.landings;
    }
    assert!(landings >= 12, "only {landings} landings were checked");
}
