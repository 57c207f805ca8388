//! A real Gitea on loopback that hosts `op/widgets`, with the real `tea` logged in to it.
//!
//! A test that uses this is `#[ignore = "needs gitea and tea"]`.

mod proxy;

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Checkout, Outcome, World};

const NOBODY: u32 = 65534;

pub struct Gitea<'world> {
    pub world: &'world World,
    /// Without a last slash.
    pub url: String,
    token: String,
    server: Mutex<Child>,
}

impl<'world> Gitea<'world> {
    /// Starts the server, and gives [`World::repo`] with its `main` pushed to `origin`.
    pub fn start(world: &'world World) -> (Self, Checkout<'world>) {
        world.link_program("gitea");
        world.link_program("tea");
        world.set_env("GIT_ALLOW_PROTOCOL", "file:http");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        install(world, port);
        Outcome::from(program(world, "migrate").output().unwrap()).exits(0);
        let token = add_user(world, "op");
        let gitea = Self { world, url, token, server: Mutex::new(serve(world)) };
        gitea.wait_until_it_answers();

        let repo = world.repo();
        let login =
            ["login", "add", "--name", "test", "--url", &gitea.url, "--token", &gitea.token];
        repo.run("tea", &login).exits(0);
        let header = format!("Authorization: token {}", gitea.token);
        repo.git(&["config", "--global", &format!("http.{}.extraHeader", gitea.url), &header]);
        gitea.api("POST", "user/repos", json!({ "name": "widgets", "default_branch": "main" }));
        repo.git(&["remote", "add", "origin", &format!("{}/op/widgets.git", gitea.url)]);
        repo.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
        (gitea, repo)
    }

    /// Stops the server as a service manager would, and waits until it has gone.
    pub fn stop(&self) {
        let mut server = self.server.lock().unwrap();
        kill_process(Pid::from_child(&server), Signal::TERM).unwrap();
        server.wait().unwrap();
    }

    /// After [`Self::stop`]: the same port and the same data.
    pub fn start_again(&self) {
        *self.server.lock().unwrap() = serve(self.world);
        self.wait_until_it_answers();
    }

    fn wait_until_it_answers(&self) {
        self.wait_until("Gitea answers", || self.try_api("GET", "user", json!({})).is_some());
    }

