//! `submit` and `hold`. Neither runs anything, or waits for a run that has the change.

mod all;

use git_gate_core::id::{ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger, Merge, PendingEvents};
use git_gate_core::machine::State;
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::Pull;
use git_gate_repo::environment;
use git_gate_repo::lock::Lock;
use git_gate_repo::store::Store;
use schemars::JsonSchema;
use serde::Serialize;
use std::sync::Arc;

pub use self::all::submit_all;
use super::decisions::check_reason;
use crate::change::reverted::check_not_reverted;
use crate::change::{Access, Change, CommitRange, Subject, Writer, cleanup, is_unpushed, open};
use crate::report::Report;
use crate::views::heads::Heads;
use crate::views::status;
use crate::{Project, Request, Silent, naming, schedule};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Submitted {
    pub submitted: Vec<SubmittedHead>,
    /// What `--all` has left, and the named changes that were refused.
    pub left: Vec<NotSubmitted>,
    /// The `land --watch` that is running, if there is one.
    pub watcher: Option<String>,
    /// The first refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SubmittedHead {
    pub change: ChangeId,
    pub head: CommitId,
    /// What its author should know, such as that uncommitted edits are no part of it.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NotSubmitted {
    /// As it would be named on the command line.
    pub name: String,
    pub reason: String,
    pub hint: String,
}

/// A change's live head. Nothing has been recorded yet.
struct HeadToSubmit {
    project: Arc<Project>,
    range: CommitRange,
    /// As opening would leave it.
    preview: Ledger,
}

/// Submits the named changes, or else the current one. One's refusal does not stop the others.
pub fn submit(
    request: &Request<'_>,
    named: &[String],
    first: bool,
    intent: Option<&str>,
) -> Result<Submitted> {
    request.caller().check_outside_the_gate("`submit`")?;
    let mut answer = Submitted::new(request)?;
    let one = |answer: &mut Submitted, change: Option<String>| {
        let request = &Request { change, ..request.clone() };
        match has_landed(request)? {
            Some(landed) => answer.left.push(landed),
            None => answer
                .submitted
                .push(HeadToSubmit::find(request, None)?.submit(request, first, intent)?),
        }
        Result::<()>::Ok(())
    };
    if named.len() <= 1 {
        return one(&mut answer, named.first().cloned()).map(|()| answer);
    } else if intent.is_some() {
        let message = "--intent is for one change, and several are named";
        return Err(Refusal::new(Code::Usage, message, "git gate submit CHANGE --intent TEXT"));
    }
    // The last `--first` leads, and the first name is to.
    let mut named = named.to_vec();
    first.then(|| named.reverse());
    for name in named {
        one(&mut answer, Some(name.clone())).unwrap_or_else(|refusal| answer.refuse(name, refusal));
    }
    Ok(answer)
}

/// Submitting a head again is no error, however quickly it has landed.
fn has_landed(request: &Request<'_>) -> Result<Option<NotSubmitted>> {
    let Ok(project) = request.project() else { return Ok(None) };
    let Ok(ledger) = naming::ledger(&project.repo, request.change.as_deref()) else {
        return Ok(None);
    };
    let tip =
        ledger.identity.own_branch().map_or(Ok(None), |it| project.repo.resolve(&it.to_ref()))?;
    let is_its_head =
        |it: &Merge| tip.as_ref().is_none_or(|tip| *tip == it.head || ledger.is_submitted(tip));
    let is_on_base = || match project.tip(&ledger.identity.base)? {
        Some(base) => crate::change::has_landed(&project, &ledger, &base),
        None => Ok(false),
    };
    if !ledger.merge.as_ref().is_some_and(is_its_head) || !is_on_base()? {
        return Ok(None);
    }
    check_not_reverted(&project, &ledger)?;
    Ok(Some(NotSubmitted {
        name: ledger.change().word(),
        reason: format!("it has landed on {} already", ledger.identity.base),
        hint: "commit more work to start a new change".into(),
    }))
}

