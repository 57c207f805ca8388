//! The parts of SARIF 2.1.0 that say what was found, how bad it is, and where.

use std::collections::BTreeMap;

use git_gate_core::policy::Level;
use git_gate_core::{Code, Refusal, Result};
use serde::Deserialize;

use super::invalid;
use super::place::Place;

/// The longest chain of `uriBaseId`s that is followed; one may be a loop.
const BASES: usize = 8;
/// The most arguments that are put into a message.
const ARGUMENTS: usize = 16;

#[derive(Deserialize)]
pub(super) struct Log {
    version: String,
    pub runs: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Run {
    tool: Option<Tool>,
    /// An empty list means that nothing was found; none, that the tool did not get that far.
    pub results: Option<Vec<Outcome>>,
    invocations: Option<Vec<Invocation>>,
    artifacts: Option<Vec<Artifact>>,
    original_uri_base_ids: Option<BTreeMap<String, ArtifactLocation>>,
}

#[derive(Deserialize)]
struct Tool {
    driver: Component,
    extensions: Option<Vec<Component>>,
}

#[derive(Deserialize)]
struct Component {
    name: Option<String>,
    rules: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rule {
    id: Option<String>,
    default_configuration: Option<Configuration>,
    message_strings: Option<BTreeMap<String, Message>>,
    pub help_uri: Option<String>,
}

#[derive(Deserialize)]
struct Configuration {
    level: Option<Level>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: Option<bool>,
}

#[derive(Deserialize)]
struct Artifact {
    location: Option<ArtifactLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactLocation {
    uri: Option<String>,
    uri_base_id: Option<String>,
    index: Option<i64>,
}

/// SARIF's `result`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outcome {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    rule: Option<Reference>,
    kind: Option<String>,
    level: Option<Level>,
    message: Option<Message>,
    locations: Option<Vec<Location>>,
    baseline_state: Option<String>,
    suppressions: Option<Vec<Suppression>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    id: Option<String>,
    index: Option<i64>,
    tool_component: Option<Box<Reference>>,
}

#[derive(Deserialize)]
struct Message {
    text: Option<String>,
    id: Option<String>,
    arguments: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Suppression {
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: Option<PhysicalLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Option<ArtifactLocation>,
    region: Option<Region>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: Option<u32>,
    end_line: Option<u32>,
}

/// SARIF writes -1 for no index.
fn nth<T>(list: Option<&Vec<T>>, index: Option<i64>) -> Option<&T> {
    list?.get(usize::try_from(index?).ok()?)
}

impl Log {
    /// Refuses a log that does not show a finished analysis.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = String::from_utf8_lossy(json);
        let mut reader =
            serde_json::Deserializer::from_str(git_gate_core::text::without_bom(&json));
        let log: Self = serde_path_to_error::deserialize(&mut reader).map_err(invalid)?;
        reader.end().map_err(invalid)?;
        if log.version != "2.1.0" {
            return Err(invalid(format!("version: it is {}, and must be 2.1.0", log.version)));
        }
        if log.runs.is_empty() {
            return Err(invalid("runs: it is empty, so nothing was analysed"));
        }
        let failed = |invocation: &Invocation| invocation.execution_successful == Some(false);
        let unfinished =
            |run: &Run| run.results.is_none() || run.invocations.iter().flatten().any(failed);
        match log.runs.iter().position(unfinished) {
            Some(n) => Err(Refusal::new(
                Code::ReviewerFailed,
                format!("runs[{n}] of its SARIF shows that the analysis did not finish"),
                "fix what stopped the tool",
            )),
            None => Ok(log),
        }
    }

    pub fn has_results(&self) -> bool {
        self.runs.iter().any(|run| run.results.as_ref().is_some_and(|all| !all.is_empty()))
    }
}

pub(super) struct Rules<'a> {
    tool: Option<&'a Tool>,
    by_id: BTreeMap<&'a str, &'a Rule>,
}

impl<'a> Rules<'a> {
    pub fn of(&self, outcome: &Outcome) -> Option<&'a Rule> {
        let reference = outcome.rule.as_ref();
        let indexed = || {
            let extension = reference.and_then(|rule| rule.tool_component.as_ref()?.index);
            let tool = self.tool?;
            let component = nth(tool.extensions.as_ref(), extension).unwrap_or(&tool.driver);
            nth(component.rules.as_ref(), outcome.rule_index.or(reference.and_then(|it| it.index)))
        };
        outcome.rule_id(None).and_then(|id| self.by_id.get(id).copied()).or_else(indexed)
    }
}

