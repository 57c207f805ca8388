//! Where a request goes, and with which key.

use std::net::IpAddr;

use git_gate_core::policy::{Api, Provider};
use git_gate_core::{Code, Refusal, Result};
use git_gate_repo::environment;
use ureq::http::Uri;

use crate::secrets;

/// Not `Debug`, so that the key cannot be printed by accident.
pub(super) struct Endpoint {
    pub uri: Uri,
    pub key_variable: String,
    pub provider: Provider,
    key: Option<String>,
}

impl Endpoint {
    /// Refuses where a key is needed and not set. A compatible server may need none.
    pub fn of(api: &Api) -> Result<Self> {
        let (own_base, path, usual_variable) = match api.provider {
            Provider::Anthropic => ("https://api.anthropic.com", "/messages", "ANTHROPIC_API_KEY"),
            Provider::Openai => ("https://api.openai.com", "/chat/completions", "OPENAI_API_KEY"),
        };
        let uri = address(api.base_url.as_deref().unwrap_or(own_base), path, api.provider)?;
        let variable = api.api_key_env.as_deref().unwrap_or(usual_variable);
        // The key to a paid account crosses a network in the clear only if the policy names it.
        let may_send =
            api.api_key_env.is_some() || uri.scheme_str() == Some("https") || is_loopback(&uri);
        let key = environment::variable(variable).filter(|_| may_send);
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let fault = match &key {
            None if api.base_url.is_none() || api.api_key_env.is_some() => "is not set",
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => "does not hold a key",
            _ => {
                return Ok(Self {
                    uri,
                    key_variable: variable.into(),
                    provider: api.provider,
                    key,
                });
            }
        };
        // A key that was pasted where its variable's name belongs is not repeated.
        let variable = secrets::redact(variable);
        let hint = format!("export {variable}=<the key>");
        Err(Refusal::new(Code::ApiKeyMissing, format!("{variable} {fault}"), hint))
    }

    pub fn headers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let (version, key) = match self.provider {
            Provider::Anthropic => (
                Some(("anthropic-version", "2023-06-01".to_owned())),
                self.key.clone().map(|key| ("x-api-key", key)),
            ),
            Provider::Openai => {
                (None, self.key.as_ref().map(|key| ("authorization", format!("Bearer {key}"))))
            }
        };
        [("content-type", "application/json".to_owned())].into_iter().chain(version).chain(key)
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.uri)
    }

    pub fn host(&self) -> &str {
        self.uri.authority().map_or("the server", |authority| authority.as_str())
    }

    /// Servers quote the key that they were sent.
    pub fn without_key(&self, text: &str) -> String {
        secrets::without(text, self.key.as_deref().unwrap_or_default())
    }
}

/// People give a base with `/v1` and without, and sometimes the whole address.
fn address(base: &str, path: &str, provider: Provider) -> Result<Uri> {
    let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    let base = base.trim_end_matches('/');
    let whole = base.strip_suffix(path);
    let has_version = match provider {
        Provider::Anthropic => base.ends_with("/v1"),
        Provider::Openai => base.matches('/').count() > 2,
    };
    let version = if whole.is_some() || has_version { "" } else { "/v1" };
    format!("{}{version}{path}{query}", whole.unwrap_or(base)).parse().map_err(|error| {
        let message = format!("base_url is not an address: {error}");
        Refusal::new(Code::BadPolicy, message, "write it like http://localhost:11434/v1")
    })
}

fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_writing_a_base_reaches_the_endpoint() {
        for (base, expected) in [
            ("http://h.test:1", "http://h.test:1/v1/chat/completions"),
            ("http://h.test/v1/", "http://h.test/v1/chat/completions"),
            ("http://h.test/v1/chat/completions", "http://h.test/v1/chat/completions"),
            ("https://h.test/v1beta/x?v=2", "https://h.test/v1beta/x/chat/completions?v=2"),
        ] {
            assert_eq!(address(base, "/chat/completions", Provider::Openai).unwrap(), expected);
        }
        for base in ["https://h.test/a", "https://h.test/a/v1", "https://h.test/a/v1/messages"] {
            let uri = address(base, "/messages", Provider::Anthropic).unwrap();
            assert_eq!(uri, "https://h.test/a/v1/messages");
        }
    }
}
