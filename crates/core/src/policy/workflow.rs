//! What schema version 2 adds: branch roles, and the transitions between them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Policy;
use super::fault::{self, Checked, Fault};
use crate::id::BranchName;
use crate::{Code, Refusal, Result, text};

/// Empty under version 1.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Workflow {
    pub roles: BTreeMap<String, Role>,
    pub transitions: Vec<Transition>,
    pub ci_categories: BTreeMap<String, Vec<String>>,
    pub block_squash: bool,
    pub blocked_roles: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Role {
    pub branch: Template,
    pub protected: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Transition {
    pub name: String,
    pub from: Vec<String>,
    pub to: String,
    pub source_role: Option<String>,
    pub destination_role: Option<String>,
    pub branch_role: Option<String>,
    pub ci_categories: Vec<String>,
    pub evidence: Vec<String>,
    pub approvals: Vec<String>,
    /// Every key but the name, the states and the branch roles, as a plan prints it.
    pub other_fields: BTreeMap<String, String>,
}

/// A branch's name, in which each `{variable}` stands for some text.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Template {
    start: String,
    /// Each variable, and the text after it.
    rest: Vec<(String, String)>,
}

impl Template {
    pub fn fixed(branch: &BranchName) -> Self {
        Self { start: branch.to_string(), rest: vec![] }
    }

    pub fn parse(written: &str) -> Option<Self> {
        let mut parts = written.split('{');
        let start = parts.next()?.to_owned();
        let variable = |part: &str| {
            let (name, after) = part.split_once('}')?;
            (!name.is_empty() && !after.contains('}')).then(|| (name.to_owned(), after.to_owned()))
        };
        let template = Self { start, rest: parts.map(variable).collect::<Option<_>>()? };
        let is_branch = template.fill(|_| "x".to_owned()).parse::<BranchName>().is_ok();
        (is_branch && !template.start.contains('}')).then_some(template)
    }

    fn fill(&self, mut value: impl FnMut(&str) -> String) -> String {
        let filled = self.rest.iter().map(|(variable, after)| value(variable) + after);
        [self.start.clone()].into_iter().chain(filled).collect()
    }

    fn name(&self) -> Option<BranchName> {
        self.start.parse().ok().filter(|_| self.rest.is_empty())
    }

    fn matches(&self, branch: &BranchName) -> bool {
        let Some(((_, end), middle)) = self.rest.split_last() else {
            return branch.as_str() == self.start;
        };
        let inner = branch.as_str().strip_prefix(&self.start).and_then(|s| s.strip_suffix(end));
        inner.is_some_and(|inner| {
            middle
                .iter()
                .try_fold(inner, |left, (_, text)| Some(left.split_once(text)?.1))
                .is_some()
        })
    }
}

impl Workflow {
    pub fn roles_of(&self, branch: &BranchName) -> impl Iterator<Item = (&str, &Role)> {
        let held = self.roles.iter().filter(|(_, role)| role.branch.matches(branch));
        held.map(|(name, role)| (name.as_str(), role))
    }

    /// The one branch of `role`, which the key `<role>_branch` may give as well.
    pub fn branch_of(&self, role: &str, key: Option<String>) -> Checked<Option<BranchName>> {
        let at = format!("{role}_branch");
        let of_role = self.roles.get(role).and_then(|role| role.branch.name());
        match (of_role, fault::branch(&at, key)?) {
            (Some(one), Some(other)) if one != other => {
                Err(Fault::new(&at, format!("it is {other}, but branches.{role} is {one}")))
            }
            (one, other) => Ok(one.or(other)),
        }
    }
}

impl Policy {
    /// A transition's fields in order, with each role's branch filled in from `variables`.
    pub fn plan(
        &self,
        transition: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<Vec<(String, String)>> {
        let found = self.transition(transition)?;
        let mut plan = vec![
            ("transition".to_owned(), found.name.clone()),
            ("from".to_owned(), found.from.join(",")),
            ("to".to_owned(), found.to.clone()),
        ];
        for (side, role) in [
            ("source", &found.source_role),
            ("destination", &found.destination_role),
            ("branch", &found.branch_role),
        ] {
            let Some(role) = role else { continue };
            let branch = resolve(role, &self.workflow.roles[role].branch, variables)?;
            plan.push((format!("{side}_role"), role.clone()));
            plan.push((format!("{side}_branch"), branch.to_string()));
        }
        let mut others = found.other_fields.clone();
        others.retain(|other, _| plan.iter().all(|(key, _)| key != other));
        plan.extend(others);
        Ok(plan)
    }

    fn transition(&self, name: &str) -> Result<&Transition> {
        let all = &self.workflow.transitions;
        all.iter().find(|transition| transition.name == name).ok_or_else(|| {
            let hint = if all.is_empty() {
                "declare it under `workflow.transitions`, with `schema_version: 2`".to_owned()
            } else {
                format!("name one of: {}", text::list(all.iter().map(|known| &known.name)))
            };
            Refusal::new(Code::NoTransition, format!("the policy has no transition {name:?}"), hint)
        })
    }
}

fn resolve(
    role: &str,
    template: &Template,
    given: &BTreeMap<String, String>,
) -> Result<BranchName> {
    let mut missing = vec![];
    let branch = template.fill(|variable| {
        given.get(variable).filter(|value| !value.is_empty()).cloned().unwrap_or_else(|| {
            missing.push(format!("--var {}=VALUE", text::shell(variable)));
            format!("{{{variable}}}")
        })
    });
    if !missing.is_empty() {
        let message = format!("the branch of the role {role} is {branch}, which needs values");
        return Err(Refusal::new(
            Code::MissingVariable,
            message,
            format!("add {}", missing.join(" ")),
        ));
    }
    branch.parse().map_err(|why: Refusal| {
        why.during(format!("the role {role}")).with_hint("give --var values that git allows")
    })
}
