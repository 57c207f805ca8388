//! Checks the set-up, and names a mend for each fault. Changes nothing.

use git_gate_core::id::GateName;
use git_gate_core::policy::{Reviewer, Route};
use git_gate_core::{Refusal, Result, text};
use git_gate_repo::Repo;
use git_gate_repo::git::Git;
use git_gate_repo::store::Store;
use git_gate_review::{check_installed, describe};
use serde::Serialize;

use crate::guard::install;
use crate::site::Source;
use crate::{Request, Site, leftovers};

const OLDEST_GIT: (u32, u32) = (2, 39);

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub name: String,
    pub health: Health,
    pub detail: String,
    pub mend: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    /// The gate works, and could do more.
    Advice,
    Fault,
}

impl Diagnosis {
    pub fn of(name: &str, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self { name: name.to_owned(), health: Health::Ok, detail, mend: None },
            Err(Refusal { message, hint, .. }) => {
                Self { health: Health::Fault, ..Self::advice(name, message, hint) }
            }
        }
    }

    pub(crate) fn advice(name: &str, detail: impl Into<String>, mend: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            health: Health::Advice,
            detail: detail.into(),
            mend: Some(mend.into()),
        }
    }
}

pub fn doctor(request: &Request<'_>) -> Vec<Diagnosis> {
    let mut found = vec![Diagnosis::of("git", git_version(request))];
    let repo = match request.repo() {
        Ok(repo) => repo,
        Err(refusal) => return [found, vec![Diagnosis::of("repository", Err(refusal))]].concat(),
    };
    match request.site() {
        Ok(site) => {
            found.extend([policy(&site), Diagnosis::of("forge", forge(&site))]);
            let implementer =
                site.policy.implementer.iter().map(|it| ("implementer", std::slice::from_ref(it)));
            let reviewers = site
                .policy
                .reviewers
                .iter()
                .map(|(gate, chain)| (GateName::as_str(gate), chain.as_slice()));
            found.extend(
                reviewers.chain(implementer).map(|(name, chain)| reviewer(&site, name, chain)),
            );
        }
        Err(refusal) => found.push(Diagnosis::of("policy", Err(refusal))),
    }
    found.extend(hooks(&repo));
    found.push(Diagnosis::of("ledgers", ledgers(&repo)));
    found.extend(leftovers::stale_worktrees(&repo).ok().map(|stale| match stale.len() {
        0 => Diagnosis::of("worktrees", Ok("none is left over".to_owned())),
        n => Diagnosis::advice(
            "worktrees",
            format!("{} of ended changes", text::count(n, "worktree")),
            "git gate gc",
        ),
    }));
    found
}

fn git_version(request: &Request<'_>) -> Result<String> {
    let said = Git::at(&request.dir).arg("--version").text()?;
    let mut numbers = said.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|version| version >= OLDEST_GIT) {
        return Ok(said);
    }
    let (major, minor) = OLDEST_GIT;
    Err(Refusal::new(
        "git-too-old",
        format!("{said} is too old"),
        format!("install git {major}.{minor} or later"),
    ))
}

fn policy(site: &Site) -> Diagnosis {
    if site.source == Source::Builtin {
        return Diagnosis::advice(
            "policy",
            "there is none, so the only gate is diff-check",
            "git gate init",
        );
    }
    let read = format!("{} ({})", site.source, site.policy.digest.short());
    Diagnosis::of("policy", site.policy.check_version().map(|()| read))
}

fn forge(site: &Site) -> Result<String> {
    let Some(location) = &site.location else {
        return Ok(format!("local: branches land on {}", site.integration()));
    };
    site.forge()?.open_pulls(Some(&site.default_branch))?;
    Ok(format!("logged in to {} for {}", location.host, location.slug()))
}

fn reviewer(site: &Site, name: &str, chain: &[Reviewer]) -> Diagnosis {
    let missing: Vec<_> =
        chain.iter().filter_map(|it| check_installed(it, site.repo.top()).err()).collect();
    let named = |it: &Reviewer| {
        if it.route == Route::Desktop { "reviewed from outside".to_owned() } else { describe(it) }
    };
    match missing.first().cloned() {
        None => {
            Diagnosis::of(name, Ok(chain.iter().map(named).collect::<Vec<_>>().join(", then ")))
        }
        Some(refusal) if missing.len() < chain.len() => {
            Diagnosis::advice(name, refusal.message, refusal.hint)
        }
        Some(refusal) => Diagnosis::of(name, Err(refusal)),
    }
}

fn hooks(repo: &Repo) -> Vec<Diagnosis> {
    let diagnose = |(name, check): (&str, install::Check)| Diagnosis {
        name: name.to_owned(),
        health: if check.fix.is_none() { Health::Ok } else { Health::Advice },
        detail: check.detail,
        mend: check.fix,
    };
    match install::status(repo) {
        Ok(status) => {
            [("pre-push hook", status.pre_push), ("agent hook", status.agent)].map(diagnose).into()
        }
        Err(refusal) => vec![Diagnosis::of("hooks", Err(refusal))],
    }
}

fn ledgers(repo: &Repo) -> Result<String> {
    let open = Store::new(repo).list()?.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(format!("{} open", open.len()))
}
