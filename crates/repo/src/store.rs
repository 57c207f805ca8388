//! The ledgers of one repository, shared by all its worktrees.

mod all;
mod file;
mod following;
mod index;
mod recent;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use git_gate_core::id::{ChangeId, CommitId, Digest, LedgerId};
use git_gate_core::ledger::{Entry, Identity, Ledger, PendingEvents, Rules, Stamp};
use git_gate_core::{Code, Refusal, Result};

use self::file::LedgerFile;
pub use self::file::{FORMAT, LedgerLine, replay};
pub use self::following::Follower;
use crate::files::{self, At};
use crate::lock::Lock;
use crate::{Repo, environment};

/// Reading takes no lock and creates nothing.
#[derive(Clone, Debug)]
pub struct Store {
    dir: PathBuf,
    actor: String,
}

impl Store {
    pub fn new(repo: &Repo) -> Self {
        let actor = repo.config("user.email").or_else(|| environment::variable("USER"));
        Self { dir: repo.gate_dir(), actor: actor.unwrap_or_else(|| "unknown".to_owned()) }
    }

    /// A store of its own in `dir`, which nothing else reads.
    #[must_use]
    pub fn apart(self, dir: PathBuf) -> Self {
        Self { dir, ..self }
    }

    /// Whom a write is recorded under.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// Whether any ledger was ever opened here.
    pub fn exists(&self) -> bool {
        self.ledgers_dir().exists()
    }

    /// Reads no ledger, so one that ended in a crash counts too.
    pub fn may_hold_open(&self) -> Result<bool> {
        Ok(!ledger_files(&self.ledgers_dir())?.is_empty())
    }

    /// The open ledger. A branch's may be its pull request's.
    pub fn find(&self, change: &ChangeId) -> Result<Option<Ledger>> {
        Ok(self.locate(change)?.map(|file| file.ledger).filter(|ledger| ledger.state.is_open()))
    }

    /// The open ledger, or else the one that ended last.
    pub fn latest(&self, change: &ChangeId) -> Result<Option<Ledger>> {
        Ok(self.latest_file(change)?.map(|file| file.ledger))
    }

    /// The lines of [`Self::latest`].
    pub fn history(&self, change: &ChangeId) -> Result<Vec<LedgerLine>> {
        self.latest_file(change)?.map_or(Ok(Vec::new()), |file| file.lines())
    }

    /// Every open ledger. A damaged one is an error in its place, and hides no other.
    pub fn list(&self) -> Result<Vec<Result<Ledger>>> {
        let read = ledger_files(&self.ledgers_dir())?
            .into_iter()
            .filter_map(|path| LedgerFile::read(&path).transpose());
        let ledgers = read.map(|file| file.map(|file| file.ledger));
        Ok(ledgers.filter(|ledger| ledger.as_ref().map_or(true, |it| it.state.is_open())).collect())
    }

    /// The ledgers, open or ended, that cleared this head or made this merge commit.
    pub fn about_commit(&self, commit: &CommitId) -> Result<Vec<Ledger>> {
        self.indexed_under(commit, |ledger| index::commits(ledger).contains(commit))
    }

    /// The ledgers, open or ended, whose tests go with this commit.
    pub fn with_tests_on(&self, commit: &CommitId) -> Result<Vec<Ledger>> {
        self.indexed_under(commit, |ledger| ledger.commits_with_tests().contains(commit))
    }

    fn indexed_under(
        &self,
        commit: &CommitId,
        is_wanted: impl Fn(&Ledger) -> bool,
    ) -> Result<Vec<Ledger>> {
        let mut ledgers = Vec::new();
        for change in self.changes_of_commit(commit)? {
            for path in
                ledger_files(&self.archive_dir(&change))?.into_iter().chain([self.path(&change)])
            {
                // Callers ask about each commit of a branch, and most lead to the same ledger.
                let file = LedgerFile::read(&path)?.inspect(LedgerFile::remember);
                ledgers.extend(file.map(|file| file.ledger));
            }
        }
        ledgers.retain(is_wanted);
        Ok(ledgers)
    }

