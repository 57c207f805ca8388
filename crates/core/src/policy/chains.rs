//! Works out the gates, and who reviews each: from `gates`, `reviewers` and `llm`.

use std::collections::BTreeMap;
use std::time::Duration;

use super::fault::{self, Checked, Fault, each, given, near_miss};
use super::routing::Models;
use super::written::{self, Entry, Execution, Fallback, Llm, Named, OneOrMany};
use super::{Acp, Api, Format, Level, Policy, Preset, Reviewer, Route};
use crate::id::GateName;

const REVIEW_TIME: Duration = Duration::from_secs(30 * 60);
const REPAIR_TIME: Duration = Duration::from_secs(60 * 60);
/// Each gate takes a worktree, and they run at once.
const MAX_GATES: usize = 64;

type Chains = BTreeMap<GateName, Vec<Reviewer>>;

pub(super) fn read(
    gates: Option<Vec<String>>,
    entries: Named<OneOrMany<Entry>>,
    llm: Option<Llm>,
    ignored: &mut Vec<String>,
) -> Checked<(Vec<GateName>, Chains, Models)> {
    let entries = entries.unwrap_or_default();
    let gates = gate_names(gates, |name| entries.contains_key(name))?;
    let reviewed: Vec<_> = gates.iter().cloned().chain([GateName::design_review()]).collect();
    let bare: Vec<_> =
        reviewed.iter().map(GateName::as_str).filter(|gate| !entries.contains_key(*gate)).collect();

    let mut chains = Chains::new();
    for (name, written) in entries {
        let at = format!("reviewers.{name}");
        if name.eq_ignore_ascii_case(GateName::DIFF_CHECK) {
            let why = "it is built in and always runs; give your own tool a gate of another name";
            return Err(Fault::new(&at, why));
        }
        let Some(gate) = reviewed.iter().find(|gate| gate.as_str() == name) else {
            near_miss(&at, &name, bare.iter().copied())?;
            if !fault::is_marked_as_unused(&name) {
                let why =
                    "it is not in `gates`, so it would never run; list it there, or delete it";
                return Err(Fault::new(&at, why));
            }
            ignored.push(at);
            continue;
        };
        chains.insert(gate.clone(), chain(&at, written)?);
    }

    let mut llm = llm.unwrap_or_default();
    let mut roles = roles(llm.roles.take(), &reviewed, ignored)?;
    let mut models = Models::new();
    for gate in reviewed {
        if chains.contains_key(&gate) {
            continue;
        }
        let (at, llm) = match roles.remove(&gate) {
            _ if gate.as_str() == GateName::DIFF_CHECK => {
                chains.insert(gate, vec![plain(Route::DiffCheck)]);
                continue;
            }
            Some((at, role)) => (at, inherit(role, llm.clone())),
            None => ("llm".to_owned(), llm.clone()),
        };
        models.insert(gate.clone(), (llm.provider.unwrap_or_default(), given(llm.model.clone())));
        let chain = llm_chain(&at, llm)?;
        if !(gate.is_design() && chain[0].route.is_outside()) {
            chains.insert(gate, chain);
        }
    }
    Ok((gates, chains, models))
}

/// It runs whether or not `gates` lists it.
pub(super) fn add_diff_check(policy: &mut Policy) {
    let gate = GateName::diff_check();
    if !policy.gates.contains(&gate) {
        policy.gates.insert(0, gate.clone());
        policy.reviewers.insert(gate, vec![plain(Route::DiffCheck)]);
    }
}

fn gate_names(
    written: Option<Vec<String>>,
    has_entry: impl Fn(&str) -> bool,
) -> Checked<Vec<GateName>> {
    let ours = [GateName::CODE_REVIEW, GateName::SECURITY_REVIEW, GateName::DIFF_CHECK];
    let gates = each("gates", written, |at, name| {
        let gate = GateName::from_role(&name).map_err(|why| Fault::new(at, why))?;
        if name.eq_ignore_ascii_case(GateName::DESIGN_REVIEW) || gate.is_design() {
            let why = "design-review judges plans, not changes; give it an entry in `reviewers`";
            return Err(Fault::new(at, why));
        }
        if gate.as_str() != name {
            return Err(Fault::new(at, format!("{name} is a role; its gate is `{gate}`")));
        }
        // `code-review-2` is a second opinion, and no slip.
        let numbered = name.ends_with(|c: char| c.is_ascii_digit());
        if !(ours.contains(&gate.as_str()) || has_entry(&name) || numbered) {
            near_miss(at, &name, ours)?;
        }
        Ok(gate)
    })?;
    fault::distinct("gates", &gates)?;
    match gates.as_slice() {
        [] => Ok(vec![GateName::code_review(), GateName::security_review()]),
        [only] if only.is_security() => Ok(vec![GateName::code_review(), only.clone()]),
        _ if gates.len() <= MAX_GATES => Ok(gates),
        _ => Err(Fault::new("gates", format!("it has more than {MAX_GATES} entries"))),
    }
}

