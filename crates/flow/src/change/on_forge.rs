//! What the forge says of a reviewed head. It is asked once for each reading of the change.

use git_gate_core::Result;
use git_gate_core::ci::Ci;
use git_gate_core::id::CommitId;
use git_gate_core::next::ForgeObstacle;
use git_gate_core::people::ChangeRequest;
use git_gate_core::protection::{Candidate, Protection};
use git_gate_forge::{CommitStatus, PostedStatus, Pull, Readiness};
use git_gate_repo::environment;
use jiff::Timestamp;

use super::Change;
use super::updates::{HeadNote, was_rebased};

/// How many seconds the forge's clock may be ahead of this machine's.
const CLOCK_TOLERANCE: i64 = 60;

pub(crate) struct OnForge {
    pub ci: Ci,
    pub requests: Vec<ChangeRequest>,
    pub own_status: Option<PostedStatus>,
    /// Its checks ran against another base, so none counts.
    pub has_new_base: bool,
    obstacle: Option<ForgeObstacle>,
}

impl Change<'_> {
    pub(crate) fn on_forge(&self) -> Result<&OnForge> {
        let ask = || match &self.pull {
            Some(pull) => self.ask_about(pull),
            None => Ok(OnForge {
                ci: Ci::not_required(),
                requests: Vec::new(),
                own_status: None,
                has_new_base: false,
                obstacle: None,
            }),
        };
        self.on_forge.get_or_init(ask).as_ref().map_err(Clone::clone)
    }

    /// `None` unless the change has been judged since it was read.
    pub(crate) fn forge_said(&self) -> Option<&OnForge> {
        self.on_forge.get()?.as_ref().ok()
    }

    /// The forge's own rules are never bypassed, even for an administrator.
    pub fn forge_obstacle(&self) -> Option<ForgeObstacle> {
        if self.is_queued() {
            Some(ForgeObstacle::Queued)
        } else {
            self.forge_said()?.obstacle.clone()
        }
    }

    pub(crate) fn protection(&self) -> Result<Protection> {
        self.project.forge()?.protection(&self.range.identity.base)
    }

    /// Whether a merge commit on its branch would keep the forge from merging it.
    pub(crate) fn only_rebases(&self) -> Result<bool> {
        let terms = self.project.policy.terms(&self.range.identity.base);
        Ok(self.project.location.is_some() && self.protection()?.only_rebases(&terms))
    }

    /// The tip of its branch in this clone, unless the forge has rebased those commits.
    pub(crate) fn local_tip(&self) -> Result<Option<CommitId>> {
        let (repo, branch) = (&self.project.repo, self.range.identity.own_branch());
        let Some(tip) = branch.map_or(Ok(None), |it| repo.resolve(&it.to_ref()))? else {
            return Ok(None);
        };
        let is_replaced = !repo.contains(&self.range.head, &tip)?
            && (was_rebased(repo, &tip)? || repo.has_copies_of(&self.range.head, &tip)?);
        Ok((!is_replaced).then_some(tip))
    }

    fn ask_about(&self, pull: &Pull) -> Result<OnForge> {
        let (policy, range) = (&self.project.policy, &self.range);
        let Readiness { checks, reviews, own_status, base_changed } = self.forge.readiness(pull)?;
        let (required, rules) = (policy.terms(&pull.base).ci_checks, self.protection()?);
        let mut ci = Ci::judge(&checks, &required, policy.ci_may_be_absent);
        let obstacle = rules.obstacle(Candidate {
            state: pull.merge_state,
            checks: &checks,
            reviews: &reviews,
            is_up_to_date: self.project.repo.contains(&range.head, &range.base_tip)?,
            lacks_own_status: policy.publish_status
                && own_status.as_ref().is_none_or(|it| it.status != CommitStatus::Success),
        });
        if let Some(ForgeObstacle::Checks(owed)) = &obstacle {
            ci.add_failures(&owed.failed);
        }
        let has_ci = ci != Ci::not_required() || matches!(obstacle, Some(ForgeObstacle::Checks(_)));
        let has_new_base = has_ci && !self.is_queued() && self.is_from_before(base_changed)?;
        let ci = if has_new_base { Ci::judge(&[], &required, false) } else { ci };
        Ok(OnForge { ci, requests: reviews.requests, own_status, has_new_base, obstacle })
    }

    /// Whether the head was pushed before the base was changed, as this clone saw or the forge says.
    fn is_from_before(&self, base_changed: Option<Timestamp>) -> Result<bool> {
        let (repo, head) = (&self.project.repo, &self.range.head);
        if HeadNote::NewBase.is_on(repo, &self.ledger, head)? {
            return Ok(true);
        }
        let Some(changed) = base_changed else { return Ok(false) };
        // The forge may list a push late, and its clock may be ahead of the committer's.
        let shown = repo.git().args(["log", "-1", "--no-show-signature", "--format=%ct %P"]);
        let shown = shown.arg(head).text()?;
        let mut words = shown.split_whitespace();
        // A time in the future comes from a wrong clock, and says nothing.
        let since = changed.as_second()..=environment::now().as_second() + CLOCK_TOLERANCE;
        let is_newer =
            words.next().and_then(|it| it.parse().ok()).is_some_and(|it| since.contains(&it));
        // The gate's own empty commit has this machine's time.
        let is_own = match words.collect::<Vec<_>>()[..] {
            [parent] => HeadNote::Updated.is_on(repo, &self.ledger, &parent.parse()?)?,
            _ => false,
        };
        Ok(!is_newer && !is_own)
    }
}
