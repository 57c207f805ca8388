//! Gives a world the real `gh`, talking to a stand-in for GitHub that hosts `acme/widgets`.
//!
//! A test that uses this is `#[ignore = "needs gh"]`.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Checkout, Outcome, World};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/github/server.py");

/// The interpreter itself, since a version manager's shim does not run in a world.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let asked = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    Outcome::from(asked.expect("this test needs python3")).exits(0).stdout.trim_end().to_owned()
});

pub struct Github<'world> {
    /// The bare repository behind [`Self::URL`].
    pub origin: Checkout<'world>,
    server: Child,
}

impl<'world> Github<'world> {
    pub const URL: &'static str = "https://github.com/acme/widgets.git";

    /// Starts the stand-in, and gives [`World::repo`] with its `main` pushed to `origin`.
    pub fn start(world: &'world World) -> (Self, Checkout<'world>) {
        world.link_program("gh");
        let socket = world.path("github/gh.sock");
        let config = format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display());
        world.write("home/.config/gh/config.yml", config);
        world.set_env("GH_TOKEN", "dummy");
        world.set_env("GH_TELEMETRY", "0");
        // gh would spend a quarter of each call on collecting garbage.
        world.set_env("GOGC", "off");
        world.set_env("GH_NO_UPDATE_NOTIFIER", "1");
        let state = json!({
            "prs": {}, "checks": {}, "suites": {}, "statuses": {}, "triggers": [], "calls": [],
        });
        world.write("github/state.json", state.to_string());
        let mut server = Self::server(world);
        let mut server = server.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();

        let origin = world.at("github/origin.git");
        origin.git(&["init", "--quiet", "--bare"]);
        let rewrite = format!("url.file://{}.insteadOf", origin.dir.display());
        origin.git(&["config", "--global", &rewrite, Self::URL]);
        let repo = world.repo();
        repo.git(&["remote", "add", "origin", Self::URL]);
        repo.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);

        let said = BufReader::new(server.stdout.take().unwrap()).lines().next();
        let github = Self { origin, server };
        assert_eq!(said.unwrap().unwrap(), "listening");
        (github, repo)
    }

    fn server(world: &World) -> Command {
        let mut server = world.command(&PYTHON, &world.path("github"));
        server.args(["-B", SERVER]).arg(world.path("github"));
        server
    }

    /// Another clone, in the world's folder `name`.
    pub fn clone(&self, name: &str) -> Checkout<'world> {
        let clone = self.origin.world.at(name);
        clone.git(&["clone", "--quiet", Self::URL, "."]);
        clone
    }

    /// Pushes the current branch and opens a PR into `main`, which follows later pushes.
    /// Gives its number; the first is 1.
    pub fn open_pr(&self, from: &Checkout) -> u32 {
        let branch = from.git(&["branch", "--show-current"]);
        from.git(&["push", "--quiet", "--no-verify", "--set-upstream", "origin", &branch]);
        let number = self.add_pr(json!({ "headRefName": branch, "baseRefName": "main" }));
        let head = format!("refs/pull/{number}/head");
        self.origin.git(&["symbolic-ref", &head, &format!("refs/heads/{branch}")]);
        number
    }

    /// Opens a PR from the current branch, as if it were in `stranger/widgets`.
    pub fn open_fork_pr(&self, from: &Checkout) -> u32 {
        let branch = from.git(&["branch", "--show-current"]);
        let number = self
            .add_pr(json!({ "headRefName": branch, "baseRefName": "main", "fork": "stranger" }));
        let refspec = format!("HEAD:refs/pull/{number}/head");
        from.git(&["push", "--quiet", "--no-verify", "origin", &refspec]);
        number
    }

    fn add_pr(&self, fields: Value) -> u32 {
        self.edit(|state| {
            let number = state["prs"].as_object().unwrap().len() as u32 + 1;
            state["prs"][number.to_string()] = fields;
            number
        })
    }

    /// Overrides one of a PR's GraphQL fields, such as `isDraft`, `body` or `headRefOid`.
    pub fn set(&self, number: u32, field: &str, value: impl Into<Value>) {
        self.edit(|state| state["prs"][number.to_string()][field] = value.into());
    }

    /// What has been set on a PR: `body`, `state`, `mergeCommit`, `comments`, `reviews` and so on.
    pub fn pr(&self, number: u32) -> Value {
        self.edit(|state| state["prs"][number.to_string()].clone())
    }

    /// Adds an attempt of a check run. `PENDING` has not finished; any other word is its conclusion.
    pub fn check(&self, head: &str, name: &str, conclusion: &str) {
        let conclusion = Some(conclusion).filter(|word| *word != "PENDING");
        self.edit(|state| {
            let checks = state["checks"].as_object_mut().unwrap().entry(head).or_insert(json!([]));
            let checks = checks.as_array_mut().unwrap();
            // An attempt ends before the next one starts.
            checks.retain(|check| check["name"] != name || !check["conclusion"].is_null());
            checks.push(json!({ "name": name, "conclusion": conclusion }));
        });
    }

    /// Adds an entry to one of a PR's lists: `reviews`, `threads` or `comments`.
    pub fn add(&self, number: u32, list: &str, entry: Value) {
        self.edit(|state| {
            let pr = state["prs"][number.to_string()].as_object_mut().unwrap();
            pr.entry(list).or_insert(json!([])).as_array_mut().unwrap().push(entry);
        });
    }

    /// The states of the commit statuses posted on a commit, oldest first.
    pub fn statuses(&self, head: &str) -> Vec<String> {
        self.edit(|state| strings(&state["statuses"][head], "state"))
    }

    /// Merges a PR as the button or the merge queue would.
    pub fn merge(&self, number: u32) {
        let merged = Self::server(self.origin.world).arg(number.to_string()).output().unwrap();
        Outcome::from(merged).exits(0);
    }

    /// Replaces parts of the state, such as those that `github/protected.py` describes.
    pub fn configure(&self, parts: Value) {
        self.edit(|state| {
            state.as_object_mut().unwrap().extend(parts.as_object().unwrap().clone())
        });
    }

    /// The names of the requests since [`Self::take_calls`] that contain this.
    pub fn calls(&self, part: &str) -> Vec<String> {
        let names = self.edit(|state| strings(&state["calls"], "name"));
        names.into_iter().filter(|it| it.contains(part)).collect()
    }

    /// Arranges a fault or a race on a coming request; `github/server.py` lists the keys.
    pub fn trigger(&self, trigger: Value) {
        self.edit(|state| state["triggers"].as_array_mut().unwrap().push(trigger));
    }

    /// The requests since this was last asked, each with a `name`, such as `GatePull` or
    /// `PUT pulls/1/merge`, and a `body`.
    pub fn take_calls(&self) -> Vec<Value> {
        self.edit(|state| std::mem::take(state["calls"].as_array_mut().unwrap()))
    }

    /// Reads or changes anything in the state that `github/model.py` describes.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Value) -> T) -> T {
        let path = self.origin.world.path("github/state.json");
        let mut file = File::options().read(true).write(true).open(path).unwrap();
        file.lock().unwrap();
        let mut state = serde_json::from_reader(BufReader::new(&file)).unwrap();
        let answer = change(&mut state);
        file.set_len(0).unwrap();
        file.rewind().unwrap();
        file.write_all(state.to_string().as_bytes()).unwrap();
        // A child that another test is starting may hold a copy of the descriptor.
        file.unlock().unwrap();
        answer
    }
}

fn strings(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

impl Drop for Github<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
