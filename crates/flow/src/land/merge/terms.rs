//! What the operator and the policy ask of a merge, beyond green.

use std::path::PathBuf;

use git_gate_core::id::{Digest, TreeId};
use git_gate_core::policy::MergeMethod;
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files;

use crate::change::Change;

const EVIDENCE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Refuse a landing tree without this path.
    pub verify_path: Option<String>,
    pub evidence: Vec<(String, PathBuf)>,
    pub approvals: Vec<String>,
}

impl Terms {
    pub(super) fn check_tree(&self, change: &Change<'_>, tree: &TreeId) -> Result<()> {
        match &self.verify_path {
            Some(path) if !change.project.repo.has_path(tree, path)? => Err(Refusal::new(
                Code::PathMissing,
                format!("the tree that would land has no {path}"),
                "check that the work is committed and pushed, and that the path is from the repository's root",
            )),
            _ => Ok(()),
        }
    }

    /// The method, and what the ledger keeps of the evidence and approvals.
    pub(super) fn check_policy(&self, change: &Change<'_>) -> Result<(MergeMethod, Vec<String>)> {
        let identity = &change.span.identity;
        let (base, asked) = (&identity.base, change.project.policy.terms(&identity.base));
        let forbidden = |why: String| {
            Refusal::new(
                Code::MergeForbidden,
                why,
                "merge into another base, or change merge_guard in the policy",
            )
        };
        if change.pull.is_none() && identity.own_branch() == Some(base) {
            let hint = format!("it is green, so push it: git push REMOTE {}", base.word());
            return Err(Refusal::new(
                Code::NothingToMerge,
                format!("this work is on {base} already"),
                hint,
            ));
        } else if let Some(why) = asked.forbidden {
            return Err(forbidden(why));
        } else if asked.squash_forbidden && asked.method == MergeMethod::Squash {
            return Err(forbidden(format!(
                "a merge into {base} is a squash, which merge_guard.block_squash forbids"
            )));
        }

        let evidence = asked
            .evidence
            .iter()
            .filter(|name| !self.evidence.iter().any(|(given, _)| given == *name));
        let approvals = asked.approvals.iter().filter(|name| !self.approvals.contains(name));
        let missing: Vec<_> = (evidence
            .map(|name| format!("--evidence {}=FILE", text::shell(name))))
        .chain(approvals.map(|name| format!("--approval {}", text::shell(name))))
        .collect();
        if !missing.is_empty() {
            return Err(Refusal::new(
                Code::AttestationMissing,
                format!("the policy asks for evidence or approvals before a merge into {base}"),
                format!(
                    "give what is missing too: git gate merge {} {}",
                    identity.change.word(),
                    missing.join(" ")
                ),
            ));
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
        Ok((asked.method, attested))
    }
}
