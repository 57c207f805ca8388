//! JSON-RPC 2.0, one message a line.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{BufRead, BufReader, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use git_gate_core::{Refusal, text};
use serde::Serialize;
use serde_json::{Value, json};

const MESSAGE_LIMIT: u64 = 16 << 20;

/// How soon a thread that waits for a message sees a cancel.
pub(super) const POLL: Duration = Duration::from_millis(100);

pub(super) enum Message {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// The result is null if the client answered with an error.
    Response {
        id: Value,
        result: Value,
    },
    Unreadable {
        id: Value,
        fault: Fault,
    },
}

#[derive(Debug, Serialize)]
pub(super) struct Fault {
    code: i32,
    message: String,
}

impl Fault {
    fn new(code: i32, why: impl Display) -> Self {
        Self { code, message: text::clip(&text::line(&why.to_string()), 600) }
    }

    pub fn invalid_request(why: impl Display) -> Self {
        Self::new(-32600, why)
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(-32601, format!("git-gate has no method {method}"))
    }

    pub fn invalid_params(why: impl Display) -> Self {
        Self::new(-32602, why)
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::new(-32603, format!("{}; {}", refusal.message, refusal.hint))
    }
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
            let fault = Fault::invalid_request(format!(
                "a message is over the limit of {MESSAGE_LIMIT} bytes"
            ));
            return Some(Message::Unreadable { id: Value::Null, fault });
        }
    }
    Some(match serde_json::from_slice(&line) {
        Ok(message) => classify(message),
        Err(error) => Message::Unreadable { id: Value::Null, fault: Fault::new(-32700, error) },
    })
}

fn classify(mut message: Value) -> Message {
    let mut field = |name| message.get_mut(name).map(Value::take);
    let params = field("params").unwrap_or_default();
    let result = field("error").map(|_| Value::Null).or_else(|| field("result"));
    match (field("id"), field("method"), result) {
        (Some(id), Some(Value::String(method)), _) => Message::Request { id, method, params },
        (None, Some(Value::String(method)), _) => Message::Notification { method, params },
        (Some(id), None, Some(result)) => Message::Response { id, result },
        (id, ..) => {
            let fault =
                Fault::invalid_request("this is no JSON-RPC request, notification or response");
            Message::Unreadable { id: id.unwrap_or_default(), fault }
        }
    }
}

/// The client, as every thread writes to it.
pub(super) struct Peer {
    output: Mutex<Box<dyn Write + Send>>,
    last_id: AtomicU64,
    waiting: Mutex<HashMap<String, Sender<Value>>>,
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

    pub fn reply(&self, id: &Value, result: Value) {
        self.send(json!({ "id": id, "result": result }));
    }

    pub fn fail(&self, id: &Value, fault: &Fault) {
        self.send(json!({ "id": id, "error": fault }));
    }

    pub fn update(&self, session: &str, update: Value) {
        self.send(json!({ "method": "session/update", "params": { "sessionId": session, "update": update } }));
    }

    /// Waits for the result, which is null after an error or a cancel.
    pub fn request(&self, id: &str, method: &str, params: Value, cancel: &AtomicBool) -> Value {
        let (sender, results) = mpsc::channel();
        locked(&self.waiting).insert(id.to_owned(), sender);
        self.send(json!({ "id": id, "method": method, "params": params }));
        let mut result = None;
        while result.is_none() && !cancel.load(Ordering::Relaxed) {
            result = results.recv_timeout(POLL).ok();
        }
        locked(&self.waiting).remove(id);
        result.unwrap_or_default()
    }

    /// Hands a result to the thread that waits for it, if one still does.
    pub fn deliver(&self, id: &Value, result: Value) {
        if let Some(sender) = locked(&self.waiting).get(id.as_str().unwrap_or_default()) {
            let _ = sender.send(result);
        }
    }

    /// A client that has gone away is noticed by the end of its input.
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let mut output = locked(&self.output);
        let _ = output.write_all(format!("{message}\n").as_bytes()).and_then(|()| output.flush());
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
