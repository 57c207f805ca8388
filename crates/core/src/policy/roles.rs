//! Reads the keys of schema version 2, refusing duplicates and names that are not declared.

use std::collections::BTreeMap;

use super::fault::{self, Checked, Fault, each, given, needed};
use super::outline::Outline;
use super::workflow::{Role, Template, Transition, Workflow};
use super::written::{self, File, Named, OneOrMany};
use crate::text;

/// The keys of a transition that a plan prints first, in an order of their own.
const PLACED: [&str; 6] = ["name", "from", "to", "source_role", "destination_role", "branch_role"];

/// The names that one key declares.
struct Names {
    key: &'static str,
    names: Vec<String>,
}

impl Names {
    fn of<T>(key: &'static str, declared: &Named<T>) -> Self {
        Self { key, names: declared.iter().flat_map(BTreeMap::keys).cloned().collect() }
    }

    fn one(&self, at: &str, name: String) -> Checked<String> {
        if self.names.contains(&name) {
            return Ok(name);
        }
        let has = if self.names.is_empty() { "none".to_owned() } else { text::list(&self.names) };
        Err(Fault::new(at, format!("{name:?} is not declared in `{}`, which has {has}", self.key)))
    }

    fn optional(&self, at: &str, name: Option<String>) -> Checked<Option<String>> {
        given(name).map(|name| self.one(at, name)).transpose()
    }

    fn list(&self, at: &str, names: Option<Vec<String>>) -> Checked<Vec<String>> {
        let names = each(at, names, |at, name| self.one(at, name))?;
        fault::distinct(at, &names).map(|()| names)
    }
}

struct Declarations {
    roles: Names,
    categories: Names,
    approvals: Names,
    adapters: Names,
    environments: Names,
}

pub(super) fn read(
    file: &mut File,
    outline: Option<&Outline>,
    ignored: &mut Vec<String>,
) -> Checked<Workflow> {
    if file.schema_version != Some(2) {
        return under_version_1(file, ignored).map(|()| Workflow::default());
    }
    let declared = Declarations {
        roles: Names::of("branches", &file.branches),
        categories: Names::of("ci_categories", &file.ci_categories),
        approvals: Names::of("approvals", &file.approvals),
        adapters: Names::of("adapters", &file.adapters),
        environments: Names::of("environments", &file.environments),
    };
    let mut ci_categories = BTreeMap::new();
    for (name, category) in file.ci_categories.take().unwrap_or_default() {
        let at = format!("ci_categories.{name}.checks");
        let checks = each(&at, category.and_then(|category| category.checks), fault::name)?;
        ci_categories.insert(name, checks);
    }
    for (name, environment) in file.environments.take().unwrap_or_default() {
        let environment = environment.unwrap_or_default();
        for (job, adapter) in [
            ("deploy", environment.deploy_adapter),
            ("verify", environment.verify_adapter),
            ("promote", environment.promote_adapter),
            ("rollback", environment.rollback_adapter),
        ] {
            declared.adapters.optional(&format!("environments.{name}.{job}_adapter"), adapter)?;
        }
    }

    let roles = file.branches.take().unwrap_or_default().into_iter();
    let roles = roles.map(|(name, written)| Ok((name.clone(), role(&name, written)?)));
    let guard = file.merge_guard.take().unwrap_or_default();
    let outlines = outline.and_then(|file| file.get("workflow")?.get("transitions"));
    let transitions = file.workflow.take().map(|workflow| {
        transitions(workflow, outlines.map(Outline::items).unwrap_or_default(), &declared)
    });
    // A plan prints every key of a transition.
    ignored.retain(|key| !key.starts_with("workflow.transitions["));
    Ok(Workflow {
        roles: roles.collect::<Checked<_>>()?,
        transitions: transitions.transpose()?.unwrap_or_default(),
        ci_categories,
        block_squash: guard.block_squash.unwrap_or_default(),
        blocked_roles: declared
            .roles
            .list("merge_guard.blocked_merge_roles", guard.blocked_merge_roles)?,
    })
}

