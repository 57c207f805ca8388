//! The list of commands. Each has a file, with its arguments and one function.

mod acp;
mod advisories;
mod api;
mod check;
mod close;
mod completions;
mod demo;
mod dismiss;
mod doctor;
mod escalate;
mod gc;
mod green;
mod hold;
mod hook;
mod hooks;
mod init;
mod land;
mod ledger;
mod list;
mod log;
mod man;
mod merge;
mod policy;
mod pr;
mod resume;
mod revert;
mod run;
mod schema;
mod self_check;
mod show;
mod skip;
mod stats;
mod status;
mod submit;
mod sync;
mod table;
mod verb;
mod verify;
mod worktree;

use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use git_gate_core::Result;
use git_gate_core::id::BranchName;
use git_gate_flow::Request;
use git_gate_repo::environment;

use crate::ui::{Exit, Ui};

const FOOTER: &str = "Exit codes of `git gate`, `run`, `land`, `check` and `merge`:
  0 green or merged   1 blocked   2 error   3 redesign   4 escalated   5 waiting

With no command, it is `git gate run`. To begin: git gate demo, then git gate init
For one command's options: git gate COMMAND -h. Every command takes --json.
`git gate --help` shows the man page. To install it: git gate man --install";

/// Review the exact head of a pull request or branch, keep the verdicts, and merge only on green
///
/// With no command it is `git gate run`, but takes only a pull request, so that no branch is
/// mistaken for a command. `git gate demo` shows the whole loop, and `git gate init` sets it up.
///
/// A change is a pull request or a branch. A gate is one review of it, by a model, a person or a
/// tool, and the policy in .orchestration/config.yaml names the gates. A round is every gate's
/// review of one exact head. The ledger keeps the verdicts. A change is green when no blocker is
/// open and verification and CI have passed; the green marker records that, and a merge needs it.
///
/// The answer goes to stdout, and progress and hints go to stderr. Every refusal names its cause
/// and what to do next.
#[derive(Debug, Parser)]
#[command(name = "git-gate", bin_name = "git gate", version, after_help = FOOTER)]
#[command(override_usage = "git gate [OPTIONS] [PR]\n       git gate <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    bare: run::Bare,

    /// Print one JSON object on stdout, for errors too
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,

    /// Use this policy file instead of the default branch's
    #[arg(long, global = true, value_name = "FILE", help_heading = "Global options")]
    pub config: Option<PathBuf>,

    /// Log each program that the gate starts, with its duration, on stderr
    #[arg(short, long, global = true, help_heading = "Global options")]
    verbose: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    Run(run::Args),
    Land(land::Args),
    Submit(submit::Args),
    Hold(hold::Args),
    Status(status::Args),
    List(list::Args),
    Show(show::Args),
    Log(log::Args),
    Stats(stats::Args),
    Advisories(advisories::Args),
    Check(check::Args),
    Merge(merge::Args),
    Dismiss(dismiss::Args),
    Resume(resume::Args),
    Skip(skip::Args),
    Escalate(escalate::Args),
    Close(close::Args),
    Revert(revert::Args),
    Sync(sync::Args),
    Demo(demo::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Hooks(hooks::Args),
    Gc(gc::Args),
    Completions(completions::Args),
    Man(man::Args),
    Verb(verb::Args),
    Acp(acp::Args),
    Pr(pr::Args),
    Ledger(ledger::Args),
    Policy(policy::Args),
    Api(api::Args),
    Verify(verify::Args),
    SelfCheck(self_check::Args),
    Green(green::Args),
    Worktree(worktree::Args),
    Schema(schema::Args),
    Table(table::Args),
    Hook(hook::Args),
}

/// The argument that most commands take.
#[derive(Debug, Default, clap::Args)]
struct Change {
    /// A pull request (12, #12 or its URL) or a branch [default: the one checked out here]
    change: Option<String>,
}

impl Change {
    fn request(self, ui: &Ui) -> Result<Request<'static>> {
        ui.request(self.change)
    }
}

