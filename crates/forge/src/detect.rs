//! Which remote a repository's changes land on, and which forge is behind it. Starts no process.

use std::path::PathBuf;

use git_gate_core::policy::ForgeChoice;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::remote::{Address, Remote};
use git_gate_repo::{Repo, environment};

use crate::gitea::logins;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    Github,
    Gitea,
}

/// A repository on a forge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForgeRepo {
    pub kind: ForgeKind,
    pub host: String,
    pub port: Option<u16>,
    pub owner: String,
    pub name: String,
    /// Which of tea's logins is for this server.
    pub(crate) login: Option<String>,
}

impl ForgeRepo {
    /// `owner/name`.
    pub fn slug(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    fn new(kind: ForgeKind, address: &Address) -> Option<Self> {
        let mut parts = address.path.rsplit('/');
        let (name, owner) = (parts.next()?.to_owned(), parts.next()?.to_owned());
        let host = if is_github_com(&address.host) { "github.com" } else { &address.host };
        let login = (kind == ForgeKind::Gitea).then(|| logins::name_for(address)).flatten();
        Some(Self { kind, host: host.to_owned(), port: address.port, owner, name, login })
    }
}

/// One remote serves both git and the forge, so that they cannot disagree on the repository.
/// Remotes on a forge rank as gh ranks them.
pub fn choose_remote(repo: &Repo) -> Option<Remote> {
    if let Some(name) = repo.config("gate.remote") {
        return Some(Remote(name));
    }
    repo.remote_names().into_iter().map(Remote).min_by_key(|remote| {
        let on_forge = recognise(repo, remote).is_some();
        let chosen = repo.config(&format!("remote.{}.gh-resolved", remote.0)).is_some();
        let names: &[&str] = if on_forge { &["upstream", "github", "origin"] } else { &["origin"] };
        (!on_forge, !chosen, names.iter().position(|name| *name == remote.0).unwrap_or(names.len()))
    })
}

/// `None` is the local forge.
pub fn locate(
    repo: &Repo,
    remote: Option<&Remote>,
    choice: ForgeChoice,
) -> Result<Option<ForgeRepo>> {
    let kind = match choice {
        ForgeChoice::Local => return Ok(None),
        ForgeChoice::Auto => return Ok(remote.and_then(|remote| recognise(repo, remote))),
        ForgeChoice::Github => ForgeKind::Github,
        ForgeChoice::Gitea => ForgeKind::Gitea,
    };
    let located = remote.and_then(|remote| {
        let addresses = remote
            .addresses(repo)
            .into_iter()
            .chain(gh_repo().filter(|_| kind == ForgeKind::Github));
        addresses.into_iter().find_map(|address| ForgeRepo::new(kind, &address))
    });
    located.map(Some).ok_or_else(|| {
        Refusal::new(
            Code::NoForge,
            "the policy names a forge, but no remote's URL names a repository on one",
            "git remote add origin URL, or choose the remote: git config gate.remote NAME",
        )
    })
}

fn recognise(repo: &Repo, remote: &Remote) -> Option<ForgeRepo> {
    let on_github = |address: &Address| {
        ForgeRepo::new(ForgeKind::Github, address).filter(|it| is_github(&it.host))
    };
    let on_gitea = |address: &Address| {
        ForgeRepo::new(ForgeKind::Gitea, address)
            .filter(|it| it.login.is_some() || it.host.starts_with("gitea."))
    };
    remote
        .addresses(repo)
        .iter()
        .find_map(|address| on_github(address).or_else(|| on_gitea(address)))
}

/// SSH aliases such as `github.com-work` are how people hold two accounts.
fn is_github_com(host: &str) -> bool {
    matches!(host, "github.com" | "ssh.github.com" | "www.github.com")
        || host.starts_with("github.com-")
        || (host.starts_with("github-") && !host.contains('.'))
}

fn is_github(host: &str) -> bool {
    host.starts_with("github.")
        || host.ends_with(".ghe.com")
        || environment::variable("GH_HOST").is_some_and(|named| named == host)
        || gh_hosts().is_some_and(|hosts| {
            hosts.lines().any(|line| line.trim_end().strip_suffix(':') == Some(host))
        })
}

/// The file in which gh lists the hosts that it is logged in to.
fn gh_hosts() -> Option<String> {
    let beside_ours = || Some(environment::config_dir().ok()?.with_file_name("gh"));
    let dir = environment::os_variable("GH_CONFIG_DIR").map(PathBuf::from).or_else(beside_ours)?;
    std::fs::read_to_string(dir.join("hosts.yml")).ok()
}

/// gh's own override: `[host/]owner/name`.
fn gh_repo() -> Option<Address> {
    let named = environment::variable("GH_REPO")?;
    let host = environment::variable("GH_HOST").unwrap_or_else(|| "github.com".to_owned());
    let full = if named.matches('/').count() == 1 { format!("{host}/{named}") } else { named };
    Address::parse(&format!("https://{full}"))
}
