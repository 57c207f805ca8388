//! The advisories of landed changes: for `git gate advisories`, and for the reviewer of a later change.

mod index;
mod locate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use git_gate_core::advisories::{Done, Landing, OpenAdvisory, Raised};
use git_gate_core::key::Key;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files::{self, At};
use git_gate_repo::lock::Lock;
use schemars::JsonSchema;
use serde::Serialize;

use self::index::Index;
use self::locate::Locator;
use crate::change::{Writer, settle_if_merged};
use crate::{Project, Request, Silent};

/// How many are found for a round's prompts. Each gate is given only some of them.
const MOST_FOR_A_ROUND: usize = 30;

/// How many a round looks for in the history, since their code has moved. The next round goes on.
const MOST_SEARCHES: usize = 20;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Advisories {
    /// The most severe first, and one for each key.
    pub advisories: Vec<OpenAdvisory>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MarkedDone {
    pub done: Vec<Key>,
}

pub fn list(request: &Request<'_>) -> Result<Advisories> {
    let project = request.project()?;
    let (mut index, unsettled) =
        (Index::read(&project, request.console)?, landed_unseen(&project)?);
    let landings = Vec::from_iter(index.landings().chain(&unsettled));
    let mut locator = Locator::new(&project, index.searches.clone(), usize::MAX);
    let left = read_done(&project)?.left(&landings);
    let advisories = one_for_each_key(left, usize::MAX, |landing, it| locator.find(landing, it))?;
    index.save(locator.searches);
    Ok(Advisories { advisories })
}

/// The reviewers' advisories on these files. A tool gives its own again.
pub(crate) fn on_files(project: &Project, paths: &BTreeSet<&str>) -> Result<Vec<OpenAdvisory>> {
    let mut index = Index::read(project, &Silent)?;
    let mut locator = Locator::new(project, index.searches.clone(), MOST_SEARCHES);
    let mut left = read_done(project)?.left(&Vec::from_iter(index.landings()));
    left.retain(|(_, it)| !it.by_tool);
    let advisories = one_for_each_key(left, MOST_FOR_A_ROUND, |landing, it| {
        if !locator.may_be_in(landing, it, paths)? {
            return Ok(None);
        }
        let is_touched =
            |it: &OpenAdvisory| it.path.as_deref().is_some_and(|it| paths.contains(it));
        Ok(locator.find(landing, it)?.filter(is_touched))
    })?;
    index.save(locator.searches);
    Ok(advisories)
}

/// Marks all of the keys, or none.
pub fn mark_done(request: &Request<'_>, keys: Vec<Key>) -> Result<MarkedDone> {
    request.caller().check_outside_the_gate("`advisories --done`")?;
    let project = request.project()?;
    let (index, unsettled) = (Index::read(&project, request.console)?, landed_unseen(&project)?);
    let landings = Vec::from_iter(index.landings().chain(&unsettled));
    let _lock = Lock::acquire(&project.repo.gate_dir().join("locks/advisories"))?;
    let mut done = read_done(&project)?;
    if let Some(unknown) = keys.iter().find(|key| !done.mark(key, &landings)) {
        return Err(Refusal::new(
            Code::UnknownAdvisory,
            format!("no landed change has an advisory on {}", text::line(unknown.as_str())),
            "see the keys: git gate advisories",
        ));
    }
    files::replace(&done_file(&project), format!("{:#}\n", serde_json::json!(done)), 0o666)?;
    Ok(MarkedDone { done: keys })
}

/// The first on each key whose code is found, with the titles of the others.
fn one_for_each_key(
    left: Vec<(&Landing, &Raised)>,
    most: usize,
    mut find: impl FnMut(&Landing, &Raised) -> Result<Option<OpenAdvisory>>,
) -> Result<Vec<OpenAdvisory>> {
    let (mut keys, mut open) = (BTreeMap::new(), Vec::<OpenAdvisory>::new());
    for (landing, raised) in left {
        let (key, title) = (&raised.finding.key, &raised.finding.title);
        let Some(first) = keys.get(key).map(|&at: &usize| &mut open[at]) else {
            if open.len() < most
                && let Some(found) = find(landing, raised)?
            {
                keys.insert(key, open.len());
                open.push(found);
            }
            continue;
        };
        let is_same = |it: &String| it.eq_ignore_ascii_case(title);
        let is_shown = is_same(&first.title) || first.other_titles.iter().any(is_same);
        if !is_shown && find(landing, raised)?.is_some() {
            first.other_titles.push(title.clone());
            first.security |= raised.is_security;
        }
    }
    Ok(open)
}

/// Changes that were reviewed here and merged elsewhere, whose ledgers no run has ended yet.
fn landed_unseen(project: &Project) -> Result<Vec<Landing>> {
    let open = project.store.list()?.into_iter().flatten().filter(|it| !it.advisories().is_empty());
    let landed = open.filter_map(|mut ledger| {
        let writer = Writer::new(project, &Silent).recording(false);
        settle_if_merged(project, &mut ledger, None, writer).ok()?;
        Landing::of(&ledger)
    });
    Ok(landed.collect())
}

fn done_file(project: &Project) -> PathBuf {
    project.repo.gate_dir().join("advisories-done.json")
}

fn read_done(project: &Project) -> Result<Done> {
    let path = done_file(project);
    let Some(stored) = files::optional(std::fs::read_to_string(&path)).at("read", &path)? else {
        return Ok(Done::default());
    };
    serde_json::from_str(text::without_bom(&stored)).map_err(|cause| {
        let message = format!("{} is damaged: {cause}", path.display());
        Refusal::new(Code::Io, message, "repair it, or remove it to list every advisory again")
    })
}