/// As [`Change`], for commands that look at the live change.
#[derive(Debug, clap::Args)]
struct LiveChange {
    #[command(flatten)]
    change: Change,

    /// The branch that a branch would merge into. It is remembered [default: the policy's integration branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<BranchName>,
}

impl LiveChange {
    fn request(self, ui: &Ui) -> Result<Request<'static>> {
        Ok(Request { base: self.base, ..self.change.request(ui)? })
    }
}

impl Command {
    /// These must be quick, and move no change themselves, so they have nothing to notify of.
    fn only_looks(&self) -> bool {
        matches!(
            self,
            Self::Hook(_) | Self::Status(_) | Self::List(_) | Self::Show(_) | Self::Verb(_)
        )
    }
}

impl Cli {
    pub fn read() -> Result<Self, clap::Error> {
        Self::from_arg_matches(&crate::help::short(Self::command()).try_get_matches()?)
    }

    pub fn run(self, ui: &mut Ui) -> Result<Exit> {
        if self.verbose {
            git_gate_repo::process::log_commands(crate::progress::log_command);
        }
        // The `policy` commands only read the file, as an implementer that edits one needs to.
        if self.config.is_some() && !matches!(self.command, Some(Command::Policy(_))) {
            ui.request(None)?.caller().check_outside_the_gate("`--config`")?;
        }
        let (started, only_looks) =
            (environment::now(), self.command.as_ref().is_some_and(Command::only_looks));
        let exit = self.dispatch(ui);
        if let Some(request) = ui.request(None).ok().filter(|_| !only_looks) {
            git_gate_flow::views::notify::notify(
                &git_gate_flow::Request { started, ..request },
                None,
            );
        }
        exit
    }

    fn dispatch(self, ui: &mut Ui) -> Result<Exit> {
        let Some(command) = self.command else { return run::bare(self.bare, ui) };
        self.bare.refuse_beside_a_command()?;
        match command {
            Command::Run(args) => run::run(args, ui),
            Command::Land(args) => land::run(args, ui),
            Command::Submit(args) => submit::run(args, ui),
            Command::Hold(args) => hold::run(args, ui),
            Command::Status(args) => status::run(args, ui),
            Command::List(args) => list::run(args, ui),
            Command::Show(args) => show::run(args, ui),
            Command::Log(args) => log::run(args, ui),
            Command::Stats(args) => stats::run(args, ui),
            Command::Advisories(args) => advisories::run(args, ui),
            Command::Check(args) => check::run(args, ui),
            Command::Merge(args) => merge::run(args, ui),
            Command::Verify(args) => verify::run(args, ui),
            Command::Green(args) => green::run(args, ui),
            Command::Worktree(args) => worktree::run(args, ui),
            Command::Dismiss(args) => dismiss::run(args, ui),
            Command::Resume(args) => resume::run(args, ui),
            Command::Skip(args) => skip::run(args, ui),
            Command::Escalate(args) => escalate::run(args, ui),
            Command::Close(args) => close::run(args, ui),
            Command::Revert(args) => revert::run(args, ui),
            Command::Sync(args) => sync::run(args, ui),
            Command::Ledger(args) => ledger::run(args, ui),
            Command::Api(args) => api::run(args, ui),
            Command::SelfCheck(args) => self_check::run(args, ui),
            Command::Init(args) => init::run(args, ui),
            Command::Policy(args) => policy::run(args, ui),
            Command::Schema(args) => schema::run(args, ui),
            Command::Table(args) => table::run(args, ui),
            Command::Doctor(args) => doctor::run(args, ui),
            Command::Gc(args) => gc::run(args, ui),
            Command::Demo(args) => demo::run(args, ui),
            Command::Pr(args) => pr::run(args, ui),
            Command::Hooks(args) => hooks::run(args, ui),
            Command::Hook(args) => hook::run(args, ui),
            Command::Verb(args) => verb::run(args, ui),
            Command::Acp(args) => acp::run(args, ui),
            Command::Completions(args) => completions::run(args, ui),
            Command::Man(args) => man::run(args, ui),
        }
    }
}
