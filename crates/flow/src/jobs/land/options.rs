//! What the operator and the policy ask of a merge, beyond green.

use std::path::PathBuf;

use git_gate_core::id::{Digest, TreeId};
use git_gate_core::policy::{self, MergeMethod, MergeTerms, Offered, Policy, Unmet};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::files::{self, At};
use serde::{Deserialize, Serialize};

use crate::change::Change;

const EVIDENCE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeOptions {
    /// Refuse a landing tree without this path.
    pub verify_path: Option<String>,
    pub evidence: Vec<(String, PathBuf)>,
    pub approvals: Vec<String>,
    /// The message of the merge or squash commit.
    pub message: Option<String>,
}

impl MergeOptions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// For another run, which may be in another folder.
    pub(crate) fn with_absolute_paths(&self) -> Result<Self> {
        let mut options = self.clone();
        for (_, file) in &mut options.evidence {
            *file = std::path::absolute(&*file).at("find", file)?;
        }
        Ok(options)
    }

    pub(crate) fn check_tree(&self, change: &Change<'_>, tree: &TreeId) -> Result<()> {
        check_new_policy(change, tree)?;
        match &self.verify_path {
            Some(path) if !change.project.repo.has_path(tree, path)? => Err(Refusal::new(
                Code::PathMissing,
                format!("the tree that would land has no {path}"),
                "check that the work is committed and pushed, and that the path is from the repository's root",
            )),
            _ => Ok(()),
        }
    }

    pub(crate) fn unmet(&self, asked: &MergeTerms) -> Option<Unmet> {
        asked.unmet(&Offered {
            squash: asked.method == MergeMethod::Squash,
            evidence: self.evidence.iter().map(|(name, _)| name).collect(),
            approvals: &self.approvals,
        })
    }

    /// What the ledger keeps of the evidence and approvals. Refuses if any is missing.
    pub(crate) fn attested(&self, change: &Change<'_>) -> Result<Vec<String>> {
        let identity = &change.range.identity;
        let (base, asked) = (&identity.base, change.terms()?);
        if change.pull.is_none() && identity.own_branch() == Some(base) {
            let hint = format!("it is green, so push it: git push REMOTE {}", base.word());
            return Err(Refusal::new(
                Code::NothingToMerge,
                format!("this work is on {base} already"),
                hint,
            ));
        }
        if let Some(unmet) = self.unmet(&asked) {
            return Err(unmet.refusal(identity));
        }
        let mut attested: Vec<_> =
            self.approvals.iter().map(|name| format!("approval {name}")).collect();
        for (name, file) in &self.evidence {
            let bytes = files::read_limited(file, EVIDENCE_LIMIT)?;
            if bytes.is_empty() {
                let message = format!("the evidence {name} is an empty file");
                return Err(Refusal::new(
                    Code::AttestationMissing,
                    message,
                    "give the file that holds it",
                ));
            }
            attested.push(format!("evidence {name} sha256:{}", Digest::of(bytes)));
        }
        Ok(attested)
    }
}

/// Once a policy that is not valid has landed, no change can land, not even its fix.
fn check_new_policy(change: &Change<'_>, tree: &TreeId) -> Result<()> {
    let repo = &change.project.repo;
    if change.range.diff(repo)?.paths().all(|path| path != policy::PATH) {
        return Ok(());
    }
    let file = repo.read_file(&repo.scratch_commit(tree, &[])?, policy::PATH)?;
    let parsed = file.map(|bytes| Policy::parse(&bytes)).transpose();
    parsed.map(drop).map_err(|refusal| {
        let again = change.ledger.change().land_command();
        let hint =
            format!("commit a fix that `git gate policy validate` accepts, then run: {again}");
        refusal.during(format_args!("the {} that would land", policy::PATH)).with_hint(hint)
    })
}
