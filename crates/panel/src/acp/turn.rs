//! One prompt: a slash command in, the verb's output and its permission dialogs out.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use git_gate_acp::schema::{
    ContentBlock, ContentChunk, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, SessionId, SessionUpdate, StopReason, ToolCall, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use git_gate_core::{Refusal, Result, text};

use super::peer::Peer;
use crate::{Catalog, Operator, Question, Request, Run};

#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub peer: &'a Peer,
    pub session: &'a SessionId,
    pub cwd: &'a Path,
    pub cancel: &'a AtomicBool,
}

/// The editor's user.
struct Dialogs<'a> {
    turn: Turn<'a>,
    /// The tool call of the last gate, which the editor shows as running until it is settled.
    open_call: Option<String>,
}

impl Turn<'_> {
    pub fn take(self, catalog: &Catalog, said: &str) -> StopReason {
        let reply = match said.trim().strip_prefix('/') {
            Some(command) => self.run(catalog, command).map(|run| report(&run)),
            None => help(catalog),
        };
        self.say(&reply.unwrap_or_else(|refusal| explanation(&refusal)));
        if self.cancel.load(Ordering::Relaxed) {
            StopReason::Cancelled
        } else {
            StopReason::EndTurn
        }
    }

    fn run(self, catalog: &Catalog, command: &str) -> Result<Run> {
        let (name, args) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let request =
            Request { id: &name.to_ascii_lowercase(), args, cwd: self.cwd, cancel: self.cancel };
        let mut dialogs = Dialogs { turn: self, open_call: None };
        let run = crate::run(catalog, request, &mut dialogs)?;
        dialogs.settle(run.failure.is_none());
        Ok(run)
    }

    fn say(self, said: &str) {
        let update = SessionUpdate::AgentMessageChunk(ContentChunk::new(verbatim(said)));
        self.peer.update(self.session, update);
    }
}

impl Dialogs<'_> {
    fn settle(&mut self, success: bool) {
        let Some(call) = self.open_call.take() else { return };
        let status = if success { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
        let update = ToolCallUpdate::new(call, ToolCallUpdateFields::new().status(status));
        self.turn.peer.update(self.turn.session, SessionUpdate::ToolCallUpdate(update));
    }
}

impl Operator for Dialogs<'_> {
    fn confirm(&mut self, question: &Question<'_>) -> Option<bool> {
        self.settle(true);
        let Turn { peer, session, cancel, .. } = self.turn;
        let id = self.open_call.insert(peer.new_id());
        let call = ToolCall::new(id.clone(), question.title)
            .kind(ToolKind::Execute)
            .content(vec![verbatim(question.facts).into()]);
        peer.update(session, SessionUpdate::ToolCall(call.clone()));

        // No "always": each answer is about the facts shown this time.
        let options = vec![
            PermissionOption::new("allow", "Approve", PermissionOptionKind::AllowOnce),
            PermissionOption::new("reject", "Decline", PermissionOptionKind::RejectOnce),
        ];
        let request = RequestPermissionRequest::new(session.clone(), call.into(), options);
        Some(matches!(
            peer.ask_permission(request, cancel),
            Some(RequestPermissionOutcome::Selected(chosen)) if &*chosen.option_id.0 == "allow"
        ))
    }

    fn note(&mut self, note: &str) {
        self.turn.say(note);
    }
}

fn report(run: &Run) -> String {
    let failure = run.failure.as_ref().map(explanation).unwrap_or_default();
    let parts = [&run.output, &run.stderr, &failure].map(|part| part.trim_end());
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    if parts.is_empty() { "done, with no output".to_owned() } else { parts.join("\n") }
}

fn explanation(refusal: &Refusal) -> String {
    format!("error: {}\nhint:  {}", refusal.message, refusal.hint)
}

fn help(catalog: &Catalog) -> Result<String> {
    let verbs = catalog.entries()?.into_iter().filter_map(|entry| entry.verb.ok());
    let lines: String =
        verbs.map(|verb| format!("\n/{}  {}", verb.id, text::line(&verb.description))).collect();
    Ok(format!("git-gate runs verbs, and is no language model. Type one of these:\n{lines}"))
}

/// Editors render Markdown. In a code block, lines stay lines, and a link or an image stays text.
fn verbatim(said: &str) -> ContentBlock {
    let said = text::terminal(said);
    let longest_run = said.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}\n", said.trim_end_matches('\n')).into()
}
