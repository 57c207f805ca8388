//! Finds where an advisory's code is on the tip of its base, if it is still there.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use git_gate_core::advisories::{Landing, OpenAdvisory, Raised};
use git_gate_core::anchor::{Anchor, Position};
use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::key::{Key, normalise_path};
use git_gate_core::{Result, text};
use git_gate_repo::Repo;
use git_gate_repo::landed::{KnownMerge, Owner};
use serde::{Deserialize, Serialize};

use crate::Project;

/// By advisory. A search starts several processes, so its result is kept.
pub(super) type Searches = BTreeMap<String, Search>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Search {
    /// The key names no file of what was reviewed.
    NoFile,
    /// `now` is `None` if the code was found in no other file. That holds only for this `tip`.
    File { reviewed: String, now: Option<String>, tip: CommitId },
}

/// A commit, and its paths by their spelling in a key.
struct Files {
    commit: CommitId,
    paths: BTreeMap<String, String>,
}

pub(super) struct Locator<'a> {
    project: &'a Project,
    pub searches: Searches,
    searches_left: usize,
    tips: BTreeMap<BranchName, Rc<Files>>,
    reverted: BTreeMap<CommitId, bool>,
}

impl<'a> Locator<'a> {
    pub fn new(project: &'a Project, searches: Searches, searches_left: usize) -> Self {
        Self { project, searches, searches_left, tips: BTreeMap::new(), reverted: BTreeMap::new() }
    }

    /// It reads no file, and so is quick enough for every advisory there is.
    pub fn may_be_in(
        &mut self,
        landing: &Landing,
        raised: &Raised,
        paths: &BTreeSet<&str>,
    ) -> Result<bool> {
        let (tip, may_search) = (self.tip(landing)?, self.searches_left > 0);
        let named = tip.named_by(raised);
        let may_be = |path: Option<&String>| match path.filter(|it| tip.has(it)) {
            Some(path) => paths.contains(path.as_str()),
            None => may_search,
        };
        Ok(match self.searches.get(&name(landing, raised)) {
            Some(Search::File { now, tip: searched, .. }) if *searched == tip.commit => {
                now.as_deref().is_some_and(|it| paths.contains(it))
            }
            Some(Search::NoFile) if named.is_none() => false,
            Some(Search::File { now, .. }) => {
                may_be(now.as_ref()) || named.is_some_and(|it| paths.contains(it.as_str()))
            }
            _ => may_be(named),
        })
    }

    /// `None` if its code is gone, or its landing was reverted.
    pub fn find(&mut self, landing: &Landing, raised: &Raised) -> Result<Option<OpenAdvisory>> {
        let tip = self.tip(landing)?;
        let Some((path, position)) = self.place(landing, raised, &tip)? else { return Ok(None) };
        let line = if let Position::Line(line) = position { Some(line) } else { None };
        Ok((!self.is_reverted(landing, &tip)).then(|| landing.open(raised, path, line)))
    }

    fn place(
        &mut self,
        landing: &Landing,
        raised: &Raised,
        tip: &Files,
    ) -> Result<Option<(Option<String>, Position)>> {
        let (repo, name, finding) = (&self.project.repo, name(landing, raised), &raised.finding);
        // After a squash, git may have dropped the head that was reviewed.
        let mut commits = [&raised.head, &landing.commit].into_iter();
        let commit = commits.find(|it| repo.has_commit(it) == Ok(true)).unwrap_or(&tip.commit);
        let known = self.searches.get(&name).cloned();
        let reviewed = match (&known, tip.named_by(raised)) {
            (_, Some(path)) | (Some(Search::File { reviewed: path, .. }), None) => path.clone(),
            (Some(Search::NoFile), None) => return Ok(Some((None, Position::WholeFile))),
            (None, None) => {
                self.searches_left = self.searches_left.saturating_sub(1);
                let files = Files::of(repo, commit)?;
                let Some(path) = files.named_by(raised).or(files.ending_like(&finding.key)) else {
                    self.searches.insert(name, Search::NoFile);
                    return Ok(Some((None, Position::WholeFile)));
                };
                path.clone()
            }
        };
        let line = finding.location.as_ref().and_then(|it| it.line).or(finding.line);
        let anchor = read(repo, commit, &reviewed).map(|it| Anchor::new(&it, &finding.key, line));
        let anchor = anchor.unwrap_or_default();
        let look =
            |path: &String| Some((path.clone(), anchor.find(&read(repo, &tip.commit, path)?)?));

        if let Some(Search::File { now, tip: searched, .. }) = &known
            && *searched == tip.commit
        {
            return Ok(now.as_ref().and_then(look).map(|(path, position)| (Some(path), position)));
        }
        let mut found = look(&reviewed);
        if found.is_none() {
            let Some(left) = self.searches_left.checked_sub(1) else { return Ok(None) };
            self.searches_left = left;
            let renamed = repo.follow_renames(&tip.commit, &reviewed)?;
            found = renamed.iter().find_map(look);
            if let (None, Some(text)) = (&found, anchor.text()) {
                // It has moved if just one file has gained its line.
                let mut files = repo.files_with(&tip.commit, text)?;
                files.retain(|it| read(repo, commit, it).is_none_or(|it| !it.contains(text)));
                found = files.first().filter(|_| files.len() == 1).and_then(look);
            }
        }
        let now = found.as_ref().map(|it| it.0.clone());
        if now.is_some() && now.as_ref() == tip.named_by(raised) {
            self.searches.remove(&name);
        } else {
            self.searches.insert(name, Search::File { reviewed, now, tip: tip.commit.clone() });
        }
        Ok(found.map(|(path, position)| (Some(path), position)))
    }

