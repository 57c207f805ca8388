//! Judges a shell command before a coding agent runs it.
//!
//! The agent runs the command unless it is told not to. So a fault, a panic or a wait with no end
//! blocks what might be a merge, and allows the rest.

mod merge;
mod payload;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use git_gate_core::{Code, Refusal, Result, policy};
use git_gate_flow::Project;
use git_gate_flow::project::Source;
use git_gate_repo::{Repo, files};
use git_gate_shell::Unreadable;

use self::payload::Proposal;
pub use self::payload::Protocol;
use crate::intent::{self, Act, Intent};

/// The most bytes on standard input.
const LIMIT: u64 = 64 << 20;

/// Together they stay below the minute after which an agent gives up on a hook.
const TIME_TO_PARSE: Duration = Duration::from_secs(10);
const TIME_TO_JUDGE: Duration = Duration::from_secs(40);

/// Refuses if the command that standard input describes must not run.
pub fn judge(config: Option<&Path>) -> (Protocol, Result<()>) {
    if io::stdin().is_terminal() {
        let message =
            "a coding agent runs this, with a JSON description of a command on standard input";
        let hint = "git gate hooks install --agent";
        return (Protocol::default(), Err(Refusal::new(Code::BadHookInput, message, hint)));
    }
    let (protocol, cwd, intents) = read_input();
    (protocol, check_all(intents, cwd, config))
}

type Intents = Result<Vec<Intent>, Unreadable>;

fn check_all(intents: Intents, cwd: PathBuf, config: Option<&Path>) -> Result<()> {
    if intents.as_ref().is_ok_and(Vec::is_empty) {
        return Ok(());
    }
    let config = config.map(Path::to_owned);
    let verdict = apart(TIME_TO_JUDGE, move || match intents {
        Ok(intents) => intents.iter().try_for_each(|it| check(it, &cwd, config.as_deref())),
        Err(Unreadable(cause)) => gated(&cwd, config.as_deref()).map_or(Ok(()), |_| {
            Err(Refusal::new(
                Code::UnreadableCommand,
                format!("this might merge, or get round the gate, and cannot be read: {cause}"),
                "run it as short, plain commands, and put long text in a file",
            ))
        }),
    });
    verdict.unwrap_or_else(|| {
        let message = "the check of this command did not finish";
        Err(Refusal::new(Code::UncheckedCommand, message, "see what is wrong: git gate doctor"))
    })
}

/// How to answer, the agent's folder, and what the command would do.
fn read_input() -> (Protocol, PathBuf, Intents) {
    let unread = |text: &str, cause: String| {
        if intent::is_suspect(text) { Err(Unreadable(cause)) } else { Ok(Vec::new()) }
    };
    let input = match files::read_limited(Path::new("-"), LIMIT) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(refusal) => return (Protocol::default(), ".".into(), Err(Unreadable(refusal.message))),
    };
    let Proposal { script, cwd, dir, protocol } = match Proposal::read(&input) {
        Ok(proposal) => proposal,
        Err(error) => {
            let intents = unread(&input, format!("the hook's input is wrong: {error}"));
            return (Protocol::default(), ".".into(), intents);
        }
    };
    let copy = script.clone();
    let intents = apart(TIME_TO_PARSE, move || intent::read(&copy, &dir));
    (protocol, cwd, intents.unwrap_or_else(|| unread(&script, "the parser gave up".into())))
}

/// Does the work on a thread of its own. `None` if it panics or runs out of time.
fn apart<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().stack_size(8 << 20).spawn(move || sender.send(work())).ok()?;
    receiver.recv_timeout(time).ok()
}

/// `None` outside a repository, and in one with neither a policy nor a ledger.
fn gated(dir: &Path, config: Option<&Path>) -> Option<Result<Project>> {
    let repo = Repo::discover(&dir.canonicalize().ok()?).ok()?;
    let is_gated = |project: &Project| {
        project.source != Source::Builtin
            || project.store.exists()
            || project.repo.top().join(policy::PATH).exists()
    };
    Some(Project::guarding(repo, config)).filter(|project| project.as_ref().map_or(true, is_gated))
}

fn check(intent: &Intent, cwd: &Path, config: Option<&Path>) -> Result<()> {
    // From a folder that is not gated, a merge can still name the agent's own repository.
    let names_its_repository = matches!(&intent.act, Act::Merge(merge) if merge::repository(merge).is_some())
        || matches!(intent.act, Act::BlindMerge(_) | Act::StackMerge);
    let project = match &intent.dir {
        Some(dir) if !names_its_repository => gated(dir, config),
        dir => dir.as_ref().and_then(|dir| gated(dir, config)).or_else(|| gated(cwd, config)),
    };
    let Some(project) = project else { return Ok(()) };
    let blind = |why: &str| {
        Refusal::new(
            Code::UncheckedMerge,
            format!("this may be a merge, and no green marker can be checked for it: {why}"),
            "write it out as a command of its own, or let the gate merge: git gate --merge",
        )
    };
    Err(match &intent.act {
        Act::Merge(_) if intent.dir.is_none() => blind("the folder that it runs in is not certain"),
        Act::Merge(merge) => {
            let checked = project.and_then(|project| merge::check(merge, project, config));
            return checked.map_err(|refusal| refusal.during("this merge is blocked"));
        }
        Act::BlindMerge(why) => blind(why),
        Act::StackMerge => blind("it merges every pull request below the one that it names")
            .with_hint("let the gate merge the stack: git gate land"),
        Act::UnhookedPush(cause) => Refusal::new(
            Code::HookSkipped,
            format!("this push is blocked: {cause} skips the pre-push hook"),
            "push with the hook, and do what it says if it refuses: git push",
        ),
        Act::Decision(command) => Refusal::new(
            Code::PersonOnly,
            format!("`{command}` is a person's decision, not an agent's"),
            "ask the user to run it; to see what they need to know: git gate status",
        ),
        Act::PolicyOverride(how) => Refusal::new(
            Code::PersonOnly,
            format!("{how} overrides the policy, which is a person's decision, not an agent's"),
            "go on without it, or ask the user; to try a draft: git gate policy validate --config FILE",
        ),
    })
}
