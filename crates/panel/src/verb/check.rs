//! Turns a verb file into steps, refusing all that could not be run as its author meant.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::file::{self, Config, File, Parameter, Rest, Task};
use super::{
    ARGUMENTS_TASK, Action, Arguments, Input, NAME_RULE, Origin, Step, Verb, is_name, order,
    passable,
};

const MAX_STEPS: usize = 256;
const NEWEST_SCHEMA: u32 = 4;

/// Keys of later dialects that change what runs. Any other key at the top of a file is a label.
const NOT_IMPLEMENTED: [&str; 6] =
    ["enabled", "excludes", "expand", "grow", "outcome_from", "run_on"];

/// Keys that change nothing for a shell verb.
const LABELS: [&str; 3] = ["description", "display_name", "role_id"];

pub(super) fn verb(id: &str, mut file: File) -> Result<Verb, String> {
    if file.id.trim().is_empty() || file.name.trim().is_empty() {
        return Err("its `id` or `name` is blank".to_owned());
    }
    schema(file.schema_version.as_deref())?;
    file.rest.retain(|key, _| NOT_IMPLEMENTED.contains(&key.as_str()));
    only_labels("it", &file.rest)?;
    let steps = steps(&file)?;
    let cmd = allowlist_name(id, &file)?;

    let panel = file.panel.unwrap_or_default();
    let arguments = arguments(&file.inputs, panel.accepts_args)?;
    let reads_arguments = arguments != Arguments::Dropped
        && steps.iter().flat_map(|step| &step.inputs).any(|input| input.from == Origin::Arguments);
    Ok(Verb {
        id: id.to_owned(),
        cmd,
        description: panel.description.or(file.description).unwrap_or(file.name),
        hint: reads_arguments.then(|| panel.hint.unwrap_or_else(|| "[arguments]".to_owned())),
        arguments,
        steps,
    })
}

fn schema(version: Option<&str>) -> Result<(), String> {
    let Some(version) = version else { return Ok(()) };
    match version.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
        Some(..=NEWEST_SCHEMA) => Ok(()),
        _ => Err(format!(
            "its schema_version is {version:?}, and the newest known is {NEWEST_SCHEMA}.x"
        )),
    }
}

fn allowlist_name(id: &str, file: &File) -> Result<String, String> {
    let name = match (&file.cmd, &file.gh_verb) {
        (Some(cmd), Some(gh_verb)) if cmd != gh_verb => {
            return Err(format!("its `cmd` is {cmd:?}, but its `gh_verb` is {gh_verb:?}"));
        }
        (cmd, gh_verb) => cmd.as_deref().or(gh_verb.as_deref()).unwrap_or(id),
    };
    if !is_name(name) {
        return Err(format!("its allowlist name {name:?} must be {NAME_RULE}"));
    }
    Ok(name.to_owned())
}

fn arguments(parameters: &[Parameter], accepted: Option<bool>) -> Result<Arguments, String> {
    let required: Vec<_> = parameters.iter().filter(|it| it.required != Some(false)).collect();
    if let Some(Parameter { name, .. }) = required.iter().find(|it| it.name != "args") {
        return Err(format!("it requires the input `{name}`, and only `args` can be given"));
    }
    Ok(match accepted {
        Some(false) => Arguments::Dropped,
        _ if required.is_empty() => Arguments::Optional,
        _ => Arguments::Required,
    })
}

fn steps(file: &File) -> Result<Vec<Step>, String> {
    let tasks: Vec<_> = file.phases.iter().flat_map(|phase| &phase.tasks).collect();
    if let Some(task) = tasks.iter().find(|task| task.steps.is_empty()) {
        return Err(format!("task `{}` has no steps", task.id));
    }
    let written = || tasks.iter().flat_map(|task| &task.steps);
    match written().count() {
        1..=MAX_STEPS => {}
        count => return Err(format!("it has {count} steps, and must have 1 to {MAX_STEPS}")),
    }
    parts("phase", file.phases.iter().map(|phase| (&phase.id, &phase.rest)))?;
    parts("task", tasks.iter().map(|task| (&task.id, &task.rest)))?;
    parts("step", written().map(|step| (&step.id, &step.rest)))?;

    let mut steps = Vec::new();
    let mut outputs = BTreeMap::from([(ARGUMENTS_TASK, Origin::Arguments)]);
    for task in order::sorted(&tasks)? {
        let mut inputs = task_inputs(task, &outputs)?;
        for step in &task.steps {
            let output = Origin::Step(steps.len());
            let within = |why| format!("step `{}` {why}", step.id);
            steps.push(Step {
                id: step.id.clone(),
                action: action(step, &file.inputs).map_err(within)?,
                gated: is_gated(step).map_err(within)?,
                // Each later step of a task is given only the output of the one before.
                inputs: std::mem::replace(&mut inputs, vec![Input::new(&step.id, output)]),
            });
            outputs.insert(&task.id, output);
        }
    }
    Ok(steps)
}

