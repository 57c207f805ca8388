use std::path::PathBuf;
use std::time::Duration;

use clap::CommandFactory;
use git_gate_core::id::BranchName;
use git_gate_core::next::{Goal, StopAt};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_flow::{Request, jobs, naming, schedule};

use git_gate_repo::files;

use super::merge::Attestations;
use super::{Change, Cli};
use crate::formats::Shape;
use crate::report::Detail;
use crate::ui::{Exit, Ui};

const INTENT_LIMIT: u64 = 32 << 10;

/// Take a pull request or a branch as far as it can go: review, verification, CI, green marker
///
/// It ends with a report and the next command. It is safe to repeat: finished work is never redone.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: Change,

    #[command(flatten)]
    options: Options,
}

/// `git gate` with no command.
#[derive(Debug, Default, clap::Args)]
pub struct Bare {
    /// A pull request: 12, #12 or its URL [default: the change checked out here]
    pr: Option<String>,

    #[command(flatten)]
    options: Options,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
struct Options {
    /// Merge it once it is green
    #[arg(long)]
    merge: bool,

    /// With --merge: test on the remote's tip, and push it. With a forge, it has nothing to do
    #[arg(long, requires = "merge")]
    push: bool,

    /// With --merge: then remove the branch and its worktree, unless either holds other work
    #[arg(long, requires = "merge")]
    delete_branch: bool,

    /// Let the policy's implementer repair what stops it: blockers, a failed test, a conflict, red CI, requested changes
    #[arg(long)]
    repair: bool,

    /// Review it even if it conflicts with its base, and stop there: no verification, no green marker
    #[arg(long, conflicts_with = "merge")]
    review_only: bool,

    /// Review the working tree, untracked files included. It records nothing, and makes nothing green
    #[arg(long, conflicts_with_all = ["merge", "repair", "review_only", "open_pr", "wait", "repaired", "plan"])]
    wip: bool,

    #[command(flatten)]
    intent: Intent,

    /// Once its review is clear, push the branch and open its pull request
    #[arg(long, conflicts_with = "review_only")]
    open_pr: bool,

    /// Outlast outages and limits, and wait for CI and for other runs: 30 minutes, or as in --wait=1h
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "30m")]
    wait: Option<Duration>,

    /// Let a fork's code run: tools, verification and the implementer
    #[arg(long)]
    trust_fork: bool,

    /// Count the new commits as the repair, even if they change no blocker's file
    #[arg(long)]
    repaired: bool,

    /// Have the design reviewer judge this plan for a blocker that survived a repair
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    /// The branch that a branch would merge into. It is remembered [default: the policy's integration branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<BranchName>,

    #[command(flatten)]
    attestations: Attestations,

    #[command(flatten)]
    shape: Shape,
}

pub fn run(Args { change, options }: Args, ui: &mut Ui) -> Result<Exit> {
    let Options {
        merge,
        push,
        delete_branch,
        repair,
        review_only,
        wip,
        intent,
        open_pr,
        wait,
        trust_fork,
        repaired,
        plan,
        base,
        attestations,
        shape,
    } = options;
    let request =
        Request { base, pushes: push, ..change.request(ui)?.with_trust_fork(trust_fork)? };
    let given = attestations.options(&request)?;
    let intent = intent.read()?;
    ui.stop_children_on_signal()?;
    if wip && request.change.is_some() {
        let message = "--wip reviews the working tree here, so it takes no change";
        return Err(Refusal::new(
            Code::Usage,
            message,
            "in that change's checkout, run: git gate --wip",
        ));
    } else if wip {
        return shape.show(
            &git_gate_flow::commands::wip::review(&request, intent.as_deref())?,
            Detail::Full,
            ui,
        );
    }
    let stop_at = match (merge, review_only) {
        (true, _) => StopAt::Merged,
        (_, true) => StopAt::Clear,
        _ => StopAt::Green,
    };
    let goal = Goal {
        stop_at,
        runs: true,
        repair,
        opens_pull: open_pr,
        is_named: true,
        ..Goal::default()
    };
    let plan = plan.as_deref().map(jobs::read_plan).transpose()?;
    let options =
        jobs::Options { merge: given, repaired, plan, intent, delete_branch, ..Default::default() };
    let report = schedule::run(&request.to(goal, wait), options)?;
    shape.show(&report, Detail::Screen, ui)
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[group(skip)]
pub struct Intent {
    /// What the change is for. It is remembered, and reviewers and the implementer get it as the ticket
    #[arg(long, value_name = "TEXT")]
    intent: Option<String>,

    /// As --intent, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "intent")]
    intent_file: Option<PathBuf>,
}

impl Intent {
    pub fn read(self) -> Result<Option<String>> {
        let Self { intent: given, intent_file: file } = self;
        let bytes = file.map(|file| files::read_limited(&file, INTENT_LIMIT)).transpose()?;
        let Some(bytes) = bytes.or(given.map(String::into_bytes)) else { return Ok(None) };
        let fault = match str::from_utf8(&bytes).map(|it| text::without_bom(it).trim()) {
            Err(_) => "is not UTF-8 text",
            Ok("") => "is blank",
            Ok(intent) if intent.len() as u64 > INTENT_LIMIT => "is longer than 32 KiB",
            Ok(intent) => return Ok(Some(intent.replace("\r\n", "\n"))),
        };
        let hint = "say what the change is for in a few sentences: --intent TEXT";
        Err(Refusal::new(Code::Usage, format!("the intent {fault}"), hint))
    }
}

/// Takes only a pull request, so that no branch is mistaken for a command.
pub fn bare(Bare { pr, options }: Bare, ui: &mut Ui) -> Result<Exit> {
    match pr {
        Some(word) if !naming::names_a_pull_request(&word) && !word.trim().is_empty() => {
            Err(unknown(&word))
        }
        change => run(Args { change: Change { change }, options }, ui),
    }
}

fn unknown(word: &str) -> Refusal {
    let cli = Cli::command();
    let names = cli.get_subcommands().map(clap::Command::get_name);
    let distance =
        |name| (strsim::damerau_levenshtein(word, name), word.len().abs_diff(name.len()));
    let near = names.map(|name| (distance(name), name)).min();
    let command = match near {
        Some(((0..=2, _), name)) => format!("for the command: git gate {name}"),
        _ => "for the commands: git gate -h".to_owned(),
    };
    let hint = format!("for a branch: git gate run {}\n{command}", text::shell(word));
    Refusal::new(Code::Usage, format!("{word} is neither a pull request nor a command"), hint)
}

impl Bare {
    pub fn refuse_beside_a_command(&self) -> Result<()> {
        if self.pr.is_none() && self.options == Options::default() {
            return Ok(());
        }
        let hint = "put the command first, as in: git gate status 12";
        Err(Refusal::new(Code::Usage, "a change or an option stands before the command", hint))
    }
}
