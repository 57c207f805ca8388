//! Finds a result's rule, and its level.

use std::collections::BTreeMap;

use git_gate_core::policy::Level;
use serde::Deserialize;

use super::{Configuration, Outcome, Reference, Rule, Run, nth};

/// A rule's settings for one invocation, in place of its defaults.
#[derive(Deserialize)]
pub(super) struct Override {
    descriptor: Reference,
    configuration: Configuration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Provenance {
    invocation_index: Option<i64>,
}

pub(in crate::sarif) struct Rules<'a> {
    run: &'a Run,
    by_id: BTreeMap<&'a str, &'a Rule>,
    /// For each invocation, the levels that it sets, by rule id.
    overrides: Vec<BTreeMap<&'a str, Level>>,
}

impl Run {
    pub fn rules(&self) -> Rules<'_> {
        let components =
            self.tool.iter().flat_map(|it| it.extensions.iter().flatten().chain([&it.driver]));
        let rules = components.flat_map(|component| component.rules.iter().flatten());
        let overrides = self.invocations.iter().flatten().map(|invocation| {
            let overrides = invocation.rule_configuration_overrides.iter().flatten();
            let levels = overrides.filter_map(|Override { descriptor, configuration }| {
                let indexed = || self.rule_at(Some(descriptor), descriptor.index)?.id.as_deref();
                Some((descriptor.id.as_deref().or_else(indexed)?, configuration.level?))
            });
            levels.collect()
        });
        Rules {
            run: self,
            by_id: rules.filter_map(|rule| Some((rule.id.as_deref()?, rule))).collect(),
            overrides: overrides.collect(),
        }
    }

    fn rule_at(&self, reference: Option<&Reference>, index: Option<i64>) -> Option<&Rule> {
        let extension = reference.and_then(|rule| rule.tool_component.as_ref()?.index);
        let tool = self.tool.as_ref()?;
        nth(nth(tool.extensions.as_ref(), extension).unwrap_or(&tool.driver).rules.as_ref(), index)
    }
}

impl<'a> Rules<'a> {
    pub fn of(&self, outcome: &Outcome) -> Option<&'a Rule> {
        let reference = outcome.rule.as_ref();
        let index = outcome.rule_index.or(reference.and_then(|it| it.index));
        let named = outcome.rule_id(None).and_then(|id| self.by_id.get(id).copied());
        named.or_else(|| self.run.rule_at(reference, index))
    }

    /// The result's own level, else the one that the invocation sets for its rule, else the rule's.
    /// A result that does not say which invocation found it takes the highest.
    pub fn level(&self, outcome: &Outcome) -> Level {
        let rule = self.of(outcome);
        let usual = rule.and_then(|rule| rule.default_configuration.as_ref()?.level);
        let usual = usual.unwrap_or(Level::Warning);
        let set_by = |levels: &BTreeMap<&str, Level>| {
            outcome.rule_id(rule).and_then(|id| levels.get(id).copied()).unwrap_or(usual)
        };
        let invocation = outcome.provenance.as_ref().and_then(|it| it.invocation_index);
        let set = nth(Some(&self.overrides), invocation).map(set_by);
        let set = set.or_else(|| self.overrides.iter().map(set_by).max());
        let no_failure = outcome.kind.as_ref().is_some_and(|kind| kind != "fail");
        outcome.level.or(no_failure.then_some(Level::None)).or(set).unwrap_or(usual)
    }
}
