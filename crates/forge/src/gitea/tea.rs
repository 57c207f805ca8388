//! Calls `tea api`, always naming the login and the repository.

#[cfg(test)]
mod tests;

use std::process::Output;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment;
use git_gate_repo::files::{self, At};
use git_gate_repo::process::Command;
use serde::de::DeserializeOwned;

use crate::answer::{self, Answer, FailedCall};
use crate::{ForgeRepo, rate_limit};

pub(super) struct Tea {
    pub location: ForgeRepo,
}

impl Tea {
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.try_get(path).map_err(FailedCall::refusal)
    }

    pub fn try_get<T: DeserializeOwned>(&self, path: &str) -> Result<T, FailedCall> {
        Ok(self.read(&self.api(path, |tea| tea)?)?)
    }

    /// Every page, or an error. `path` has a query already.
    pub fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1.. {
            let answer = self
                .api(&format!("{path}&limit=50&page={page}"), |tea| tea)
                .map_err(FailedCall::refusal)?;
            let mut more: Vec<T> = self.read(&answer)?;
            let is_past_the_end = more.is_empty();
            items.append(&mut more);
            let total = answer.header("x-total-count").and_then(|count| count.parse().ok());
            if is_past_the_end || total.is_some_and(|total| items.len() >= total) {
                break;
            }
        }
        Ok(items)
    }

    pub fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.api(path, |tea| tea).map_err(FailedCall::refusal)?.body)
            .into_owned())
    }

    pub fn send(&self, method: &str, path: &str, fields: &[(&str, &str)]) -> Result<()> {
        self.request(method, path, fields).map(drop).map_err(FailedCall::refusal)
    }

    /// Posts the fields, and reads what was created.
    pub fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        fields: &[(&str, &str)],
    ) -> Result<T, FailedCall> {
        Ok(self.read(&self.request("POST", path, fields)?)?)
    }

    /// tea splits an argument at commas, so each value goes in a file, of which tea drops one last
    /// newline.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        fields: &[(&str, &str)],
    ) -> Result<Answer, FailedCall> {
        let folder = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        for (name, value) in fields {
            files::write(&folder.path().join(name), format!("{value}\n"))?;
        }
        let fields = fields.iter().map(|(name, _)| format!("--Field={name}=@{name}"));
        self.api(path, |tea| tea.dir(folder.path()).args(["--method", method]).args(fields))
    }

    /// `path` is under the repository, unless it starts with a slash.
    fn api(
        &self,
        path: &str,
        request: impl FnOnce(Command) -> Command,
    ) -> Result<Answer, FailedCall> {
        let login = self.location.login.as_ref().ok_or_else(|| self.logged_out())?;
        let slug = self.location.slug();
        let tea = Command::new("tea").args(["api", "--include", "--login", login, "--repo", &slug]);
        let path = path.strip_prefix('/').map_or(format!("repos/{slug}/{path}"), str::to_owned);
        let tea = request(tea).arg(path.trim_end_matches('/'));
        let with_hint = |failed: Refusal| match failed.code {
            Code::ProgramMissing => {
                failed.with_hint("install tea, Gitea's command line (https://gitea.com/gitea/tea)")
            }
            _ => failed,
        };
        rate_limit::within(&self.location, || self.judge(tea.output().map_err(with_hint)?))
    }

    /// tea exits 0 whatever the server answers. The status and headers are on standard error.
    fn judge(&self, output: Output) -> Result<Answer, FailedCall> {
        let host = &self.location.host;
        let answer = match Answer::parse(&output.stderr) {
            Some(head) if output.status.success() => head.with_body(output.stdout),
            head => {
                let said = head.map_or(output.stderr, |head| head.body);
                return Err(answer::unanswered(host, &String::from_utf8_lossy(&said), self.hint()));
            }
        };
        match answer.status {
            401 => Err(self.logged_out().into()),
            _ if answer.is_success() => Ok(answer),
            _ => Err(answer.failure(host, self.hint(), environment::now())),
        }
    }

    fn read<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T> {
        serde_json::from_slice(&answer.body).map_err(|error| {
            let message = format!("the answer of {} cannot be read: {error}", self.location.host);
            Refusal::new(Code::ForgeFailed, message, self.hint())
                .of_kind(answer::kind_of_bad_json(&error))
        })
    }

    fn logged_out(&self) -> Refusal {
        let message = format!("tea is not logged in to {}", self.location.host);
        Refusal::new(Code::ForgeLogin, message, "tea login add")
    }

    fn hint(&self) -> String {
        format!("check `{}`, then run the command again", self.list_command())
    }

    pub fn list_command(&self) -> String {
        let login = text::shell(self.location.login.as_deref().unwrap_or_default());
        format!("tea pulls --login {login} --repo {}", text::shell(&self.location.slug()))
    }
}
