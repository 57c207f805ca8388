//! The programs that the project's own CI workflows call.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use git_gate_core::policy::PathSet;
use git_gate_shell::walk;
use regex::Regex;
use serde_json::Value;

use super::checkout::Checkout;

const WORKFLOWS: &str = ".github/workflows/*.y*ml .github/actions/*/action.y*ml .gitea/workflows/*.y*ml \
    .forgejo/workflows/*.y*ml /.gitlab-ci.yml .circleci/config.yml /.travis.yml /.woodpecker.y*ml \
    .woodpecker/*.y*ml /azure-pipelines.yml /bitbucket-pipelines.yml";

/// The keys whose values are shell commands.
const SCRIPTS: &str = "run script command commands bash";

/// These start a program that one of their arguments names.
const LAUNCHERS: &str = "bundle coverage hatch pdm pipenv pipx poetry py python uv uvx xvfb-run";

/// A call with one of these arguments runs no test.
const NO_TEST: &str = "--version --notest --install-only docs lint";

/// The server fills it in before any shell sees it.
static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}").expect("it is valid"));

struct Call {
    /// From the top. `None` if only running it would tell, as in a build folder.
    folder: Option<PathBuf>,
    program: String,
    args: Vec<String>,
}

pub struct CiCalls(Vec<Call>);

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

impl CiCalls {
    /// A workflow that cannot be read says nothing.
    pub fn of(checkout: &Checkout<'_>) -> Self {
        let workflows = PathSet::new(WORKFLOWS.split_whitespace()).expect("they are patterns");
        let mut calls = Self(Vec::new());
        for file in checkout.files.iter().filter(|it| workflows.matches(it)) {
            let workflow = serde_saphyr::from_str(&checkout.folder("").read(file));
            calls.add(&workflow.unwrap_or_default(), checkout.top, ".", false);
        }
        calls
    }

    fn add(&mut self, value: &Value, top: &Path, folder: &str, is_script: bool) {
        match value {
            Value::String(script) if is_script => self.add_script(script, top, folder),
            Value::Array(items) => items.iter().for_each(|it| self.add(it, top, folder, is_script)),
            Value::Object(map) => {
                let named = [value, &value["defaults"]["run"]].map(|it| &it["working-directory"]);
                let folder = named.into_iter().find_map(Value::as_str).unwrap_or(folder);
                map.iter().for_each(|(key, it)| self.add(it, top, folder, is_in(SCRIPTS, key)));
            }
            _ => {}
        }
    }

    fn add_script(&mut self, script: &str, top: &Path, folder: &str) {
        let script = format!("cd \"{folder}\"\n{script}");
        _ = walk(&EXPRESSION.replace_all(&script, "$$EXPRESSION"), top, &mut |call| {
            let dir = call.scope.dir.as_ref().and_then(|it| it.strip_prefix(top).ok());
            let is_moved = call.args.iter().any(|it| it.starts_with("-C") || it == "--directory");
            self.0.push(Call {
                folder: dir.filter(|_| !is_moved).map(|it| it.components().collect()),
                program: call.program.to_owned(),
                args: call.args.to_vec(),
            });
        });
    }

    /// `runner` is as in `mvn|mvnw test|verify`: a program, and perhaps an argument that it must have.
    /// A call from a folder above or below counts, unless `is_exact`.
    pub fn has(&self, runner: &str, folder: &str, is_exact: bool) -> bool {
        let (programs, argument) = runner.split_once(' ').unwrap_or((runner, ""));
        let is_program = |word: &str| programs.split('|').any(|it| it == word);
        let is_there = |call: &&Call| match &call.folder {
            Some(own) if is_exact => own == Path::new(folder),
            Some(own) => own.starts_with(folder) || Path::new(folder).starts_with(own),
            None => !is_exact,
        };
        self.0.iter().filter(is_there).any(|Call { program, args, .. }| {
            let has = |list: &str| args.iter().any(|it| is_in(list, it));
            let launcher = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            let is_launched = is_in(LAUNCHERS, launcher)
                && !has("add install")
                && args.iter().any(|it| is_program(it));
            (is_program(program) || is_launched)
                && (argument.is_empty() || has(&argument.replace('|', " ")))
                && !has(NO_TEST)
        })
    }
}
