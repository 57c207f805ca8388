//! The parts of a repair brief for what stops a change besides its blockers.

use git_gate_core::formats::ReviewerTest;
use git_gate_core::id::{BranchName, CommitId};
use git_gate_core::ledger::Problem;
use git_gate_core::people::{ChangeRequest, ReviewComment};
use git_gate_core::text;

use super::excerpt::excerpt;
use crate::prompt::quoted;
use crate::redact;

/// The most characters of one review, comment or commit message.
const TEXT: usize = 8000;
/// The most logs in one brief. The jobs of a matrix tend to fail alike.
const LOGS: usize = 5;

/// What stops a change, with all that an implementer needs to know of it.
pub enum ProblemDetails {
    Verification(Vec<FailedCheck>),
    Conflict(Conflict),
    Ci(Vec<FailedCheck>),
    ChangesRequested(Vec<ChangeRequest>, Vec<ReviewComment>),
}

/// A verification or a CI job that failed.
pub struct FailedCheck {
    pub name: String,
    pub command: Option<String>,
    /// Set for a test that a reviewer wrote, which the change may not hold.
    pub test: Option<ReviewerTest>,
    pub log: String,
}

pub struct Conflict {
    pub base_tip: CommitId,
    pub files: Vec<String>,
    /// What else is known of those files, such as the command that generates one.
    pub notes: Vec<String>,
    /// The messages of the branch's commits.
    pub ours: Vec<String>,
    /// The messages of the base's commits that change those files.
    pub theirs: Vec<String>,
}

impl ProblemDetails {
    pub fn problem(&self) -> Problem {
        match self {
            Self::Verification(_) => Problem::Verification,
            Self::Conflict(_) => Problem::Conflict,
            Self::Ci(_) => Problem::Ci,
            Self::ChangesRequested(requests, _) => {
                Problem::ChangesRequested(requests.iter().map(|it| it.id.clone()).collect())
            }
        }
    }

    pub(super) fn section(&self, base: &BranchName) -> String {
        match self {
            Self::Verification(failed) => format!(
                "## A verification failed\n\nMake it pass on what would land on {base}. If it fails \
                 only together with newer commits of {base}, and the gate started you, those are \
                 merged into your working folder already.\n\n{}",
                logs(failed)
            ),
            Self::Ci(failed) => format!(
                "## CI is red\n\nMake these jobs pass. If the cause is not in this change, such as a \
                 network failure, leave it and say so.\n\n{}",
                logs(failed)
            ),
            Self::Conflict(conflict) => resolve(base, conflict),
            Self::ChangesRequested(requests, comments) => requested(requests, comments),
        }
    }
}

fn logs(failed: &[FailedCheck]) -> String {
    let one = |(index, FailedCheck { name, command, test, log }): (usize, &FailedCheck)| {
        let command = command.as_deref().map(|it| super::quote(&redact(it)));
        let command = command.map(|it| format!("The command:\n{it}\n")).unwrap_or_default();
        let file = |it: &ReviewerTest| {
            format!("`{}`:\n{}\n", text::line(&it.path), super::quote(&it.content))
        };
        let test = test.as_ref().map(|it| format!("The gate runs its own copy of {}", file(it)));
        let log = if index < LOGS { quoted("log", &excerpt(log)) } else { "Not shown.".to_owned() };
        format!("### {}\n\n{command}{}{log}\n\n", text::line(name), test.unwrap_or_default())
    };
    failed.iter().enumerate().map(one).collect()
}

fn resolve(
    base: &BranchName,
    Conflict { base_tip, files, notes, ours, theirs }: &Conflict,
) -> String {
    let files: String = files.iter().map(|file| format!("- `{}`\n", text::line(file))).collect();
    let notes: String = notes.iter().map(|note| format!("{}.\n\n", text::line(note))).collect();
    let [ours, theirs] = [ours, theirs].map(|messages| {
        let messages: Vec<_> = messages.iter().map(|message| said(message)).collect();
        quoted("commit messages", &messages.join("\n\n"))
    });
    format!(
        "## A conflict with {base}\n\n\
         Resolve the merge of {base} into the branch. If the gate started you, your working folder \
         is in the middle of that merge. Otherwise start it: `git merge {base_tip}`\n\n\
         These files conflict:\n\n{files}\n{notes}\
         Keep what both sides meant, and leave no conflict marker. If one \
         side's change to a file must go, say why: in a finding of your report whose `component` \
         is that file's path, or in a commit message that names the path. Otherwise the resolution \
         is refused.\n\n\
         ### The branch's commits\n\n{ours}\n\n\
         ### The commits of {base} that change those files\n\n{theirs}\n\n"
    )
}

fn requested(requests: &[ChangeRequest], comments: &[ReviewComment]) -> String {
    let reviews = requests.iter().map(|it| (format!("The review by {}", it.author), &it.body));
    let comments = comments.iter().map(|ReviewComment { author, path, line, body, .. }| {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        (format!("{author} on {path}{line}"), body)
    });
    let one = |(heading, body): (String, &String)| {
        format!("### {}\n\n{}\n\n", text::line(&heading), quoted("review", &said(body)))
    };
    format!(
        "## A person has requested changes\n\nThese people have write access. Make the changes to \
         the code that they ask for. Do not reply on the pull request.\n\n{}",
        reviews.chain(comments).map(one).collect::<String>()
    )
}

fn said(text: &str) -> String {
    text::clip_lines(&text::terminal(&redact(text)), TEXT)
}
