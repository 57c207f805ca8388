//! An agent for the Agent Client Protocol, version 1, whose slash commands are the verbs.
//!
//! One thread reads, the caller's answers requests, and each prompt has a thread of its own.

mod peer;
mod turn;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Weak};
use std::thread::{self, Scope};

use git_gate_core::id::Token;
use git_gate_core::{VERSION, text};
use git_gate_repo::environment;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::peer::{Fault, Message, POLL, Peer};
use self::turn::Turn;
use crate::Catalog;

/// Serves until the input ends or `stop` is set. Running verbs are then cancelled, and audited.
pub fn serve(
    catalog: &Catalog,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    stop: &AtomicBool,
) {
    let peer = Peer::new(output);
    let messages = peer::listen(input);
    thread::scope(|scope| {
        let mut agent = Agent { catalog, peer: &peer, scope, sessions: HashMap::new() };
        while !stop.load(Ordering::Relaxed) {
            match messages.recv_timeout(POLL) {
                Ok(message) => agent.handle(message),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        agent.sessions.values().for_each(Session::cancel);
    });
}

struct Agent<'scope, 'env> {
    catalog: &'env Catalog,
    peer: &'env Peer,
    scope: &'scope Scope<'scope, 'env>,
    sessions: HashMap<String, Session>,
}

struct Session {
    cwd: PathBuf,
    /// The flag that cancels the running turn. It is gone once the turn is over.
    turn: Weak<AtomicBool>,
}

impl Session {
    fn cancel(&self) {
        if let Some(cancel) = self.turn.upgrade() {
            cancel.store(true, Ordering::Relaxed);
        }
    }
}

#[derive(Deserialize)]
struct NewSession {
    cwd: PathBuf,
}

#[derive(Deserialize)]
struct Prompt {
    prompt: Vec<Block>,
}

/// Text, or a link to a file that the user mentioned.
#[derive(Deserialize)]
struct Block {
    #[serde(alias = "uri", default)]
    text: String,
}

impl Agent<'_, '_> {
    fn handle(&mut self, message: Message) {
        match message {
            Message::Request { id, method, params } => {
                if let Err(fault) = self.request(&id, &method, &params) {
                    self.peer.fail(&id, &fault);
                }
            }
            Message::Notification { method, params } if method == "session/cancel" => {
                if let Ok((_, session)) = self.session(&params) {
                    session.cancel();
                }
            }
            Message::Notification { .. } => {}
            Message::Response { id, result } => self.peer.deliver(&id, result),
            Message::Unreadable { id, fault } => self.peer.fail(&id, &fault),
        }
    }

    fn request(&mut self, id: &Value, method: &str, params: &Value) -> Result<(), Fault> {
        match method {
            "initialize" => self.peer.reply(
                id,
                json!({
                    "protocolVersion": 1,
                    "agentInfo": { "name": "git-gate", "version": VERSION },
                    "agentCapabilities": { "sessionCapabilities": { "close": {} } },
                    "authMethods": [],
                }),
            ),
            "session/new" => self.new_session(id, parse(params)?)?,
            "session/prompt" => self.prompt(id, params)?,
            "session/close" => {
                let (name, session) = self.session(params)?;
                session.cancel();
                self.sessions.remove(&name);
                self.peer.reply(id, json!({}));
            }
            _ => return Err(Fault::method_not_found(method)),
        }
        Ok(())
    }

    fn session(&mut self, params: &Value) -> Result<(String, &mut Session), Fault> {
        let name = params["sessionId"].as_str().unwrap_or_default();
        let session = self.sessions.get_mut(name).ok_or_else(|| {
            Fault::invalid_params(format!("there is no session {name:?}: start a new one"))
        })?;
        Ok((name.to_owned(), session))
    }

    fn new_session(&mut self, id: &Value, NewSession { cwd }: NewSession) -> Result<(), Fault> {
        if !cwd.is_absolute() || !cwd.is_dir() {
            let why =
                format!("cwd must be the absolute path of a folder, and is {}", cwd.display());
            return Err(Fault::invalid_params(why));
        }
        let verbs = self.catalog.entries()?.into_iter().filter_map(|entry| entry.verb.ok());
        let commands = verbs.map(|verb| {
            let input = verb.hint.map(|hint| json!({ "hint": text::line(&hint) }));
            json!({ "name": verb.id, "description": text::line(&verb.description), "input": input })
        });
        let commands: Vec<_> = commands.collect();

        // Random, so that an id kept from an earlier process names no session of this one.
        let name = environment::random_id::<Token>(16)?.to_string();
        self.peer.reply(id, json!({ "sessionId": name }));
        self.peer.update(
            &name,
            json!({ "sessionUpdate": "available_commands_update", "availableCommands": commands }),
        );
        self.sessions.insert(name, Session { cwd, turn: Weak::new() });
        Ok(())
    }

    fn prompt(&mut self, id: &Value, params: &Value) -> Result<(), Fault> {
        let Prompt { prompt } = parse(params)?;
        let (catalog, peer, scope) = (self.catalog, self.peer, self.scope);
        let (name, session) = self.session(params)?;
        if session.turn.strong_count() > 0 {
            return Err(Fault::invalid_request(
                "this session is running a verb: wait, or cancel it",
            ));
        }
        let cancel = Arc::new(AtomicBool::new(false));
        session.turn = Arc::downgrade(&cancel);

        let (id, cwd) = (id.clone(), session.cwd.clone());
        let said: String = prompt.into_iter().map(|block| block.text).collect();
        scope.spawn(move || {
            let stop_reason =
                Turn { peer, session: &name, cwd: &cwd, cancel: &cancel }.take(catalog, &said);
            // The session is free before the client hears so.
            drop(cancel);
            peer.reply(&id, json!({ "stopReason": stop_reason }));
        });
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(params: &Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(params).map_err(Fault::invalid_params)
}
