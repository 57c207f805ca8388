//! The parts of SARIF 2.1.0 that say what was found, how bad it is, and where.

mod rules;

use std::collections::BTreeMap;

use git_gate_core::policy::Level;
use git_gate_core::{Code, Refusal, Result, text};
use serde::Deserialize;

use self::rules::{Override, Provenance};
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
#[serde(rename_all = "camelCase")]
struct Component {
    name: Option<String>,
    version: Option<String>,
    semantic_version: Option<String>,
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
    working_directory: Option<ArtifactLocation>,
    rule_configuration_overrides: Option<Vec<Override>>,
    tool_execution_notifications: Option<Vec<Outcome>>,
    tool_configuration_notifications: Option<Vec<Outcome>>,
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

/// SARIF's `result`, or its `notification`, which has the same level, message and locations.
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
    provenance: Option<Provenance>,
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
    snippet: Option<Message>,
}

/// SARIF writes -1 for no index.
fn nth<T>(list: Option<&Vec<T>>, index: Option<i64>) -> Option<&T> {
    list?.get(usize::try_from(index?).ok()?)
}

impl Log {
    /// Refuses a log that does not show a finished analysis.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let json = String::from_utf8_lossy(json);
        let mut reader = serde_json::Deserializer::from_str(text::without_bom(&json));
        let log: Self = serde_path_to_error::deserialize(&mut reader).map_err(invalid)?;
        reader.end().map_err(invalid)?;
        if log.version != "2.1.0" {
            return Err(invalid(format!("version: it is {}, and must be 2.1.0", log.version)));
        }
        if log.runs.is_empty() {
            return Err(invalid("runs: it is empty, so nothing was analysed"));
        }
        for (n, run) in log.runs.iter().enumerate() {
            // ESLint calls a run unsuccessful if it could not parse one file, and checks the rest.
            let general = run.errors().find(|error| error.places(run).next().is_none());
            let is_about_files = general.is_none() && run.errors().next().is_some();
            let failed = run.invocations.iter().flatten().any(Invocation::failed);
            if run.results.is_none() || (failed && !is_about_files) {
                let cause = general.map(|error| format!(": {}", text::line(&error.message(None))));
                let cause = text::clip(&cause.unwrap_or_default(), 400);
                return Err(Refusal::new(
                    Code::ReviewerFailed,
                    format!("runs[{n}] of its SARIF shows that the analysis did not finish{cause}"),
                    "fix what stopped the tool",
                ));
            }
        }
        Ok(log)
    }

    pub fn has_errors(&self) -> bool {
        self.runs.iter().any(|run| run.errors().next().is_some())
    }

    pub fn has_results(&self) -> bool {
        self.runs.iter().any(|run| run.results.as_ref().is_some_and(|all| !all.is_empty()))
    }
}

impl Invocation {
    fn errors(&self) -> impl Iterator<Item = &Outcome> {
        let lists = [&self.tool_execution_notifications, &self.tool_configuration_notifications];
        lists.into_iter().flatten().flatten().filter(|it| it.level == Some(Level::Error))
    }

    fn failed(&self) -> bool {
        self.execution_successful == Some(false)
    }
}

impl Run {
    pub fn tool_name(&self) -> &str {
        self.tool.as_ref().and_then(|tool| tool.driver.name.as_deref()).unwrap_or("The tool")
    }

    /// What tells one version of the tool from another.
    pub fn tool_version(&self) -> [Option<&String>; 3] {
        let driver = self.tool.as_ref().map(|tool| &tool.driver);
        driver.map_or([None; 3], |it| {
            [&it.name, &it.version, &it.semantic_version].map(Option::as_ref)
        })
    }

    /// The errors that the tool met, such as a file that it cannot parse.
    pub fn errors(&self) -> impl Iterator<Item = &Outcome> {
        self.invocations.iter().flatten().flat_map(Invocation::errors)
    }

    pub fn working_directory(&self) -> Option<String> {
        let [only] = self.invocations.as_deref()? else { return None };
        self.uri(only.working_directory.as_ref()?)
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
            let snippet = physical.region.as_ref().and_then(|it| it.snippet.as_ref()?.text.clone());
            Some(Place { uri: run.uri(physical.artifact_location.as_ref()?)?, lines, snippet })
        })
    }
}
