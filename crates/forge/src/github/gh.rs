//! Calls `gh api`, always naming the host and the repository.

#[cfg(test)]
mod tests;

use std::process::Output;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment;
use git_gate_repo::process::Command;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::answer::{self, Answer, FailedCall, FailureCause};
use crate::{ForgeRepo, rate_limit};

const GRAPHQL: &str = "graphql";

pub(super) struct Gh {
    pub location: ForgeRepo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<T> {
    pub nodes: Vec<T>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> Page<T> {
    /// The cursor of the next page, if there is one.
    pub fn next(&self) -> Result<Option<String>> {
        let cursor =
            || self.page_info.end_cursor.clone().ok_or_else(|| unreadable("a page has no cursor"));
        self.page_info.has_next_page.then(cursor).transpose()
    }
}

impl Gh {
    pub fn new(location: &ForgeRepo) -> Self {
        Self { location: location.clone() }
    }

    /// Runs a query on the repository, and reads what is at `pointer` in it.
    pub fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        self.try_query(query, variables, pointer).map_err(FailedCall::refusal)
    }

    pub fn try_query<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<T, FailedCall> {
        variables["owner"] = json!(self.location.owner);
        variables["name"] = json!(self.location.name);
        let mut data = self.graphql(query, variables)?;
        let found = data.pointer_mut(&format!("/repository{pointer}")).map(Value::take);
        Ok(serde_json::from_value(found.unwrap_or_default()).map_err(unreadable)?)
    }

    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value, FailedCall> {
        let request = json!({ "query": query, "variables": variables }).to_string();
        let mut answer: Value = read(&self.api(&[GRAPHQL, "--input", "-"], request)?)?;
        Ok(answer.get_mut("data").map(Value::take).unwrap_or_default())
    }

    /// Runs a query that takes `$after`, and gives the nodes of every page at `pointer`.
    pub fn all<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<Vec<T>> {
        let mut nodes = Vec::new();
        loop {
            let page: Page<T> = self.query(query, variables.clone(), pointer)?;
            let next = page.next()?;
            nodes.extend(page.nodes);
            let Some(next) = next else { return Ok(nodes) };
            variables["after"] = next.into();
        }
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<()> {
        self.request(method, path, body).map(drop).map_err(FailedCall::refusal)
    }

    /// Posts `body`, and reads what was created.
    pub fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        read(&self.request("POST", path, body).map_err(FailedCall::refusal)?)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        read(&self.api(&[&self.path(path)], String::new()).map_err(FailedCall::refusal)?)
    }

    /// From 2.97 on, gh prints colour codes only with a flag, which an older gh refuses.
    pub fn text(&self, path: &str) -> Result<String> {
        const FLAG: &str = "--allow-escape-sequences";
        let help = self.run(&["--help"], String::new())?.stdout;
        let flag = String::from_utf8_lossy(&help).contains(FLAG).then_some(FLAG);
        let path = self.path(path);
        let args: Vec<_> = [path.as_str()].into_iter().chain(flag).collect();
        let answer = self.api(&args, String::new()).map_err(FailedCall::refusal)?;
        Ok(String::from_utf8_lossy(&answer.body).into_owned())
    }

    /// Every page, or an error: a failed page is never passed over.
    pub fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        // With `--paginate`, gh would print each page's headers between the bodies.
        let mut items = Vec::new();
        for page in 1.. {
            let path = self.path(&format!("{path}?per_page=100&page={page}"));
            let answer = self.api(&[&path], String::new()).map_err(FailedCall::refusal)?;
            items.extend(read::<Vec<T>>(&answer)?);
            if !answer.header("link").is_some_and(|links| links.contains(r#"rel="next""#)) {
                break;
            }
        }
        Ok(items)
    }

    pub fn request(&self, method: &str, path: &str, body: &Value) -> Result<Answer, FailedCall> {
        self.api(&["--method", method, &self.path(path), "--input", "-"], body.to_string())
    }

    fn path(&self, path: &str) -> String {
        format!("repos/{}/{path}", self.location.slug())
    }

    fn api(&self, args: &[&str], input: String) -> Result<Answer, FailedCall> {
        rate_limit::within(&self.location, || {
            self.judge(&self.run(args, input)?, args[0] == GRAPHQL)
        })
    }

    fn run(&self, args: &[&str], input: String) -> Result<Output> {
        let gh = Command::new("gh")
            .args(["api", "--hostname", &self.location.host, "--include"])
            .args(args);
        // These two colour JSON, even with NO_COLOR set.
        let gh = gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let gh = gh.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
        gh.stdin_bytes(input).output().map_err(|failed| {
            if failed.code != Code::ProgramMissing {
                return failed;
            }
            failed.with_hint(format!(
                "install the GitHub CLI (https://cli.github.com), then: {}",
                self.login()
            ))
        })
    }

    fn judge(&self, output: &Output, is_graphql: bool) -> Result<Answer, FailedCall> {
        let host = &self.location.host;
        let hint = format!(
            "check `gh auth status --hostname {}`, then run the command again",
            text::shell(host)
        );
        let answer = Answer::parse(&output.stdout);
        if output.status.code() == Some(4) || answer.as_ref().is_some_and(|it| it.status == 401) {
            let message = format!("gh is not logged in to {host}");
            return Err(Refusal::new(Code::ForgeLogin, message, self.login()).into());
        }
        let has_errors = |answer: &Answer| is_graphql && !answer.json()["errors"][0].is_null();
        match answer {
            Some(answer) if !answer.is_success() || has_errors(&answer) => {
                Err(self.naming_the_token(answer.failure(host, hint, environment::now())))
            }
            Some(answer) if output.status.success() => Ok(answer),
            _ => Err(answer::unanswered(host, &String::from_utf8_lossy(&output.stderr), hint)),
        }
    }

    fn login(&self) -> String {
        format!("gh auth login --hostname {}", text::shell(&self.location.host))
    }

    fn naming_the_token(&self, failed: FailedCall) -> FailedCall {
        // No permission of a fine-grained token covers check runs, and leaving them out could hide a failure.
        if failed.cause == FailureCause::Token {
            let message = format!(
                "{} refused gh's token: it lacks a permission, and a fine-grained token cannot read check runs at all",
                self.location.host
            );
            let hint = format!(
                "use a classic token with the repo scope, or unset GH_TOKEN and GITHUB_TOKEN and run: {}",
                self.login()
            );
            return FailedCall { refusal: Refusal::new(Code::ForgeLogin, message, hint), ..failed };
        }
        failed
    }
}

fn read<T: DeserializeOwned>(answer: &Answer) -> Result<T> {
    serde_json::from_slice(&answer.body)
        .map_err(|error| unreadable(&error).of_kind(answer::kind_of_bad_json(&error)))
}

pub(super) fn unreadable(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        Code::ForgeFailed,
        format!("GitHub's answer cannot be read: {cause}"),
        "run the command again",
    )
}
