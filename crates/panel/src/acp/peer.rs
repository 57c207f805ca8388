//! The editor's two streams.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use git_gate_acp::Message;
use git_gate_acp::schema::{
    CLIENT_METHOD_NAMES, Error, ErrorCode, RequestId, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SessionId, SessionNotification,
    SessionUpdate,
};
use git_gate_core::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MESSAGE_LIMIT: u64 = 16 << 20;

/// How soon a thread that waits for a message sees a cancel.
pub(super) const POLL: Duration = Duration::from_millis(100);

pub(super) fn error(code: ErrorCode, why: impl Display) -> Error {
    git_gate_acp::error(code, text::clip(&text::line(&why.to_string()), 600))
}

/// The channel closes when the input does.
pub(super) fn listen(input: impl Read + Send + 'static) -> Receiver<Message> {
    let (sender, messages) = mpsc::sync_channel(0);
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        while let Some(message) = next(&mut input) {
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    messages
}

fn next(input: &mut impl BufRead) -> Option<Message> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        let length =
            input.take(MESSAGE_LIMIT).read_until(b'\n', &mut line).ok().filter(|n| *n > 0)?;
        if length as u64 == MESSAGE_LIMIT && !line.ends_with(b"\n") {
            input.skip_until(b'\n').ok()?;
            let why = format!("a message is over the limit of {MESSAGE_LIMIT} bytes");
            let error = error(ErrorCode::InvalidRequest, why);
            return Some(Message::Unreadable { id: RequestId::Null, error });
        }
    }
    Some(Message::read(&line))
}

/// The client, as every thread writes to it.
pub(super) struct Peer {
    output: Mutex<Box<dyn Write + Send>>,
    last_id: AtomicU64,
    waiting: Mutex<HashMap<RequestId, Sender<Value>>>,
}

impl Peer {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        Self {
            output: Mutex::new(Box::new(output)),
            last_id: AtomicU64::new(0),
            waiting: Mutex::default(),
        }
    }

    pub fn new_id(&self) -> String {
        format!("gate-{}", self.last_id.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub fn reply(&self, id: &RequestId, result: impl Serialize) {
        self.send(&git_gate_acp::response(id.clone(), result));
    }

    pub fn fail(&self, id: RequestId, error: Error) {
        self.send(&git_gate_acp::failure(id, error));
    }

    pub fn update(&self, session: &SessionId, update: SessionUpdate) {
        let update = SessionNotification::new(session.clone(), update);
        self.send(&git_gate_acp::notification(CLIENT_METHOD_NAMES.session_update, update));
    }

    /// Waits for the user's choice. There is none after an error or a cancel.
    pub fn ask_permission(
        &self,
        question: RequestPermissionRequest,
        cancel: &AtomicBool,
    ) -> Option<RequestPermissionOutcome> {
        let id = RequestId::Str(question.tool_call.tool_call_id.to_string());
        let (sender, results) = mpsc::channel();
        locked(&self.waiting).insert(id.clone(), sender);
        let method = CLIENT_METHOD_NAMES.session_request_permission;
        self.send(&git_gate_acp::request(id.clone(), method, question));
        let mut result = None;
        while result.is_none() && !cancel.load(Ordering::Relaxed) {
            result = results.recv_timeout(POLL).ok();
        }
        locked(&self.waiting).remove(&id);
        RequestPermissionResponse::deserialize(result?).ok().map(|it| it.outcome)
    }

    /// Hands a result to the thread that waits for it, if one still does.
    pub fn deliver(&self, id: &RequestId, result: Value) {
        if let Some(sender) = locked(&self.waiting).get(id) {
            let _ = sender.send(result);
        }
    }

    /// A client that has gone away is noticed by the end of its input.
    fn send(&self, line: &str) {
        let mut output = locked(&self.output);
        let _ = output.write_all(line.as_bytes()).and_then(|()| output.flush());
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
