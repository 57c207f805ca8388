//! `git gate land`: the scheduler, with many changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use git_gate_core::next::Takes;
use git_gate_core::schedule::LONGEST_PAUSE;
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::lock::Lock;
use git_gate_repo::{Repo, environment, process};

use super::choose::{self, Chosen};
use super::intake::Intake;
use super::progress::{Labelled, Screen};
use super::{Item, Line, Lines, Summary, drive, dry_run};
use crate::Request;
use crate::jobs::land::Landings;
use crate::jobs::land::base::finish_base;
use crate::jobs::{Options, Tracked};

/// What the changes of one run share.
pub(super) struct Run<'a> {
    pub request: &'a Request<'a>,
    pub lines: &'a Lines,
    screen: &'a dyn Screen,
    options: Arc<Options>,
    landings: Arc<Landings>,
    rows: usize,
    /// Those of changes that the run is done with.
    pub spare_consoles: Vec<&'a Labelled<'a>>,
}

/// Lands the changes that `request.goal` takes. If those are the named ones and none is named, that
/// is the current one.
pub fn land(
    request: &Request<'_>,
    named: &[String],
    options: Options,
    (lines, screen): (&Lines, &dyn Screen),
) -> Result<Summary> {
    let (takes, only_looks) = (request.goal.takes, options.only_looks);
    let is_one_of_many = takes != Takes::Named || named.len() > 1;
    let pins_head = request.trust_fork || !options.merge.is_empty();
    if is_one_of_many && pins_head {
        return Err(Refusal::new(
            Code::Usage,
            "--approval, --evidence, --trust-fork and -m are each for one change, and several are named",
            "land that change by itself first, as in: git gate land CHANGE --approval NAME",
        ));
    }
    let _watch = (takes == Takes::Submitted).then(|| start_watching(request)).transpose()?;
    crate::jobs::repair::check_sandbox(request)?;
    process::allow_many_open_files();
    let options = Arc::new(Options { is_one_of_many, pins_head, ..options });
    let (landings, spare_consoles) = Default::default();
    let mut run = Run { request, lines, screen, options, landings, rows: 0, spare_consoles };
    if request.goal.takes_more() {
        drive(request, Vec::new(), Some(&mut Intake::new(&mut run)?));
    } else {
        let (named, began) = (choose::arguments(request, named)?, Instant::now());
        let chosen = choose::choose(request, &named, only_looks)?.into_iter();
        let items: Vec<_> = chosen.map(|it| run.item(request, (it, began), None)).collect();
        let ends = match only_looks {
            true => dry_run::lines(items),
            false => drive(request, items, None).iter().map(Item::last_line).collect(),
        };
        ends.into_iter().enumerate().for_each(|(row, line)| _ = lines.set(row, line));
    }
    if takes == Takes::Submitted && request.budget.is_spent() {
        request.console.note("--max-cost is reached, so it watches no longer");
    } else if !request.dir.exists() {
        let message = format!("{} is gone, so this run cannot go on", request.dir.display());
        let hint = "start it again, in a checkout that stays";
        lines.set(
            run.new_row(),
            Line::refused(None, Refusal::new(Code::NoRepository, message, hint)),
        );
    }
    let so_far = lines.summary(Default::default(), only_looks).changes;
    if !only_looks
        && so_far.iter().all(|it| it.error.is_none())
        && let Err(refusal) = finish_base(request)
    {
        lines.set(run.new_row(), Line::refused(None, refusal));
    }
    if let (Takes::All | Takes::Submitted, Ok(repo)) = (takes, request.repo()) {
        let ledgers = git_gate_repo::store::Store::new(&repo).list()?;
        for damaged in ledgers.into_iter().filter_map(Result::err) {
            lines.set(run.new_row(), Line::refused(None, damaged));
        }
    }
    let ungated = match takes {
        Takes::Named => Vec::new(),
        _ => crate::views::list::left_by_land(request),
    };
    let used = request.budget.totals(request.started, environment::now());
    Ok(Summary { ungated, ..lines.summary(used, only_looks) })
}

pub(crate) fn watch_lock(repo: &Repo) -> PathBuf {
    repo.gate_dir().join("locks/watch")
}

fn start_watching(request: &Request<'_>) -> Result<Lock> {
    request.caller().check_outside_the_gate("`land --watch`")?;
    let project = request.project()?;
    if let Err(refusal) = request.check_may_push(&project, &project.integration())
        && refusal.code == Code::NoRemote
    {
        return Err(refusal);
    }
    let (repo, path) = (&project.repo, watch_lock(&project.repo));
    let own = format!("git gate land --watch in {}", repo.top().display());
    Lock::try_acquire(&path, &own)?.ok_or_else(|| {
        Refusal::new(
            Code::AlreadyWatching,
            format!("this repository is watched already, by {}", Lock::holder(&path)),
            "hand that run a change with `git gate submit`, or stop it first",
        )
    })
}

impl<'a> Run<'a> {
    fn new_row(&mut self) -> usize {
        self.rows += 1;
        self.rows - 1
    }

    /// `began` is when the choosing of it began. `row` is its line in the summary, if it has one.
    pub fn item(
        &mut self,
        request: &Request<'a>,
        (chosen, began): (Chosen, Instant),
        row: Option<usize>,
    ) -> Item<'a> {
        // A request borrows its console. There are never more of them than changes at one time.
        let console = self.spare_consoles.pop().unwrap_or_else(|| {
            Box::leak(Box::new(Labelled::new(self.request.console, self.lines, self.screen)))
        });
        let label = chosen.id.clone().filter(|_| self.options.is_one_of_many);
        console.give_to(row.unwrap_or_else(|| self.new_row()), label);
        let request = Request { change: chosen.argument, console, ..request.clone() };
        let mut tracked = Tracked::new(request, self.options.clone(), self.landings.clone());
        tracked.memory.head = chosen.head;
        tracked.fetched = chosen.pull.filter(|_| began.elapsed() < LONGEST_PAUSE);
        Item { console: Some(console), ..Item::new(chosen.id, tracked) }
    }
}
