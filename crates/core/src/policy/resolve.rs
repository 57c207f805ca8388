//! Checks a written policy's values, and fills in the defaults.

use std::time::Duration;

use super::fault::{self, Checked, Fault, each};
use super::outline::Outline;
use super::security::Triggers;
use super::terms::{Target, Verification, When};
use super::written::{Ci, File, Step};
use super::{NamedCommand, PathSet, Policy, chains, path_rules, roles, setup};
use crate::id::Digest;

const HOUR: Duration = Duration::from_secs(60 * 60);
const MOST_RETRIES: u32 = 10;

pub(super) fn policy(
    mut file: File,
    outline: Option<&Outline>,
    mut ignored_keys: Vec<String>,
) -> Checked<Policy> {
    let schema_version = file.schema_version.unwrap_or(1);
    if !matches!(schema_version, 1 | 2) {
        return Err(Fault::new("schema_version", "it must be 1 or 2"));
    }
    let workflow = roles::read(&mut file, outline, &mut ignored_keys)?;
    let production_branch = workflow.branch_of("production", file.production_branch)?;
    let integration_branch = workflow
        .branch_of("integration", file.integration_branch)?
        .or_else(|| production_branch.clone().filter(|_| schema_version == 2));
    let (gates, reviewers, desktop_models) =
        chains::read(file.gates, file.reviewers, file.llm, &mut ignored_keys)?;
    let minimum = fault::given(file.minimum_gate_version).map(|text| {
        let why = format!("{text:?} is not a version such as {}", crate::VERSION);
        text.parse().map_err(|_| Fault::new("minimum_gate_version", why))
    });

    let self_check = each("self_check", file.self_check, |at, step| {
        ignored_keys.extend(step.when.map(|_| format!("{at}.when")));
        ignored_keys.extend(step.retries.map(|_| format!("{at}.retries")));
        named_command(at, Step { retries: None, ..step })
    })?;
    fault::distinct("self_check", self_check.iter().map(|check| &check.name))?;
    let verifications = each("verification", file.verification, |at, step| {
        let when = step.when.unwrap_or(When::Always);
        Ok(Verification { when, command: named_command(at, step)? })
    })?;
    fault::distinct("verification", verifications.iter().map(|entry| &entry.command.name))?;

    let may_skip = |name: &str| {
        let is_known = gates.iter().any(|gate| gate.as_str() == name)
            || verifications.iter().any(|it| it.command.name == name);
        is_known && !path_rules::is_never_skipped(name)
    };
    let path_rules = each("path_rules", file.path_rules, |at, rule| {
        rule.checked(at, may_skip, &mut ignored_keys)
    })?;

    let mut policy = Policy {
        digest: Digest::of(""),
        schema_version,
        minimum_gate_version: minimum.transpose()?,
        forge: file.forge.unwrap_or_default(),
        integration_branch,
        production_branch,
        gates,
        reviewers,
        implementer: file.implementer.map(chains::implementer).transpose()?,
        max_repair_cycles: file.max_repair_cycles.unwrap_or(2),
        max_design_rounds: fault::positive("max_design_rounds", file.max_design_rounds)?
            .unwrap_or(5),
        require_repair_report: file.require_repair_report.unwrap_or_default(),
        on_rebase: file.on_rebase.unwrap_or_default(),
        setup: each("setup", file.setup, setup::read)?,
        copy: each("copy", file.copy, fault::inner_path)?,
        keep: each("keep", file.keep, fault::inner_path)?,
        summarize_paths: PathSet::read("summarize_paths", file.summarize_paths)?,
        diff_check_allow: PathSet::read("diff_check_allow", file.diff_check_allow)?,
        self_check,
        verify_on: file.verify_on.unwrap_or_default(),
        ci_may_be_absent: file.ci == Some(Ci::None),
        green_max_age: fault::duration("green_max_age", file.green_max_age, HOUR)?,
        pre_push: file.pre_push.unwrap_or_default(),
        sync: file.sync.unwrap_or_default(),
        publish_status: file.publish_status.unwrap_or_default(),
        rules_docs: each("rules_docs", file.rules_docs, fault::inner_path)?,
        worker_trust_profile: file.worker_trust_profile.unwrap_or_default(),
        ignored_keys,
        desktop_models,
        to_integration: Target {
            method: file.merge_to_integration.unwrap_or_default(),
            names_method: file.merge_to_integration.is_some(),
            ci_checks: each("ci_checks_integration", file.ci_checks_integration, fault::name)?,
        },
        to_production: Target {
            method: file.merge_to_production.unwrap_or_default(),
            names_method: file.merge_to_production.is_some(),
            ci_checks: each("ci_checks_production", file.ci_checks_production, fault::name)?,
        },
        verifications,
        triggers: Triggers::read(
            file.security_required_when,
            file.security_required_source_branches,
            file.security_required_target_branches,
        )?,
        workflow,
        scripts: None,
        reproduce: file.reproduce.map(|it| it.checked()).transpose()?,
        max_repair_attempts: file.max_repair_attempts,
        max_cost: file.max_cost.map(max_cost).transpose()?,
        repair_may_edit_tests: file.repair_may_edit_tests.unwrap_or_default(),
        test_paths: PathSet::read("test_paths", file.test_paths)?,
        path_rules,
        regenerate: each("regenerate", file.regenerate, super::regenerate::read)?,
        publish_findings: file.publish_findings.unwrap_or_default(),
        land_batch: fault::positive("land_batch", file.land_batch)?,
        refuses_outside_reviews: file.outside_reviews != Some(true),
        written_refusal: file.outside_reviews.map(|takes_them| !takes_them),
    };
    policy.digest = Digest::of_json(&policy);
    // After the digest, so that stored clearances still match it.
    chains::add_diff_check(&mut policy);
    Ok(policy)
}

fn max_cost(dollars: f64) -> Checked<crate::Cost> {
    let why = "it must be an amount of dollars above zero, such as 5 or 2.50";
    crate::Cost::limit(dollars).ok_or_else(|| Fault::new("max_cost", why))
}

fn named_command(at: &str, step: Step) -> Checked<NamedCommand> {
    let name_at = format!("{at}.name");
    let name = fault::name(&name_at, fault::needed(at, "name", step.name)?)?;
    if name.len() > 100 || name.contains('/') || name.starts_with('.') {
        let why = "it names a log file: use at most 100 bytes, with no `/` or leading `.`";
        return Err(Fault::new(&name_at, why));
    }
    let retries = step.retries.unwrap_or_default();
    if retries > MOST_RETRIES {
        let why = format!("it must be at most {MOST_RETRIES}");
        return Err(Fault::new(&format!("{at}.retries"), why));
    }
    Ok(NamedCommand {
        retries,
        sandbox: step.sandbox.into(),
        name,
        run: fault::command(&format!("{at}.run"), fault::needed(at, "run", step.run)?)?,
        timeout: fault::duration(&format!("{at}.timeout"), step.timeout, HOUR)?,
    })
}
