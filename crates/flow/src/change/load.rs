//! Gathers a change's facts, and opens its ledger.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use git_gate_core::green::HeadStatus;
use git_gate_core::id::{BranchName, ChangeId, CommitId};
use git_gate_core::ledger::{Identity, Ledger};
use git_gate_core::{Code, Refusal, Result};
use git_gate_forge::{Forge, Pull, PullState};
use git_gate_repo::lock::Lock;
use git_gate_repo::{Repo, environment, store};

use super::open::{Opened, open};
use super::reverted::check_not_reverted;
use super::updates::HeadNote;
use super::{
    Access, Change, CommitRange, Gathered, Moved, Settled, Subject, Writer, adoptable_ledger,
    cleanup, ending, find_head, receive, stack,
};
use crate::{Project, Request, naming};

impl<'a> Change<'a> {
    pub fn load(request: &Request<'a>, access: Access) -> Result<Gathered<'a>> {
        Self::gather(request, access, None)?.take_move(Moved::ByAnyone)
    }

    pub(crate) fn new(
        request: &Request<'a>,
        project: Arc<Project>,
        opened: Opened,
    ) -> Result<Self> {
        let Opened { ledger, range, dependencies } = opened;
        Ok(Self {
            request: request.clone(),
            pull: None,
            head_status: HeadStatus::Open,
            range,
            project,
            forge: git_gate_forge::connect(None)?,
            ledger,
            dependencies,
            moved: None,
            no_new_round: None,
            lock: None,
            trusted: OnceLock::new(),
            on_forge: OnceLock::new(),
        })
    }

    /// A change that is on no branch and no forge. `lock` is any that shows that it is being worked on.
    pub(crate) fn apart(
        request: &Request<'a>,
        project: Project,
        identity: Identity,
        head: CommitId,
        lock: Lock,
    ) -> Result<Self> {
        let range = CommitRange::new(&project, &identity, head)?;
        let ledger =
            Writer::new(&project, request.console).open(&project, &identity, None, |_| Ok(()))?;
        let change =
            Self::new(request, project.into(), Opened { ledger, range, dependencies: Vec::new() })?;
        Ok(Self { head_status: HeadStatus::Unpushed, lock: Some(lock), ..change })
    }

    /// As [`Self::load`], but leaves a move for the caller to take up.
    pub(crate) fn gather(
        request: &Request<'a>,
        access: Access,
        held: Option<(ChangeId, Option<Lock>)>,
    ) -> Result<Gathered<'a>> {
        Self::gather_with(request, access, held, None)
    }

    /// `pull` is its pull request, if the caller has just read that.
    pub(crate) fn gather_with(
        request: &Request<'a>,
        access: Access,
        held: Option<(ChangeId, Option<Lock>)>,
        pull: Option<Pull>,
    ) -> Result<Gathered<'a>> {
        let repo = request.repo()?;
        let is_first = held.is_none();
        let (named, mut lock) = match held {
            Some((named, lock)) => (Some(named), lock),
            None => (naming::named(&repo, request.change.as_deref())?, None),
        };
        let project = Project::fetch(repo, request.config.as_deref())?;
        let forge = project.forge()?;
        let mut subject = match pull {
            Some(pull) => Subject::pull(&project, pull, false, request.base.as_ref())?,
            None => Subject::find(&project, &*forge, named.clone(), request.base.as_ref())?,
        };
        let project = match access {
            Access::Look => project,
            _ => with_fresh_base(project, &subject.identity.base, request, is_first)?,
        };
        let project = project.for_change(&subject.identity)?;

