//! Fast-forwards a branch together with its checkout. Git writes the files, then the index, then
//! the ref, and undoes none of it when a later step fails, as on a full disk.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result, text};

use crate::files::{self, At};
use crate::git::{Git, fault_kind};
use crate::history::fields;
use crate::hook::run_script;
use crate::process::Command;

pub(super) const FIX_THE_CAUSE: &str = "fix what git reports, then run the command again";

/// The branch is moved by its name, since `git merge` would move whichever branch the user has
/// switched to meanwhile. One process does both steps, so that it finishes if the gate is killed.
const MOVE: &str = r#"git update-index -q --refresh >/dev/null
git read-tree -m -u --no-recurse-submodules "$4" "$2" && git update-ref -m 'git gate' "$1" "$2" "$3""#;

/// What `git merge` does afterwards.
const POST_MERGE: &str =
    r#"git update-ref ORIG_HEAD "$1"; git hook run --ignore-missing post-merge -- 0"#;

pub(super) struct Forward<'a> {
    checkout: PathBuf,
    branch: &'a BranchName,
    from: Option<&'a CommitId>,
    to: &'a CommitId,
    /// `from`, or the empty tree for a branch that has no commit yet.
    old: String,
    /// The paths that differ between `old` and `to`.
    changed: BTreeSet<String>,
}

impl<'a> Forward<'a> {
    pub fn new(
        checkout: &Path,
        branch: &'a BranchName,
        from: Option<&'a CommitId>,
        to: &'a CommitId,
    ) -> Result<Self> {
        let git = || Git::at(checkout);
        let empty_tree = || git().args(["hash-object", "-t", "tree", "/dev/null"]).text();
        let old = from.map_or_else(empty_tree, |from| Ok(from.to_string()))?;
        let diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", &old, to.as_str()];
        let changed = fields(&git().args(diff).bytes()?).collect();
        let checkout = git().args(["rev-parse", "--show-toplevel"]).text()?.into();
        Ok(Self { checkout, branch, from, to, old, changed })
    }

    pub fn run(&self) -> Result<()> {
        if self.head_of("MERGE_HEAD")?.is_some() {
            return Err(self.in_the_way("a merge is under way there", "finish or abort that merge"));
        }
        let spare = "commit, stash or move those files";
        let untracked = self.untracked_in_the_way()?;
        if !untracked.is_empty() {
            let names = text::clip(&text::list(untracked), 500);
            return Err(self.in_the_way(&format!("untracked files would be lost: {names}"), spare));
        }
        let was_clean = self.dirty()?.is_empty();
        let (name, from) = (self.branch.to_ref(), self.from.map_or("", CommitId::as_str));
        let args = [name.as_str(), self.to.as_str(), from, &self.old];
        let Err(said) = run_script("git read-tree", &self.checkout, MOVE, args)? else {
            return self.finish();
        };
        if !was_clean {
            return Err(self.in_the_way(&said, spare).of_kind(fault_kind(&said)));
        }
        // The first failure is the one to report, and what stays behind is refused as the user's.
        _ = self.undo();
        Err(self.in_the_way(&said, "").with_hint(FIX_THE_CAUSE).of_kind(fault_kind(&said)))
    }

    pub fn is_in_the_way(&self) -> Result<bool> {
        Ok(self.head_of("MERGE_HEAD")?.is_some()
            || !self.untracked_in_the_way()?.is_empty()
            || !self.dirty()?.is_empty())
    }

    /// The branch has moved. If the user left it meanwhile, the files follow the user's new branch.
    fn finish(&self) -> Result<()> {
        let current = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        if current != Some(self.branch.to_ref()) {
            return self.undo();
        }
        // As with `git merge`, a failing hook undoes nothing.
        _ = run_script("the post-merge hook", &self.checkout, POST_MERGE, [&self.old]);
        Ok(())
    }

    fn in_the_way(&self, why: &str, advice: &str) -> Refusal {
        let (branch, checkout) = (self.branch, &self.checkout);
        Refusal::new(
            Code::CheckoutInTheWay,
            format!(
                "{branch} is checked out in {}, which cannot be updated: {why}",
                checkout.display()
            ),
            format!("{advice}, then try again: git -C {} status", files::word(checkout)),
        )
    }

    fn git(&self) -> Git {
        Git::at(&self.checkout).with(Command::uninterrupted)
    }

    fn head_of(&self, name: &str) -> Result<Option<String>> {
        self.git().args(["rev-parse", "--quiet", "--verify", name]).answer()
    }

    /// The lines of `git status` for the paths that the move changes.
    fn dirty(&self) -> Result<Vec<String>> {
        let lines = self.git().status(["--untracked-files=all", "--ignore-submodules"])?;
        Ok(lines.into_iter().filter(|line| self.changed.contains(&line[3..])).collect())
    }

    /// Untracked files where the move writes a file or needs a folder. `git read-tree` would
    /// overwrite the ignored ones.
    fn untracked_in_the_way(&self) -> Result<Vec<String>> {
        let is_file = |path: &&Path| {
            self.checkout.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
        };
        let changed = self.changed.iter().map(Path::new);
        let folders = changed.clone().flat_map(|path| path.ancestors().skip(1));
        let paths: BTreeSet<_> = changed.chain(folders.filter(is_file)).collect();
        let mut untracked = Vec::new();
        for some in Vec::from_iter(paths).chunks(500) {
            let git = self.git().with(|git| git.arg("--literal-pathspecs"));
            untracked.extend(fields(
                &git.args(["ls-files", "--others", "-z", "--"]).args(some).bytes()?,
            ));
        }
        // A name that ends with a slash is a repository, which git never removes.
        untracked.retain(|name| !name.ends_with('/'));
        Ok(untracked)
    }

    fn undo(&self) -> Result<()> {
        if self.head_of("HEAD")?.as_deref() == Some(self.to.as_str()) {
            return Ok(());
        }
        let dirty = self.dirty()?;
        if dirty.iter().any(|line| !line.starts_with([' ', '?'])) {
            // The index was written, so git can go back by itself, and spares any edit.
            let back =
                ["read-tree", "-m", "-u", "--no-recurse-submodules", self.to.as_str(), &self.old];
            return self.git().args(back).run();
        }
        let mut tracked = String::new();
        for line in dirty.iter().filter(|line| self.is_gits_writing(&line[3..])) {
            let path = self.checkout.join(&line[3..]);
            files::optional(fs::remove_file(&path)).at("remove", &path)?;
            if !line.starts_with('?') {
                tracked += &format!("{}\0", &line[3..]);
            }
        }
        // This writes no index, for which there may be no room.
        let restore = ["checkout-index", "--force", "-z", "--stdin"];
        self.git().with(|git| git.stdin_bytes(tracked)).args(restore).run()
    }

    /// Whether the file is missing, or a start of the new version. An editor may have saved meanwhile.
    fn is_gits_writing(&self, name: &str) -> bool {
        let path = self.checkout.join(name);
        let link = fs::read_link(&path).map(|target| target.into_os_string().into_vec());
        let Ok(found) = files::optional(link.or_else(|_| fs::read(&path))) else { return false };
        let new = self.git().args(["cat-file", "--filters", &format!("{}:{name}", self.to)]);
        new.bytes().unwrap_or_default().starts_with(&found.unwrap_or_default())
    }
}