fn chain(at: &str, written: Option<OneOrMany<Entry>>) -> Checked<Vec<Reviewer>> {
    let read = |at: &str, entry| reviewer(at, entry, REVIEW_TIME);
    let chain = match written {
        Some(OneOrMany::One(entry)) => vec![read(at, entry)?],
        Some(OneOrMany::Many(entries)) if !entries.is_empty() => each(at, Some(entries), read)?,
        _ => return Err(Fault::new(at, "it names no reviewer, such as {preset: claude}")),
    };
    for (n, pair) in chain.windows(2).enumerate() {
        let why = if pair[0].route.is_tool() != pair[1].route.is_tool() {
            "a tool and a reviewer cannot stand in for each other; give each a gate of its own"
        } else if pair[0].route.is_outside() {
            "nothing is tried after `desktop`, so put that last"
        } else {
            continue;
        };
        return Err(Fault::new(&format!("{at}[{}]", n + 1), why));
    }
    Ok(chain)
}

pub(super) fn implementer(entry: Entry) -> Checked<Reviewer> {
    if entry.format.is_some() || (entry.run.is_none() && !names_an_agent(&entry)) {
        let why = "it needs `run`, `preset` or `acp`, and has no `format`";
        return Err(Fault::new("implementer", why));
    }
    reviewer("implementer", entry, REPAIR_TIME)
}

fn names_an_agent(entry: &Entry) -> bool {
    entry.preset.is_some() || entry.acp.is_some()
}

fn reviewer(at: &str, entry: Entry, timeout: Duration) -> Checked<Reviewer> {
    let key = |key: &str| format!("{at}.{key}");
    let sarif = entry.format == Some(written::Format::Sarif);
    let is_program = entry.run.is_some() || names_an_agent(&entry);
    for (name, stray, owner) in [
        ("format", entry.format.is_some() && entry.run.is_none(), "run"),
        ("block_on", entry.block_on.is_some() && !sarif, "format: sarif"),
        ("model", entry.model.is_some() && !names_an_agent(&entry), "preset` or `acp"),
        ("args", entry.args.is_some() && entry.preset.is_none(), "preset"),
        ("sandbox", entry.sandbox.is_some() && !is_program, "run`, `preset` or `acp"),
    ] {
        if stray {
            return Err(Fault::new(&key(name), format!("it goes only with `{owner}`")));
        }
    }
    let model = given(entry.model).map(|name| fault::name(&key("model"), name)).transpose()?;
    let is_outside = entry.desktop.unwrap_or_default();
    let route = match (entry.run, entry.preset, entry.acp, entry.api, is_outside) {
        (Some(run), None, None, None, false) => Route::Run {
            command: fault::command(&key("run"), run)?,
            format: match entry.format {
                None | Some(written::Format::Result) => Format::Result,
                Some(written::Format::Exit) => Format::Exit,
                Some(written::Format::Sarif) => {
                    Format::Sarif { block_on: entry.block_on.unwrap_or(Level::Error) }
                }
            },
        },
        (None, Some(vendor), None, None, false) => Route::Preset(Preset {
            vendor,
            model,
            args: each(&key("args"), entry.args, |_, arg| Ok(arg))?,
        }),
        (None, None, Some(command), None, false) => {
            Route::Acp(Acp { command: fault::command(&key("acp"), command)?, model })
        }
        (None, None, None, Some(written), false) => Route::Api(api(&key("api"), written)?),
        (None, None, None, None, true) => Route::Desktop,
        _ => {
            return Err(Fault::new(
                at,
                "it needs exactly one of run, preset, acp, api and desktop",
            ));
        }
    };
    Ok(Reviewer {
        route,
        sandbox: entry.sandbox.into(),
        timeout: fault::duration(&key("timeout"), entry.timeout, timeout)?,
        max_diff_bytes: fault::positive(&key("max_diff_bytes"), entry.max_diff_bytes)?,
        result_version: (entry.result_version.map(|it| it.to_string().parse()).transpose())
            .map_err(|why: &str| Fault::new(&key("result_version"), why))?,
    })
}

