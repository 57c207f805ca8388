//! A verb that has been checked whole, with its steps in the order in which they run.

mod check;
mod file;
mod order;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

/// The task that a verb names to be given its arguments.
const ARGUMENTS_TASK: &str = "__panel_args__";

/// Starts the name of each variable that carries an input to a step.
pub(crate) const INPUT_PREFIX: &str = "DARKMUX_STEP_INPUT_";

/// The most bytes in a step's command, or in one of its inputs. Linux allows each 128 KiB.
const TEXT_LIMIT: usize = 120 << 10;

#[derive(Debug)]
pub struct Verb {
    pub id: String,
    /// What the allowlist and the audit log call it.
    pub cmd: String,
    pub description: String,
    /// What to type after the verb; `None` if it reads no arguments.
    pub hint: Option<String>,
    pub(crate) arguments: Arguments,
    /// Never empty.
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arguments {
    Dropped,
    Optional,
    Required,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub id: String,
    pub action: Action,
    pub gated: bool,
    pub inputs: Vec<Input>,
}

#[derive(Debug)]
pub(crate) enum Action {
    Shell { command: String, dir: Option<PathBuf> },
    Noop { output: String },
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Input {
    pub variable: String,
    pub from: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Arguments,
    /// The output of an earlier step, by its place in [`Verb::steps`].
    Step(usize),
}

impl Verb {
    /// `id` is the file's stem, as in darkmux: no file can pass itself off as another verb.
    pub(crate) fn parse(id: &str, bytes: &[u8]) -> Result<Self, String> {
        check::verb(id, crate::json::parse(bytes)?)
    }

    pub fn is_gated(&self) -> bool {
        self.steps.iter().any(|step| step.gated)
    }
}

impl Input {
    fn new(id: &str, from: Origin) -> Self {
        let key = id
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' });
        Self { variable: INPUT_PREFIX.chars().chain(key).collect(), from }
    }
}

/// Whether the text can be handed to a process, as an argument or in its environment.
pub(crate) fn passable(text: &str) -> Result<&str, String> {
    if text.len() > TEXT_LIMIT {
        Err(format!("is {} bytes, and a step can be given at most {TEXT_LIMIT}", text.len()))
    } else if text.contains('\0') {
        Err("holds a NUL byte, which no step can be given".to_owned())
    } else {
        Ok(text)
    }
}

/// Safe as a file name, a slash command and a shell word.
pub(crate) fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

pub(crate) const NAME_RULE: &str = "at most 64 lower-case letters, digits, `-` and `_`";
