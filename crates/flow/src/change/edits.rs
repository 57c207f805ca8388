//! Reads what was done to a change's checks between two of its heads, or by the change as a whole.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::id::{CommitId, TreeId};
use git_gate_core::ledger::{AuthorsEdit, EditedTest, Ledger};
use git_gate_core::policy::VerifyOn;
use git_gate_core::repair::{Edit, Editor, Edits, FileEdit, Owed, RedCheck, may_hold_tests};
use git_gate_core::{Result, text};
use git_gate_repo::{Repo, files};
use git_gate_review::{brief, redact};

use super::{Change, CommitRange};
use crate::Project;

/// The most characters of a diff of tests that a ledger keeps.
const DIFF: usize = 20_000;

/// The most removed tests that a ledger names.
const MOST_REMOVED: usize = 200;

pub(crate) fn read(repo: &Repo, commit: &CommitId, path: &str) -> Result<Option<String>> {
    Ok(repo.read_file(commit, path)?.map(|it| String::from_utf8_lossy(&it).into_owned()))
}

/// The question may read other files of `commit`. One that cannot be read must not count as missing.
fn ask_about<T>(
    repo: &Repo,
    commit: &CommitId,
    files: &[FileEdit],
    question: impl FnOnce(Edits) -> T,
) -> Result<T> {
    let failed = Cell::new(None);
    let other = |path: &str| read(repo, commit, path).map_err(|it| failed.set(Some(it))).ok()?;
    let answer = question(Edits::new(files, &other));
    failed.take().map_or(Ok(answer), Err)
}

/// One file's edit that calls for something.
pub(crate) struct Weakening {
    pub test: EditedTest,
    pub edit: Edit,
}

impl CommitRange {
    /// The base's commit that the head has, with no false conflict in a merge of it.
    pub(crate) fn merged_base(&self, repo: &Repo) -> Result<CommitId> {
        match repo.merge_base(&self.base_tip, &self.head)?.filter(|_| !self.is_stacked()) {
            Some(base) => self.base_to_merge(repo, &base),
            None => Ok(self.merge_base.clone()),
        }
    }

    /// `before` with all that this head has taken from the base, so that those edits never count.
    /// A file that conflicts has the lines of both sides.
    fn as_it_would_be(&self, repo: &Repo, before: &CommitId) -> Result<CommitId> {
        let base = self.merged_base(repo)?;
        let merge = repo.remerge(before, &base)?;
        if merge.conflicts.is_empty() {
            return Ok(merge.commit);
        }
        let files = merge.conflicts.keys().map(|path| (path.as_str(), before)).collect();
        repo.scratch_commit(
            &repo.with_files_from(&repo.tree_of(&merge.commit)?, &files, &base)?,
            &[],
        )
    }

    /// What the edits from `before` to this head call for, and their diff.
    pub(crate) fn weakenings(
        &self,
        Project { repo, policy, .. }: &Project,
        (before, editor): (&CommitId, Editor),
        red: &BTreeSet<RedCheck>,
    ) -> Result<(Vec<Weakening>, String)> {
        let start = self.as_it_would_be(repo, before)?;
        let diff = repo.diff(&start, &self.head)?;
        let paths = diff.paths().filter(|path| FileEdit::matters(path, policy));
        let files = versions(repo, paths, [&start, &self.head, &self.merge_base])?;
        let can_run = |gate: &_| policy.exit_command(gate).is_some();
        let tools = red
            .iter()
            .filter_map(|it| if let RedCheck::Tool(gate) = it { Some(gate) } else { None });
        let tools: Vec<_> = tools.filter(|it| can_run(it)).cloned().collect();
        let weakening = |(path, edit, is_the_bases): (&str, Edit, bool)| {
            let owed = edit.owed((editor, is_the_bases), red, can_run);
            let test = EditedTest {
                by_author: editor == Editor::Author,
                cannot_run: owed == Owed::Decision,
                tools: tools.clone(),
                ..EditedTest::new(path, before)
            };
            (owed != Owed::Nothing).then_some(Weakening { test, edit })
        };
        let found: Vec<_> = ask_about(repo, &self.head, &files, |edits| {
            edits.that_may_weaken(policy).into_iter().filter_map(weakening).collect()
        })?;
        let shown = diff
            .files()
            .filter(|file| file.paths().any(|path| found.iter().any(|it| it.test.path == path)));
        let patch: Vec<u8> = shown.flat_map(|file| file.patch).copied().collect();
        Ok((found, shown_diff(&patch)))
    }

