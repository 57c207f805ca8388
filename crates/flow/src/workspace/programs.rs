//! What the text of a step tells before it runs: the programs that it needs, and where it builds.

use std::path::Path;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment;
use git_gate_repo::worktree::is_shared_cache;
use git_gate_shell::options::Options;
use git_gate_shell::{Call, is_known, walk};

const BUILT_IN: &str = ": [ [[ alias break continue exec exit false getopts jobs kill pwd return \
    set shift test times trap true ulimit umask wait";

/// After one of these, only running the step would tell which programs it needs and finds.
const HIDES_THE_REST: &str = ". source command hash type which direnv mise";

/// The programs that the step names without a folder, and that are not on `PATH`.
pub fn missing_programs(script: &str, dir: &Path) -> Vec<String> {
    let is_in = |list: &str, name: &str| list.split(' ').any(|it| it == name);
    let (mut missing, mut is_plain) = (Vec::new(), !script.contains("()"));
    let _ = walk(script, dir, &mut |Call { word, scope, .. }| {
        is_plain &= !is_in(HIDES_THE_REST, word) && !scope.variables.contains_key("PATH");
        // A relative path is a file of the tree under test.
        let is_the_machines = word.starts_with('/') || !word.contains('/');
        if is_plain
            && is_the_machines
            && is_known(word)
            && !is_in(BUILT_IN, word)
            && !Path::new(word).starts_with(dir)
            && environment::find_program(word, dir).is_none()
        {
            missing.push(word.to_owned());
        }
    });
    missing
}

pub fn not_installed(script: &str, program: &str) -> Refusal {
    let (script, program) = (shown(script), text::line(program));
    Refusal::new(
        Code::ProgramMissing,
        format!("`{script}` needs {program}, which is not installed, or not on PATH"),
        format!("install {program}, or fix the policy"),
    )
}

/// Cargo trusts modification times, so in a shared folder it would run another checkout's build.
pub(super) fn check_own_cache(script: &str, dir: &Path) -> Result<()> {
    let mut named = Vec::new();
    let _ = walk(script, dir, &mut |Call { program, args, scope, .. }| {
        named.extend(scope.variables.get("CARGO_TARGET_DIR").cloned());
        let options = Options::anywhere(args, "--target-dir");
        named.extend(options.value("--target-dir").filter(|_| program == "cargo").map(Into::into));
    });
    let is_shared = |cache: &&String| {
        let path = Path::new(cache);
        is_known(cache) && is_shared_cache(path.strip_prefix(dir).unwrap_or(path))
    };
    let Some(cache) = named.iter().find(is_shared) else { return Ok(()) };
    Err(Refusal::new(
        Code::OtherCheckout,
        format!(
            "`{}` builds in {}, where Cargo may find another checkout's build and run that",
            shown(script),
            text::line(cache)
        ),
        "take that folder out of the step, and write `keep: [target]` in the policy",
    ))
}

pub(super) fn shown(script: &str) -> String {
    text::clip(&text::line(&git_gate_review::redact(script)), 100)
}