    /// The open ledger with this id. An error if it may be one that cannot be read.
    pub fn find_by_id(&self, id: &LedgerId) -> Result<Option<Ledger>> {
        for path in ledger_files(&self.ledgers_dir())? {
            if file::id_in(&path).is_none_or(|its| its == *id) {
                let found =
                    LedgerFile::read(&path)?.map(|file| file.ledger).filter(|it| it.id == *id);
                if found.is_some() {
                    return Ok(found.filter(|ledger| ledger.state.is_open()));
                }
            }
        }
        Ok(None)
    }

    /// The ids of the open ledgers, and of those that cannot be read, which may be open.
    pub fn open_ids(&self) -> Result<BTreeSet<LedgerId>> {
        let id = |path: PathBuf| match LedgerFile::read(&path) {
            Ok(file) => {
                Ok(file.map(|it| it.ledger).filter(|it| it.state.is_open()).map(|it| it.id))
            }
            Err(unreadable) => file::id_in(&path).map(Some).ok_or(unreadable),
        };
        ledger_files(&self.ledgers_dir())?
            .into_iter()
            .filter_map(|path| id(path).transpose())
            .collect()
    }

    /// The ledgers of this name that have ended, newest first.
    pub fn ended(&self, change: &ChangeId) -> Result<impl Iterator<Item = Result<Ledger>> + use<>> {
        let mut paths = ledger_files(&self.archive_dir(change))?;
        paths.sort_by(|a, b| b.cmp(a));
        let files = paths.into_iter().filter_map(|path| LedgerFile::read(&path).transpose());
        Ok(files.map(|file| file.map(|file| file.ledger)))
    }

    /// As [`Self::update`], on the change's open ledger. A pull request adopts its branch's;
    /// otherwise one is started, in the same write.
    pub fn open(
        &self,
        identity: &Identity,
        rules: &Rules,
        decide: impl FnOnce(&mut PendingEvents) -> Result<()>,
    ) -> Result<Ledger> {
        let _lock = self.lock()?;
        let branch = identity.own_branch().map(|branch| ChangeId::Branch(branch.clone()));
        for change in branch.iter().chain([&identity.change]) {
            // A crash may have left it where it no longer belongs.
            LedgerFile::read(&self.path(change))?
                .map(|file| self.file_away(&file.path, &file.ledger))
                .transpose()?;
        }
        if let Some(file) = self.locate(&identity.change)?.filter(|it| it.ledger.state.is_open()) {
            return self.write(file, decide).map(|(ledger, ())| ledger);
        }
        if let Some(file) =
            branch.map(|branch| LedgerFile::read(&self.path(&branch))).transpose()?.flatten()
        {
            let adopt = |pending: &mut PendingEvents| {
                pending.link(identity.clone()).and_then(|()| decide(pending))
            };
            return self.write(file, adopt).map(|(ledger, ())| ledger);
        }
        let stamp = self.stamp();
        let mut pending = PendingEvents::open(
            environment::random_id(8)?,
            identity.clone(),
            rules.clone(),
            stamp.clone(),
        );
        decide(&mut pending)?;
        let (ledger, entries) = pending.finish();
        self.index(&ledger)?;
        LedgerFile::create(&self.path(&identity.change), stamp, entries)?;
        Ok(ledger)
    }

    /// Lock, replay, decide, append, unlock. Nothing is written if `decide` refuses.
    /// On success `ledger` is brought up to date.
    pub fn update<T>(
        &self,
        ledger: &mut Ledger,
        decide: impl FnOnce(&mut PendingEvents) -> Result<T>,
    ) -> Result<T> {
        let _lock = self.lock()?;
        let file = self.latest_file(ledger.change())?.filter(|file| file.ledger.id == ledger.id);
        let file = file.ok_or_else(|| {
            let message =
                format!("the ledger of {} was replaced while this command ran", ledger.change());
            Refusal::new(Code::LedgerChanged, message, "run the command again")
        })?;
        let (updated, answer) = self.write(file, decide)?;
        *ledger = updated;
        Ok(answer)
    }

    /// As [`Self::update`], but only in memory.
    pub fn preview<T>(
        &self,
        ledger: &mut Ledger,
        decide: impl FnOnce(&mut PendingEvents) -> Result<T>,
    ) -> Result<T> {
        let mut pending = PendingEvents::new(ledger.clone(), self.stamp());
        let answer = decide(&mut pending)?;
        *ledger = pending.finish().0;
        Ok(answer)
    }