        if access != Access::Look && lock.is_none() {
            let path = lock_path(&project.repo, &subject.identity);
            let holder = subject.identity.change.run_command();
            lock = Lock::try_acquire(&path, &holder)?;
            if lock.is_none() && access == Access::Queue && !environment::inside_a_gate() {
                let notice = |holder: &str| request.console.note(&format!("waiting for {holder}"));
                let waited = Lock::acquire_with_notice(&path, &holder, &notice)?;
                let named = named.unwrap_or(subject.identity.change);
                return Self::gather(request, access, Some((named, Some(waited))));
            }
            if lock.is_none() {
                let (ledger, busy) =
                    (previewed_ledger(&project, &subject.identity)?, Some(Lock::holder(&path)));
                return Ok(Gathered::Settled(Box::new(Settled { ledger, busy })));
            }
        }
        let writer = Writer::new(&project, request.console).recording(access != Access::Look);
        let found_base = subject.identity.base.clone();
        // First, since a parent's branch may have been rebased before it landed.
        let mut fetched = project.fetch_base(&found_base);
        pass_over_landed_base(&project, &*forge, &mut subject, writer)?;
        if subject.identity.base != found_base {
            fetched = project.fetch_base(&subject.identity.base);
        }
        fetched.or_else(|failed| {
            // A merged pull request's base may be gone.
            subject.pull.as_ref().filter(|pull| !pull.is_open()).map(drop).ok_or(failed)
        })?;
        if let Some(closed) = ending::closed_meanwhile(&project, &subject, request.started)? {
            return Ok(Gathered::Settled(Box::new(Settled { ledger: closed, busy: None })));
        }
        if let Some(merged) = ending::already_merged(&project, &mut subject, writer)? {
            is_first.then(|| check_not_reverted(&project, &merged)).transpose()?;
            // That another head was merged is not what was asked for.
            merged.merge.iter().try_for_each(|it| request.check_head(merged.change(), &it.head))?;
            return Ok(Gathered::Settled(Box::new(Settled { ledger: merged, busy: None })));
        }
        refuse_closed(&subject)?;
        let known = project.store.find(&subject.identity.change)?;
        let (head, head_status) = find_head(&project, &*forge, &mut subject, known.as_ref())?;
        request.check_head(&subject.identity.change, &head)?;
        if let (true, Some(remote), Some(_)) =
            (project.repo.is_shallow(), &project.remote, &project.location)
        {
            let mut refspecs = vec![remote.tracking_refspec(&subject.identity.base)];
            refspecs.extend(subject.pull.iter().map(|pull| pull.head.to_string()));
            remote.fetch(&project.repo, &["--unshallow"], &refspecs)?;
        }
        let has_new_base = follow_new_base(&project, &mut subject, known.as_ref())?
            || subject.identity.base != found_base;
        let Subject { identity, pull, .. } = subject;
        let its_forge = pull.is_some().then_some(&*forge);
        let opened = open(&project, writer, identity.clone(), head.clone(), its_forge);
        if opened.as_ref().is_err_and(|it| it.code == Code::EmptyDiff)
            && (known.is_none() && pull.is_none())
            && let Some(ledger) = ending::merged_without_gate(&project, &identity, &head, writer)?
        {
            return Ok(Gathered::Settled(Box::new(Settled { ledger, busy: None })));
        }
        let opened = opened?;
        if let Some(Pull { head, .. }) = pull.as_ref().filter(|_| has_new_base && writer.records) {
            project.repo.set_ref(&HeadNote::NewBase.name(&opened.ledger, head), head)?;
        }
        let mut change =
            Self { pull, head_status, forge, lock, ..Self::new(request, project.into(), opened)? };
        if is_first && access != Access::Look && request.goal.runs {
            change.range.forget_refusals(&change.project.repo)?;
        }
        receive::if_asked(&mut change)?;
        Ok(Gathered::Open(Box::new(change)))
    }
}

impl Gathered<'_> {
    pub(crate) fn take_move(mut self, how: Moved) -> Result<Self> {
        if let Self::Open(change) = &mut self {
            change.take_move(how)?;
        }
        Ok(self)
    }
}

