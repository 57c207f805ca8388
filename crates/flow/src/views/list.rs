//! Every change with its standing. It writes no ledger, and asks the forge only with `--remote`.

mod cache;
mod compare;
mod remote;
mod reverted;
mod ungated;

use std::cmp::Reverse;
use std::time::Duration;

use git_gate_core::id::{BranchName, ChangeId, CommitId, LedgerId};
use git_gate_core::ledger::metrics::Total;
use git_gate_core::ledger::{Ledger, Marks, Plan};
use git_gate_core::machine::State;
use git_gate_core::next::{Conclusion, Standing};
use git_gate_core::totals::Totals;
use git_gate_core::{Refusal, Result};
use git_gate_repo::history::LocalBranch;
use git_gate_repo::store::Store;
use git_gate_repo::{Repo, environment};
pub use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use std::sync::Arc;

use self::cache::Cache;
use self::compare::{Compared, Inputs};
use self::remote::OpenPulls;
pub use self::ungated::Ungated;
pub(crate) use self::ungated::left_by_land;
use crate::report::{Report, test_times};
use crate::views::last_run::LastRun;
use crate::{Project, Request};

const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Serialize, JsonSchema)]
pub struct List {
    /// By standing, and then the most recently touched first.
    pub changes: Vec<Listed>,
    pub ungated: Vec<Ungated>,
    pub landed: Vec<Listed>,
    /// The totals of the last 24 hours, in this clone. `needs_you` counts what needs you now.
    pub totals: Totals,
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
    #[serde(flatten)]
    pub marks: Marks,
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

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Assessment {
    pub standing: Standing,
    pub reason: String,
    /// The command to run next.
    pub next: Option<String>,
}

pub fn list(request: &Request<'_>, remote: bool) -> Result<List> {
    let repo = request.repo()?;
    let (store, since) = (Store::new(&repo), environment::now() - A_DAY);
    let (branches, read) = std::thread::scope(|scope| {
        let branches = scope.spawn(|| repo.local_branches());
        let project = match remote {
            true => Ok(Project::fetch(request.repo()?, request.config.as_deref())?),
            false => request.project(),
        };
        let read = (project, store.list()?, store.ended_since(since)?);
        Result::<_>::Ok((branches.join().expect("listing branches does not panic")?, read))
    })?;
    let (project, ledgers, mut merged) = read;
    let damaged: Vec<_> = ledgers.iter().filter_map(|it| it.as_ref().err().cloned()).collect();
    let ledgers: Vec<_> = ledgers.into_iter().flatten().collect();
    let calls = ledgers.iter().chain(&merged).flat_map(|it| &it.calls);
    let work = Totals::of_work(since, calls, &test_times::read(&repo));
    merged.retain(|it| it.merge.is_some());
    let pulls = match (&project, remote) {
        (Ok(project), true) => OpenPulls::ask(project, &ledgers)?,
        _ => None,
    };
    let lister = Lister {
        request,
        repo: &repo,
        project: project.map(Arc::new),
        branches,
        pulls,
        open: &ledgers,
    };
    let mut cache = Cache::read(&repo);
    let mut changes = lister.changes(ledgers.iter(), &mut cache);
    changes.sort_by_key(|it| (it.assessment.standing, Reverse(it.updated)));
    let (ungated, landed) = (lister.ungated(&mut cache)?, lister.landed(&merged, &mut cache));
    if store.exists() {
        cache.save();
    }
    let of_change = |it: &Listed| Totals::of_change(it.assessment.standing, it.marks);
    let totals = work + changes.iter().chain(&landed).map(of_change).sum();
    Ok(List { changes, ungated, landed, totals, error: damaged.first().cloned(), damaged })
}

/// The conclusion for one open change.
pub(super) fn conclusion(request: &Request<'_>, repo: &Repo, ledger: &Ledger) -> Conclusion {
    let lister = Lister::of(request, repo);
    let (inputs, mut cache) = (Inputs::gather(&lister, [ledger].into_iter()), Cache::read(repo));
    let compared = cache.get_all(&inputs, |it| lister.compare(it)).remove(0);
    cache.save_with_the_rest();
    compared.unwrap_or_else(|refusal| inputs[0].unknown(&refusal)).conclusion
}

/// The changes that have been written to, run or merged since the command started.
pub(super) fn touched(
    request: &Request<'_>,
    repo: &Repo,
    only: Option<&Ledger>,
) -> Result<Vec<Listed>> {
    let (store, since, lister) = (Store::new(repo), request.started, Lister::of(request, repo));
    let (open, merged) = match only.cloned() {
        Some(ledger) if ledger.merge.is_some() => (vec![], vec![ledger]),
        Some(ledger) => (Vec::from_iter(store.find(ledger.change())?), vec![]),
        None => (store.list()?.into_iter().flatten().collect(), store.merged_since(since)?),
    };
    let touched = open.iter().filter(|it| {
        it.updated >= since || LastRun::read(repo, it).is_some_and(|run| run.time >= since)
    });
    let mut cache = Cache::read(repo);
    let mut listed = lister.changes(touched, &mut cache);
    listed.extend(lister.landed(&merged, &mut cache));
    Ok(listed)
}

struct Lister<'a> {
    request: &'a Request<'a>,
    repo: &'a Repo,
    /// A policy that cannot be read hides no change.
    project: Result<Arc<Project>>,
    branches: Vec<LocalBranch>,
    pulls: Option<OpenPulls>,
    open: &'a [Ledger],
}

