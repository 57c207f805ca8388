//! A job to try things on, with no repository behind it.

mod commands;
mod diff_check;
mod faults;
mod prompts;
mod replies;
mod sarif;

use std::path::PathBuf;
use std::time::Duration;

use git_gate_core::Result;
use git_gate_core::formats::ReviewResult;
use git_gate_core::id::{ChangeId, CommitId, GateName, RunId};
use git_gate_core::ledger::Hint;
use git_gate_core::policy::{Format, Policy, Reviewer, Route};
use git_gate_repo::diff::Diff;
use git_gate_repo::files;

use crate::{AgentJob, Listener, Material, Repository, Secret};

struct Bench {
    change: ChangeId,
    gate: GateName,
    commit: CommitId,
    run: RunId,
    diff: Diff,
    policy: Policy,
    material: Material,
    worktree: PathBuf,
    old_files: Vec<String>,
    dir: tempfile::TempDir,
}

impl Bench {
    /// A change that adds these files.
    fn adding(added: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let worktree = dir.path().join("work tree");
        let (mut records, mut patches) = (vec![], vec![0]);
        for (path, contents) in added {
            files::write(&worktree.join(path), contents).unwrap();
            records.extend(format!(":000000 100644 0 1 A\0{path}\0").bytes());
            patches.extend(format!("diff --git a/{path} b/{path}\n@@ -0,0 +1 @@\n").bytes());
            for line in contents.as_ref().split(|byte| *byte == b'\n') {
                patches.extend([b"+", line, b"\n"].concat());
            }
        }
        Self {
            change: ChangeId::Branch("topic".parse().unwrap()),
            gate: GateName::code_review(),
            commit: "a".repeat(40).parse().unwrap(),
            run: "run".parse().unwrap(),
            diff: Diff::parse([records, patches].concat()).unwrap(),
            policy: Policy::builtin(),
            material: Material::default(),
            worktree,
            old_files: vec![],
            dir,
        }
    }

    fn add_old_file(&mut self, path: &str, contents: &str) {
        files::write(&self.worktree.join(path), contents).unwrap();
        self.old_files.push(path.to_owned());
    }

    fn job(&self) -> AgentJob<'_> {
        AgentJob {
            change: &self.change,
            gate: &self.gate,
            round: 1,
            head: &self.commit,
            merge_base: &self.commit,
            run: &self.run,
            worktree: &self.worktree,
            scratch: self.dir.path(),
            trusted: self.dir.path(),
            diff: &self.diff,
            head_diff: &self.diff,
            policy: &self.policy,
            material: &self.material,
            paths: &self.old_files,
            brief: "The round's brief.",
            since: None,
            task: "review",
            listener: self,
            repository: self,
        }
    }
}

impl Listener for Bench {
    fn doing(&self, _: &str, _: &str) {}
}

/// The merge base has the same files, so a linter's finding is new only on an added line.
impl Repository for Bench {
    fn paths_in(&self, _: &CommitId) -> Result<Vec<String>> {
        Ok(self.diff.paths().map(str::to_owned).chain(self.old_files.clone()).collect())
    }

    fn read_file(&self, _: &CommitId, _: &str) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    fn base_worktree(&self, _: &GateName) -> Result<PathBuf> {
        Ok(self.worktree.clone())
    }

    fn baselines_dir(&self) -> PathBuf {
        tempfile::tempdir_in(&self.dir).unwrap().keep()
    }

    fn secrets(&self) -> Result<Vec<Secret>> {
        Ok(vec![])
    }

    fn rewrite(&self, _: &Secret) -> Result<Hint> {
        unreachable!("there are no commits")
    }
}

fn by(route: Route) -> Reviewer {
    Reviewer {
        sandbox: Default::default(),
        route,
        timeout: Duration::from_secs(120),
        max_diff_bytes: None,
        result_version: None,
    }
}

fn running(command: &str, format: Format) -> Reviewer {
    by(Route::Run { command: command.to_owned(), format })
}

/// Each finding as `block path:line rule` or `advise path:line rule`.
fn outline(result: &ReviewResult) -> Vec<String> {
    let lines = result.findings.iter().map(|finding| {
        let symbol = finding.key.as_str().rsplit(':').next().unwrap();
        let is_digest = |part: &str| part.len() == 8 && u32::from_str_radix(part, 16).is_ok();
        let rule: Vec<_> = symbol.split('-').take_while(|part| !is_digest(part)).collect();
        let place = finding.location.as_ref();
        let place = place.map_or("-".into(), |at| format!("{}:{}", at.path, at.line.unwrap_or(0)));
        format!("{} {place} {}", if finding.blocks() { "block" } else { "advise" }, rule.join("-"))
    });
    lines.collect()
}

/// Built in parts, so that this source holds no token.
fn token(fill: &str) -> String {
    format!("gh{}_{}", 'p', fill.repeat(36))
}
