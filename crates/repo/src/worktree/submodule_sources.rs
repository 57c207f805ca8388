//! Where a submodule's commit can be had: from one of the user's copies, or from its remote.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use git_gate_core::id::{CommitId, Digest, TreeId};
use git_gate_core::{Code, Refusal, Result, text};

use super::borrower::{self, git_in};
use crate::Repo;
use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;
use crate::lock::Lock;
use crate::remote::Remote;

/// A repository that may have submodules.
pub(super) struct Superproject {
    /// What a relative URL starts from.
    url: String,
    /// The user's copies of it.
    git_dirs: Vec<PathBuf>,
    checkouts: Vec<PathBuf>,
}

pub(super) struct Submodule {
    name: String,
    pub path: String,
    pub commit: String,
    /// False under `update = none`.
    pub is_wanted: bool,
    /// Whether the user's config has the same URL, so that it is not the change's word alone.
    is_known: bool,
    copies: Superproject,
}

/// The path and the commit of each submodule in a tree, or in the index for the empty text.
pub(super) fn gitlinks(git: Git, tree: &str) -> Result<Vec<(String, String)>> {
    let format = "--format=%(objectmode) %(objectname) %(path)";
    let list = if tree.is_empty() {
        git.args(["ls-files", "-z", format])
    } else {
        git.args(["ls-tree", "-r", "-z", format, tree])
    };
    let listed = list.bytes()?;
    let found = fields(&listed).filter_map(|entry| {
        let (commit, path) = entry.strip_prefix("160000 ")?.split_once(' ')?;
        Some((path.to_owned(), commit.to_owned()))
    });
    // In a conflict, the index has a path several times.
    Ok(found.collect::<BTreeMap<_, _>>().into_iter().collect())
}

impl Superproject {
    pub fn top(repo: &Repo) -> Result<Self> {
        let remote = repo.config("gate.remote").into_iter().chain(["origin".to_owned()]);
        let url = remote
            .chain(repo.remote_names())
            .find_map(|it| repo.config(&format!("remote.{it}.url")));
        let checkouts = repo.users_worktrees()?;
        let top = checkouts.first().map_or(repo.top(), |it| it).to_string_lossy();
        let url = url.map_or(top.to_string(), |url| absolute_url(&top, &url));
        let linked = files::entries(&repo.common_dir().join("worktrees"))?;
        Ok(Self { url, git_dirs: [vec![repo.common_dir().to_owned()], linked].concat(), checkouts })
    }

    /// Those of the `recorded` that the tree's `.gitmodules` gives a URL.
    pub fn submodules(
        &self,
        repo: &Repo,
        git: Git,
        tree: &str,
        recorded: Vec<(String, String)>,
    ) -> Result<Vec<Submodule>> {
        if recorded.is_empty() {
            return Ok(Vec::new());
        }
        // The index has none while that file is in conflict.
        let find = ["rev-parse", "--quiet", "--verify", &format!("{tree}:.gitmodules")];
        let Some(blob) = git.clone().args(find).answer()? else { return Ok(Vec::new()) };
        let listed =
            git.args(["config", "-z", "--list", "--blob", &blob]).bytes().map_err(|failed| {
                let hint = "fix that file, commit, then run the command again";
                failed.during("cannot read .gitmodules").with_hint(hint)
            })?;
        let listed: Vec<_> = fields(&listed).collect();
        let settings: BTreeMap<_, _> = listed.iter().filter_map(|it| it.split_once('\n')).collect();
        let submodule = |(path, commit): (String, String)| {
            let mut with_path = settings.iter().filter(|(_, value)| **value == path);
            let name =
                with_path.find_map(|it| it.0.strip_prefix("submodule.")?.strip_suffix(".path"))?;
            Path::new(name)
                .components()
                .all(|it| matches!(it, Component::Normal(_)))
                .then_some(())?;
            let key = |key: &str| format!("submodule.{name}.{key}");
            let url = absolute_url(&self.url, settings.get(&*key("url"))?);
            let update = repo.config(&key("update"));
            let checkouts: Vec<_> = self.checkouts.iter().map(|dir| dir.join(&path)).collect();
            let git_dirs = self.git_dirs.iter().map(|dir| dir.join("modules").join(name));
            let git_dirs = git_dirs.chain(checkouts.iter().map(|dir| dir.join(".git")));
            Some(Submodule {
                name: name.to_owned(),
                is_wanted: update.as_deref().or(settings.get(&*key("update")).copied())
                    != Some("none"),
                is_known: repo.config(&key("url")).as_ref() == Some(&url),
                copies: Self {
                    url,
                    git_dirs: git_dirs.filter(|it| it.join("objects").is_dir()).collect(),
                    checkouts,
                },
                path,
                commit,
            })
        };
        Ok(recorded.into_iter().filter_map(submodule).collect())
    }

