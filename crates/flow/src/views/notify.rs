//! Runs `git config gate.notify` when a change comes to need a person, and when it lands.

use std::fs;
use std::time::Duration;

use git_gate_core::Result;
use git_gate_core::ledger::Ledger;
use git_gate_core::machine::State;
use git_gate_core::next::Standing;
use git_gate_repo::files::{self, At};
use git_gate_repo::lock::Lock;
use git_gate_repo::process::{Command, Supervision};
use git_gate_repo::{Repo, environment};

use crate::Request;
use crate::views::list::{Listed, touched};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// For what has happened since the command started, to `only` that change or to any. Call it with
/// no lock held, so that a slow notification delays no other run. A failure is only a note.
pub fn notify(request: &Request<'_>, only: Option<&Ledger>) {
    // The run that started a reviewer or an implementer notifies of what they did.
    if environment::inside_a_gate() {
        return;
    }
    let Ok(repo) = request.repo() else { return };
    let Some(command) = repo.config("gate.notify") else { return };
    let notify_all = || -> Result<()> {
        for change in touched(request, &repo, only)? {
            if is_news(&repo, &change)? {
                send(request, &repo, &command, &change)?;
            }
        }
        Ok(())
    };
    if let Err(failed) = notify_all() {
        request.console.note(&format!("gate.notify could not run: {failed}"));
    }
}

/// Records what is about to be told, so that of several runs only one tells it.
fn is_news(repo: &Repo, change: &Listed) -> Result<bool> {
    let Listed { id, assessment, head, .. } = change;
    let path = repo.gate_dir().join("logs").join(id.as_str()).join("notified");
    let _lock = Lock::acquire(&repo.gate_dir().join("locks/notify"))?;
    let news = match assessment.standing {
        Standing::Landed => "landed".to_owned(),
        // An escalation lasts through new commits. An approval is for one head.
        Standing::NeedsYou if change.plan.state == State::EscalateHuman => "escalated".to_owned(),
        Standing::NeedsYou => head.as_ref().map(ToString::to_string).unwrap_or_default(),
        Standing::Running => return Ok(false),
        _ => return files::optional(fs::remove_file(&path)).at("remove", &path).map(|_| false),
    };
    let is_news = fs::read_to_string(&path).ok().as_ref() != Some(&news);
    is_news.then(|| files::replace(&path, news, 0o666)).transpose().map(|_| is_news)
}

fn send(request: &Request<'_>, repo: &Repo, command: &str, change: &Listed) -> Result<()> {
    let logs = repo.gate_dir().join("logs").join(change.id.as_str());
    let (input, log) = (logs.join("notify.json"), logs.join("notify.log"));
    files::write(&input, format!("{}\n", serde_json::json!(change)))?;
    let limits = Supervision {
        stdout: &log,
        stderr: None,
        timeout: TIME_LIMIT,
        output_limit: 1 << 20,
        cancel: None,
    };
    let shell = Command::shell(command).env("GIT_GATE_RUN", "notify");
    let ending = shell.dir(repo.top()).stdin_file(&input).supervise(limits)?.ending;
    if !ending.succeeded() {
        request
            .console
            .note(&format!("gate.notify {ending}; its output is in {}", files::word(&log)));
    }
    Ok(())
}
