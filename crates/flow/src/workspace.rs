//! What the reviewers, implementers and tests of one head share: worktrees, material and logs.

mod broken_setup;
mod material;
mod programs;
mod repository;
mod run_folder;
mod script;
mod since;
pub(crate) mod steps;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use git_gate_core::batch::Company;
use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::Ledger;
use git_gate_core::policy::NamedCommand;
use git_gate_core::{Code, FaultKind, Refusal, Result, text};
use git_gate_repo::lock::Lock;
use git_gate_repo::process::{Command, JobLock, Jobs};
use git_gate_repo::worktree::{KeptFiles, Label, PrivateFiles, Slot, Variables, Worktree};
use git_gate_review::{AgentJob, Listener, Material, environment};

pub(crate) use self::material::{ci_evidence, export_trusted, material};
pub use self::programs::{missing_programs, not_installed};
pub(crate) use self::run_folder::RunFolder;
pub(crate) use self::script::{Ran, watched};
pub(crate) use self::since::since_last_review;
pub(crate) use self::steps::Steps;
use crate::change::{Change, CommitRange, cleanup};
use crate::{Console, Project};

pub(crate) struct Workspace<'a> {
    pub project: &'a Project,
    pub ledger: &'a Ledger,
    pub range: &'a CommitRange,
    pub console: &'a dyn Console,
    pub material: Material,
    /// The head's files, listed when a prompt first needs them. `None` where no prompt is made.
    paths: Option<OnceLock<Result<Vec<String>>>>,
    trusted: PathBuf,
    exported: OnceLock<Result<()>>,
    private: PrivateFiles,
    /// For each worktree that has been prepared.
    variables: Mutex<BTreeMap<PathBuf, Variables>>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        project: &'a Project,
        ledger: &'a Ledger,
        range: &'a CommitRange,
        console: &'a dyn Console,
    ) -> Result<Self> {
        let trusted = cleanup::trusted_dir(&project.repo, &ledger.id)?;
        Ok(Self {
            project,
            ledger,
            range,
            console,
            material: Material::default(),
            paths: None,
            trusted,
            exported: OnceLock::new(),
            private: project.private_files()?,
            variables: Mutex::default(),
        })
    }

    /// For the live head, with no material for a prompt.
    pub fn of(change: &'a Change<'_>) -> Result<Self> {
        Self::new(&change.project, &change.ledger, &change.range, change.request.console)
    }

    /// With all that a prompt holds.
    pub fn briefed(change: &'a Change<'_>, range: &'a CommitRange) -> Result<Self> {
        let material = material(
            &change.project,
            &change.ledger,
            range,
            change.pull.as_ref(),
            change.request.console,
        )?;
        let material = Material { ci_evidence: ci_evidence(change), ..material };
        Ok(Self { range, ..Self::of(change)? }.for_prompts(material))
    }

    pub fn for_prompts(self, material: Material) -> Self {
        Self { material, paths: Some(OnceLock::new()), ..self }
    }

    pub fn paths(&self) -> Result<&[String]> {
        let Some(paths) = &self.paths else { return Ok(&[]) };
        let list = || self.project.repo.paths_in(&self.range.head, "", true);
        paths.get_or_init(list).as_deref().map_err(Refusal::clone)
    }

    /// Waits until `gate.jobs` or `gate.testJobs` lets the task start.
    pub fn take_job(&self, jobs: Jobs, task: &str) -> JobLock {
        jobs.take(&format!("{task} of {}", self.ledger.change()), &|note| self.console.note(note))
    }

    pub fn attempt(&self, task: &str) -> Result<RunFolder> {
        RunFolder::start(&self.project.repo, self.ledger, task)
    }

    pub fn job<'job>(
        &'job self,
        gate: &'job GateName,
        attempt: &'job RunFolder,
        worktree: &'job Path,
        brief: &'job str,
    ) -> Result<AgentJob<'job>> {
        Ok(AgentJob {
            change: self.ledger.change(),
            gate,
            round: self.ledger.round.number,
            head: &self.range.head,
            merge_base: &self.range.merge_base,
            run: &attempt.run,
            worktree,
            scratch: &attempt.dir,
            trusted: &self.trusted,
            diff: self.range.diff(&self.project.repo)?,
            head_diff: self.range.head_diff(&self.project.repo)?,
            policy: &self.project.policy,
            material: &self.material,
            paths: self.paths()?,
            brief,
            since: None,
            task: &attempt.task,
            listener: self,
            repository: self,
        })
    }

    /// For a reviewer: clean at `commit`, and nothing was ever copied or decrypted in it.
    pub fn worktree(&self, slot: Slot, commit: &CommitId) -> Result<Worktree> {
        self.export_trusted()?;
        let kept_files = KeptFiles { keep: &self.project.policy.keep, ..KeptFiles::default() };
        let worktree =
            self.project.repo.prepare_worktree(Label::of(self.ledger, slot), commit, kept_files)?;
        self.known_variables()
            .insert(worktree.path.clone(), worktree.reviewers_variables(&self.project.repo)?);
        Ok(worktree)
    }

    /// Clean at `commit`, and with the policy's `setup` run. Unless the change is a fork's, it has
    /// the copied and decrypted files.
    pub fn set_up_worktree(
        &self,
        slot: Slot,
        commit: &CommitId,
        attempt: &RunFolder,
    ) -> Result<Worktree> {
        static NOTED: Once = Once::new();
        if !self.granted().missing.is_empty() {
            let missing = text::list(&self.private.missing);
            let note = format!("nothing to copy: your checkout has no ignored file at {missing}");
            NOTED.call_once(|| self.console.note(&note));
        }
        self.set_up_with(self.granted(), slot, commit, attempt)
    }

    /// For a command that writes what `setup` needs.
    pub fn worktree_without_setup(
        &self,
        slot: Slot,
        commit: &CommitId,
        attempt: &RunFolder,
    ) -> Result<Worktree> {
        self.export_trusted()?;
        let (label, base) = (Label::of(self.ledger, slot), &self.range.base_tip);
        self.with_steps(attempt, base, |steps| {
            Ok(steps.checked_out(label, commit, self.granted())?.0)
        })
    }

    /// A fork's code gets no copied or decrypted file.
    fn granted(&self) -> &PrivateFiles {
        static NONE: LazyLock<PrivateFiles> = LazyLock::new(PrivateFiles::default);
        if self.ledger.identity.fork { &NONE } else { &self.private }
    }

    /// As [`Self::set_up_worktree`], for code that must get no copied or decrypted file.
    pub fn set_up_without_secrets(
        &self,
        slot: Slot,
        commit: &CommitId,
        attempt: &RunFolder,
    ) -> Result<Worktree> {
        self.set_up_with(&PrivateFiles::default(), slot, commit, attempt)
    }

    fn set_up_with(
        &self,
        private: &PrivateFiles,
        slot: Slot,
        commit: &CommitId,
        attempt: &RunFolder,
    ) -> Result<Worktree> {
        self.export_trusted()?;
        let is_a_test = matches!(slot, Slot::Verify | Slot::Pool(_));
        let base = if is_a_test { &self.range.base_tip } else { &self.range.merge_base };
        let label = Label::of(self.ledger, slot);
        let worktree =
            self.with_steps(attempt, base, |steps| steps.worktree(label, commit, private))?;
        let variables = steps::variables(self.project, &worktree)?;
        self.known_variables().insert(worktree.path.clone(), variables);
        Ok(worktree)
    }

    /// Runs one of the policy's commands.
    pub fn script(
        &self,
        command: &NamedCommand,
        worktree: &Worktree,
        attempt: &RunFolder,
        company: Company,
    ) -> Result<Ran> {
        let _job = self.take_job(Jobs::Tests, &command.name);
        let _others = self.beside_tests(company)?;
        let ran =
            self.with_steps(attempt, &self.range.base_tip, |steps| steps.run(command, worktree));
        worktree.check_present().and(ran)
    }

    /// To be held while a test runs, and taken last, so that its holder waits for nothing else.
    pub fn beside_tests(&self, company: Company) -> Result<Option<Lock>> {
        // A run that a test started is a part of that test.
        if git_gate_repo::environment::inside_a_gate() {
            return Ok(None);
        }
        let locks = self.project.repo.gate_dir().join("locks");
        // No further test starts while one waits to run alone.
        let _next = Lock::acquire(&locks.join("next-test"))?;
        let path = locks.join("tests");
        if company == Company::Alone { Lock::acquire(&path) } else { Lock::share(&path) }.map(Some)
    }

    fn with_steps<T>(
        &self,
        attempt: &RunFolder,
        base: &CommitId,
        work: impl FnOnce(Steps<'_>) -> Result<T>,
    ) -> Result<T> {
        let gate = "script".parse()?;
        let job = self.job(&gate, attempt, &attempt.dir, "")?;
        let describe = |shell: Command| {
            environment(job, shell).env_remove("GIT_GATE_GATE").env("GIT_GATE_BASE", base)
        };
        let (project, console) = (self.project, self.console);
        work(Steps {
            project,
            console,
            task: &attempt.task,
            logs: &attempt.dir,
            base: &self.range.identity.base,
            describe: &describe,
        })
    }

    /// Stages a repair in the implementer's worktree, as `git commit` would for a hook.
    pub fn stage_for_a_hook(&self, worktree: &Worktree, tip: &CommitId) -> Result<()> {
        let Project { repo, default_branch, .. } = self.project;
        let branches = [self.range.identity.base.clone(), default_branch.clone()];
        repo.stage_for_a_hook(worktree, tip, &branches, self.granted())
    }

    /// Refuses a repair that would publish a copied file, a key, or the value of a private file or
    /// of a variable.
    pub fn check_no_secret(&self, from: &CommitId, tip: &CommitId) -> Result<()> {
        let (project, known) = (self.project, [from, &self.range.base_tip]);
        let range = CommitRange::new(project, &self.range.identity, tip.clone())?;
        let key = range.open_secret(project, &[self.ledger], Some(from))?;
        let place = match key {
            Some(key) => Some(key.path.unwrap_or("a commit's message".to_owned())),
            None => self.private.leak_in(&project.repo, tip, &known)?,
        };
        let Some(place) = place else { return Ok(()) };
        Err(Refusal::new(
            Code::RepairFailed,
            format!(
                "the repair puts a key, or a value from the environment or from a copied or \
                 decrypted file, into {}",
                text::line(&place)
            ),
            "repair it by hand, and do not push the repair that was kept",
        ))
    }

    fn export_trusted(&self) -> Result<()> {
        self.exported.get_or_init(|| export_trusted(self.project, &self.trusted)).clone()
    }

    fn known_variables(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Variables>> {
        self.variables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// For a step that is set up in the middle of a job, where one failed `setup` would waste that job.
pub(crate) fn once_more_if_unknown<T>(mut step: impl FnMut() -> Result<T>) -> Result<T> {
    step().or_else(|it| if it.kind == FaultKind::Unknown { step() } else { Err(it) })
}

impl Listener for Workspace<'_> {
    fn doing(&self, task: &str, activity: &str) {
        self.console.doing(task, activity);
    }
}