/// No fault quotes the value: a key pasted into the wrong place must not reach a log.
fn api(at: &str, written: written::Api) -> Checked<Api> {
    let key = |key: &str| format!("{at}.{key}");
    let base_url = given(written.base_url);
    let is_plain_url = |url: &String| {
        let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
        let host = rest.and_then(|rest| rest.split('/').next());
        host.is_some_and(|host| !host.is_empty() && !host.contains('@'))
            && !url.contains(|c: char| c.is_whitespace() || c.is_control())
    };
    if !base_url.iter().all(is_plain_url) {
        let why = "it must be an http:// or https:// address, with no user or password";
        return Err(Fault::new(&key("base_url"), why));
    }
    let api_key_env = given(written.api_key_env);
    if !api_key_env
        .iter()
        .flat_map(|name| name.chars())
        .all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        let why = "it must be the name of the variable that holds the key, such as OPENAI_API_KEY";
        return Err(Fault::new(&key("api_key_env"), why));
    }
    Ok(Api {
        provider: written.provider.unwrap_or_default(),
        model: fault::name(&key("model"), fault::needed(at, "model", given(written.model))?)?,
        base_url,
        api_key_env,
        max_tokens: fault::positive(&key("max_tokens"), written.max_tokens)?,
    })
}

fn plain(route: Route) -> Reviewer {
    Reviewer {
        route,
        timeout: REVIEW_TIME,
        max_diff_bytes: None,
        result_version: None,
        sandbox: super::Sandboxed::Yes,
    }
}

/// Each gate's overrides, with the path that they stand at.
fn roles(
    written: Named<Llm>,
    reviewed: &[GateName],
    ignored: &mut Vec<String>,
) -> Checked<BTreeMap<GateName, (String, Llm)>> {
    let mut roles = BTreeMap::new();
    for (name, role) in written.unwrap_or_default() {
        let (at, role) = (format!("llm.roles.{name}"), role.unwrap_or_default());
        let Some(gate) = GateName::from_role(&name).ok().filter(|gate| reviewed.contains(gate))
        else {
            near_miss(&at, &name, reviewed.iter().map(GateName::role))?;
            ignored.push(at);
            continue;
        };
        ignored.extend(role.roles.as_ref().map(|_| format!("{at}.roles")));
        if let Some((first, _)) = roles.insert(gate, (at.clone(), role)) {
            return Err(Fault::new(&at, format!("{first} is the same role")));
        }
    }
    Ok(roles)
}

/// A role with another provider inherits no address or key, lest one be sent the other's key.
fn inherit(role: Llm, mut all: Llm) -> Llm {
    if role.provider.is_some_and(|provider| provider != all.provider.unwrap_or_default()) {
        (all.base_url, all.api_key_env) = (None, None);
    }
    Llm {
        execution: role.execution.or(all.execution),
        provider: role.provider.or(all.provider),
        model: given(role.model).or(all.model),
        base_url: role.base_url.or(all.base_url),
        api_key_env: role.api_key_env.or(all.api_key_env),
        max_tokens: role.max_tokens.or(all.max_tokens),
        fallback: role.fallback.or(all.fallback),
        timeout: role.timeout.or(all.timeout),
        max_diff_bytes: role.max_diff_bytes.or(all.max_diff_bytes),
        roles: None,
    }
}

fn llm_chain(at: &str, llm: Llm) -> Checked<Vec<Reviewer>> {
    let Llm { provider, model, base_url, api_key_env, max_tokens, .. } = llm;
    let desktop = Reviewer {
        timeout: fault::duration(&format!("{at}.timeout"), llm.timeout, REVIEW_TIME)?,
        max_diff_bytes: fault::positive(&format!("{at}.max_diff_bytes"), llm.max_diff_bytes)?,
        ..plain(Route::Desktop)
    };
    if llm.execution != Some(Execution::Api) {
        return Ok(vec![desktop]);
    }
    let api = api(at, written::Api { provider, model, base_url, api_key_env, max_tokens })?;
    let first = Reviewer { route: Route::Api(api), ..desktop };
    let fallback = (llm.fallback == Some(Fallback::Desktop)).then_some(desktop);
    Ok([first].into_iter().chain(fallback).collect())
}
