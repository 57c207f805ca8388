//! Every change with its standing. It writes no ledger, and asks the forge only with `--remote`.

mod cache;
mod compare;
mod remote;
mod ungated;

use std::cmp::Reverse;
use std::time::Duration;

use git_gate_core::id::{BranchName, ChangeId, CommitId, LedgerId};
use git_gate_core::ledger::{Ledger, Plan};
use git_gate_core::standing::{self, Assessment};
use git_gate_core::{Refusal, Result};
use git_gate_repo::history::LocalBranch;
use git_gate_repo::store::Store;
use git_gate_repo::{Repo, environment};
pub use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use self::cache::Cache;
use self::compare::{Compared, Inputs};
use self::remote::OpenPulls;
pub use self::ungated::Ungated;
use crate::last_run::LastRun;
use crate::report::metrics::Total;
use crate::{Project, Request};

const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Serialize, JsonSchema)]
pub struct List {
    /// By standing, and then the most recently touched first.
    pub changes: Vec<Listed>,
    pub ungated: Vec<Ungated>,
    pub landed: Vec<Listed>,
    /// The first of `damaged`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
    /// Why some ledgers could not be read.
    #[serde(skip)]
    pub damaged: Vec<Refusal>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Listed {
    #[serde(flatten)]
    pub plan: Plan,
    pub id: LedgerId,
    pub change: ChangeId,
    pub base: BranchName,
    pub url: Option<String>,
    #[serde(flatten)]
    pub assessment: Assessment,
    pub title: Option<String>,
    /// The live head, which may not be the one that was reviewed.
    pub head: Option<CommitId>,
    /// The open change that it is stacked on.
    pub parent: Option<ChangeId>,
    pub cost_usd: Option<f64>,
    #[schemars(with = "String")]
    pub opened: Timestamp,
    #[schemars(with = "String")]
    pub updated: Timestamp,
    #[schemars(with = "Option<String>")]
    pub running_since: Option<Timestamp>,
}

pub fn list(request: &Request<'_>, remote: bool) -> Result<List> {
    let repo = request.repo()?;
    let store = Store::new(&repo);
    let (branches, read) = std::thread::scope(|scope| {
        let branches = scope.spawn(|| repo.local_branches());
        let project = match remote {
            true => Ok(Project::fetch(request.repo()?, request.config.as_deref())?),
            false => request.project(),
        };
        let read = (project, store.list()?, store.merged_since(environment::now() - A_DAY)?);
        Result::<_>::Ok((branches.join().expect("listing branches does not panic")?, read))
    })?;
    let (project, ledgers, merged) = read;
    let damaged: Vec<_> = ledgers.iter().filter_map(|it| it.as_ref().err().cloned()).collect();
    let ledgers: Vec<_> = ledgers.into_iter().flatten().collect();
    let pulls = match (&project, remote) {
        (Ok(project), true) => OpenPulls::ask(project, &ledgers)?,
        _ => None,
    };
    let lister = Lister { request, repo: &repo, project, branches, pulls, open: &ledgers };
    let mut cache = Cache::read(&repo);
    let mut changes = lister.changes(ledgers.iter(), &mut cache);
    changes.sort_by_key(|it| (it.assessment.standing, Reverse(it.updated)));
    let (ungated, landed) = (lister.ungated(&mut cache)?, lister.landed(&merged, &mut cache));
    if store.exists() {
        cache.save();
    }
    Ok(List { changes, ungated, landed, error: damaged.first().cloned(), damaged })
}

/// The changes that have been written to, run or merged since then.
pub(crate) fn touched_since(
    request: &Request<'_>,
    repo: &Repo,
    since: Timestamp,
) -> Result<Vec<Listed>> {
    let store = Store::new(repo);
    let open: Vec<_> = store.list()?.into_iter().flatten().collect();
    let (project, branches) = (request.project(), repo.local_branches()?);
    let lister = Lister { request, repo, project, branches, pulls: None, open: &open };
    let touched = open.iter().filter(|it| {
        it.updated >= since || LastRun::read(repo, it).is_some_and(|run| run.time >= since)
    });
    let mut cache = Cache::read(repo);
    let mut listed = lister.changes(touched, &mut cache);
    listed.extend(lister.landed(&store.merged_since(since)?, &mut cache));
    Ok(listed)
}

struct Lister<'a> {
    request: &'a Request<'a>,
    repo: &'a Repo,
    /// A policy that cannot be read hides no change.
    project: Result<Project>,
    branches: Vec<LocalBranch>,
    pulls: Option<OpenPulls>,
    open: &'a [Ledger],
}

impl Lister<'_> {
    fn changes<'l>(
        &self,
        ledgers: impl Iterator<Item = &'l Ledger>,
        cache: &mut Cache,
    ) -> Vec<Listed> {
        let inputs = Inputs::gather(self, ledgers);
        let compared = cache.get_all(&inputs, |it| self.compare(it));
        let listed = inputs.iter().zip(compared).map(|(inputs, compared)| {
            let mut compared = compared.unwrap_or_else(|refusal| inputs.unknown(&refusal));
            let pull = self.pulls.as_ref().and_then(|pulls| pulls.of(inputs.ledger));
            compared.title = pull.map(|it| it.title.clone()).or(compared.title);
            listed(inputs.ledger, compared, inputs.running_since)
        });
        listed.collect()
    }

    fn landed(&self, merged: &[Ledger], cache: &mut Cache) -> Vec<Listed> {
        let ids: Vec<_> = merged.iter().map(|it| &it.id).collect();
        let titles = cache.get_all(&ids, |id| {
            let target = merged.iter().find(|it| it.id == **id).and_then(Ledger::newest);
            Ok(target.and_then(|it| compare::title(self.repo, &it.merge_base, &it.head)))
        });
        let listed = merged.iter().zip(titles).map(|(ledger, title)| {
            let (assessment, title) = (standing::landed(ledger), title.unwrap_or_default());
            let head = ledger.merge.as_ref().map(|it| it.head.clone());
            listed(ledger, Compared { assessment, title, head, parent: None }, None)
        });
        listed.collect()
    }
}

fn listed(ledger: &Ledger, compared: Compared, running_since: Option<Timestamp>) -> Listed {
    let Compared { assessment, title, head, parent } = compared;
    Listed {
        plan: ledger.plan(),
        id: ledger.id.clone(),
        change: ledger.change().clone(),
        base: ledger.identity.base.clone(),
        url: ledger.identity.url.clone(),
        assessment,
        title,
        head,
        parent,
        cost_usd: Total::of(ledger).cost_usd,
        opened: ledger.opened,
        updated: ledger.updated,
        running_since,
    }
}