/// Keeps a change from landing and from repairs, until it is submitted.
pub fn hold(request: &Request<'_>, reason: Option<&str>) -> Result<Report> {
    let (repo, reason) = (request.repo()?, reason.map(check_reason).transpose()?);
    if let Some(NotSubmitted { name, reason, .. }) = has_landed(request)? {
        let hint = format!("to undo it: git gate revert {name} --reason REASON");
        return Err(Refusal::new(Code::WrongState, format!("{name}: {reason}"), hint));
    }
    let caller = request.caller();
    let ledger = match HeadToSubmit::find(request, None) {
        Ok(live) => {
            let target = live.range.target(&repo)?;
            let ledger =
                live.write(request, |pending| pending.hold(Some(&target), reason, caller))?;
            cleanup::keep(&repo, &ledger, &target.head).map(|()| ledger)?
        }
        // It can be held while its forge is down, or the policy cannot be read.
        Err(refusal) => {
            let mut ledger = naming::ledger(&repo, request.change.as_deref()).or(Err(refusal))?;
            let project = request.project().ok();
            Writer::for_person(&repo, project.as_ref(), request.console)
                .write(&mut ledger, |pending| pending.hold(None, reason, caller))?;
            ledger
        }
    };
    if ledger.merge_attempt.is_none() || environment::inside_a_gate() {
        return status::of(request, &repo, ledger);
    }
    // Its merge may have begun before the hold.
    drop(crate::jobs::land::lock_merges(&repo, "git gate hold", request.console)?);
    match Store::new(&repo).find(ledger.change())? {
        Some(ledger) => status::of(request, &repo, ledger),
        None => {
            let hint =
                format!("to undo it: git gate revert {} --reason REASON", ledger.change().word());
            Err(Refusal::new(
                Code::WrongState,
                format!("{} has just landed", ledger.change()),
                hint,
            ))
        }
    }
}

impl Submitted {
    fn new(request: &Request<'_>) -> Result<Self> {
        let path = schedule::watch_lock(&request.repo()?);
        let watcher = Lock::held_since(&path).map(|_| Lock::holder(&path));
        Ok(Self { submitted: Vec::new(), left: Vec::new(), watcher, error: None })
    }

    fn refuse(&mut self, name: String, refusal: Refusal) {
        let Refusal { message: reason, hint, .. } = refusal.clone();
        self.left.push(NotSubmitted { name, reason, hint });
        self.error.get_or_insert(refusal);
    }
}

impl HeadToSubmit {
    /// Asks the forge only about a pull request's number. `pull` saves that request.
    fn find(request: &Request<'_>, pull: Option<Pull>) -> Result<Self> {
        let ChangeId::Branch(branch) =
            naming::resolve(&request.repo()?, request.change.as_deref())?
        else {
            let Change { project, range, ledger, .. } =
                Change::gather_with(request, Access::Look, None, pull)?.live()?;
            return Ok(Self { project, range, preview: ledger });
        };
        let project = request.project()?;
        let stored = project.store.find(&ChangeId::Branch(branch.clone()))?;
        let base = request.base.clone().or(stored.as_ref().map(|it| it.identity.base.clone()));
        let subject = Subject::branch(branch.clone(), base.unwrap_or(project.integration()));
        if subject.identity.base == branch {
            let hint = "work on a branch (git switch -c NAME), or name one";
            return Err(Refusal::new(Code::NoChange, format!("{branch} is the base branch"), hint));
        }
        let (identity, head) = match stored.filter(|it| it.change().pr().is_some()) {
            Some(ledger) => {
                let local = subject.local_tip(&project)?;
                let live =
                    Heads::read(&project, &ledger, local.clone())?.live(&project, &ledger)?;
                let tracking = project.remote.as_ref().map(|it| it.tracking_ref(&branch));
                let head = match local.zip(live.as_ref()) {
                    Some((local, live))
                        if is_unpushed(&project.repo, &local, live, tracking.as_ref())? =>
                    {
                        Some(local)
                    }
                    _ => live,
                };
                (Identity { parent: None, ..ledger.identity }, head)
            }
            None => (subject.identity.clone(), None),
        };
        let head = head.map_or_else(|| subject.head_to_review(&project), Ok)?;
        let preview = Writer::new(&project, &Silent).recording(false);
        let opened = open(&project, preview, identity, head, None)?;
        Ok(Self { project: project.into(), range: opened.range, preview: opened.ledger })
    }

