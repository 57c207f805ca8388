//! Secrets in a change's commits: they are never pushed, and only a rewrite removes them.

use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::{Hint, Identity, Ledger};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_review::{History, Secret};

use super::{Change, CommitRange};
use crate::Project;

impl CommitRange {
    /// In every commit that the base lacks. One that was squashed is still published by a merge
    /// commit or a push.
    pub(crate) fn secrets(
        &self,
        project: &Project,
        pushed: Option<&CommitId>,
    ) -> Result<Vec<Secret>> {
        let history = History {
            repo: &project.repo,
            head: &self.head,
            merge_base: &self.merge_base,
            known: [&self.base_tip].into_iter().chain(pushed).collect(),
            allowed_paths: &project.policy.diff_check_allow,
        };
        history.secrets()
    }

    /// The first that is neither allowed nor dismissed, in commits that `pushed` does not contain.
    pub(crate) fn open_secret(
        &self,
        project: &Project,
        ledgers: &[&Ledger],
        pushed: Option<&CommitId>,
    ) -> Result<Option<Secret>> {
        let is_dismissed =
            |key| ledgers.iter().any(|it| it.is_dismissed(&key, &GateName::diff_check()));
        let is_open = |it: &Secret| !it.is_allowed && !is_dismissed(it.key.clone());
        Ok(self.secrets(project, pushed)?.into_iter().find(is_open))
    }

    /// How to take the secret out of the branch's history.
    pub(crate) fn rewrite(&self, project: &Project, secret: &Secret) -> Result<Hint> {
        let (repo, from) = (&project.repo, &self.merge_base);
        let (enter, git) = self.way_to_head(project)?;
        if repo.contains(from, &secret.commit)? {
            let (advice, onto) = match self.parent.as_ref().filter(|_| self.is_stacked()) {
                Some(it) => (
                    format!("rewrite {}, whose commit it is, then rebase onto it", it.change),
                    "NEW_HEAD",
                ),
                None => {
                    ("leave out the commits whose work has landed".into(), self.base_tip.short())
                }
            };
            return Ok(Hint::new(advice, format!("{enter}{git} rebase --onto {onto} {from}")));
        }
        let delete = secret
            .still_in
            .as_ref()
            .map(|path| format!("delete it from {}, commit, then ", text::line(path)));
        let commits = repo.commits_only_in(&self.head, &[from])?;
        let clean = commits.iter().find(|it| git_gate_review::redact(&it.message) == it.message);
        let message = match clean {
            Some(commit) => format!("--reuse-message={}", commit.id.short()),
            None => format!("--message={}", self.identity.change.word()),
        };
        Ok(Hint::new(
            format!("{}squash the branch's commits", delete.unwrap_or_default()),
            format!("{enter}{git} reset --soft {} && {git} commit {message}", from.short()),
        ))
    }

    /// The commands that lead to a checkout of the head, and how to call git there. The user may be
    /// on another branch, and the local branch may be behind its pull request.
    fn way_to_head(&self, project: &Project) -> Result<(String, String)> {
        let (repo, head) = (&project.repo, self.head.short());
        let Some(branch) = self.identity.own_branch() else {
            return Ok((format!("git switch --detach {head} && "), "git".into()));
        };
        let Some(tip) = repo.resolve(&branch.to_ref())? else {
            return Ok((format!("git switch --create {} {head} && ", branch.word()), "git".into()));
        };
        let (mut enter, git) = match repo.checkout_of(branch)? {
            Some(dir) => (String::new(), format!("git -C {}", files::word(&dir))),
            None => (format!("git switch -- {} && ", branch.word()), "git".into()),
        };
        enter.extend((tip != self.head).then(|| format!("{git} merge --ff-only {head} && ")));
        Ok((enter, git))
    }
}

impl Change<'_> {
    /// Refuses if pushing `tip` would publish a secret, be it in the commits of a parent.
    pub(crate) fn check_no_secrets(&self, tip: &CommitId) -> Result<()> {
        let (project, identity) = (&*self.project, &self.range.identity);
        let whole =
            CommitRange::new(project, &Identity { parent: None, ..identity.clone() }, tip.clone())?;
        let parent = identity.parent.as_ref().map_or(Ok(None), |it| project.store.find(it))?;
        let ledgers = Vec::from_iter(parent.iter().chain([&self.ledger]));
        let secret = whole.open_secret(project, &ledgers, self.pull.as_ref().map(|it| &it.head))?;
        self.refuse(secret, &CommitRange::new(project, identity, tip.clone())?)
    }

    /// Refuses if `diff-check` blocks on a secret. An implementer only adds commits, so it cannot
    /// remove one, and its prompt would carry the secret to a model.
    pub(crate) fn check_repairable(&self) -> Result<()> {
        self.refuse(self.range.open_secret(&self.project, &[&self.ledger], None)?, &self.range)
    }

    /// Why only a rewrite of its history helps, and how to make it.
    pub(crate) fn rewrite(&self) -> Result<Option<(String, Hint)>> {
        let Some(secret) = self.range.open_secret(&self.project, &[&self.ledger], None)? else {
            return Ok(None);
        };
        let how = self.range.rewrite(&self.project, &secret)?;
        Ok(Some((
            only_a_rewrite(&secret),
            Hint { advice: format!("revoke it, and {}", how.advice), ..how },
        )))
    }

    fn refuse(&self, secret: Option<Secret>, range: &CommitRange) -> Result<()> {
        let Some(secret) = secret else { return Ok(()) };
        Err(Refusal::new(
            Code::SecretInHistory,
            only_a_rewrite(&secret),
            format!("revoke it, and {}", range.rewrite(&self.project, &secret)?),
        ))
    }
}

fn only_a_rewrite(secret: &Secret) -> String {
    format!("{}. Only a rewrite removes it from the history", text::line(&secret.title()))
}
