//! Writes a repository that borrows another's objects, and has its own refs, stash, config and hooks.

use std::fs;
use std::path::Path;

use git_gate_core::Result;

use crate::files::{self, At};
use crate::git::Git;
use crate::history::fields;

/// Git names this in its error, so it is worded as one.
const NO_PUSH: &str = "/git gate lets nothing push from here/";

/// The starts of the keys that are about the lender's own files and branches, or that could push.
const NOT_COPIED: &str = "branch. core.bare core.hookspath core.repositoryformatversion \
    core.worktree extensions. hook. include. includeif. index. lfs.storage";

/// These come last, and so win. The gate signs a repair when it takes it.
const SETTINGS: [(&str, &str); 8] = [
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("core.fsmonitor", "false"),
    ("core.sparsecheckout", "false"),
    ("core.splitindex", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("submodule.active", "."),
];

pub(super) struct Lender<'a> {
    pub git: Git,
    /// The one that holds its objects.
    pub git_dir: &'a Path,
    /// What a remote's relative path starts from.
    pub top: &'a Path,
}

pub(super) fn git_in(git_dir: &Path) -> Git {
    Git::at(git_dir).with(|git| git.args(["--git-dir", "."]))
}

/// An empty repository. `head` tells the length of its ids.
pub(super) fn init(git_dir: &Path, head: &str, lenders: &[&Path]) -> Result<()> {
    for folder in ["hooks", "refs/heads", "refs/tags"] {
        files::create_dir(&git_dir.join(folder))?;
    }
    let objects =
        lenders.iter().map(|dir| dir.join("objects\n").into_os_string().into_encoded_bytes());
    files::write(&git_dir.join("objects/info/alternates"), objects.flatten().collect::<Vec<_>>())?;
    files::write(&git_dir.join("HEAD"), format!("{head}\n"))?;
    let format = if head.len() == 64 { "1\n[extensions]\n\tobjectformat = sha256" } else { "0" };
    files::write(&git_dir.join("config"), format!("[core]\n\trepositoryformatversion = {format}\n"))
}

impl Lender<'_> {
    /// Detached at `head`, with the tags, the remote-tracking refs and the refs in `branches`.
    pub fn lend_to(&self, git_dir: &Path, head: &str, branches: &[String]) -> Result<()> {
        init(git_dir, head, &[self.git_dir])?;
        for name in ["shallow", "info/attributes", "info/exclude"] {
            let from = self.git_dir.join(name);
            let contents = files::optional(fs::read(&from)).at("read", &from)?;
            contents.iter().try_for_each(|it| files::write(&git_dir.join(name), it))?;
        }
        self.copy_config(git_dir)?;
        let list = ["for-each-ref", "--format=%(objectname) %(refname) %(symref)"];
        let listed = self.git.clone().args(list).args(["refs/tags", "refs/remotes"]).args(branches);
        let mut packed = String::new();
        for (line, target) in listed.text()?.lines().filter_map(|line| line.rsplit_once(' ')) {
            match line.split_once(' ').filter(|_| !target.is_empty()) {
                Some((_, name)) => files::write(&git_dir.join(name), format!("ref: {target}\n"))?,
                None => packed.extend([line, "\n"]),
            }
        }
        files::write(&git_dir.join("packed-refs"), packed)
    }

    /// Copies what the borrower would not see by itself: the lender's own settings, and those that
    /// the user's config includes for the lender's folder.
    fn copy_config(&self, git_dir: &Path) -> Result<()> {
        let list = |git: Git| -> Result<Vec<_>> {
            Ok(fields(&git.args(["config", "--list", "-z"]).bytes()?).collect())
        };
        let (mut seen, mut config) = (list(git_in(git_dir))?, String::new());
        let is_inherited = |key: &str| seen.iter().any(|entry| entry.starts_with(key));
        let own = [("core.hookspath", ".git/hooks"), ("lfs.storage", "lfs")];
        let own: Vec<_> = own.into_iter().filter(|(key, _)| is_inherited(key)).collect();
        for entry in list(self.git.clone())? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            let remote = key.strip_suffix(".url").filter(|it| it.starts_with("remote."));
            let is_copied = !NOT_COPIED.split(' ').any(|start| key.starts_with(start))
                && !key.ends_with(".pushurl")
                && !key.ends_with(".pushinsteadof");
            if let Some(at) = seen.iter().position(|it| *it == entry) {
                seen.remove(at);
            } else if remote.is_some() && value.starts_with('.') {
                config += &setting(key, &self.top.join(value).to_string_lossy());
            } else if is_copied {
                config += &setting(key, value);
            }
            if let Some(remote) = remote {
                config += &setting(&format!("{remote}.pushurl"), NO_PUSH);
                // The longest match wins, and the user may have a `pushInsteadOf` of their own.
                config += &setting(&format!("url.{NO_PUSH}.pushinsteadof"), value);
            }
        }
        // Every address starts with the empty text.
        config += &setting(&format!("url.{NO_PUSH}.pushinsteadof"), "");
        config.extend(SETTINGS.iter().chain(&own).map(|(key, value)| setting(key, value)));
        let path = git_dir.join("config");
        files::write(&path, fs::read_to_string(&path).at("read", &path)? + &config)
    }
}

fn setting(key: &str, value: &str) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let (section, name) = key.rsplit_once('.').unwrap_or_default();
    let section = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.to_owned(),
    };
    format!("[{section}]\n\t{name} = {}\n", quoted(value))
}