    /// Opens the ledger only if need be. The next run takes up a new head.
    fn write(
        &self,
        request: &Request<'_>,
        decide: impl FnOnce(&mut PendingEvents) -> Result<()>,
    ) -> Result<Ledger> {
        let (project, range) = (&self.project, &self.range);
        let writer = Writer::new(project, request.console);
        let is_the_same = |it: &Ledger| {
            it.id == self.preview.id && it.head().is_some() && it.identity == self.preview.identity
        };
        let mut ledger = match project.store.find(self.preview.change())?.filter(is_the_same) {
            Some(ledger) => ledger,
            None => open(project, writer, range.identity.clone(), range.head.clone(), None)?.ledger,
        };
        writer.write(&mut ledger, decide).map(|()| ledger)
    }

    fn local_tip(&self) -> Result<Option<CommitId>> {
        let branch = self.range.identity.own_branch();
        branch.map_or(Ok(None), |it| self.project.repo.resolve(&it.to_ref()))
    }

    /// The head at which a person gave this change up, if it would still land that commit or its
    /// patch, and has not been submitted since.
    fn closed_head(&self) -> Result<Option<CommitId>> {
        if self.preview.submission.is_some() {
            return Ok(None);
        }
        let (Project { repo, store, .. }, change) = (&*self.project, self.preview.change());
        let last = match store.latest(change)? {
            Some(open) if open.state.is_open() => store.ended(change)?.next().transpose()?,
            ended => ended,
        };
        let Some(closed) = last.filter(|it| it.state == State::Closed && !it.replaced) else {
            return Ok(None);
        };
        let live = self.range.diff(repo)?.footprint();
        let submitted = closed.submission.as_ref().map(|it| it.head());
        let heads = submitted.into_iter().chain(closed.newest().map(|it| &it.head));
        for head in heads.filter(|it| repo.has_commit(it) == Ok(true)) {
            let start = repo.merge_base(&self.range.base_tip, head)?.filter(|it| it != head);
            let Some(start) = start else { continue };
            if repo.contains(&self.range.head, head)?
                || repo.diff(&start, head)?.footprint().is_part_of(&live)
            {
                return Ok(Some(head.clone()));
            }
        }
        Ok(None)
    }

    fn submit(
        &self,
        request: &Request<'_>,
        first: bool,
        intent: Option<&str>,
    ) -> Result<SubmittedHead> {
        if self.closed_head()?.is_some() {
            let change = self.preview.change();
            request
                .caller()
                .check_may_decide(&format!("submitting {change}, which was closed,"))?;
        }
        let (repo, head, local_tip) = (&self.project.repo, &self.range.head, self.local_tip()?);
        let ledger = self.write(request, |pending| {
            pending.submit((head, local_tip.as_ref()), first, request.caller())?;
            intent.map_or(Ok(()), |it| pending.record_intent(it))
        })?;
        let checkout = self.range.identity.own_branch().map(|it| repo.checkout_of(it));
        let checkout = checkout.transpose()?.flatten();
        let edited = checkout.filter(|it| repo.uncommitted_in(it).is_ok_and(|it| !it.is_empty()));
        let notes = [
            edited.map(|it| {
                format!("{} has uncommitted files, which are no part of it", it.display())
            }),
            (!ledger.escalations.is_empty())
                .then(|| "it is escalated, so it waits until a person resumes it".to_owned()),
        ];
        let notes = notes.into_iter().flatten().collect();
        Ok(SubmittedHead { change: ledger.change().clone(), head: head.clone(), notes })
    }
}