    /// Refuses unless each submodule that is not as in `old` has its commit on its remote.
    fn check_pushed(&self, repo: &Repo, git: &Git, old: Option<&str>, new: &str) -> Result<()> {
        let list = |tree| self.submodules(repo, git.clone(), tree, gitlinks(git.clone(), tree)?);
        // A submodule's remote may no longer have the old commit.
        let before = old.and_then(|old| list(old).ok()).unwrap_or_default();
        for submodule in list(new)? {
            let old = before.iter().find(|it| it.copies.url == submodule.copies.url);
            let Submodule { commit, copies, .. } = &submodule;
            if before.iter().any(|it| (&it.copies.url, &it.commit) == (&copies.url, commit)) {
                continue;
            }
            // What a copy has need not be downloaded, and only the remote's refs count.
            let scratch = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
            let cache = submodule.cache(repo)?;
            let lenders = copies.git_dirs.iter().chain([&cache]).map(PathBuf::as_path);
            let is_whole = |dir: &&Path| dir.exists() && !dir.join("shallow").exists();
            borrower::init(scratch.path(), commit, &lenders.filter(is_whole).collect::<Vec<_>>())?;
            submodule.fetch_into(scratch.path(), &REFSPECS)?;
            let git = git_in(scratch.path());
            let holder = git.clone().args(["for-each-ref", "--count=1", "--contains", commit]);
            if holder.output()?.stdout.is_empty() {
                return Err(submodule.not_pushed());
            }
            copies.check_pushed(repo, &git, old.map(|it| &*it.commit), commit)?;
        }
        Ok(())
    }
}

const REFSPECS: [&str; 2] = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];

impl Submodule {
    pub fn as_parent(&self) -> &Superproject {
        &self.copies
    }

    /// A git dir that has the commit.
    pub fn source(&self, repo: &Repo) -> Result<PathBuf> {
        if let Some(copy) = self.copies.git_dirs.iter().find(|dir| self.is_in(dir)) {
            return Ok(copy.clone());
        }
        let cache = self.cache(repo)?;
        let _lock = Lock::acquire(&cache.with_extension("lock"))?;
        if !self.is_in(&cache) {
            borrower::init(&cache, &self.commit, &[])?;
            files::write(&cache.join("HEAD"), "ref: refs/heads/none\n")?;
            git_in(&cache).args(["config", "--", "remote.origin.url", &self.copies.url]).run()?;
            self.fetch_into(&cache, &REFSPECS).map_err(|failed| {
                let name = text::shell(&format!("submodule.{}.update", self.name));
                let hint = format!("{}. If no step needs it: git config {name} none", failed.hint);
                failed.with_hint(hint)
            })?;
        }
        // The remote may have it under a pull request only.
        if self.is_in(&cache) || self.fetch_into(&cache, &[&self.commit]).is_ok() {
            return Ok(cache);
        }
        Err(self.not_pushed())
    }

    fn is_in(&self, git_dir: &Path) -> bool {
        let git = git_in(git_dir)
            .with(|git| git.args(["--work-tree", "."]).env("GIT_NO_LAZY_FETCH", "1"));
        git_dir.exists() && git.args(["cat-file", "-e", &self.commit]).run().is_ok()
    }

    fn cache(&self, repo: &Repo) -> Result<PathBuf> {
        Ok(repo.submodules_dir()?.join(Digest::of(&self.copies.url).short()))
    }

    fn fetch_into(&self, git_dir: &Path, refspecs: &[&str]) -> Result<()> {
        // As for any submodule, git then refuses a URL that would run a command or read a local folder.
        let from_user = if self.is_known { "1" } else { "0" };
        let git = git_in(git_dir).own_write().with(|git| {
            git.env("GIT_PROTOCOL_FROM_USER", from_user)
                .env("GIT_TERMINAL_PROMPT", "0")
                .uninterrupted()
        });
        let options = ["fetch", "--quiet", "--no-auto-gc", "--no-recurse-submodules", "--"];
        let fetch = git.args(options).arg(&self.copies.url).args(refspecs);
        let fetched = Remote(self.copies.url.clone()).fetch_with(fetch);
        fetched.map_err(|failed| {
            failed.during(format_args!("the submodule {}", text::line(&self.path)))
        })
    }

    fn not_pushed(&self) -> Refusal {
        let (path, commit) = (text::line(&self.path), &self.commit);
        Refusal::new(
            Code::SubmoduleMissing,
            format!(
                "the submodule {path} is at {commit:.12}, which no branch or tag of its remote has"
            ),
            format!(
                "push it from the checkout that has it, then run the command again: \
                 git -C {} push origin {commit}:refs/heads/BRANCH",
                text::shell(&self.path)
            ),
        )
    }
}

impl Repo {
    /// The submodules that the user has no copy of. It is only a cache.
    pub fn submodules_dir(&self) -> Result<PathBuf> {
        Ok(self.worktrees_dir()?.join("submodules"))
    }

    /// Refuses if `tree` takes a submodule to a commit that nobody else could check out.
    pub fn check_submodules_pushed(&self, base: &CommitId, tree: &TreeId) -> Result<()> {
        if !self.has_path(tree, ".gitmodules")? {
            return Ok(());
        }
        Superproject::top(self)?.check_pushed(self, &self.git(), Some(base.as_str()), tree.as_str())
    }
}

/// A URL that starts with `./` or `../` is relative to its parent's.
fn absolute_url(parent: &str, url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let step = |so_far: String, part: &str| match (part, so_far.rfind(['/', ':'])) {
        ("." | "", _) => so_far,
        ("..", Some(at)) => so_far[..=at].trim_end_matches('/').to_owned(),
        _ if so_far.ends_with(':') => so_far + part,
        _ => format!("{so_far}/{part}"),
    };
    url.split('/').fold(parent.trim_end_matches('/').to_owned(), step)
}

#[test]
fn a_relative_url_is_resolved_as_git_does() {
    for (parent, url, absolute) in [
        ("https://host/shop/app.git/", "../lib.git", "https://host/shop/lib.git"),
        ("git@host:shop/app.git", "../../other/lib", "git@host:other/lib"),
        ("/work/app", "./lib", "/work/app/lib"),
        ("/work/app", "git@host:lib", "git@host:lib"),
    ] {
        assert_eq!(absolute_url(parent, url), absolute);
    }
}