    /// Git is asked only if the lines that the landing added to its first files are gone.
    fn is_reverted(&mut self, landing: &Landing, tip: &Files) -> bool {
        let repo = &self.project.repo;
        *self.reverted.entry(landing.commit.clone()).or_insert_with(|| {
            let (start, head) = match repo.has_commit(&landing.head) {
                Ok(true) => (Some(landing.merge_base.clone()), &landing.head),
                _ => (
                    repo.find_commit(&format!("{}^", landing.commit)).ok().flatten(),
                    &landing.commit,
                ),
            };
            let Some(start) = start else { return false };
            let has_its_lines = |path: &String| {
                let versions =
                    [&start, head, &tip.commit].map(|it| read(repo, it, path).unwrap_or_default());
                let [before, after, now] =
                    versions.each_ref().map(|it| BTreeSet::from_iter(it.lines()));
                after.difference(&before).any(|line| now.contains(line) && !line.trim().is_empty())
            };
            let merge = KnownMerge {
                head: head.clone(),
                commit: landing.commit.clone(),
                owner: Owner::Branch,
            };
            // A file that has since been renamed and rewritten has lost those lines too.
            let has_its_files = landing.files.iter().all(|it| tip.has(it));
            let applies =
                || repo.apply_onto(&tip.commit, &start, head).is_ok_and(|it| it.clean().is_some());
            !landing.files.iter().filter_map(|it| tip.paths.get(it)).any(has_its_lines)
                && repo.has_undone(&tip.commit, &start, &merge) == Ok(true)
                && (has_its_files || applies())
        })
    }

    /// Where the base is gone, the integration branch stands for it.
    fn tip(&mut self, landing: &Landing) -> Result<Rc<Files>> {
        if !self.tips.contains_key(&landing.base) {
            let (project, base) = (self.project, &landing.base);
            let tip = project.tip(base)?.or(project.tip(&project.integration())?);
            let files = Files::of(&project.repo, tip.as_ref().unwrap_or(&landing.commit))?;
            self.tips.insert(base.clone(), files.into());
        }
        Ok(self.tips[&landing.base].clone())
    }
}

impl Files {
    fn of(repo: &Repo, commit: &CommitId) -> Result<Self> {
        let paths =
            repo.paths_in(commit, "", true)?.into_iter().map(|it| (normalise_path(&it), it));
        Ok(Self { commit: commit.clone(), paths: paths.collect() })
    }

    fn has(&self, path: &str) -> bool {
        self.paths.contains_key(&normalise_path(path))
    }

    fn named_by(&self, Raised { finding, .. }: &Raised) -> Option<&String> {
        let located =
            finding.location.as_ref().and_then(|it| self.paths.get(&normalise_path(&it.path)));
        located.or_else(|| finding.key.paths().find_map(|path| self.paths.get(path)))
    }

    /// The only file that the key could mean, with its first folders left out.
    fn ending_like(&self, key: &Key) -> Option<&String> {
        let mut files = self.paths.iter().filter(|(path, _)| key.may_name(path));
        files.next().filter(|_| files.next().is_none()).map(|it| it.1)
    }
}

fn name(landing: &Landing, raised: &Raised) -> String {
    format!("{} {} {}", landing.ledger, raised.finding.key, raised.finding.title)
}

fn read(repo: &Repo, commit: &CommitId, path: &str) -> Option<String> {
    let bytes = repo.read_file(commit, path).ok()??;
    Some(text::without_bom(&String::from_utf8_lossy(&bytes)).to_owned())
}