    /// What someone other than the implementer has done to the base's checks since the red head.
    pub(super) fn authors_edit(
        &self,
        project: &Project,
        ledger: &Ledger,
    ) -> Result<Option<AuthorsEdit>> {
        let is_by_author =
            !ledger.red().is_empty() && ledger.attempts.that_made(&self.head).is_none();
        let red = ledger.head().filter(|red| is_by_author && **red != self.head);
        let Some(red) = red.filter(|it| project.repo.has_commit(it) == Ok(true)) else {
            return Ok(None);
        };
        // The round's head stays while a move starts no new round, and the implementer's is later.
        let repairs = ledger.attempts.all.iter().filter(|it| it.round == ledger.round.number);
        let mut repairs = repairs.filter_map(|it| Some(&it.work()?.head));
        let red =
            repairs.rfind(|it| project.repo.contains(&self.head, it) == Ok(true)).unwrap_or(red);
        let (found, diff) = self.weakenings(project, (red, Editor::Author), ledger.red())?;
        let tests: Vec<_> = found.into_iter().map(|it| it.test).collect();
        Ok((!tests.is_empty()).then(|| AuthorsEdit {
            tests,
            failure: failure(&project.repo, ledger),
            diff,
        }))
    }

    /// The base's tests that the change deletes or skips.
    pub(super) fn find_removed_tests(
        &self,
        repo: &Repo,
        landing: Option<&TreeId>,
    ) -> Result<Vec<String>> {
        let paths =
            self.diff(repo)?.paths().filter(|path| may_hold_tests(path, &self.resolver.test_paths));
        let paths: Vec<_> = paths.collect();
        let (from, to) = match landing {
            _ if paths.is_empty() => return Ok(Vec::new()),
            Some(tree) => (&self.base_tip, &repo.scratch_commit(tree, &[])?),
            None => (&self.merge_base, &self.head),
        };
        let files = versions(repo, paths.into_iter(), [from, to, from])?;
        let removed =
            ask_about(repo, to, &files, |edits| edits.removed_tests(&self.resolver.test_paths))?;
        Ok(removed
            .iter()
            .take(MOST_REMOVED)
            .map(|it| text::clip(&text::line(&redact(it)), 200))
            .collect())
    }
}

impl Change<'_> {
    /// `tree` with each set of old versions. `None` if one cannot be run, or if this clone lacks a
    /// commit that holds one.
    pub(crate) fn with_old_tests(&self, tree: &TreeId) -> Result<Option<Vec<TreeId>>> {
        let (project, repo, range) = (&self.project, &self.project.repo, &self.range);
        let mut still_edited = BTreeMap::new();
        for test in self.ledger.guarded_tests() {
            if !repo.has_commit(&test.before)? {
                return Ok(None);
            } else if test.cannot_run && !still_edited.contains_key(&test.before) {
                let (found, _) = range.weakenings(
                    project,
                    (&test.before, Editor::Author),
                    &[RedCheck::Ci].into(),
                )?;
                still_edited.insert(&test.before, found);
            }
            // Its author may have put it back since.
            if test.cannot_run
                && still_edited[&test.before].iter().any(|it| it.test.path == test.path)
            {
                return Ok(None);
            }
        }
        let base = match project.policy.verify_on {
            VerifyOn::Merge => &range.base_tip,
            VerifyOn::Head => &range.merge_base,
        };
        let restore = |files| repo.with_files_from(tree, files, &range.base_to_merge(repo, base)?);
        self.ledger.old_versions().iter().map(restore).collect::<Result<_>>().map(Some)
    }
}

pub(crate) fn shown_diff(patch: &[u8]) -> String {
    text::clip_lines(&redact(&String::from_utf8_lossy(patch)), DIFF)
}

fn versions<'a>(
    repo: &Repo,
    paths: impl Iterator<Item = &'a str>,
    commits: [&CommitId; 3],
) -> Result<Vec<FileEdit>> {
    let file = |path: &str| {
        // Two binary fixtures must not read alike.
        let [before, after, on_base] = commits.map(|commit| {
            let text = |bytes| {
                String::from_utf8(bytes).unwrap_or_else(|it| {
                    it.as_bytes().iter().map(|byte| char::from(*byte)).collect()
                })
            };
            repo.read_file(commit, path).map(|bytes| bytes.map(text))
        });
        Ok(FileEdit { path: path.to_owned(), before: before?, after: after?, on_base: on_base? })
    };
    BTreeSet::from_iter(paths).into_iter().map(file).collect()
}

/// What had failed, with the part of its output that says why.
fn failure(repo: &Repo, ledger: &Ledger) -> String {
    let one = |check: &RedCheck| match check {
        RedCheck::Verification(name) => {
            let log = ledger.last_failure(name).and_then(|run| run.log.as_ref());
            let log = log.and_then(|log| files::tail(&repo.gate_dir().join(log), 1 << 20).ok());
            format!("The verification {name} failed.\n{}", brief::excerpt(&log.unwrap_or_default()))
        }
        RedCheck::Tool(gate) => {
            let findings =
                ledger.blockers().filter(|it| it.gate == gate).flat_map(|it| &it.claim.findings);
            let said: String =
                findings.map(|it| format!("{}\n{}\n", it.title, it.explanation)).collect();
            format!("The gate {gate} failed.\n{}", brief::excerpt(&said))
        }
        RedCheck::Ci => "CI failed.\n".to_owned(),
    };
    text::clip_lines(&ledger.red().iter().map(one).collect::<String>(), DIFF)
}
