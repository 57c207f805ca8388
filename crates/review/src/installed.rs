//! Whether the program that a policy names can be found. `dir` is the user's checkout.

use std::path::Path;

use git_gate_core::{Code, Refusal, Result, policy, text};
use git_gate_repo::environment::find_program;

/// Words that a shell takes itself, which are no program on `PATH`.
const SHELL_WORDS: &str = ". : [ alias case cd command echo eval exec exit export false for if \
                           printf read set source test trap true type ulimit umask unset until while";

pub(crate) fn check_script(script: &str, dir: &Path) -> Result<()> {
    first_program(script, dir).map_or(Ok(()), |program| check_program(&program, dir))
}

pub(crate) fn check_program(program: &str, dir: &Path) -> Result<()> {
    if find_program(program, dir).is_some() {
        return Ok(());
    }
    let word = text::shell(program);
    let (fault, fix) = match (program.contains('/'), dir.join(program).is_file()) {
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
