//! What a command is handed: its writers, the terminal, and the global options.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use git_gate_core::{Code, Refusal, Result, text};
use git_gate_flow::Request;
use git_gate_repo::files::At;
use git_gate_repo::{Repo, environment, process};
use serde::Serialize;

use crate::output::{Output, Refused};
use crate::stdout;

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const HINT: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const OK: Self = Self(0);
    pub const REFUSED: Self = Self(2);
}

pub struct Ui {
    /// Whether stdout is one JSON object, for errors too.
    pub json: bool,
    /// The `--config` option.
    pub config: Option<PathBuf>,
    out: AutoStream<io::Stdout>,
    err: AutoStream<io::Stderr>,
}

impl Ui {
    pub fn new(json: bool, config: Option<PathBuf>) -> Self {
        Self { json, config, out: anstream::stdout(), err: anstream::stderr() }
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        std::env::current_dir().at("find", Path::new("."))
    }

    pub fn go_to_the_top(&mut self) -> Result<()> {
        let (cwd, repo) = (self.cwd()?, self.repo()?);
        self.config = self.config.take().map(|it| cwd.join(it));
        std::env::set_current_dir(repo.top()).at("enter", repo.top())
    }

    pub fn repo(&self) -> Result<Repo> {
        Repo::discover(&self.cwd()?)
    }

    /// For the `<change>` argument, if there is one.
    pub fn request(&self, change: Option<String>) -> Result<Request<'static>> {
        let config = self.config.clone();
        Ok(Request { config, change, ..Request::new(self.cwd()?, &crate::progress::PROGRESS) })
    }

    /// A line of the answer. Other people's text must have been through [`text`].
    pub fn say(&mut self, answer: impl Display) {
        stdout::check(writeln!(self.out, "{}", logged(answer)));
    }

    /// Replaces what the terminal shows. It writes over the old lines, since clearing them flickers.
    pub fn redraw(&mut self, lines: &[String]) {
        let has_colour = self.out.current_choice() != anstream::ColorChoice::Never;
        let line = |line: &String| match has_colour {
            true => format!("{line}\x1b[K\n"),
            false => format!("{}\x1b[K\n", anstream::adapter::strip_str(line)),
        };
        let screen: String = lines.iter().map(line).collect();
        stdout::check(
            write!(io::stdout(), "\x1b[H{screen}\x1b[J").and_then(|()| io::stdout().flush()),
        );
    }

    /// Commands that are meant for the CI runner.
    pub fn say_to_ci(&mut self, commands: impl Display) {
        stdout::check(writeln!(self.out, "{commands}"));
    }

    pub fn say_json(&mut self, answer: &impl Output) {
        self.say_standard_json(answer);
    }

    /// JSON whose shape others define: SARIF, a JSON Schema, a provider's request, a hook's reply.
    pub fn say_standard_json(&mut self, answer: &impl Serialize) {
        let json = serde_json::to_string_pretty(answer).expect("our types have string keys");
        // The same JSON, but no command to a CI runner.
        stdout::check(writeln!(io::stdout(), "{}", json.replace("##[", r"#\u0023[")));
    }

    /// The answer, as JSON or as text according to `--json`.
    pub fn answer(&mut self, json: &impl Output, text: impl Display) {
        if self.json { self.say_json(json) } else { self.say(text) }
    }

    /// A line of narration.
    pub fn note(&mut self, note: impl Display) {
        let _ = writeln!(self.err, "{}", logged(note));
    }

    pub fn refuse(&mut self, refusal: &Refusal) -> Exit {
        if self.json {
            self.say_json(&Refused { error: refusal });
        } else {
            self.note_refusal(refusal);
        }
        Exit::REFUSED
    }

    pub fn note_refusal(&mut self, refusal: &Refusal) {
        let indented = |said: &str| text::terminal(said).replace('\n', "\n       ");
        self.note(format_args!("{BAD}error:{BAD:#} {}", indented(&refusal.message)));
        self.note(format_args!("{HINT}hint:{HINT:#}  {}", indented(&refusal.hint)));
    }

    /// Asks a person. `None` if there is nobody to ask.
    pub fn ask(&mut self, question: &str) -> Option<bool> {
        if !environment::has_terminal() || environment::in_ci() {
            return None;
        }
        let _ = write!(self.err, "{} [y/N] ", text::terminal(question));
        let mut reply = String::new();
        let _ = io::stdin().read_line(&mut reply);
        Some(matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// For commands that start reviewers, tests or steps.
    pub fn stop_children_on_signal(&self) -> Result<()> {
        let json = self.json;
        process::stop_children_on_signal(move || _ = Self::new(json, None).refuse(&interrupted()))
    }
}

pub fn interrupted() -> Refusal {
    Refusal::new(Code::Interrupted, "interrupted", "run the same command again to go on from here")
}

fn logged(said: impl Display) -> String {
    if environment::in_ci() { text::job_log(&said.to_string()) } else { said.to_string() }
}
