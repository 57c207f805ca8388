//! Calls `tea api`, always naming the login and the repository.

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::files::{self, At};
use git_gate_repo::process::Command;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Location;

pub(super) struct Tea {
    pub location: Location,
}

struct Answer {
    body: Vec<u8>,
    /// How many items a list has, over all its pages.
    total: Option<usize>,
}

impl Tea {
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(&self.api(path, |tea| tea)?)
    }

    /// Every page, or an error. `path` has a query already.
    pub fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1.. {
            let answer = self.api(&format!("{path}&limit=50&page={page}"), |tea| tea)?;
            let mut more: Vec<T> = self.read(&answer)?;
            let is_past_the_end = more.is_empty();
            items.append(&mut more);
            if is_past_the_end || answer.total.is_some_and(|total| items.len() >= total) {
                break;
            }
        }
        Ok(items)
    }

    pub fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.api(path, |tea| tea)?.body).into_owned())
    }

    pub fn send(&self, method: &str, path: &str, fields: &[(&str, &str)]) -> Result<()> {
        self.request(method, path, fields).map(drop)
    }

    /// Posts the fields, and reads what was created.
    pub fn create<T: DeserializeOwned>(&self, path: &str, fields: &[(&str, &str)]) -> Result<T> {
        self.read(&self.request("POST", path, fields)?)
    }

    /// tea splits an argument at commas, so each value goes in a file, of which tea drops one last
    /// newline.
    fn request(&self, method: &str, path: &str, fields: &[(&str, &str)]) -> Result<Answer> {
        let folder = tempfile::tempdir().at("create a folder in", &std::env::temp_dir())?;
        for (name, value) in fields {
            files::write(&folder.path().join(name), format!("{value}\n"))?;
        }
        let fields = fields.iter().map(|(name, _)| format!("--Field={name}=@{name}"));
        self.api(path, |tea| tea.dir(folder.path()).args(["--method", method]).args(fields))
    }

    /// `path` is under the repository, unless it starts with a slash.
    fn api(&self, path: &str, request: impl FnOnce(Command) -> Command) -> Result<Answer> {
        let login = self.location.login.as_ref().ok_or_else(|| self.logged_out())?;
        let slug = self.location.slug();
        let tea = Command::new("tea").args(["api", "--include", "--login", login, "--repo", &slug]);
        let path = path.strip_prefix('/').map_or(format!("repos/{slug}/{path}"), str::to_owned);
        let output = request(tea).arg(path.trim_end_matches('/')).output().map_err(|failed| {
            if failed.code != Code::ProgramMissing {
                return failed;
            }
            failed.with_hint("install tea, Gitea's command line (https://gitea.com/gitea/tea)")
        })?;

        // tea exits 0 whatever the server answers. The status and headers are on standard error.
        let said = String::from_utf8_lossy(&output.stderr);
        let after = |prefix| said.lines().find_map(|line| line.strip_prefix(prefix));
        let status = after("HTTP/").and_then(|line| line.split(' ').nth(1));
        match status.filter(|_| output.status.success()) {
            None => Err(self.refused(said.trim())),
            Some("401") => Err(self.logged_out()),
            Some(status) if status.starts_with('2') => {
                let total = after("X-Total-Count:").and_then(|count| count.trim().parse().ok());
                Ok(Answer { body: output.stdout, total })
            }
            Some(status) => {
                let error: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
                let message = error["message"].as_str().unwrap_or("an error");
                Err(self.refused(&format!("{message} (HTTP {status})")))
            }
        }
    }

    fn read<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T> {
        serde_json::from_slice(&answer.body)
            .map_err(|cause| self.refused(&format!("something that cannot be read: {cause}")))
    }

    fn logged_out(&self) -> Refusal {
        let message = format!("tea is not logged in to {}", self.location.host);
        Refusal::new(Code::ForgeLogin, message, "tea login add")
    }

    fn refused(&self, said: &str) -> Refusal {
        Refusal::new(
            Code::ForgeFailed,
            format!("{} answered: {}", self.location.host, text::clip(said, 1000)),
            format!("check `{}`, then run the command again", self.list_command()),
        )
    }

    pub fn list_command(&self) -> String {
        let login = text::shell(self.location.login.as_deref().unwrap_or_default());
        format!("tea pulls --login {login} --repo {}", text::shell(&self.location.slug()))
    }
}