fn parts<'a>(
    noun: &str,
    parts: impl Iterator<Item = (&'a String, &'a Rest)>,
) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    for (id, rest) in parts {
        if id.trim().is_empty() || id == ARGUMENTS_TASK {
            return Err(format!("a {noun} cannot have the id {id:?}"));
        }
        if !seen.insert(id) {
            return Err(format!("the {noun} id `{id}` is repeated"));
        }
        only_labels(&format!("{noun} `{id}`"), rest)?;
    }
    Ok(())
}

/// To ignore a misspelt `gate`, or `enabled: false`, would run a step that must not run.
fn only_labels(owner: &str, rest: &Rest) -> Result<(), String> {
    let harmless = |key: &str, value: &Value| {
        key.starts_with('_') || LABELS.contains(&key) || (key == "enabled" && *value == true)
    };
    match rest.iter().find(|(key, value)| !harmless(key, value)) {
        Some((key, _)) => {
            Err(format!("{owner} has the key `{key}`, which git-gate does not implement"))
        }
        None => Ok(()),
    }
}

fn task_inputs(task: &Task, outputs: &BTreeMap<&str, Origin>) -> Result<Vec<Input>, String> {
    let mut inputs: Vec<Input> = Vec::new();
    for input in task.references().map(|id| Input::new(id, outputs[id])) {
        match inputs.iter().find(|other| other.variable == input.variable) {
            None => inputs.push(input),
            Some(same) if *same == input => {}
            Some(_) => {
                return Err(format!(
                    "task `{}` has two inputs that are both {}",
                    task.id, input.variable
                ));
            }
        }
    }
    Ok(inputs)
}

fn is_gated(step: &file::Step) -> Result<bool, String> {
    match step.gate.as_deref() {
        None => Ok(false),
        Some("operator") => Ok(true),
        Some(gate) => Err(format!("has the gate {gate:?}, and the only gate is \"operator\"")),
    }
}

fn action(step: &file::Step, parameters: &[Parameter]) -> Result<Action, String> {
    let empty = Config::default();
    let Config { command, cwd, output, rest } = step.config.as_ref().unwrap_or(&empty);
    let action = match step.kind.as_str() {
        "procedural.shell" => {
            let command = command.clone().filter(|command| !command.trim().is_empty());
            let command = command.ok_or("has no `config.command`")?;
            passable(&command).map_err(|why| format!("has a command that {why}"))?;
            Action::Shell { command, dir: cwd.as_ref().map(Into::into) }
        }
        "procedural.noop" => Action::Noop { output: output.as_ref().unwrap_or(&step.id).clone() },
        kind => {
            return Err(format!(
                "is of the kind {kind:?}, and git-gate runs only procedural.shell and procedural.noop"
            ));
        }
    };
    only_labels("has a config that", rest)?;

    // Later darkmux pastes an input into the command, unquoted. Here it would stay as written.
    let texts = [command, cwd, output].into_iter().flatten();
    let placeholders =
        texts.flat_map(|text| text.split("{{").skip(1)).filter_map(|it| it.split_once("}}"));
    for (name, _) in placeholders {
        if parameters.iter().any(|parameter| parameter.name == name.trim()) {
            let variable = Input::new(ARGUMENTS_TASK, Origin::Arguments).variable;
            return Err(format!(
                "has the template {{{{{name}}}}}, and arguments arrive only in ${variable}"
            ));
        }
    }
    Ok(action)
}
