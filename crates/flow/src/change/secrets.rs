//! Secrets in a change's commits: they are never pushed, and only a rewrite removes them.

use git_gate_core::id::{CommitId, GateName};
use git_gate_core::ledger::{Ledger, Next};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;
use git_gate_review::{History, Secret};

use super::{Change, Span};
use crate::Project;

impl Span {
    /// In the commits that would land. Those of a parent that has landed were that change's.
    pub(crate) fn secrets(
        &self,
        project: &Project,
        pushed: Option<&CommitId>,
    ) -> Result<Vec<Secret>> {
        let landed = self.parent.iter().filter(|it| it.landed).map(|it| &it.head);
        let history = History {
            repo: &project.repo,
            head: &self.head,
            merge_base: &self.merge_base,
            known: [&self.base_tip].into_iter().chain(landed).chain(pushed).collect(),
            allowed_paths: &project.policy.diff_check_allow,
        };
        history.secrets()
    }

    /// The first that is neither allowed nor dismissed, in commits that `pushed` does not contain.
    pub(crate) fn open_secret(
        &self,
        project: &Project,
        ledger: &Ledger,
        pushed: Option<&CommitId>,
    ) -> Result<Option<Secret>> {
        let is_open =
            |it: &Secret| !it.is_allowed && !ledger.is_dismissed(&it.key, &GateName::diff_check());
        Ok(self.secrets(project, pushed)?.into_iter().find(is_open))
    }

    /// How to take the secret out of the branch's history.
    pub(crate) fn rewrite(&self, project: &Project, secret: &Secret) -> Result<Next> {
        let (repo, from) = (&project.repo, &self.merge_base);
        let (enter, git) = self.way_to_head(project)?;
        if let Some(parent) = &self.parent
            && repo.contains(from, &secret.commit)?
        {
            let advice =
                format!("rewrite {}, whose commit it is, then rebase onto it", parent.change);
            return Ok(Next::new(advice, format!("{enter}{git} rebase --onto NEW_HEAD {from}")));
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
        Ok(Next::new(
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
    /// Refuses if pushing `tip` would publish a secret, whichever gates the policy has.
    pub(crate) fn check_no_secrets(&self, tip: &CommitId) -> Result<()> {
        let span = Span::new(&self.project, &self.span.identity, tip.clone())?;
        self.refuse_secret(&span, self.pull.as_ref().map(|pull| &pull.head))
    }

    /// Refuses if `diff-check` blocks on a secret. An implementer only adds commits, so it cannot
    /// remove one, and its prompt would carry the secret to a model.
    pub(crate) fn check_repairable(&self) -> Result<()> {
        match self.ledger.rules.gates.contains_key(&GateName::diff_check()) {
            true => self.refuse_secret(&self.span, None),
            false => Ok(()),
        }
    }

    fn refuse_secret(&self, span: &Span, pushed: Option<&CommitId>) -> Result<()> {
        let Some(secret) = span.open_secret(&self.project, &self.ledger, pushed)? else {
            return Ok(());
        };
        Err(Refusal::new(
            Code::SecretInHistory,
            format!("{}. Only a rewrite removes it from the history", text::line(&secret.title())),
            format!("revoke it, and {}", span.rewrite(&self.project, &secret)?),
        ))
    }
}