impl Run {
    pub fn tool_name(&self) -> &str {
        self.tool.as_ref().and_then(|tool| tool.driver.name.as_deref()).unwrap_or("The tool")
    }

    pub fn rules(&self) -> Rules<'_> {
        let tool = self.tool.as_ref();
        let components =
            tool.iter().flat_map(|it| it.extensions.iter().flatten().chain([&it.driver]));
        let rules = components.flat_map(|component| component.rules.iter().flatten());
        Rules { tool, by_id: rules.filter_map(|rule| Some((rule.id.as_deref()?, rule))).collect() }
    }

    /// With its bases put in front, as far as the log defines them.
    fn uri(&self, location: &ArtifactLocation) -> Option<String> {
        let listed = || nth(self.artifacts.as_ref(), location.index)?.location.as_ref();
        let mut location = if location.uri.is_some() { location } else { listed()? };
        let mut uri = location.uri.clone()?;
        for _ in 0..BASES {
            let relative = !uri.starts_with('/') && !uri.starts_with("file:");
            let id = location.uri_base_id.as_ref().filter(|_| relative);
            let Some(base) = id.and_then(|id| self.original_uri_base_ids.as_ref()?.get(id)) else {
                break;
            };
            if let Some(folder) = base.uri.as_ref().filter(|folder| !folder.is_empty()) {
                uri = format!("{folder}/{uri}");
            }
            location = base;
        }
        Some(uri)
    }
}

impl Outcome {
    /// Whether it reports a fault that is there, and that no one has waived.
    pub fn is_live(&self) -> bool {
        let waives =
            |it: &Suppression| it.status.as_ref().is_none_or(|status| status == "accepted");
        !matches!(self.kind.as_deref(), Some("pass" | "notApplicable"))
            && self.baseline_state.as_deref() != Some("absent")
            && !self.suppressions.iter().flatten().any(waives)
    }

    pub fn rule_id<'a>(&'a self, rule: Option<&'a Rule>) -> Option<&'a str> {
        let referred = || self.rule.as_ref()?.id.as_deref();
        self.rule_id.as_deref().or_else(referred).or_else(|| rule?.id.as_deref())
    }

    /// Many tools give a level only on the rule.
    pub fn level(&self, rule: Option<&Rule>) -> Level {
        let no_failure = self.kind.as_ref().is_some_and(|kind| kind != "fail");
        let usual = || rule?.default_configuration.as_ref()?.level;
        self.level.or(no_failure.then_some(Level::None)).or_else(usual).unwrap_or(Level::Warning)
    }

    pub fn message(&self, rule: Option<&Rule>) -> String {
        let message = self.message.as_ref();
        let template = || rule?.message_strings.as_ref()?.get(message?.id.as_ref()?)?.text.as_ref();
        let text = message.and_then(|message| message.text.as_ref()).or_else(template);
        let arguments = message.iter().flat_map(|message| message.arguments.iter().flatten());
        arguments.take(ARGUMENTS).enumerate().fold(
            text.map_or("no message", |text| text.trim()).to_owned(),
            |text, (n, argument)| text.replacen(&format!("{{{n}}}"), argument, 2),
        )
    }

    pub fn places(&self, run: &Run) -> impl Iterator<Item = Place> {
        self.locations.iter().flatten().filter_map(|location| {
            let physical = location.physical_location.as_ref()?;
            let lines = physical.region.as_ref().and_then(|region| {
                let start = region.start_line.filter(|line| *line > 0)?;
                Some(start..=region.end_line.unwrap_or(start).max(start))
            });
            Some(Place { uri: run.uri(physical.artifact_location.as_ref()?)?, lines })
        })
    }
}
