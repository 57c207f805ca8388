//! Calls the forge's methods directly, with a world's environment and so its `gh` or `tea`.
//!
//! The test program starts itself again in the world. A test that uses [`Checkout::forge`] must
//! therefore begin with `if answer_forge_call() { return; }`.

use git_gate_core::Result;
use git_gate_core::policy::ForgeChoice;
use git_gate_forge::{NewPull, Update, choose_remote, connect, locate};
use git_gate_repo::Repo;
use serde_json::{Value, json};

use super::{Checkout, Outcome};

impl Checkout<'_> {
    /// `call` is one of the lines that [`answer`] knows. All but `open` are about PR 1.
    pub fn forge(&self, call: &str) -> Value {
        let program = self.world.path("bin/test-program");
        if !program.exists() {
            std::os::unix::fs::symlink(std::env::current_exe().unwrap(), program).unwrap();
        }
        let test = std::thread::current().name().unwrap().to_owned();
        let mut again = self.command("test-program", &["--include-ignored", "--exact", &test]);
        Outcome::from(again.env("FORGE_CALL", call).output().unwrap()).exits(0);
        serde_json::from_str(&self.world.read("forge-answer.json")).unwrap()
    }
}

/// Whether this process was started only to make a call.
pub fn answer_forge_call() -> bool {
    let Ok(call) = std::env::var("FORGE_CALL") else { return false };
    let path = std::env::var("WORLD").unwrap() + "/forge-answer.json";
    std::fs::write(path, answer(&call).unwrap().to_string()).unwrap();
    true
}

fn answer(call: &str) -> Result<Value> {
    let repo = Repo::discover(&std::env::current_dir().unwrap())?;
    let location = locate(&repo, choose_remote(&repo).as_ref(), ForgeChoice::Auto)?;
    let (forge, first) = (connect(location.as_ref())?, serde_json::from_str("1").unwrap());
    Ok(match call.split_once(' ').unwrap_or((call, "")) {
        ("open", title) => {
            let (branch, base) = (&repo.current_branch()?.unwrap(), &"main".parse()?);
            let pull = NewPull { fork_owner: None, branch, base, title, body: "One, two.\n" };
            let pull = forge.open_pull(&pull)?;
            json!([pull.number, pull.title, pull.body, pull.head])
        }
        ("logs", names) => {
            let names: Vec<_> = names.split(',').map(str::to_owned).collect();
            let logs = forge.failed_logs(&forge.pull(first)?.head, &names)?;
            logs.into_iter().map(|log| json!([log.name, log.text.ok()])).collect()
        }
        ("requests", _) => json!(forge.readiness(&forge.pull(first)?)?.reviews.requests),
        ("comments", _) => (forge.unresolved_comments(first)?.into_iter())
            .map(|it| json!([it.author, it.path, it.line, it.body]))
            .collect(),
        ("update", _) => {
            forge.update_branch(&forge.pull(first)?, Update::Merge).map_err(|it| it.refusal)?;
            json!(forge.pull(first)?.head)
        }
        ("base", base) => {
            forge.set_base(first, &base.parse()?)?;
            json!(forge.pull(first)?.base)
        }
        _ => panic!("unknown call: {call}"),
    })
}
