//! Sends a review down the route that the policy names.

use std::path::Path;

use git_gate_core::formats::ReviewResult;
use git_gate_core::policy::{self, Reviewer, Route};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment::find_program;

use crate::{Failure, Job, api, command, diff_check, preset, redact};

/// Words that a shell takes itself, which are no program on `PATH`.
const SHELL_WORDS: &str = ". : [ alias case cd command echo eval exec exit export false for if \
                           printf read set source test trap true type ulimit umask unset until while";

/// Reviews by any route but `desktop`.
pub fn review(reviewer: &Reviewer, job: Job<'_>) -> Result<ReviewResult, Failure> {
    match &reviewer.route {
        Route::DiffCheck => diff_check::review(job).map_err(Failure::answered),
        Route::Run { command, format } => command::review(reviewer, command, format, job),
        Route::Preset(agent) => preset::review(reviewer, agent, job),
        Route::Api(service) => api::review(reviewer, service, job),
        Route::Desktop => Err(Failure::unsent(Refusal::new(
            Code::DesktopRoute,
            format!("{} is reviewed from outside", job.gate),
            format!("`{}` prints the commands that do it", job.change.run_command()),
        ))),
    }
}

/// A short name for reports and the ledger.
pub fn describe(reviewer: &Reviewer) -> String {
    let name = match &reviewer.route {
        Route::DiffCheck => "built-in".to_owned(),
        Route::Run { command, .. } => without_assignments(command).to_owned(),
        Route::Preset(preset) => {
            let model = preset.model.as_deref().unwrap_or_default();
            format!("{} {model}", text::wire_name(&preset.vendor))
        }
        Route::Api(api) => format!("{} API {}", text::wire_name(&api.provider), api.model),
        Route::Desktop => "desktop".to_owned(),
    };
    text::clip(&text::line(&redact(&name)), 60)
}

/// A leading `NAME=value` says little, and is where a key would be.
fn without_assignments(mut script: &str) -> &str {
    while let Some((word, rest)) = script.trim_start().split_once(char::is_whitespace)
        && word.contains('=')
    {
        script = rest;
    }
    script
}

/// Checks that the program exists or the key is set. `dir` is the user's checkout.
pub fn check_installed(reviewer: &Reviewer, dir: &Path) -> Result<()> {
    let program = match &reviewer.route {
        Route::DiffCheck | Route::Desktop => None,
        Route::Api(service) => return api::check_key(service),
        Route::Run { command, .. } => first_program(command, dir),
        Route::Preset(preset) => Some(text::wire_name(&preset.vendor)),
    };
    let Some(program) = program.filter(|name| find_program(name, dir).is_none()) else {
        return Ok(());
    };
    let word = text::shell(&program);
    let (fault, fix) = match (program.contains('/'), dir.join(&program).is_file()) {
        (true, true) => ("is not executable", format!("chmod +x {word}")),
        (true, false) => (
            "does not exist",
            format!(
                "put it there, or fix its path in the policy. A change that fixes the policy runs \
                 with: --config {}",
                policy::PATH
            ),
        ),
        (false, _) => (
            "is not installed, or not on PATH",
            format!("install {word}, or name another program in the policy"),
        ),
    };
    Err(Refusal::new(Code::ProgramMissing, format!("{word} {fault}"), fix))
}

/// The program that a script starts with, where that can be told without running a shell.
fn first_program(script: &str, dir: &Path) -> Option<String> {
    let plain = |word: &String| word.chars().all(|c| c.is_alphanumeric() || "/._-+ ".contains(c));
    let sets_variable = |word: &String| {
        word.contains('=') && !word.starts_with("PATH=") && !word.contains(['(', '`', ';'])
    };
    let word = shlex::Shlex::new(script).find(|word| !sets_variable(word)).filter(plain)?;
    let in_shell = SHELL_WORDS.split(' ').any(|own| own == word) || script.contains("()");
    // A folder that the checkout lacks, such as node_modules/.bin, may be made by `setup`.
    let made_later = !word.starts_with('/')
        && word.rsplit_once('/').is_some_and(|(folder, _)| !dir.join(folder).is_dir());
    (!in_shell && !made_later).then_some(word)
}