    /// The ledger that [`Self::open`] would start.
    pub fn preview_opened(&self, identity: &Identity, rules: &Rules) -> Result<Ledger> {
        Ok(PendingEvents::open(
            environment::random_id(8)?,
            identity.clone(),
            rules.clone(),
            self.stamp(),
        )
        .finish()
        .0)
    }

    fn write<T>(
        &self,
        file: LedgerFile,
        decide: impl FnOnce(&mut PendingEvents) -> Result<T>,
    ) -> Result<(Ledger, T)> {
        file.remember();
        let LedgerFile { path, ledger, end, .. } = file;
        let stamp = self.stamp();
        let mut pending = PendingEvents::new(ledger, stamp.clone());
        let answer = decide(&mut pending)?;
        let (ledger, entries): (_, Vec<Entry>) = pending.finish();
        if !entries.is_empty() {
            self.index(&ledger)?;
            end.append(&path, stamp, entries)?;
            // The write stands whatever happens here, and the next `open` tries again.
            let _ = self.file_away(&path, &ledger);
        }
        Ok((ledger, answer))
    }

    /// Moves a ledger that has been adopted, or has ended, to its place.
    fn file_away(&self, path: &Path, ledger: &Ledger) -> Result<()> {
        let archive = self.archive_dir(ledger.change());
        let place = if ledger.state.is_open() {
            self.path(ledger.change())
        } else {
            archive.join(format!(
                "{}-{}.jsonl",
                ledger.updated.strftime("%Y%m%dT%H%M%S%.6f"),
                ledger.id
            ))
        };
        if place.exists() {
            return Ok(());
        }
        file::forget(path);
        let parent = files::create_parent(&place)?;
        fs::rename(path, &place).and_then(|()| File::open(parent)?.sync_all()).at("move", path)
    }

    fn locate(&self, change: &ChangeId) -> Result<Option<LedgerFile>> {
        if let Some(file) = LedgerFile::read(&self.path(change))? {
            return Ok(Some(file));
        }
        let Some(pr) = self.pr_of(change)? else { return Ok(None) };
        let is_on_branch = |file: &LedgerFile| {
            file.ledger
                .identity
                .own_branch()
                .is_some_and(|branch| ChangeId::Branch(branch.clone()) == *change)
        };
        Ok(LedgerFile::read(&self.path(&pr))?.filter(is_on_branch))
    }

    fn latest_file(&self, change: &ChangeId) -> Result<Option<LedgerFile>> {
        if let Some(file) = self.locate(change)? {
            return Ok(Some(file));
        }
        let mut ended = Vec::new();
        for change in self.pr_of(change)?.iter().chain([change]) {
            ended.extend(ledger_files(&self.archive_dir(change))?);
        }
        let last = ended.iter().max_by_key(|path| path.file_name());
        Ok(last.map(|path| LedgerFile::read(path)).transpose()?.flatten())
    }

    /// One lock for all ledgers: a write takes a millisecond, and adoption needs two names at once.
    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.dir.join("locks/ledgers"))
    }

    fn stamp(&self) -> Stamp {
        Stamp { time: environment::now(), actor: self.actor.clone() }
    }

    fn ledgers_dir(&self) -> PathBuf {
        self.dir.join("ledgers")
    }

    fn path(&self, change: &ChangeId) -> PathBuf {
        self.ledgers_dir().join(format!("{}.jsonl", name(change)))
    }

    fn archive_dir(&self, change: &ChangeId) -> PathBuf {
        self.dir.join("archive").join(name(change))
    }
}

/// Unique even where the disk ignores case, and safe as a file name or as a part of a ref.
pub fn name(change: &ChangeId) -> String {
    match change {
        ChangeId::Pr(number) => format!("pr-{number}"),
        ChangeId::Branch(branch) => {
            let plain =
                |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
            let readable: String = branch.as_str().chars().take(60).map(plain).collect();
            format!("branch-{readable}-{}", Digest::of(branch.as_str()).short())
        }
    }
}

fn ledger_files(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = files::entries(dir)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    Ok(paths)
}
