//! The one way to run a verb: allowlist, steps, audit record.

mod shell;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::Repo;
use git_gate_repo::process::ProcessEnding;
use schemars::JsonSchema;
use serde::Serialize;

use crate::audit::{Log, Payload, Record};
use crate::verb::{Action, Arguments, Origin, Step, Verb, passable};
use crate::{Allowlist, Catalog};

/// The most bytes that a step may print on either stream.
const OUTPUT_LIMIT: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub id: &'a str,
    pub args: &'a str,
    /// All that says which repository and worktree the verb is about.
    pub cwd: &'a Path,
    pub cancel: &'a AtomicBool,
}

/// Whoever asked for the verb.
pub trait Operator {
    /// Shows the facts and asks. `None` if there is nobody to ask. Returns soon after a cancel.
    fn confirm(&mut self, question: &Question<'_>) -> Option<bool>;

    fn note(&mut self, note: &str);
}

#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    /// Asks about one step, on one line.
    pub title: &'a str,
    /// The step's inputs, as they were printed.
    pub facts: &'a str,
}

/// What became of a verb that started.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Run {
    /// The last answer at a gate; `None` if no gate was reached.
    pub confirmed: Option<bool>,
    /// What the last step printed, or the one that failed.
    pub output: String,
    /// What a failed step printed on stderr.
    pub stderr: String,
    /// `None` is success.
    #[serde(rename = "error", skip_serializing_if = "Option::is_none")]
    pub failure: Option<Refusal>,
}

/// A refusal means that no step ran, and leaves no audit record.
pub fn run(catalog: &Catalog, request: Request<'_>, operator: &mut dyn Operator) -> Result<Run> {
    let verb = catalog.load(request.id)?;
    Allowlist::load()?.check(&verb)?;
    let args = arguments(&verb, request.args.trim(), operator)?;
    let repo = Repo::containing(request.cwd)?;
    let log = Log::open(&repo)?;

    let request = Request { args, ..request };
    let mut runner = Runner {
        verb: &verb,
        request,
        operator,
        outputs: vec![],
        facts: None,
        run: Run::default(),
    };
    let outcome = runner.steps();
    let Runner { facts, mut run, .. } = runner;

    let payload = Payload {
        verb: verb.cmd,
        pr: args.split_whitespace().next().map(str::to_owned),
        worktree: repo.top().to_string_lossy().into_owned(),
        confirmed: run.confirmed,
        success: outcome.is_ok(),
    };
    if let Err(refusal) = log.append(&Record::new(payload, facts)) {
        // What the verb did is done: to call it a failure would have it done again.
        operator.note(&format!("warning: this run has no audit record: {refusal}"));
    }
    run.failure = outcome.err();
    Ok(run)
}

fn arguments<'a>(verb: &Verb, args: &'a str, operator: &mut dyn Operator) -> Result<&'a str> {
    let refuse = |message| {
        let usage = verb.hint.as_deref().unwrap_or_default();
        Refusal::new(
            Code::Usage,
            message,
            format!("git gate verb run {} {}", verb.id, text::line(usage)),
        )
    };
    match verb.arguments {
        Arguments::Dropped if !args.is_empty() => {
            operator.note(&format!("note: {} takes no arguments, so they were dropped", verb.id));
            Ok("")
        }
        Arguments::Required if args.is_empty() => {
            Err(refuse(format!("the verb {} needs arguments", verb.id)))
        }
        _ => passable(args).map_err(|why| refuse(format!("the text after the verb {why}"))),
    }
}

struct Runner<'a> {
    verb: &'a Verb,
    request: Request<'a>,
    operator: &'a mut dyn Operator,
    /// The outputs of the steps that have run, in order.
    outputs: Vec<String>,
    facts: Option<String>,
    run: Run,
}

