//! Asks for a streamed answer, and joins its pieces. A long silence would meet idle time-outs.

use git_gate_core::policy::Provider;
use serde_json::{Value, json};

/// The same request, for an answer in server-sent events.
pub(super) fn request(provider: Provider, whole: &Value) -> Value {
    let mut request = whole.clone();
    request["stream"] = json!(true);
    if provider == Provider::Openai {
        request["stream_options"] = json!({"include_usage": true});
    }
    request
}

/// The answer as it would have been without streaming. `None` if the body holds no events.
pub(super) fn join(body: &str) -> Option<Value> {
    let data = body.lines().filter_map(|line| line.strip_prefix("data:"));
    let events: Vec<Value> = data.filter_map(|data| serde_json::from_str(data).ok()).collect();
    let all = |pointer| events.iter().filter_map(move |event| event.pointer(pointer));
    let text = |pointer| all(pointer).filter_map(Value::as_str).collect::<String>();
    let last = |pointer| all(pointer).rfind(|value| !value.is_null());

    // Anthropic counts the input in the first event, and the output in the last.
    let counts = all("/message/usage").chain(all("/usage")).filter_map(Value::as_object).flatten();
    let usage: Value = counts.filter(|(_, n)| !n.is_null()).map(|(k, n)| (k, n.clone())).collect();
    let mut answer = if last("/choices").is_some() {
        let message = json!({
            "content": text("/choices/0/delta/content"),
            "reasoning_content":
                text("/choices/0/delta/reasoning_content") + &text("/choices/0/delta/reasoning"),
            "refusal": text("/choices/0/delta/refusal"),
        });
        json!({"choices": [{"message": message, "finish_reason": last("/choices/0/finish_reason")}]})
    } else {
        json!({"content": text("/delta/text"), "stop_reason": last("/delta/stop_reason")})
    };
    answer["usage"] = usage;
    answer["error"] = json!(last("/error"));
    (!events.is_empty()).then_some(answer)
}