impl<'a> Lister<'a> {
    /// For changes that are known already.
    fn of(request: &'a Request<'a>, repo: &'a Repo) -> Self {
        let project = request.project().map(Arc::new);
        Self { request, repo, project, branches: Vec::new(), pulls: None, open: &[] }
    }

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
            listed(inputs.ledger, compared, inputs.running())
        });
        listed.collect()
    }

    fn landed(&self, merged: &[Ledger], cache: &mut Cache) -> Vec<Listed> {
        let ids: Vec<_> = merged.iter().map(|it| &it.id).collect();
        let titles = cache.get_all(&ids, |id| {
            let target = merged.iter().find(|it| it.id == **id).and_then(Ledger::newest);
            Ok(target.and_then(|it| compare::title(self.repo, &it.merge_base, &it.head)))
        });
        let reverted = self.project.as_ref().map(|it| reverted::find(it, merged, cache));
        let listed = merged.iter().zip(titles).enumerate().map(|(at, (ledger, title))| {
            let conclusion = match reverted.as_ref().is_ok_and(|it| it[at]) {
                true => Conclusion::of_reverted(ledger),
                false => Report::stored(ledger.clone()).conclusion,
            };
            let title = title.unwrap_or_default();
            let head = ledger.merge.as_ref().map(|it| it.head.clone());
            listed(ledger, Compared { conclusion, title, head, parent: None }, None)
        });
        listed.collect()
    }
}

/// `running` is since when a run has the change, and what that run is doing.
fn listed(
    ledger: &Ledger,
    compared: Compared,
    running: Option<(Timestamp, Option<&String>)>,
) -> Listed {
    let Compared { mut conclusion, title, head, parent } = compared;
    if conclusion.standing == Standing::Ready
        && ledger.identity.own_branch() != Some(&ledger.identity.base)
    {
        conclusion = conclusion.for_land(ledger.change());
    }
    let (standing, (why, next)) = (conclusion.standing, conclusion.for_a_list());
    let assessment = match running.filter(|_| ledger.state != State::EscalateHuman) {
        Some((_, doing)) => Assessment {
            standing: Standing::Running,
            reason: doing.cloned().unwrap_or(why),
            next: None,
        },
        None => Assessment { standing, reason: why, next: next.command },
    };
    let running_since = running.map(|(since, _)| since);
    Listed {
        plan: Plan { next_command: assessment.next.clone(), ..ledger.plan() },
        id: ledger.id.clone(),
        change: ledger.change().clone(),
        base: ledger.identity.base.clone(),
        url: ledger.identity.url.clone(),
        assessment,
        marks: ledger.marks(),
        title,
        head,
        parent,
        cost_usd: Total::of(ledger).cost_usd,
        opened: ledger.opened,
        updated: ledger.updated,
        running_since,
    }
}