impl Runner<'_> {
    fn steps(&mut self) -> Result<()> {
        for step in &self.verb.steps {
            self.check_inputs(step)?;
            if step.gated {
                self.check_cancel()?;
                self.pass_gate(step)?;
            }
            self.check_cancel()?;
            let output = match &step.action {
                Action::Noop { output } => output.clone(),
                Action::Shell { command, dir } => self.shell(step, command, dir.as_deref())?,
            };
            self.outputs.push(output);
        }
        self.run.output = self.outputs.pop().unwrap_or_default();
        Ok(())
    }

    fn value(&self, origin: Origin) -> &str {
        match origin {
            Origin::Arguments => self.request.args,
            Origin::Step(index) => &self.outputs[index],
        }
    }

    fn check_inputs(&self, step: &Step) -> Result<()> {
        for input in &step.inputs {
            let Origin::Step(index) = input.from else { continue };
            passable(&self.outputs[index]).map_err(|why| {
                let message = format!("the output of step {} {why}", self.verb.steps[index].id);
                Refusal::new(
                    Code::StepOutput,
                    message,
                    "have that step write a file, and print its path",
                )
            })?;
        }
        Ok(())
    }

    fn check_cancel(&self) -> Result<()> {
        if self.request.cancel.load(Ordering::Relaxed) { Err(self.cancelled()) } else { Ok(()) }
    }

    fn cancelled(&self) -> Refusal {
        Refusal::new(
            Code::Cancelled,
            format!("{} was cancelled", self.verb.id),
            "run the verb again to start over",
        )
    }

    fn pass_gate(&mut self, step: &Step) -> Result<()> {
        let mut facts = String::new();
        for input in &step.inputs {
            match (input.from, self.value(input.from)) {
                (_, "") => continue,
                // On one labelled line, so that they cannot pass for a gathered fact.
                (Origin::Arguments, args) => facts += &format!("arguments: {}", text::line(args)),
                (Origin::Step(_), output) => facts += output,
            }
            if !facts.ends_with('\n') {
                facts.push('\n');
            }
        }
        let title = text::line(&format!("{}: run step {}?", self.verb.id, step.id));
        let answer = self.operator.confirm(&Question { title: &title, facts: &facts });
        self.facts = Some(facts);
        self.run.confirmed = Some(answer == Some(true));
        self.check_cancel()?;

        let (why, hint) = match answer {
            Some(true) => return Ok(()),
            Some(false) => ("", "run the verb again, and approve, to go on"),
            None => (
                " (there is nobody to ask)",
                "run the verb on a terminal, or from an editor through `git gate acp`",
            ),
        };
        let message = format!("declined{why}: step {} of {} did not run", step.id, self.verb.id);
        Err(Refusal::new(Code::Declined, message, hint))
    }

    fn shell(&mut self, step: &Step, script: &str, dir: Option<&Path>) -> Result<String> {
        let dir = dir.map_or(self.request.cwd.to_owned(), |dir| self.request.cwd.join(dir));
        let command = shell::command(script).dir(&dir);
        let command = step
            .inputs
            .iter()
            .fold(command, |command, input| command.env(&input.variable, self.value(input.from)));
        let name = format!("step {} of {}", step.id, self.verb.id);
        let done =
            command.capture(OUTPUT_LIMIT, self.request.cancel).map_err(|it| it.during(&name))?;

        let as_text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let failure = |code, hint| Refusal::new(code, format!("{name} {}", done.ending), hint);
        let failure = match done.ending {
            ProcessEnding::Exited(0) => return Ok(as_text(&done.stdout)),
            ProcessEnding::Flooded(_) => {
                return Err(failure(Code::StepOutput, "have the step print less, or write a file"));
            }
            ProcessEnding::Cancelled => self.cancelled(),
            _ => failure(Code::StepFailed, "act on what the step printed, then run the verb again"),
        };
        (self.run.output, self.run.stderr) = (as_text(&done.stdout), as_text(&done.stderr));
        Err(failure)
    }
}
