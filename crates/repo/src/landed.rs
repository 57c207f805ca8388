//! Finds the commits of a branch whose work the base has already, after a squash or a rebase.

mod picked;
mod reverted;
mod taken_back;

use std::collections::{BTreeMap, BTreeSet};

use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_core::patches::{self, Patch, Place};

use crate::Repo;
use crate::history::{MergedTree, fields};
use crate::landing::REVIEWED_HEAD;

#[derive(Clone, Debug)]
pub struct Landed {
    /// These, and their ancestors, are no part of the change.
    pub commits: Vec<CommitId>,
    /// Commits that the base has from a cherry-pick, without those before them.
    pub picked: Vec<CommitId>,
    /// The base's tip, or a commit on it that also has the history of `commits`. Git's merge of this
    /// with the head gives the tree that lands. It lacks any picked commit that would conflict.
    pub base: CommitId,
    pub unclear: Option<Unclear>,
    /// Only then can the branch have several merge bases.
    pub has_merges: bool,
}

/// Why the gate cannot tell what should land.
#[derive(Clone, Debug)]
pub enum Unclear {
    /// The branch takes back an edit that the base has from an unknown commit.
    TakenBack { file: String },
    /// The base has undone `commit`, which landed with the branch's commits up to `last`.
    Reverted { commit: CommitId, last: CommitId },
    /// The base has undone the work that it merged up to `head`, and on which the branch goes on.
    RevertedAncestor { head: CommitId },
    /// A merge of the base undid edits that the branch had made by the commit `before`.
    LostInMerge { files: Vec<String>, before: CommitId },
}

/// A head whose work went onto the base as `commit`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KnownMerge {
    pub head: CommitId,
    pub commit: CommitId,
    pub owner: Owner,
}

/// Whose work a merge was. That decides what follows if the base undoes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// This branch's, for all that is known. It is a part of the change again.
    Branch,
    /// That of the change on which this one is stacked. It stays out.
    Parent,
    /// Another branch's. This one may be a second try at it, or only built on it.
    Other,
}

/// One of the branch's commits.
struct Own {
    id: CommitId,
    parents: Vec<CommitId>,
    /// For a merge, all that the branch changes up to there.
    patch: Patch,
}

impl Own {
    fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }
}

struct Search<'a> {
    repo: &'a Repo,
    base: &'a CommitId,
    head: &'a CommitId,
    /// Parents first.
    own: &'a [Own],
    /// Those that the branch changes, under the base's names for them too.
    files: BTreeSet<String>,
    /// Each `head` is one of `own`.
    found: Vec<KnownMerge>,
}

impl Repo {
    /// `known` is what the ledgers say.
    pub fn landed(&self, base: &CommitId, head: &CommitId, known: &[KnownMerge]) -> Result<Landed> {
        type Question = (CommitId, CommitId, Vec<KnownMerge>);
        static ANSWERS: crate::Memo<Question, Landed> = crate::Memo::new(128);
        let question = (base.clone(), head.clone(), known.to_vec());
        if let Some(answer) = ANSWERS.get(&question) {
            return Ok(answer);
        }
        let landed = self.find_landed(base, head, known)?;
        if !self.is_shallow() {
            ANSWERS.insert(question, landed.clone());
        }
        Ok(landed)
    }

    fn find_landed(
        &self,
        base: &CommitId,
        head: &CommitId,
        known: &[KnownMerge],
    ) -> Result<Landed> {
        let listed = self.commits_with_parents(base, head)?;
        let own: BTreeSet<_> = listed.iter().map(|(commit, _)| commit).collect();
        let oldest =
            listed.iter().filter(|(_, parents)| parents.iter().all(|it| !own.contains(it)));
        let forks: Vec<_> = oldest.flat_map(|(_, parents)| parents).collect();
        let has_merges = listed.iter().any(|(_, parents)| parents.len() > 1);
        let mut landed = Landed {
            commits: Vec::new(),
            picked: Vec::new(),
            base: base.clone(),
            unclear: None,
            has_merges,
        };
        if forks.iter().all(|fork| *fork == base) {
            return Ok(landed);
        }
        // The oldest of several forks counts: the branch may have merged the base after a landing.
        let fork = forks.iter().try_fold(base.clone(), |oldest, fork| {
            Result::<_>::Ok(self.merge_base(&oldest, fork)?.unwrap_or(oldest))
        })?;
        let own = self.own_commits(base, head)?;
        let mut files = own.iter().flat_map(|it| &it.patch).map(|it| it.file.clone()).collect();
        let (mut theirs, mut their_patches) = self.patches(base, &[&fork], &files)?;
        if theirs.is_empty() {
            return Ok(landed);
        }
        let mut names = their_patches.iter().flatten().filter(|it| it.place == Place::Name);
        if names.any(|it| it.lines[0].starts_with(b"-")) {
            files = self.with_new_names(files, &fork, base)?;
            (theirs, their_patches) = self.patches(base, &[&fork], &files)?;
        }

        let mut search = Search { repo: self, base, head, own: &own, files, found: Vec::new() };
        for merge in known {
            let head = search.new_part(&merge.head)?;
            search.found.extend(head.map(|head| KnownMerge { head, ..merge.clone() }));
        }
        search.by_trailers(&fork)?;
        // The lines are added up anew from each merge, which may have resolved a conflict.
        for run in own.chunk_by(|_, next| !next.is_merge()) {
            let ours = Vec::from_iter(run.iter().map(|it| it.patch.clone()));
            for (their, our) in patches::may_have_landed(&ours, &their_patches) {
                search.add_if_landed(&run[our].id, &theirs[their])?;
            }
        }
        for merge in std::mem::take(&mut search.found) {
            match self.contains(head, &merge.commit)? {
                true => landed.commits.push(merge.head),
                false => search.found.push(merge),
            }
        }
        let has_merged_a_landing = !landed.commits.is_empty();
        landed.unclear = search.drop_reverted()?;
        landed.base = search.with_history(base, search.found.len())?;
        landed.commits.extend(search.found.iter().map(|it| it.head.clone()));

        let left = search.own_in(head, &landed.commits)?;
        let Some(start) = self.merge_base(&landed.base, head)? else { return Ok(landed) };
        if landed.unclear.is_none() && has_merged_a_landing {
            landed.unclear = search.lost_in_merge(&left, known)?;
        }
        if landed.unclear.is_none() {
            landed.unclear = search.taken_back(&left, &start)?;
        }
        let picked = search.picked(&left, &start, (&theirs, &their_patches))?;
        landed.base = search.without_conflicting(&picked, landed.base)?;
        landed.picked = picked.into_iter().map(|it| it.id.clone()).collect();
        Ok(landed)
    }

