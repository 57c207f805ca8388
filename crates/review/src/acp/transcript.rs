//! Joins the pieces of an agent's messages, and logs them.

use std::fs::File;
use std::io::Write;
use std::mem;
use std::path::Path;

use git_gate_acp::schema::MessageId;
use git_gate_core::Result;
use git_gate_repo::files::At;
use git_gate_repo::mask;

use super::tokens::Tokens;
use crate::agent::Work;
use crate::provider_fault::ProviderFault;
use crate::reply;

/// A provider's notice of a limit is no longer than this.
const LONGEST_NOTICE: usize = 200;

pub(super) struct Transcript {
    work: Work,
    log: File,
    /// The message that is being written, and its id.
    message: String,
    id: Option<MessageId>,
    /// The latest piece of that message.
    piece: String,
    earlier: Vec<String>,
    has_used_a_tool: bool,
    pub tokens: Tokens,
}

impl Transcript {
    pub fn create(log: &Path, work: Work) -> Result<Self> {
        Ok(Self {
            work,
            log: File::create(log).at("write", log)?,
            message: String::new(),
            id: None,
            piece: String::new(),
            earlier: Vec::new(),
            has_used_a_tool: false,
            tokens: Tokens::default(),
        })
    }

    /// A full disk must not cost the verdict, so a failure to write is not an error.
    pub fn log(&mut self, text: &str) {
        let _ = self.log.write_all((mask::text(text.trim_end()) + "\n").as_bytes());
    }

    pub fn add_piece(&mut self, piece: String, id: Option<MessageId>) {
        if piece.is_empty() {
            return;
        } else if id.is_some() && self.id.is_some() && id != self.id {
            self.end_message();
        }
        // Copilot sends its own notices as if the model had written them.
        let is_a_notice = ["Info: ", "Warning: "].iter().any(|start| piece.starts_with(start))
            && !piece.trim_end().contains('\n');
        let is_more = || piece.contains(reply::REPORT_MARK) || reply::says_fail(&piece);
        if is_a_notice && self.message.is_empty() && !is_more() {
            return self.log(&piece);
        }
        self.message += &piece;
        (self.piece, self.id) = (piece, id);
    }

    pub fn add_tool_call(&mut self, title: &str) {
        self.end_message();
        self.has_used_a_tool = true;
        self.log(&format!("[tool] {title}"));
    }

    pub fn end_message(&mut self) {
        let message = mem::take(&mut self.message);
        self.piece.clear();
        if !message.is_empty() {
            self.log(&message);
            self.earlier.push(message);
        }
    }

    /// Whether the agent gave what it was asked for, in a valid form or not.
    pub fn has_answer(&self) -> bool {
        let answer = reply::without_thinking(&self.message);
        let mut messages =
            self.earlier.iter().map(|it| reply::without_thinking(it)).chain([answer]);
        match self.work {
            Work::Review => reply::holds_a_result(answer) || messages.any(reply::says_fail),
            Work::Repair => answer.contains(reply::REPORT_MARK),
            Work::Plan => !answer.trim().is_empty(),
        }
    }

    /// Some agents end a turn as usual after their provider's error, and give that as a message.
    pub fn error_as_message(&self) -> Option<&str> {
        if self.work != Work::Plan && self.has_answer() {
            return None;
        }
        let is_a_limit = !self.has_used_a_tool
            && self.message.len() <= LONGEST_NOTICE
            && ProviderFault::read(&self.message).is_some();
        self.piece.strip_prefix("Error: ").or(is_a_limit.then_some(&self.message))
    }

    /// Completes the log, and gives all messages, and the last one.
    pub fn finish(mut self) -> (Vec<String>, String) {
        let answer = self.message.clone();
        self.end_message();
        (self.earlier, answer)
    }
}
