//! Checks the set-up, and names a fix for each fault. Changes nothing.

mod protection;
mod sandbox;
mod steps;

use git_gate_core::id::GateName;
use git_gate_core::policy::Reviewer;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::Repo;
use git_gate_repo::git::Git;
use git_gate_repo::store::Store;
use git_gate_review::{check_installed, describe};
use schemars::JsonSchema;
use serde::Serialize;

use git_gate_flow::commands::gc;
use git_gate_flow::commands::trial;
use git_gate_flow::project::Source;
use git_gate_flow::{Project, Request};
use git_gate_hooks::install;

const OLDEST_GIT: (u32, u32) = (2, 39);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    pub name: String,
    pub health: Health,
    pub detail: String,
    #[serde(rename = "mend")]
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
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
            Ok(detail) => Self { name: name.to_owned(), health: Health::Ok, detail, fix: None },
            Err(Refusal { message, hint, .. }) => {
                Self { health: Health::Fault, ..Self::advice(name, message, hint) }
            }
        }
    }

    pub(crate) fn advice(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            health: Health::Advice,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }
}

/// With `runs`, it tries the policy's steps too.
pub fn doctor(request: &Request<'_>, runs: bool) -> Vec<Diagnosis> {
    let mut found = vec![Diagnosis::of("git", git_version(request))];
    let repo = match request.repo() {
        Ok(repo) => repo,
        Err(refusal) => return [found, vec![Diagnosis::of("repository", Err(refusal))]].concat(),
    };
    match request.project() {
        Ok(project) => {
            let forge = forge(&project);
            let has_forge = forge.is_ok() && project.location.is_some();
            found.extend([policy(&project), Diagnosis::of("forge", forge)]);
            found.extend(has_forge.then(|| protection::diagnose(&project)).into_iter().flatten());
            let implementer = project
                .policy
                .implementer
                .iter()
                .map(|it| ("implementer", std::slice::from_ref(it)));
            let reviewers = project
                .policy
                .reviewers
                .iter()
                .map(|(gate, chain)| (GateName::as_str(gate), chain.as_slice()));
            found.extend(
                reviewers.chain(implementer).map(|(name, chain)| reviewer(&project, name, chain)),
            );
            found.push(sandbox::diagnose(&project));
            found.extend(steps::diagnose(&project));
            found.extend(runs.then(|| steps::run(&project, request.console)).into_iter().flatten());
        }
        Err(refusal) => found.push(Diagnosis::of("policy", Err(refusal))),
    }
    found.push(mergiraf());
    found.extend(hooks(&repo));
    found.push(Diagnosis::of("ledgers", ledgers(&repo)));
    found.extend(worktrees(&repo));
    found
}

fn mergiraf() -> Diagnosis {
    match git_gate_repo::resolve::has_mergiraf() {
        true => {
            Diagnosis::of("mergiraf", Ok("it resolves conflicts before any implementer".to_owned()))
        }
        false => Diagnosis::advice(
            "mergiraf",
            "with it, dependencies or imports that were added side by side need no implementer",
            "cargo install --locked mergiraf",
        ),
    }
}

fn worktrees(repo: &Repo) -> Option<Diagnosis> {
    if let Err(refusal) = trial::check_room(repo) {
        return Some(Diagnosis::of("worktrees", Err(refusal)));
    }
    Some(match gc::stale_worktrees(repo).ok()?.len() {
        0 => Diagnosis::of("worktrees", Ok("none is left over".to_owned())),
        n => Diagnosis::advice(
            "worktrees",
            format!("{} of ended changes", text::count(n, "worktree")),
            "git gate gc",
        ),
    })
}

fn git_version(request: &Request<'_>) -> Result<String> {
    let said = Git::at(&request.dir).arg("--version").text()?;
    let mut numbers = said.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|version| version >= OLDEST_GIT) {
        return Ok(said);
    }
    let (major, minor) = OLDEST_GIT;
    Err(Refusal::new(
        Code::GitTooOld,
        format!("{said} is too old"),
        format!("install git {major}.{minor} or later"),
    ))
}

fn policy(project: &Project) -> Diagnosis {
    if project.source == Source::Builtin {
        return Diagnosis::advice(
            "policy",
            "there is none, so the only gate is diff-check",
            "git gate init",
        );
    }
    let read = format!("{} ({})", project.source, project.policy.digest.short());
    Diagnosis::of("policy", project.policy.check_version().map(|()| read))
}

fn forge(project: &Project) -> Result<String> {
    let Some(location) = &project.location else {
        return Ok(format!("local: branches land on {}", project.integration()));
    };
    project.forge()?.open_pulls(Some(&project.default_branch))?;
    Ok(format!("logged in to {} for {}", location.host, location.slug()))
}

fn reviewer(project: &Project, name: &str, chain: &[Reviewer]) -> Diagnosis {
    let missing: Vec<_> =
        chain.iter().filter_map(|it| check_installed(it, project.repo.top()).err()).collect();
    let named = |it: &Reviewer| {
        if it.route.is_outside() { "reviewed from outside".to_owned() } else { describe(it) }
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
    let diagnose = |(name, check): (String, &install::Check)| Diagnosis {
        name: format!("{name} hook"),
        health: if check.fix.is_none() { Health::Ok } else { Health::Advice },
        detail: check.detail.clone(),
        fix: check.fix.clone(),
    };
    match install::status(repo) {
        Ok(status) => {
            let pre_push = ("pre-push".to_owned(), &status.pre_push);
            [pre_push].into_iter().chain(status.agent_checks()).map(diagnose).collect()
        }
        Err(refusal) => vec![Diagnosis::of("hooks", Err(refusal))],
    }
}

fn ledgers(repo: &Repo) -> Result<String> {
    let open = Store::new(repo).list()?.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(format!("{} open", open.len()))
}