    fn own_commits(&self, base: &CommitId, head: &CommitId) -> Result<Vec<Own>> {
        let (ids, patches) = self.patches(head, &[base], &BTreeSet::new())?;
        let mut patches = BTreeMap::from_iter(ids.into_iter().zip(patches));
        let mut own = Vec::new();
        for commit in self.commits_only_in(head, &[base])? {
            let patch = match patches.remove(&commit.id) {
                Some(patch) => patch,
                None => match self.merge_base(base, &commit.id)? {
                    Some(start) => self.patch(&start, &commit.id)?,
                    None => Patch::new(),
                },
            };
            own.push(Own { id: commit.id, parents: commit.parents, patch });
        }
        Ok(own)
    }
}

impl<'a> Search<'a> {
    fn is_own(&self, commit: &CommitId) -> bool {
        self.own.iter().any(|it| it.id == *commit)
    }

    /// The branch's commits that `tip` has, and none of `others`.
    fn own_in(&self, tip: &CommitId, others: &[CommitId]) -> Result<Vec<&'a Own>> {
        if tip == self.head && others.is_empty() {
            return Ok(self.own.iter().collect());
        }
        let others = Vec::from_iter(others.iter().chain([self.base]));
        let ids: BTreeSet<_> =
            self.repo.commits_only_in(tip, &others)?.into_iter().map(|it| it.id).collect();
        Ok(self.own.iter().filter(|it| ids.contains(&it.id)).collect())
    }

    /// The newest of the branch's own commits that `other` has, unless it is known to have landed.
    fn new_part(&self, other: &CommitId) -> Result<Option<CommitId>> {
        let own = match self.is_own(other) {
            true => Some(other.clone()),
            false if !self.repo.has_commit(other)? => None,
            false => self.repo.merge_base(other, self.head)?.filter(|it| self.is_own(it)),
        };
        let Some(own) = own else { return Ok(None) };
        for merge in &self.found {
            if self.repo.contains(&merge.head, &own)? {
                return Ok(None);
            }
        }
        Ok(Some(own))
    }

    fn by_trailers(&mut self, fork: &CommitId) -> Result<()> {
        let format = format!("--format=%H %(trailers:key={REVIEWED_HEAD},valueonly)%x00");
        let git = self.repo.git().args(["rev-list", "--reverse", "--topo-order", "--no-merges"]);
        let git = git.args(["--no-commit-header", &format]).arg(self.base).arg("--not").arg(fork);
        let mut named = Vec::new();
        for record in fields(&git.bytes()?) {
            let mut ids = record.split_whitespace().flat_map(str::parse::<CommitId>);
            let commit = ids.next();
            named.extend(ids.filter_map(|head| Some((head, commit.clone()?))));
        }
        if named.is_empty() {
            return Ok(());
        }
        // One call rules them all out, as it mostly does.
        let others: String = named.iter().map(|(head, _)| format!("^{head}\n")).collect();
        let git = self.repo.git().with(|git| git.stdin_bytes(others));
        let git = git.args(["rev-list", "--count", "--ignore-missing", "--stdin"]);
        if git.arg(format!("{}..{}", self.base, self.head)).text()? == self.own.len().to_string() {
            return Ok(());
        }
        named.iter().try_for_each(|(head, commit)| self.add_if_landed(head, commit))
    }

    /// A trailer is copied by a cherry-pick, and equal lines may be at other places. So it counts
    /// only if merging `head` adds nothing to `commit`.
    fn add_if_landed(&mut self, head: &CommitId, commit: &CommitId) -> Result<()> {
        let Some(own) = self.new_part(head)? else { return Ok(()) };
        let merged = self.repo.merge_tree(&self.with_history(commit, self.found.len())?, head)?;
        if merged == MergedTree::Clean(self.repo.tree_of(commit)?) {
            self.found.push(KnownMerge { head: own, commit: commit.clone(), owner: Owner::Branch });
        }
        Ok(())
    }

    /// `commit`, with the history of the first `count` that were found.
    fn with_history(&self, commit: &CommitId, count: usize) -> Result<CommitId> {
        let heads = self.found[..count].iter().map(|it| &it.head);
        match count {
            0 => Ok(commit.clone()),
            _ => self.repo.scratch_commit(
                &self.repo.tree_of(commit)?,
                &Vec::from_iter([commit].into_iter().chain(BTreeSet::from_iter(heads))),
            ),
        }
    }
}
