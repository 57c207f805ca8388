//! Finds what would lead a step out of its worktree, into another checkout of the repository.

use std::path::{Path, PathBuf};

use git_gate_core::{Code, Refusal, Result};
use walkdir::WalkDir;

use super::Worktree;
use crate::Repo;
use crate::history::fields;

/// Every checkout of a repository, seen from one of the gate's worktrees.
pub struct Checkouts<'a> {
    pub(super) own: &'a Worktree,
    pub(super) roots: Vec<PathBuf>,
}

/// A path in another checkout.
pub(super) struct Elsewhere {
    /// The same path in the worktree.
    pub own: PathBuf,
    /// Whether it is among installed programs or settings, such as `.venv`, and not among sources.
    pub is_installed: bool,
}

impl Repo {
    pub fn checkouts<'a>(&self, own: &'a Worktree) -> Result<Checkouts<'a>> {
        let ours = self.gate_worktrees()?.into_iter().map(|it| it.path);
        let all = self.users_worktrees()?.into_iter().chain(ours);
        Ok(Checkouts { own, roots: all.filter_map(|root| root.canonicalize().ok()).collect() })
    }
}

impl Checkouts<'_> {
    /// `None` unless the path, or what it links to, is in another checkout.
    pub(super) fn elsewhere(&self, path: &Path) -> Option<Elsewhere> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let roots = self.roots.iter().filter(|root| real.starts_with(root));
        let root = roots.max_by_key(|root| root.as_os_str().len())?;
        let inner = real.strip_prefix(root).ok().filter(|_| *root != self.own.path)?;
        let is_environment = |dir: &Path| {
            dir.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                || ["pyvenv.cfg", "conda-meta"].iter().any(|file| dir.join(file).exists())
        };
        Some(Elsewhere {
            own: self.own.path.iter().chain(inner).collect(),
            is_installed: real.ancestors().take_while(|dir| dir != root).any(is_environment),
        })
    }

    /// The links in `dir`, down to `depth`, that lead to another checkout's own files, each with
    /// the worktree's version.
    pub(super) fn links_in(&self, dir: &Path, depth: usize) -> Vec<(PathBuf, PathBuf)> {
        let entries = WalkDir::new(dir).min_depth(1).max_depth(depth).into_iter().flatten();
        let links = entries.filter(|entry| entry.path_is_symlink()).map(|it| it.into_path());
        links.filter_map(|link| self.source_behind(&link).map(|own| (link, own))).collect()
    }

    fn source_behind(&self, link: &Path) -> Option<PathBuf> {
        let Elsewhere { own, is_installed } = self.elsewhere(link)?;
        let inner = own.strip_prefix(&self.own.path).ok()?;
        (!is_installed && !inner.iter().any(|name| name == "node_modules")).then_some(own)
    }

    /// Refuses a link through which a step would get another checkout's code. The untracked links
    /// are looked at only `after_setup`, since that walks all that is installed.
    pub fn check_links(&self, after_setup: bool) -> Result<()> {
        let top = &self.own.path;
        let mut links: Vec<PathBuf> = if after_setup {
            let entries = WalkDir::new(top).into_iter().flatten();
            entries.filter(|it| it.path_is_symlink()).map(|it| it.into_path()).collect()
        } else {
            let index = self.own.git().args(["ls-files", "-z", "--stage"]).bytes()?;
            let links = fields(&index).filter(|entry| entry.starts_with("120000"));
            links.filter_map(|entry| Some(top.join(entry.split_once('\t')?.1))).collect()
        };
        // Node looks for packages in every folder above.
        links.extend(top.ancestors().skip(1).map(|dir| dir.join("node_modules")));
        let is_own = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(top));
        for link in links.into_iter().filter(|link| link.exists() && !is_own(link)) {
            let packages = link.ends_with("node_modules").then(|| self.links_in(&link, 2));
            let direct = self.source_behind(&link).map(|own| (link.clone(), own));
            let mut found = direct.into_iter().chain(packages.into_iter().flatten());
            // A link to what the worktree has no version of, such as ignored data, hides nothing.
            let is_build = link.join(".rustc_info.json").exists();
            let shared = is_build.then(|| link.clone());
            if let Some(link) = found.find(|(_, own)| is_own(own)).map(|it| it.0).or(shared) {
                return Err(leads_out(&link));
            }
        }
        Ok(())
    }
}

fn leads_out(link: &Path) -> Refusal {
    let target = link.canonicalize().unwrap_or_default();
    Refusal::new(
        Code::OtherCheckout,
        format!(
            "{} leads to {}, so a test would not run the code that would land",
            link.display(),
            target.display()
        ),
        "make it a relative link within the repository, or have `setup` install or build it in the \
         worktree",
    )
}
