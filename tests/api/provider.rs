//! A provider on loopback, which answers from a script and remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Reply {
    /// Sends these bytes, and hangs up.
    Raw(String),
    /// Says nothing until the client hangs up.
    Silence,
}

impl Reply {
    /// Each of `headers` ends in CRLF.
    pub fn status(code: u16, headers: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::Raw(format!(
            "HTTP/1.1 {code} X\r\n{headers}content-length: {}\r\n\r\n{body}",
            body.len()
        ))
    }

    pub fn error(code: u16, headers: &str, message: &str) -> Self {
        Self::status(code, headers, json!({"type": "error", "error": {"message": message}}))
    }

    pub fn stream(events: &[Value]) -> Self {
        let events: String = events.iter().map(|it| format!("data: {it}\r\n\r\n")).collect();
        Self::status(200, "content-type: text/event-stream\r\n", format!(": ping\n\n{events}"))
    }

    pub fn message(text: impl ToString, stop: &str) -> Self {
        let thinking = json!({"type": "thinking", "thinking": "Hm."});
        let content = json!([thinking, {"type": "text", "text": text.to_string()}]);
        Self::status(200, "", json!({"type": "message", "content": content, "stop_reason": stop}))
    }

    pub fn completion(text: impl ToString, finish: &str, prompt_tokens: u32) -> Self {
        let message = json!({"role": "assistant", "content": text.to_string(), "refusal": null});
        let choices = json!([{"message": message, "finish_reason": finish}]);
        Self::status(
            200,
            "",
            json!({"choices": choices, "usage": {"prompt_tokens": prompt_tokens}}),
        )
    }
}

pub struct Request {
    /// The request line and headers, lower-cased.
    pub head: String,
    pub body: Value,
    pub time: Instant,
}

pub struct Provider {
    pub address: SocketAddr,
    requests: Receiver<Request>,
}

impl Provider {
    /// The last reply is repeated.
    pub fn start(script: impl Into<Vec<Reply>>) -> Self {
        let script = script.into();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (sender, requests) = mpsc::channel();
        let provider = Self { address: listener.local_addr().unwrap(), requests };
        std::thread::spawn(move || {
            for (n, mut stream) in listener.incoming().map(Result::unwrap).enumerate() {
                let Some(request) = read(&stream) else { continue };
                let _ = sender.send(request);
                let _ = match &script[n.min(script.len() - 1)] {
                    Reply::Raw(bytes) => stream.write_all(bytes.as_bytes()),
                    Reply::Silence => io::copy(&mut stream, &mut io::sink()).map(drop),
                };
            }
        });
        provider
    }

    /// Those that have come since this was last asked.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.try_iter().collect()
    }

    pub fn await_request(&self) -> Request {
        self.requests.recv_timeout(Duration::from_secs(120)).unwrap()
    }
}

/// `None` for what is not a whole POST, such as a TLS handshake.
fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    reader.fill_buf().ok()?.starts_with(b"P").then_some(())?;
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: String = lines.map(|line| line.to_lowercase() + "\n").collect();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "))?;
    let body = serde_json::from_reader(reader.take(length.parse().ok()?)).ok()?;
    Some(Request { head, body, time: Instant::now() })
}
