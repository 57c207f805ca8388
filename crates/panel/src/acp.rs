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

use git_gate_acp::Message;
use git_gate_acp::schema::{
    AGENT_METHOD_NAMES as METHODS, AgentCapabilities, AvailableCommand, AvailableCommandInput,
    AvailableCommandsUpdate, CancelNotification, CloseSessionRequest, CloseSessionResponse,
    ContentBlock, Error, ErrorCode, Implementation, InitializeResponse, NewSessionRequest,
    NewSessionResponse, PromptRequest, PromptResponse, ProtocolVersion, RequestId,
    SessionCapabilities, SessionCloseCapabilities, SessionId, SessionUpdate,
    UnstructuredCommandInput,
};
use git_gate_core::id::Token;
use git_gate_core::{Refusal, VERSION, text};
use git_gate_repo::environment;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::peer::{POLL, Peer, error};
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
    sessions: HashMap<SessionId, Session>,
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

impl Agent<'_, '_> {
    fn handle(&mut self, message: Message) {
        match message {
            Message::Request { id, method, params } => {
                if let Err(error) = self.request(&id, &method, &params) {
                    self.peer.fail(id, error);
                }
            }
            Message::Notification { method, params } if method == METHODS.session_cancel => {
                if let Ok(CancelNotification { session_id, .. }) = parse(&params)
                    && let Ok(session) = self.session(&session_id)
                {
                    session.cancel();
                }
            }
            Message::Notification { .. } => {}
            Message::Response { id, result } => self.peer.deliver(&id, result.unwrap_or_default()),
            Message::Unreadable { id, error } => self.peer.fail(id, error),
        }
    }

    fn request(&mut self, id: &RequestId, method: &str, params: &Value) -> Result<(), Error> {
        if method == METHODS.initialize {
            let sessions = SessionCapabilities::new().close(SessionCloseCapabilities::new());
            let agent = InitializeResponse::new(ProtocolVersion::V1)
                .agent_info(Implementation::new("git-gate", VERSION))
                .agent_capabilities(AgentCapabilities::new().session_capabilities(sessions));
            self.peer.reply(id, agent);
        } else if method == METHODS.session_new {
            self.new_session(id, parse(params)?)?;
        } else if method == METHODS.session_prompt {
            self.prompt(id, parse(params)?)?;
        } else if method == METHODS.session_close {
            let CloseSessionRequest { session_id, .. } = parse(params)?;
            self.session(&session_id)?.cancel();
            self.sessions.remove(&session_id);
            self.peer.reply(id, CloseSessionResponse::new());
        } else {
            let why = format!("git-gate has no method {method}");
            return Err(error(ErrorCode::MethodNotFound, why));
        }
        Ok(())
    }

    fn session(&mut self, name: &SessionId) -> Result<&mut Session, Error> {
        self.sessions.get_mut(name).ok_or_else(|| {
            let why = format!("there is no session {:?}: start a new one", name.0);
            error(ErrorCode::InvalidParams, why)
        })
    }

    fn new_session(&mut self, id: &RequestId, request: NewSessionRequest) -> Result<(), Error> {
        let cwd = request.cwd;
        if !cwd.is_absolute() || !cwd.is_dir() {
            let why =
                format!("cwd must be the absolute path of a folder, and is {}", cwd.display());
            return Err(error(ErrorCode::InvalidParams, why));
        }
        let entries = self.catalog.entries().map_err(internal)?;
        let commands = entries.into_iter().filter_map(|entry| entry.verb.ok()).map(|verb| {
            let hint = verb.hint.map(|hint| UnstructuredCommandInput::new(text::line(&hint)));
            AvailableCommand::new(verb.id.to_string(), text::line(&verb.description))
                .input(hint.map(AvailableCommandInput::Unstructured))
        });
        let commands = AvailableCommandsUpdate::new(commands.collect());

        // Random, so that an id kept from an earlier process names no session of this one.
        let name = SessionId::new(environment::random_id::<Token>(16).map_err(internal)?.as_str());
        self.peer.reply(id, NewSessionResponse::new(name.clone()));
        self.peer.update(&name, SessionUpdate::AvailableCommandsUpdate(commands));
        self.sessions.insert(name, Session { cwd, turn: Weak::new() });
        Ok(())
    }

    fn prompt(&mut self, id: &RequestId, request: PromptRequest) -> Result<(), Error> {
        let PromptRequest { session_id: name, prompt, .. } = request;
        let (catalog, peer, scope) = (self.catalog, self.peer, self.scope);
        let session = self.session(&name)?;
        if session.turn.strong_count() > 0 {
            let why = "this session is running a verb: wait, or cancel it";
            return Err(error(ErrorCode::InvalidRequest, why));
        }
        let cancel = Arc::new(AtomicBool::new(false));
        session.turn = Arc::downgrade(&cancel);

        let (id, cwd) = (id.clone(), session.cwd.clone());
        let said = prompt.into_iter().filter_map(|block| match block {
            ContentBlock::Text(typed) => Some(typed.text),
            ContentBlock::ResourceLink(mentioned) => Some(mentioned.uri),
            _ => None,
        });
        let said: String = said.collect();
        scope.spawn(move || {
            let stop_reason =
                Turn { peer, session: &name, cwd: &cwd, cancel: &cancel }.take(catalog, &said);
            // The session is free before the client hears so.
            drop(cancel);
            peer.reply(&id, PromptResponse::new(stop_reason));
        });
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(params: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(params).map_err(|why| error(ErrorCode::InvalidParams, why))
}

fn internal(refusal: Refusal) -> Error {
    error(ErrorCode::InternalError, format!("{}; {}", refusal.message, refusal.hint))
}
