//! The two protocols' requests and answers.

use git_gate_core::policy::{Api, Provider};
use git_gate_core::{Code, Refusal, Result, text};
use serde_json::{Value, json};

use crate::provider_fault::ProviderFault;
use crate::redact;

/// The Messages API wants a limit. This leaves room for thinking and a long review.
const MAX_TOKENS: u32 = 16_000;

/// No server has a smaller context than this, so a smaller count is not one of a cut prompt.
const SMALLEST_CONTEXT: u64 = 2000;

pub(super) fn request(api: &Api, schema: &Value, prompt: &str) -> Value {
    let mut request =
        json!({"model": api.model, "messages": [{"role": "user", "content": prompt}]});
    match api.provider {
        Provider::Anthropic => {
            request["max_tokens"] = json!(api.max_tokens.unwrap_or(MAX_TOKENS));
            request["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        Provider::Openai => {
            let format = json!({"name": "review_result", "strict": true, "schema": schema});
            request["response_format"] = json!({"type": "json_schema", "json_schema": format});
            // OpenAI's newer models refuse the old name, and some other servers ignore the new one.
            let own = api.base_url.as_ref().is_none_or(|url| url.contains("openai."));
            if let Some(limit) = api.max_tokens {
                request[if own { "max_completion_tokens" } else { "max_tokens" }] = json!(limit);
            }
        }
    }
    request
}

/// What the model wrote. Each protocol has its own keys.
pub(super) fn text(answer: &Value) -> String {
    let message = answer.pointer("/choices/0/message").unwrap_or(answer);
    let content = &message["content"];
    let blocks = content.as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    let text: String =
        blocks.map(|block| &block["text"]).chain([content]).filter_map(Value::as_str).collect();
    // Held to a schema, a model writes no thinking, and some servers file its answer as that.
    let misfiled = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    let misfiled = misfiled.filter(|it| text.trim().is_empty() && it.trim_start().starts_with('{'));
    misfiled.map_or(text, str::to_owned)
}

/// Refuses unless the model read the whole request and finished.
pub(super) fn check_finished(request: &Value, answer: &Value) -> Result<()> {
    let choice = &answer["choices"][0];
    let stop = choice.get("finish_reason").unwrap_or(&answer["stop_reason"]);
    let shown = |why: &str| text::clip(&text::line(&redact(why)), 400);
    let unusable = |why: &str, hint| Err(Refusal::new(Code::BadResult, shown(why), hint));
    // A stream has its status before the model starts, so a later fault comes inside a 200.
    let error = answer["error"].to_string();
    if let Some(fault) = ProviderFault::read(&error) {
        let said = answer["error"]["message"].as_str().unwrap_or(&error);
        return Err(fault.refusal(shown(&format!("it gave no review: {said}"))));
    }
    if let Some(said) =
        answer["error"]["message"].as_str().or(choice["message"]["refusal"].as_str())
        && !said.is_empty()
    {
        return unusable(&format!("it gave no review: {said}"), "try another model");
    }
    match stop.as_str() {
        Some("end_turn" | "stop") => {}
        Some("max_tokens" | "length") => {
            let hint = "raise `max_tokens` in the policy, or the server's context size";
            return unusable("the answer was cut off at its token limit", hint);
        }
        Some(other) => return unusable(&format!("it stopped for {other}"), "try another model"),
        None => {
            return unusable("it is not a finished answer of a model", "check `base_url`");
        }
    }
    if was_cut(request, answer) {
        let hint = "raise the server's context size (for Ollama, OLLAMA_CONTEXT_LENGTH)";
        return unusable("the server cut the prompt, so the model did not see the change", hint);
    }
    Ok(())
}

/// Some local servers drop what does not fit, and say nothing. A word takes at least one token.
fn was_cut(request: &Value, answer: &Value) -> bool {
    let prompt = request["messages"][0]["content"].as_str().unwrap_or_default();
    let words = prompt.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let read = answer["usage"]["prompt_tokens"].as_u64();
    read.is_some_and(|tokens| (SMALLEST_CONTEXT..words.count() as u64).contains(&tokens))
}
