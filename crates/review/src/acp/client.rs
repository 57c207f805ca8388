//! The client's side of one session: start it, send the prompt, and serve the agent until it is done.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use git_gate_acp::Message;
use git_gate_acp::schema::{
    AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, ContentBlock, ContentChunk, Error,
    ErrorCode, Implementation, InitializeRequest, InitializeResponse, NewSessionRequest,
    NewSessionResponse, PromptRequest, PromptResponse, ProtocolVersion, RequestId,
    RequestPermissionRequest, RequestPermissionResponse, SessionConfigOptionCategory, SessionId,
    SessionNotification, SessionUpdate, SetSessionConfigOptionRequest, StopReason, ToolCall,
    ToolCallId, ToolCallUpdate, Usage,
};
use git_gate_core::{Code, VERSION, text};
use git_gate_repo::process::{Dialogue, Heard};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::transcript::Transcript;
use super::{known, permission};
use crate::agent::Work;
use crate::program::Progress;
use crate::provider_fault::ProviderFault;
use crate::{AgentJob, redact};

/// A program that speaks something else may wait for ever, and should not use up the whole time limit.
const TIME_TO_START: Duration = Duration::from_secs(180);

pub(super) const CHECK_THE_COMMAND: &str =
    "check that the command starts an agent that speaks the Agent Client Protocol";

/// Why a session did not come to its end.
pub(super) enum SessionFault {
    /// The agent reported this error.
    Failed(String),
    /// Another try would end the same way.
    Unusable { why: String, fix: &'static str },
    /// Its process ended, perhaps while it was retrying after this error of its provider's.
    Ended { retrying: Option<String> },
}

pub(super) struct Client<'a> {
    dialogue: Dialogue,
    job: AgentJob<'a>,
    work: Work,
    transcript: &'a mut Transcript,
    progress: Progress<'a>,
    last_request: i64,
    session: Option<SessionId>,
    /// A request for permission may give only the id of its tool call.
    calls: HashMap<ToolCallId, ToolCall>,
    retrying: Option<String>,
}

impl<'a> Client<'a> {
    pub fn new(
        dialogue: Dialogue,
        job: AgentJob<'a>,
        work: Work,
        transcript: &'a mut Transcript,
    ) -> Self {
        let (progress, calls) = (Progress::new(job), HashMap::new());
        Self {
            dialogue,
            job,
            work,
            transcript,
            progress,
            last_request: 0,
            session: None,
            calls,
            retrying: None,
        }
    }

    pub fn run(mut self, model: Option<&str>, prompt: &str) -> Result<(), SessionFault> {
        let session = self.start(model)?;
        self.transcript.log("[gate] sent the prompt");
        let mut reason = self.turn(&session, prompt)?;
        // Many agents end their turn when a tool is refused.
        if matches!(reason, StopReason::EndTurn | StopReason::Cancelled)
            && !self.transcript.has_answer()
        {
            let question = one_more_question(self.work);
            self.transcript.end_message();
            self.transcript.log(&format!("[gate] {question}"));
            reason = self.turn(&session, question)?;
        }
        match reason {
            StopReason::EndTurn => Ok(()),
            other => Err(SessionFault::Failed(format!(
                "its turn stopped early: {}",
                text::wire_name(&other)
            ))),
        }
    }

    /// No files and no terminal are offered, so whatever the agent does happens in its own sandbox.
    fn start(&mut self, model: Option<&str>) -> Result<SessionId, SessionFault> {
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("git-gate", VERSION));
        let agent: InitializeResponse = self.call(AGENT.initialize, hello)?;
        if agent.protocol_version != ProtocolVersion::V1 {
            let why = format!(
                "it speaks version {} of the protocol, and the gate version 1",
                agent.protocol_version
            );
            return Err(SessionFault::Unusable {
                why,
                fix: "use a version of the agent that speaks version 1",
            });
        }
        self.transcript.tokens.turns_give_totals =
            agent.agent_info.is_some_and(|it| it.name == "Copilot");

