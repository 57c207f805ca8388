//! What a forge's own rules ask of a merge into one branch, and what they hold against a pull request.

#[cfg(test)]
mod tests;

use globset::Glob;

use crate::ci::{Ci, CiAttempt, OWN_STATUS, Status};
use crate::next::ForgeObstacle;
use crate::people::Reviews;
use crate::policy::MergeMethod::{self, Merge, Rebase, Squash};
use crate::policy::MergeTerms;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protection {
    /// Those that the repository's settings and the branch's rules both allow.
    pub methods: Vec<MergeMethod>,
    /// The method of the branch's merge queue, if it has one.
    pub queue: Option<MergeMethod>,
    /// The names of the required checks. On Gitea they are glob patterns.
    pub checks: Vec<String>,
    /// Whether a branch must be up to date. `None` where only an administrator may read that.
    pub up_to_date: Option<bool>,
    pub approvals: usize,
    pub code_owners: bool,
    pub resolved_threads: bool,
    pub signed_commits: bool,
    /// Why no more than the methods is known.
    pub unread: Option<String>,
}

/// The forge's own word on whether it would merge a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeState {
    Clean,
    Blocked,
    Behind,
    Conflicts,
    /// GitHub works it out anew, a moment after the base or the head has moved.
    Unknown,
    /// Gitea and a merge queue say it only when asked to merge.
    Untold,
}

/// A pull request, as its base's rules see it.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub state: MergeState,
    pub checks: &'a [CiAttempt],
    pub reviews: &'a Reviews,
    /// Its head contains the base's tip.
    pub is_up_to_date: bool,
    /// The gate publishes its status, and the forge does not show it as a success.
    pub lacks_own_status: bool,
}

/// The protection of a branch with no rules.
impl Default for Protection {
    fn default() -> Self {
        Self {
            methods: vec![Merge, Squash, Rebase],
            queue: None,
            checks: Vec::new(),
            up_to_date: Some(false),
            approvals: 0,
            code_owners: false,
            resolved_threads: false,
            signed_commits: false,
            unread: None,
        }
    }
}

impl Protection {
    pub fn allows(&self, method: MergeMethod) -> bool {
        match self.queue {
            // A queue uses its own method. Only a rebase promises something that another would break.
            Some(own) => own == method || (own != Rebase && method != Rebase),
            None => self.methods.contains(&method),
        }
    }

    /// The one that the policy names, or else the first that is allowed.
    pub fn method(&self, terms: &MergeTerms) -> MergeMethod {
        let mut usable = [Merge, Squash, Rebase].into_iter().filter(|it| self.can_use(*it, terms));
        usable.next().filter(|_| !terms.names_method).unwrap_or(terms.method)
    }

    /// Whether a branch that holds a merge commit could not land.
    pub fn only_rebases(&self, terms: &MergeTerms) -> bool {
        self.method(terms) == Rebase && !self.can_use(Squash, terms)
    }

    fn can_use(&self, method: MergeMethod, terms: &MergeTerms) -> bool {
        self.allows(method) && !(method == Squash && terms.squash_forbidden)
    }

    /// A queue brings each pull request up to date itself.
    pub fn wants_up_to_date(&self) -> bool {
        self.up_to_date == Some(true) && self.queue.is_none()
    }

    pub fn requires_own_status(&self) -> bool {
        self.checks.iter().any(|it| matches(it, OWN_STATUS))
    }

    /// What only a person can give comes first, since an update or a test before it would be wasted.
    pub fn obstacle(&self, pull: Candidate<'_>) -> Option<ForgeObstacle> {
        let Candidate { state, reviews, .. } = pull;
        let may_be_held = !matches!(state, MergeState::Clean | MergeState::Unknown);
        if reviews.is_owed || (may_be_held && reviews.approvals < self.approvals) {
            return Some(ForgeObstacle::Approval(reviews.asked.clone()));
        }
        match state {
            MergeState::Conflicts => Some(ForgeObstacle::Conflict),
            MergeState::Behind if pull.is_up_to_date => Some(ForgeObstacle::Unknown),
            MergeState::Behind => Some(ForgeObstacle::Behind),
            _ if self.wants_up_to_date() && !pull.is_up_to_date => Some(ForgeObstacle::Behind),
            MergeState::Clean => None,
            MergeState::Unknown => Some(ForgeObstacle::Unknown),
            _ if let Some(owed) = self.checks_owed(pull.checks) => {
                Some(ForgeObstacle::Checks(owed))
            }
            MergeState::Blocked => Some(self.blocked()),
            MergeState::Untold => {
                let is_early = pull.lacks_own_status && self.requires_own_status();
                (is_early && self.queue.is_some()).then(|| self.blocked())
            }
        }
    }

    /// The required checks that have not passed. The gate's own status and jobs are not among them.
    fn checks_owed(&self, attempts: &[CiAttempt]) -> Option<Ci> {
        let Ci { passed, mut failed, mut pending, .. } = Ci::judge(attempts, &[], true);
        let mut missing = self.checks.clone();
        missing.retain(|it| {
            let mut reported = passed.iter().chain(&failed).chain(&pending);
            !it.contains(OWN_STATUS)
                && !matches(it, OWN_STATUS)
                && !reported.any(|name| matches(it, name))
        });
        for names in [&mut failed, &mut pending] {
            names.retain(|name| self.checks.iter().any(|it| matches(it, name)));
        }
        (failed.len() + pending.len() + missing.len() > 0).then_some(Ci {
            status: Status::Pending,
            passed: Vec::new(),
            failed,
            pending,
            missing,
        })
    }

    /// GitHub does not say which rule it is, so this gives those that the gate cannot rule out.
    fn blocked(&self) -> ForgeObstacle {
        let causes = [
            (self.requires_own_status(), "the forge has yet to see the status git-gate pass"),
            (self.resolved_threads, "a conversation is not resolved"),
            (self.code_owners, "a code owner has not approved"),
            (self.signed_commits, "a commit is not signed"),
        ];
        let causes: Vec<_> = causes.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        ForgeObstacle::Blocked(match causes.is_empty() {
            true => "the forge does not say which".to_owned(),
            false => format!("it may be that {}", causes.join(", or ")),
        })
    }
}

fn matches(required: &str, name: &str) -> bool {
    required == name || Glob::new(required).is_ok_and(|it| it.compile_matcher().is_match(name))
}
