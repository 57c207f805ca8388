//! The messages of the Agent Client Protocol, for our client and our server: JSON-RPC 2.0, one
//! message a line.

pub use agent_client_protocol_schema as schema;
use schema::{Error, ErrorCode, JsonRpcMessage, Notification, Request, RequestId, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A message from the other side. Its method says which of the [`schema`]'s types it holds.
pub enum Message {
    Request { id: RequestId, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: RequestId, result: Result<Value, Error> },
    Unreadable { id: RequestId, error: Error },
}

impl Message {
    pub fn read(line: &[u8]) -> Self {
        let mut message: Value = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(why) => {
                return Self::Unreadable {
                    id: RequestId::Null,
                    error: error(ErrorCode::ParseError, why.to_string()),
                };
            }
        };
        let mut field = |name| message.get_mut(name).map(Value::take);
        let id = field("id").map(|id| RequestId::deserialize(id).unwrap_or(RequestId::Null));
        let params = field("params").unwrap_or_default();
        let failure = field("error")
            .filter(|it| !it.is_null())
            .map(|it| Error::deserialize(&it).unwrap_or_else(|_| Error::internal_error().data(it)));
        match (id, field("method"), failure.map(Err).or_else(|| field("result").map(Ok))) {
            (Some(id), Some(Value::String(method)), _) => Self::Request { id, method, params },
            (None, Some(Value::String(method)), _) => Self::Notification { method, params },
            (Some(id), None, Some(result)) => Self::Response { id, result },
            (id, ..) => Self::Unreadable {
                id: id.unwrap_or(RequestId::Null),
                error: error(
                    ErrorCode::InvalidRequest,
                    "this is no JSON-RPC request, notification or response",
                ),
            },
        }
    }
}

pub fn error(code: ErrorCode, message: impl Into<String>) -> Error {
    Error::new(code.into(), message)
}

pub fn request(id: RequestId, method: &str, params: impl Serialize) -> String {
    line(Request { id, method: method.into(), params: Some(params) })
}

pub fn notification(method: &str, params: impl Serialize) -> String {
    line(Notification { method: method.into(), params: Some(params) })
}

pub fn response(id: RequestId, result: impl Serialize) -> String {
    line(Response::new(id, Ok(result)))
}

pub fn failure(id: RequestId, error: Error) -> String {
    line(Response::<()>::new(id, Err(error)))
}

fn line(message: impl Serialize) -> String {
    let json = serde_json::to_string(&JsonRpcMessage::wrap(message));
    json.expect("a message holds only text that is UTF-8") + "\n"
}
