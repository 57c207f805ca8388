//! What the policy asks of a merge into one base.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MergeMethod, NamedCommand, Policy};
use crate::id::BranchName;
use crate::ledger::{Hint, Identity};
use crate::{Code, Refusal, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MergeTerms {
    pub method: MergeMethod,
    /// Otherwise `method` gives way to one that the forge allows.
    pub names_method: bool,
    /// If this is empty, every reported check must pass.
    pub ci_checks: Vec<String>,
    /// Those whose `when` applies.
    pub verifications: Vec<NamedCommand>,
    /// The names of those that path rules leave out.
    pub skipped: Vec<String>,
    pub evidence: Vec<String>,
    pub approvals: Vec<String>,
    /// Why `merge_guard` forbids merging into this base.
    pub forbidden: Option<String>,
    pub squash_forbidden: bool,
}

/// What comes with a merge, beside its green marker.
#[derive(Clone, Debug, Default)]
pub struct Offered<'a> {
    pub squash: bool,
    pub evidence: Vec<&'a String>,
    pub approvals: &'a [String],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unmet {
    /// Why `merge_guard` forbids it.
    Forbidden(String),
    Missing {
        evidence: Vec<String>,
        approvals: Vec<String>,
    },
}

impl Unmet {
    /// Why the change does not land, and what would let it.
    pub fn explain(&self, Identity { change, base, .. }: &Identity) -> (String, Hint) {
        let (evidence, approvals) = match self {
            Self::Missing { evidence, approvals } => (evidence, approvals),
            Self::Forbidden(why) => {
                let advice = "change merge_guard in the policy, or merge into another base";
                return (
                    why.clone(),
                    Hint::new(advice, format!("{} --base BRANCH", change.run_command())),
                );
            }
        };
        let names = approvals.iter().map(|it| format!("the approval {it}"));
        let names = text::list(names.chain(evidence.iter().map(|it| format!("the evidence {it}"))));
        let flags = evidence.iter().map(|it| format!(" --evidence {}=FILE", text::shell(it)));
        let flags =
            flags.chain(approvals.iter().map(|it| format!(" --approval {}", text::shell(it))));
        let command = change.land_command() + &flags.collect::<String>();
        (
            format!("it needs {names} before a merge into {base}"),
            Hint::new("a person gives what is missing", command),
        )
    }

    pub fn refusal(&self, identity: &Identity) -> Refusal {
        let code = if matches!(self, Self::Forbidden(_)) {
            Code::MergeForbidden
        } else {
            Code::AttestationMissing
        };
        let (why, hint) = self.explain(identity);
        Refusal::new(code, why, hint.to_string())
    }
}

impl MergeTerms {
    #[must_use]
    pub fn with_approvals(self, more: &[String]) -> Self {
        Self { approvals: once(self.approvals.iter().chain(more)), ..self }
    }

    /// What keeps a green change from being merged, whoever merges it.
    pub fn unmet(&self, offered: &Offered<'_>) -> Option<Unmet> {
        if let Some(why) = &self.forbidden {
            return Some(Unmet::Forbidden(why.clone()));
        } else if self.squash_forbidden && offered.squash {
            return Some(Unmet::Forbidden(
                "this merge is a squash, which merge_guard.block_squash forbids".into(),
            ));
        }
        let (mut evidence, mut approvals) = (self.evidence.clone(), self.approvals.clone());
        evidence.retain(|name| !offered.evidence.contains(&name));
        approvals.retain(|name| !offered.approvals.contains(name));
        (evidence.len() + approvals.len() > 0).then_some(Unmet::Missing { evidence, approvals })
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Target {
    pub method: MergeMethod,
    #[serde(skip)]
    pub names_method: bool,
    pub ci_checks: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Verification {
    pub command: NamedCommand,
    pub when: When,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum When {
    Never,
    Integration,
    Production,
    Always,
}

impl Policy {
    /// The base of a change that names none.
    pub fn integration(&self, default: &BranchName) -> BranchName {
        self.integration_branch.as_ref().unwrap_or(default).clone()
    }

    pub fn is_protected(&self, branch: &BranchName, default: &BranchName) -> bool {
        let named =
            [Some(default), self.integration_branch.as_ref(), self.production_branch.as_ref()];
        let protects = |name| matches!(name, "integration" | "production");
        named.contains(&Some(branch))
            || self.workflow.roles_of(branch).any(|(name, role)| role.protected || protects(name))
    }

    /// A branch that is named as both integration and production must meet the terms of both.
    pub fn terms(&self, base: &BranchName) -> MergeTerms {
        let workflow = &self.workflow;
        let mut roles: Vec<_> = workflow.roles_of(base).map(|(name, _)| name).collect();
        let production =
            self.production_branch.as_ref() == Some(base) || roles.contains(&"production");
        let integration = !production || self.integration_branch.as_ref() == Some(base);
        let blocked = workflow.blocked_roles.iter().find(|role| roles.contains(&role.as_str()));
        let forbidden = blocked.map(|role| {
            format!("{base} has the role {role}, which is in merge_guard.blocked_merge_roles")
        });

        if roles.is_empty() && integration {
            roles.push("integration");
        }
        let inward = workflow.transitions.iter().filter(|transition| {
            transition.destination_role.as_deref().is_some_and(|role| roles.contains(&role))
        });
        let categories = once(inward.clone().flat_map(|transition| &transition.ci_categories));
        let targets = [(integration, &self.to_integration), (production, &self.to_production)];
        let checks = (targets.iter().filter(|(applies, _)| *applies))
            .flat_map(|(_, target)| &target.ci_checks)
            .chain(categories.iter().flat_map(|name| &workflow.ci_categories[name]));
        let verifications = self.verifications.iter().filter(|entry| match entry.when {
            When::Never => false,
            When::Integration => integration,
            When::Production => production,
            When::Always => true,
        });
        let target = if production { &self.to_production } else { &self.to_integration };
        MergeTerms {
            method: target.method,
            names_method: target.names_method,
            ci_checks: once(checks),
            verifications: verifications.map(|entry| entry.command.clone()).collect(),
            skipped: Vec::new(),
            evidence: once(inward.clone().flat_map(|transition| &transition.evidence)),
            approvals: once(inward.flat_map(|transition| &transition.approvals)),
            forbidden,
            squash_forbidden: workflow.block_squash,
        }
    }

    /// Whatever its `when` says.
    pub fn verification(&self, name: &str) -> Option<&NamedCommand> {
        self.verifications.iter().map(|entry| &entry.command).find(|command| command.name == name)
    }

    pub fn verification_names(&self) -> Vec<&str> {
        self.verifications.iter().map(|entry| entry.command.name.as_str()).collect()
    }
}

/// Each name once, in the order in which it first stands.
pub(super) fn once<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}
