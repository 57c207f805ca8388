//! Talks to a git remote.

mod fault;

use std::collections::BTreeMap;

use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::{Code, Refusal, Result, text};

use self::fault::Direction;
use crate::git::Git;
use crate::{Repo, environment};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote(pub String);

/// A remote's URL, where it names a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: Option<u16>,
    /// HTTP or HTTPS, so that the port is the web server's.
    pub is_web: bool,
    /// Without its outer slashes and `.git`.
    pub path: String,
}

/// What a remote says of some of its refs.
#[derive(Debug, Default)]
pub struct Advertised {
    pub head: Option<BranchName>,
    pub tips: BTreeMap<String, CommitId>,
}

impl Address {
    pub fn parse(url: &str) -> Option<Self> {
        let url = gix::url::parse(bstr::BStr::new(url)).ok()?;
        let path = url.path.to_string();
        let path = path.trim_matches('/').trim_end_matches(".git").to_owned();
        let is_web = matches!(url.scheme, gix::url::Scheme::Http | gix::url::Scheme::Https);
        let port = url.port.filter(|port| !is_web || ![80, 443].contains(port));
        Some(Self { host: url.host()?.to_lowercase(), port, is_web, path })
    }

    /// Whether it names the repository `owner/name`.
    pub fn is_of(&self, slug: &str) -> bool {
        format!("/{}", self.path).to_lowercase().ends_with(&format!("/{slug}").to_lowercase())
    }
}

impl Remote {
    pub fn tracking_ref(&self, branch: &BranchName) -> String {
        format!("refs/remotes/{}/{branch}", self.0)
    }

    pub fn word(&self) -> String {
        text::shell(&self.0)
    }

    /// The fetch and push URLs as they are written, then as `insteadOf` rewrites them.
    pub fn addresses(&self, repo: &Repo) -> Vec<Address> {
        let written =
            ["url", "pushurl"].map(|key| repo.config(&format!("remote.{}.{key}", self.0)));
        let urls = written.into_iter().flatten().chain(repo.rewritten_url(&self.0));
        urls.filter_map(|url| Address::parse(&url)).collect()
    }

    /// The default branch, as last fetched.
    pub fn head(&self, repo: &Repo) -> Result<Option<BranchName>> {
        let prefix = format!("refs/remotes/{}/", self.0);
        let target = repo.symbolic_target(&format!("{prefix}HEAD"))?;
        target.as_deref().and_then(|name| name.strip_prefix(&prefix)).map(str::parse).transpose()
    }

    pub fn set_head(&self, repo: &Repo, branch: &BranchName) -> Result<()> {
        let _lock = repo.lock_git()?;
        repo.git()
            .args([
                "symbolic-ref",
                &format!("refs/remotes/{}/HEAD", self.0),
                &self.tracking_ref(branch),
            ])
            .run()
    }

    pub fn list(&self, repo: &Repo, patterns: &[&str]) -> Result<Advertised> {
        let listed = self.ask(
            Direction::Read,
            self.git(repo).args(["ls-remote", "--symref", "--", &self.0]).args(patterns),
        )?;
        let mut advertised = Advertised::default();
        for (value, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ") {
                Some(target) if name == "HEAD" => {
                    advertised.head =
                        target.strip_prefix("refs/heads/").map(str::parse).transpose()?;
                }
                Some(_) => {}
                None => drop(advertised.tips.insert(name.to_owned(), value.parse()?)),
            }
        }
        Ok(advertised)
    }

    /// Runs a fetch into a repository other than the user's.
    pub(crate) fn fetch_with(&self, git: Git) -> Result<()> {
        self.ask(Direction::Read, git).map(drop)
    }

    /// Updates exactly the refs named. `options` are git's.
    pub fn fetch(&self, repo: &Repo, options: &[&str], refspecs: &[String]) -> Result<()> {
        let quiet = [
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        ];
        let git = self.git(repo).arg("fetch").args(quiet).args(["--no-auto-gc", "--refmap="]);
        let _lock = repo.lock_git()?;
        self.ask(Direction::Read, git.args(options).args(["--", &self.0]).args(refspecs)).map(drop)
    }

    /// `options` are git's.
    pub fn push(&self, repo: &Repo, options: &[&str], refspecs: &[String]) -> Result<()> {
        let git =
            self.git(repo).args(["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules"]);
        self.ask(Direction::Push, git.args(options).args(["--", &self.0]).args(refspecs)).map(drop)
    }

    pub fn tracking_refspec(&self, branch: &BranchName) -> String {
        format!("+{}:{}", branch.to_ref(), self.tracking_ref(branch))
    }

    fn git(&self, repo: &Repo) -> Git {
        repo.git().with(|git| {
            if environment::in_ci() { git.env("GIT_TERMINAL_PROMPT", "0") } else { git }
        })
    }

    fn ask(&self, direction: Direction, git: Git) -> Result<String> {
        let output = git.output().map_err(|failed| failed.during(format!("remote {}", self.0)))?;
        let kind =
            fault::kind(direction, output.status.code(), &String::from_utf8_lossy(&output.stderr));
        git.succeeded(output).map(|said| String::from_utf8_lossy(&said).into_owned()).map_err(
            |failed| {
                let hint = format!(
                    "check the remote, then run the command again: git ls-remote {}",
                    self.word()
                );
                Refusal::new(Code::RemoteFailed, format!("remote {}: {failed}", self.0), hint)
                    .of_kind(kind)
            },
        )
    }
}
