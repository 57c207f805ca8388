//! Calls `gh api`, always naming the host and the repository.

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::process::Command;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Location;

pub(super) struct Gh {
    pub location: Location,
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
    pub fn new(location: &Location) -> Self {
        Self { location: location.clone() }
    }

    /// Runs a query on the repository, and reads what is at `pointer` in it.
    pub fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<T> {
        variables["owner"] = json!(self.location.owner);
        variables["name"] = json!(self.location.name);
        let mut data = self.graphql(query, variables)?;
        let found = data.pointer_mut(&format!("/repository{pointer}")).map(Value::take);
        serde_json::from_value(found.unwrap_or_default()).map_err(unreadable)
    }

    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let request = json!({ "query": query, "variables": variables }).to_string();
        let answer = self.api(&["graphql", "--input", "-"], request)?;
        let mut answer: Value = serde_json::from_slice(&answer).map_err(unreadable)?;
        match answer.pointer("/errors/0/message").and_then(Value::as_str) {
            Some(error) => Err(self.refused(error)),
            None => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
        }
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
        self.request(method, path, body).map(drop)
    }

    /// Posts `body`, and reads what was created.
    pub fn create<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        serde_json::from_slice(&self.request("POST", path, body)?).map_err(unreadable)
    }

    pub fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.api(&[&self.path(path)], String::new())?).into_owned())
    }

    /// Every page, or an error: a failed page is never passed over.
    pub fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let printed = self.api(&["--paginate", &self.path(path)], String::new())?;
        // gh prints one value for each page, though a new gh joins arrays.
        let pages = serde_json::Deserializer::from_slice(&printed).into_iter();
        pages.map(|page| page.map_err(unreadable)).collect()
    }

    fn request(&self, method: &str, path: &str, body: &Value) -> Result<Vec<u8>> {
        self.api(&["--method", method, &self.path(path), "--input", "-"], body.to_string())
    }

    fn path(&self, path: &str) -> String {
        format!("repos/{}/{path}", self.location.slug())
    }

    fn api(&self, args: &[&str], input: String) -> Result<Vec<u8>> {
        let gh = Command::new("gh").args(["api", "--hostname", &self.location.host]).args(args);
        // These two colour JSON, even with NO_COLOR set.
        let gh = gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let gh = gh.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
        let output = gh.stdin_bytes(input).output().map_err(|failed| {
            if failed.code != Code::ProgramMissing {
                return failed;
            }
            failed.with_hint(format!(
                "install the GitHub CLI (https://cli.github.com), then: {}",
                self.login()
            ))
        })?;
        let said = String::from_utf8_lossy(&output.stderr);
        match output.status.code() {
            Some(0) => Ok(output.stdout),
            code if code == Some(4)
                || said.contains("HTTP 401")
                || said.contains("gh auth login") =>
            {
                let message = format!("gh is not logged in to {}", self.location.host);
                Err(Refusal::new(Code::ForgeLogin, message, self.login()))
            }
            _ => Err(self.refused(said.trim().trim_start_matches("gh: "))),
        }
    }

    fn login(&self) -> String {
        format!("gh auth login --hostname {}", text::shell(&self.location.host))
    }

    fn refused(&self, said: &str) -> Refusal {
        // No permission of a fine-grained token covers check runs, and leaving them out could hide a failure.
        if said.contains("not accessible by personal access token") {
            let message = format!(
                "{} refused gh's token: it lacks a permission, and a fine-grained token cannot read check runs at all",
                self.location.host
            );
            let hint = format!(
                "use a classic token with the repo scope, or unset GH_TOKEN and GITHUB_TOKEN and run: {}",
                self.login()
            );
            return Refusal::new(Code::ForgeLogin, message, hint);
        }
        Refusal::new(
            Code::ForgeFailed,
            format!("{} answered: {}", self.location.host, text::clip(said, 1000)),
            format!(
                "check `gh auth status --hostname {}`, then run the command again",
                text::shell(&self.location.host)
            ),
        )
    }
}

pub(super) fn unreadable(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(
        Code::ForgeFailed,
        format!("GitHub's answer cannot be read: {cause}"),
        "run the command again",
    )
}