/// To ignore a key that restricts merges would let through what its writer meant to stop.
fn under_version_1(file: &File, ignored: &mut Vec<String>) -> Checked<()> {
    for (key, present, restricts) in [
        ("branches", file.branches.is_some(), true),
        ("ci_categories", file.ci_categories.is_some(), true),
        ("merge_guard", file.merge_guard.is_some(), true),
        ("workflow", file.workflow.is_some(), true),
        ("approvals", file.approvals.is_some(), false),
        ("adapters", file.adapters.is_some(), false),
        ("environments", file.environments.is_some(), false),
    ] {
        if present && restricts {
            return Err(Fault::new(key, "it needs `schema_version: 2`"));
        } else if present {
            ignored.push(key.to_owned());
        }
    }
    Ok(())
}

fn role(name: &str, written: Option<written::Role>) -> Checked<Role> {
    let (at, written) = (format!("branches.{name}"), written.unwrap_or_default());
    let ours = ["integration", "production"];
    if !ours.contains(&name) && !name.ends_with(|c: char| c.is_ascii_digit()) {
        fault::near_miss(&at, name, ours)?;
    }
    let fixed = fault::branch(&format!("{at}.name"), written.name)?;
    let branch = match (fixed, given(written.template)) {
        (Some(branch), None) => Template::fixed(&branch),
        (None, Some(template)) => Template::parse(&template).ok_or_else(|| {
            let why = format!("{template:?} is not a template such as release/{{version}}");
            Fault::new(&format!("{at}.template"), why)
        })?,
        _ => return Err(Fault::new(&at, "it needs exactly one of `name` and `template`")),
    };
    Ok(Role { branch, protected: written.protected.unwrap_or_default() })
}

fn transitions(
    workflow: written::Workflow,
    outlines: &[Outline],
    declared: &Declarations,
) -> Checked<Vec<Transition>> {
    let key = "workflow.states";
    let states = Names { key, names: each(key, workflow.states, fault::name)? };
    fault::distinct(key, &states.names)?;
    states.optional("workflow.initial_state", workflow.initial_state)?;
    states.list("workflow.terminal_states", workflow.terminal_states)?;

    let names = workflow.transitions.iter().flatten().filter_map(|each| each.name.clone());
    let names = Names { key: "workflow.transitions", names: names.collect() };
    let mut outlines = outlines.iter();
    let transitions = each("workflow.transitions", workflow.transitions, |at, mut written| {
        names.list(&format!("{at}.requires_completed"), written.requires_completed.take())?;
        let fields = outlines.next().map(Outline::entries).unwrap_or_default();
        transition(at, written, fields, &states, declared)
    })?;
    fault::distinct("workflow.transitions", transitions.iter().map(|each| &each.name))?;
    Ok(transitions)
}

fn transition(
    at: &str,
    written: written::Transition,
    fields: &[(String, Outline)],
    states: &Names,
    declared: &Declarations,
) -> Checked<Transition> {
    let key = |key: &str| format!("{at}.{key}");
    declared.environments.optional(&key("environment_role"), written.environment_role)?;
    declared.adapters.optional(&key("adapter"), written.adapter)?;
    for (field, value) in fields {
        if field.ends_with("_adapter") {
            declared.adapters.optional(&key(field), Some(value.flat()))?;
        } else if field.ends_with("_environment") {
            declared.environments.optional(&key(field), Some(value.flat()))?;
        }
    }
    let categories = declared.categories.list(&key("required_ci"), written.required_ci)?;
    let mut approvals =
        declared.approvals.list(&key("required_approvals"), written.required_approvals)?;
    if approvals.is_empty() && written.human_approval == Some(true) {
        approvals.push("human".to_owned());
    }
    let others = fields.iter().filter(|(key, _)| !PLACED.contains(&key.as_str()));
    Ok(Transition {
        name: fault::name(&key("name"), needed(at, "name", written.name)?)?,
        from: match needed(at, "from", written.from)? {
            OneOrMany::One(state) => vec![states.one(&key("from"), state)?],
            OneOrMany::Many(several) => states.list(&key("from"), Some(several))?,
        },
        to: states.one(&key("to"), needed(at, "to", written.to)?)?,
        source_role: declared.roles.optional(&key("source_role"), written.source_role)?,
        destination_role: declared
            .roles
            .optional(&key("destination_role"), written.destination_role)?,
        branch_role: declared.roles.optional(&key("branch_role"), written.branch_role)?,
        ci_categories: categories,
        evidence: each(&key("required_evidence"), written.required_evidence, fault::name)?,
        approvals,
        other_fields: others.map(|(key, value)| (key.clone(), value.flat())).collect(),
    })
}
