use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use git_gate_core::{Result, text};
use git_gate_panel::{Operator, Question, Request};
use git_gate_repo::process;

use crate::output::VerbRun;
use crate::ui::{Exit, Ui};

const FAILED: Exit = Exit(1);
const INTERRUPTED: Exit = Exit(130);

/// Run a verb in the current directory
///
/// Exits 1 if a step fails or is declined, and 2 if no step ran.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The verb, as `git gate verb list` names it
    id: String,

    /// Text for the verb. Put `--` before any that starts with a hyphen
    args: Vec<String>,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let cancel = process::cancel_on_signal()?;
    let request =
        Request { id: &args.id, args: &args.args.join(" "), cwd: &ui.cwd()?, cancel: &cancel };
    let run =
        git_gate_panel::run(&super::catalog()?, request, &mut Terminal { ui, cancel: &cancel })?;

    if ui.json {
        ui.say_json(&VerbRun { verb: &args.id, success: run.failure.is_none(), run: &run });
    } else {
        shown(&run.output).into_iter().for_each(|output| ui.say(output));
        shown(&run.stderr).into_iter().for_each(|stderr| ui.note(stderr));
        run.failure.iter().for_each(|failure| ui.note_refusal(failure));
    }
    Ok(match run.failure {
        None => Exit::OK,
        Some(_) if cancel.load(Ordering::Relaxed) => INTERRUPTED,
        Some(_) => FAILED,
    })
}

/// Inert, and without its last newline; `None` if nothing was printed.
fn shown(printed: &str) -> Option<String> {
    let inert = text::terminal(printed);
    (!inert.is_empty()).then(|| inert.strip_suffix('\n').unwrap_or(&inert).to_owned())
}

struct Terminal<'a> {
    ui: &'a mut Ui,
    cancel: &'a AtomicBool,
}

impl Operator for Terminal<'_> {
    fn confirm(&mut self, question: &Question<'_>) -> Option<bool> {
        self.note(question.facts);
        // Reading the terminal outlasts a signal, and an interrupted verb still has to be audited.
        let (sender, answers) = mpsc::channel();
        let title = question.title.to_owned();
        thread::spawn(move || sender.send(Ui::new(false, None).ask(&title)));
        while !self.cancel.load(Ordering::Relaxed) {
            if let Ok(answer) = answers.recv_timeout(Duration::from_millis(50)) {
                return answer;
            }
        }
        self.ui.note("");
        Some(false)
    }

    fn note(&mut self, note: &str) {
        shown(note).into_iter().for_each(|note| self.ui.note(note));
    }
}