        // A path that is not UTF-8 has no JSON form.
        let folder = self.job.worktree.to_string_lossy().into_owned();
        let new: NewSessionResponse =
            self.call(AGENT.session_new, NewSessionRequest::new(folder))?;
        self.session = Some(new.session_id.clone());
        model.map_or(Ok(()), |model| self.choose_model(&new, model))?;
        Ok(new.session_id)
    }

    fn choose_model(&mut self, new: &NewSessionResponse, model: &str) -> Result<(), SessionFault> {
        let option = new.config_options.iter().flatten().find(|it| {
            it.category == Some(SessionConfigOptionCategory::Model) || &*it.id.0 == "model"
        });
        let session = new.session_id.clone();
        let chosen: Result<IgnoredAny, _> = match option {
            Some(option) => self.call(
                AGENT.session_set_config_option,
                SetSessionConfigOptionRequest::new(session, option.id.clone(), model.to_owned()),
            ),
            // Many agents still have only this method, which the protocol has replaced.
            None => self.call("session/set_model", json!({"sessionId": session, "modelId": model})),
        };
        chosen.map(drop).map_err(|stop| match stop {
            SessionFault::Failed(cause) => SessionFault::Unusable {
                why: format!("it cannot use the model {model}: {}", text::clip(&text::line(&redact(&cause)), 300)),
                fix: "give `model` as the agent names it, or remove it and set it in the agent's own settings",
            },
            other => other,
        })
    }

    fn turn(&mut self, session: &SessionId, prompt: &str) -> Result<StopReason, SessionFault> {
        let request = PromptRequest::new(session.clone(), vec![prompt.into()]);
        let turn: PromptResponse = self.call(AGENT.session_prompt, request)?;
        self.progress.tell();
        turn.usage.iter().for_each(|usage| self.transcript.tokens.add_turn(usage));
        match self.transcript.error_as_message() {
            Some(error) => Err(SessionFault::Failed(error.to_owned())),
            None => Ok(turn.stop_reason),
        }
    }

    /// Serves the agent until it has answered.
    fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, SessionFault> {
        self.last_request += 1;
        let (asked, started) = (RequestId::Number(self.last_request), Instant::now());
        self.dialogue.send(git_gate_acp::request(asked.clone(), method, params));
        let mut shown = started;
        loop {
            match self.next_message()? {
                Some(Message::Response { id, result: Ok(result) }) if id == asked => {
                    return serde_path_to_error::deserialize(result).map_err(|why| {
                        SessionFault::Unusable {
                            why: format!(
                                "its answer to {method} cannot be read: {}",
                                text::line(&why.to_string())
                            ),
                            fix: CHECK_THE_COMMAND,
                        }
                    });
                }
                // With no id, it could not read the request.
                Some(Message::Response { id, result: Err(error) })
                    if id == asked || id == RequestId::Null =>
                {
                    let cause = cause_of(&error);
                    self.transcript.log(&format!("[error] {cause}"));
                    return Err(SessionFault::Failed(cause));
                }
                Some(Message::Request { id, method, params }) => self.serve(id, &method, &params),
                Some(Message::Notification { method, params })
                    if method == CLIENT.session_update =>
                {
                    self.take_update(&params);
                }
                _ => {}
            }
            if shown.elapsed() >= Progress::POLL {
                self.progress.tell();
                shown = Instant::now();
            }
            if method == AGENT.initialize && started.elapsed() >= TIME_TO_START {
                let why = format!(
                    "it did not answer `initialize` in {} seconds",
                    TIME_TO_START.as_secs()
                );
                return Err(SessionFault::Unusable { why, fix: CHECK_THE_COMMAND });
            }
        }
    }

    /// `None` if a moment passed without one.
    fn next_message(&mut self) -> Result<Option<Message>, SessionFault> {
        match self.dialogue.listen(Progress::POLL) {
            Heard::Output(line) => {
                // A banner may lack its last newline.
                let start = line.iter().position(|byte| *byte == b'{');
                match start.map(|start| Message::read(&line[start..])) {
                    None | Some(Message::Unreadable { .. }) => {
                        self.transcript.log(&String::from_utf8_lossy(&line))
                    }
                    message => return Ok(message),
                }
            }
            Heard::Error(line) => {
                if let Some(error) = known::error_being_retried(&String::from_utf8_lossy(&line)) {
                    if ProviderFault::read(error).is_some_and(|it| it.code == Code::UsageLimit) {
                        return Err(SessionFault::Failed(error.to_owned()));
                    }
                    self.progress.note(format!("retrying: {error}"));
                    self.retrying = Some(error.to_owned());
                }
            }
            Heard::NothingYet => {}
            Heard::End => return Err(SessionFault::Ended { retrying: self.retrying.take() }),
        }
        Ok(None)
    }

    fn serve(&mut self, id: RequestId, method: &str, params: &Value) {
        let reply = match RequestPermissionRequest::deserialize(params) {
            _ if method != CLIENT.session_request_permission => {
                self.transcript.log(&format!("[refused] {method}"));
                git_gate_acp::failure(id, Error::method_not_found())
            }
            Err(why) => git_gate_acp::failure(id, Error::invalid_params().data(why.to_string())),
            Ok(request) => {
                let (rights, call) = (self.work.rights(), self.update_call(request.tool_call));
                let allow = permission::is_allowed(rights, &call, self.job.worktree);
                if !allow {
                    self.transcript.log(&format!("[refused] {}", call.title));
                }
                let outcome = permission::choose(&request.options, allow, rights);
                git_gate_acp::response(id, RequestPermissionResponse::new(outcome))
            }
        };
        self.dialogue.send(reply);
    }

    /// What a later version of the protocol adds is passed over, as is what a subagent says.
    fn take_update(&mut self, params: &Value) {
        let update = SessionNotification::deserialize(params).ok();
        let Some(SessionNotification { update, .. }) =
            update.filter(|it| Some(&it.session_id) == self.session.as_ref())
        else {
            return;
        };
        self.retrying = None;
        match update {
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content, message_id, meta, ..
            }) => {
                if let ContentBlock::Text(piece) = content {
                    self.transcript.add_piece(piece.text, message_id);
                }
                let usage = meta.as_ref().and_then(|it| Usage::deserialize(it.get("usage")?).ok());
                usage.iter().for_each(|usage| self.transcript.tokens.add_request(usage));
            }
            SessionUpdate::ToolCall(call) => {
                // Some models give every call the same id.
                self.calls.remove(&call.tool_call_id);
                self.update_call(call.into());
            }
            SessionUpdate::ToolCallUpdate(update) => drop(self.update_call(update)),
            SessionUpdate::UsageUpdate(update) => {
                update.cost.iter().for_each(|cost| self.transcript.tokens.set_cost(cost));
            }
            _ => {}
        }
    }

    /// Gives all that is known of the tool call.
    fn update_call(&mut self, update: ToolCallUpdate) -> ToolCall {
        let id = update.tool_call_id;
        let is_new = !self.calls.contains_key(&id);
        let call = self.calls.entry(id.clone()).or_insert_with(|| ToolCall::new(id, ""));
        let title = call.title.clone();
        call.update(update.fields);
        if is_new {
            self.transcript.add_tool_call(&call.title);
        } else if call.title != title {
            self.transcript.log(&format!("[tool] {}", call.title));
        }
        if !call.title.is_empty() {
            self.progress.note(call.title.clone());
        }
        call.clone()
    }
}

fn one_more_question(work: Work) -> &'static str {
    match work {
        Work::Review => {
            "Your turn ended without the result. You cannot edit files or run commands here, so do \
             not try. Finish the review, and give the result's JSON as your last message."
        }
        Work::Plan => {
            "Your turn ended without the plan. You cannot edit files or run commands here, so do \
             not try. Give the plan as your last message."
        }
        Work::Repair => {
            "Your turn ended without the report. Finish the repair if it is not finished, and give \
             the report's JSON as your last message."
        }
    }
}

/// The provider's own words are often only in `data`.
fn cause_of(error: &Error) -> String {
    let start = if error.code == ErrorCode::AuthRequired { "it is not logged in: " } else { "" };
    let data = error.data.as_ref().map(|data| data.get("details").unwrap_or(data));
    let data = data.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    format!("{start}{} {}", error.message, data.unwrap_or_default())
}