    /// Another clone, in the world's folder `name`.
    pub fn clone(&self, name: &str) -> Checkout<'world> {
        let clone = self.world.at(name);
        clone.git(&["clone", "--quiet", &format!("{}/op/widgets.git", self.url), "."]);
        clone
    }

    /// Pushes the current branch and opens a PR into `main`. The first is number 1.
    pub fn open_pr(&self, from: &Checkout, title: &str) {
        let branch = from.git(&["branch", "--show-current"]);
        from.git(&["push", "--quiet", "--no-verify", "--set-upstream", "origin", &branch]);
        let pull =
            json!({ "head": branch, "base": "main", "title": title, "body": "Why, and how." });
        // Gitea learns of a push a moment after git has.
        self.wait_until("the PR opens", || self.request("POST", "pulls", pull.clone()).0 == 201);
    }

    pub fn pr(&self, number: u32) -> Value {
        self.request("GET", &format!("pulls/{number}"), json!({})).1
    }

    pub fn set_status(&self, head: &str, context: &str, state: &str) {
        let status = json!({ "context": context, "state": state });
        assert_eq!(self.request("POST", &format!("statuses/{head}"), status).0, 201);
    }

    /// Presses the merge button, and gives the status and the answer.
    pub fn merge(&self, number: u32) -> (u16, Value) {
        let mut answer = (0, Value::Null);
        self.wait_until("Gitea has checked the PR", || {
            answer =
                self.request("POST", &format!("pulls/{number}/merge"), json!({ "Do": "merge" }));
            answer.1["message"] != "Please try again later"
        });
        answer
    }

    /// A call under the repository: its status and its answer.
    pub fn request(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.api(method, format!("repos/op/widgets/{path}").trim_end_matches('/'), body)
    }

    /// Sets the rules of `main`, which anyone with write access may still push to.
    pub fn protect(&self, mut rules: Value) {
        (rules["rule_name"], rules["enable_push"]) = ("main".into(), true.into());
        assert_eq!(self.request("POST", "branch_protections", rules).0, 201);
    }

    /// Runs `work` beside a CI that reports `build` on each new head of a pull request against `main`.
    /// It fails on the branch `red`. Also gives the pull request of each run.
    pub fn with_ci<T: Send>(&self, work: impl FnOnce() -> T + Send) -> (T, Vec<u64>) {
        let (mut heads, mut runs) = (Vec::new(), Vec::new());
        std::thread::scope(|scope| {
            let work = scope.spawn(work);
            while !work.is_finished() {
                let pulls = self.request("GET", "pulls?state=open", json!({})).1;
                for pull in pulls.as_array().into_iter().flatten() {
                    let head = pull["head"]["sha"].as_str().unwrap().to_owned();
                    if !heads.contains(&head) && pull["base"]["ref"] == "main" {
                        let is_red = pull["head"]["ref"] == "red";
                        self.set_status(&head, "build", if is_red { "failure" } else { "success" });
                        runs.push(pull["number"].as_u64().unwrap());
                    }
                    heads.push(head);
                }
                std::thread::sleep(Duration::from_secs(1));
            }
            (work.join().unwrap(), runs)
        })
    }

    /// Makes a user with this access to the repository, `read` or `write`, and gives their token.
    pub fn add_user(&self, name: &str, permission: &str) -> String {
        let token = add_user(self.world, name);
        let access = json!({ "permission": permission });
        assert_eq!(self.request("PUT", &format!("collaborators/{name}"), access).0, 204);
        token
    }

    /// Submits a review of PR 1 as the user with this token, and gives its id.
    pub fn review(&self, token: &str, review: Value) -> u64 {
        let path = "v1/repos/op/widgets/pulls/1/reviews";
        let (_, answer) = self
            .call("POST", path, &[("Authorization", &format!("token {token}"))], review)
            .unwrap();
        answer["id"].as_u64().unwrap_or_else(|| panic!("{answer}"))
    }

    /// From now on tea is logged in with this token.
    pub fn log_in(&self, token: &str) {
        let logins = self.world.read("home/.config/tea/config.yml");
        self.world.write("home/.config/tea/config.yml", logins.replace(&self.token, token));
    }

    /// Plays a runner of Gitea Actions: takes the next job, prints `log`, and fails.
    pub fn fail_job(&self, log: &str) {
        let rpc = |name: &str, headers: &[(&str, &str)], body| {
            let path = format!("actions/runner.v1.RunnerService/{name}");
            let (status, answer) = self.call("POST", &path, headers, body).unwrap();
            assert_eq!(status, 200, "{name}: {answer}");
            answer
        };
        let token =
            &self.request("POST", "actions/runners/registration-token", json!({})).1["token"];
        let registered =
            rpc("Register", &[], json!({ "name": "runner", "token": token, "labels": ["linux"] }));
        let field = |name| registered["runner"][name].as_str().unwrap();
        let runner = [("x-runner-uuid", field("uuid")), ("x-runner-token", field("token"))];
        let mut id = Value::Null;
        self.wait_until("a job is queued", || {
            id = rpc("FetchTask", &runner, json!({}))["task"]["id"].clone();
            !id.is_null()
        });
        let time = "2026-01-01T00:00:00Z";
        let rows = [json!({ "time": time, "content": log })];
        rpc("UpdateLog", &runner, json!({ "taskId": id, "rows": rows, "noMore": true }));
        let state = json!({ "id": id, "result": "RESULT_FAILURE", "stoppedAt": time });
        rpc("UpdateTask", &runner, json!({ "state": state }));
    }

    fn api(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        self.try_api(method, path, body).expect("Gitea is running")
    }

    fn try_api(&self, method: &str, path: &str, body: Value) -> Option<(u16, Value)> {
        self.call(
            method,
            &format!("v1/{path}"),
            &[("Authorization", &format!("token {}", self.token))],
            body,
        )
    }

    fn call(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Value,
    ) -> Option<(u16, Value)> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/api/{path}", self.url))
            .header("Content-Type", "application/json");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.build().new_agent();
        let mut response = agent.run(request.body(body.to_string()).unwrap()).ok()?;
        let answer = serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default();
        Some((response.status().as_u16(), answer))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let started = Instant::now();
        while !holds() {
            let log = self.world.read("gitea.log");
            assert!(started.elapsed().as_secs() < 120, "waited in vain until {what}\n{log}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

/// Gitea refuses to run as root, and `nobody` may not be able to reach where it is installed,
/// so it gets a copy in a folder of its own.
fn install(world: &World, port: u16) {
    let settings = format!(
        "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_TIMEOUT = 60000\n\
         [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n\
         [actions]\nENABLED = true\n"
    );
    let settings = world.write("gitea/app.ini", settings);
    let (installed, copy) =
        (world.path("bin/gitea").canonicalize().unwrap(), world.path("gitea/gitea"));
    if fs::hard_link(&installed, &copy).is_err() {
        Outcome::from(Command::new("cp").args([installed, copy]).output().unwrap()).exits(0);
    }
    if rustix::process::geteuid().is_root() {
        fs::set_permissions(world.path(""), Permissions::from_mode(0o755)).unwrap();
        chown(settings, Some(NOBODY), None).unwrap();
        chown(world.path("gitea"), Some(NOBODY), None).unwrap();
    }
}

fn serve(world: &World) -> Child {
    let log = File::options().create(true).append(true).open(world.path("gitea.log")).unwrap();
    program(world, "web").stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
}

fn program(world: &World, args: &str) -> Command {
    let home = world.path("gitea");
    let mut gitea = Command::new(home.join("gitea"));
    // Its hooks are bash scripts.
    gitea.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("USER", "gitea");
    gitea.env("HOME", &home).env("TMPDIR", &home).current_dir(&home);
    gitea.arg("--work-path").arg(&home).arg("--config").arg(home.join("app.ini"));
    if rustix::process::geteuid().is_root() {
        gitea.uid(NOBODY).gid(NOBODY);
    }
    gitea.args(args.split(' '));
    gitea
}

/// Gives the user's token.
fn add_user(world: &World, name: &str) -> String {
    let create = format!(
        "admin user create --username {name} --email {name}@example.invalid --random-password \
         --must-change-password=false --access-token --access-token-scopes all"
    );
    let said = Outcome::from(program(world, &create).output().unwrap()).exits(0).stdout;
    said.split_whitespace().last().unwrap().to_owned()
}

impl Drop for Gitea<'_> {
    fn drop(&mut self) {
        if let Ok(server) = self.server.get_mut() {
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}