/// With no forge, the base's upstream may have moved, and the policy with it.
fn with_fresh_base(
    mut project: Project,
    base: &BranchName,
    request: &Request<'_>,
    is_first: bool,
) -> Result<Project> {
    if request.fetch_upstream(&project, base)? {
        project = request.project()?;
    }
    if is_first && let Some(diverged) = project.divergence(base)? {
        request.console.note(&match diverged.conflict() {
            Some(conflict) => format!("{conflict}; {}", conflict.hint),
            None => format!("{}, so a landing merges them, and tests that", diverged.describe()),
        });
    }
    Ok(project)
}

/// A change whose base is a change that has landed goes where that one went.
fn pass_over_landed_base(
    project: &Project,
    forge: &dyn Forge,
    subject: &mut Subject,
    writer: Writer<'_>,
) -> Result<()> {
    let Identity { change, base, parent, .. } = &mut subject.identity;
    let is_open = subject.pull.as_ref().is_none_or(|pull| pull.is_open());
    let Some((landed, onto)) = stack::landed_base(project, base)?.filter(|_| is_open) else {
        return Ok(());
    };
    if let Some(pull) = &mut subject.pull {
        if !writer.records {
            let message = format!("{change} is against {base}, which has landed on {onto}");
            let hint = format!("let the gate change its base: {}", change.run_command());
            return Err(Refusal::new(Code::WrongBase, message, hint));
        }
        forge.set_base(pull.number, &onto).map_err(|failed| {
            let hint = format!(
                "change its base to {onto} at {}, then run: {}",
                pull.url,
                change.run_command()
            );
            failed
                .during(format_args!("moving {change} from {base}, which has landed"))
                .with_hint(hint)
        })?;
        // The new base has rules of its own, and perhaps a merge queue.
        *pull = forge.pull(pull.number)?;
    }
    writer.console.note(&format!("{base} has landed, so {change} is now against {onto}"));
    (*base, *parent) = (onto, Some(landed));
    Ok(())
}

/// Where the forge or a person has changed the base. Says whether the head is still one from before.
fn follow_new_base(
    project: &Project,
    subject: &mut Subject,
    known: Option<&Ledger>,
) -> Result<bool> {
    let Subject { identity, pull: Some(pull), .. } = subject else { return Ok(false) };
    let Some(ledger) = known.filter(|it| it.identity.base != identity.base) else {
        return Ok(false);
    };
    let landed = stack::landed_base(project, &ledger.identity.base)?;
    if let Some((parent, _)) = landed.filter(|(_, onto)| *onto == identity.base) {
        identity.parent = Some(parent);
    }
    Ok(project.repo.resolve(&cleanup::kept_ref(ledger, &pull.head))?.is_some())
}

/// A pull request and its branch are one change, and share a lock.
pub(crate) fn lock_path(repo: &Repo, identity: &Identity) -> PathBuf {
    let branch = identity.own_branch().cloned().map(ChangeId::Branch);
    repo.gate_dir().join("locks").join(store::name(branch.as_ref().unwrap_or(&identity.change)))
}

/// The ledger that opening would find, adopt or start.
fn previewed_ledger(project: &Project, identity: &Identity) -> Result<Ledger> {
    let adopted = || adoptable_ledger(project, identity);
    let found =
        project.store.find(&identity.change)?.map_or_else(adopted, |ledger| Ok(Some(ledger)))?;
    found.map_or_else(|| project.store.preview_opened(identity, &project.rules), Ok)
}

/// Its branch can still be reviewed, under the budget that the pull request left.
fn refuse_closed(subject: &Subject) -> Result<()> {
    match &subject.pull {
        Some(pull) if pull.state == PullState::Closed && !subject.as_branch => Err(Refusal::new(
            Code::PrClosed,
            format!("PR #{} is closed", pull.number),
            format!(
                "reopen it at {}, or give it up: git gate close {} --reason REASON",
                pull.url, pull.number
            ),
        )),
        _ => Ok(()),
    }
}
