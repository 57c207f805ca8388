//! Reads YAML into the written policy, and gives every fault its line.

use std::borrow::Cow;

use serde_saphyr::{
    Error, Localizer, Location, MessageFormatter, NonFiniteFloatPolicy, Options,
    UserMessageFormatter,
};

use super::fault::{Checked, Fault};
use super::outline::Outline;
use super::written::File;
use super::{LIMIT, Policy, lost_checks, resolve};
use crate::{Code, Refusal, Result, text};

const HINT: &str = "fix it, then run `git gate policy validate`";

impl Policy {
    /// A refusal has the code `bad-policy`, and does not name the file.
    pub fn parse(yaml: &[u8]) -> Result<Self> {
        if yaml.len() as u64 > LIMIT {
            return Err(refuse(None, &format!("it is over the limit of {} MiB", LIMIT >> 20)));
        }
        let yaml = str::from_utf8(yaml).map_err(|error| {
            let line = yaml[..error.valid_up_to()].split(|byte| *byte == b'\n').count();
            refuse(Some(line as u64), "it is not UTF-8 text")
                .with_hint("save it as UTF-8, then run `git gate policy validate`")
        })?;
        if let Some(index) = yaml.lines().position(has_false_space) {
            let fault = "it has a no-break space, which YAML takes for a letter; type a plain one";
            return Err(refuse(Some(index as u64 + 1), fault));
        }
        let outline: Option<Outline> = serde_saphyr::from_str_with_options(yaml, options())
            .map_err(|error| not_yaml(&error))?;
        let Some(outline) = outline else {
            return resolve::policy(File::default(), None, vec![])
                .map_err(|fault| refuse(None, &fault.why));
        };
        read(yaml, &outline).map_err(|Fault { at, why }| {
            let fault = if at.is_empty() { why } else { format!("{at}: {why}") };
            let refusal = refuse(Some(outline.line_of(&at)), &fault);
            // A policy for a later version may well hold values that this one does not know.
            let minimum = outline.get("minimum_gate_version").and_then(|v| v.flat().parse().ok());
            match super::check_version(minimum.as_ref()) {
                Ok(()) => refusal,
                Err(old) => refusal.with_hint(format!("{old}; {}", old.hint)),
            }
        })
    }
}

/// As text that was pasted from a web page has. In an indent it would quietly unnest a key.
fn has_false_space(line: &str) -> bool {
    let rest = line.trim_start_matches([' ', '-']);
    let after_key =
        rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-".contains(c));
    rest.starts_with('\u{a0}') || after_key.starts_with(":\u{a0}")
}

fn read(yaml: &str, outline: &Outline) -> Checked<Policy> {
    outline.refuse_tags("")?;
    let mut track = serde_path_to_error::Track::new();
    let file = serde_saphyr::with_deserializer_from_str_with_options(yaml, options(), |yaml| {
        serde::Deserialize::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track))
    });
    let file: File = file
        .map_err(|error| Fault::new(track.path().to_string().trim_matches('.'), cause(&error)))?;
    let known = serde_json::to_value(&file).expect("our types have string keys");
    let mut ignored = vec![];
    outline.unknown_keys(&known, "", &mut ignored)?;
    let mut policy = resolve::policy(file, Some(outline), ignored)?;
    policy.ignored_keys.extend(lost_checks::unused_triggers(outline, &policy.gates));
    lost_checks::refuse(outline, &known).map(|()| policy)
}

/// The budget counts what aliases expand to, so a small file cannot stand for a huge one.
fn options() -> Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: 32,
            max_nodes: 20_000,
            max_total_scalar_bytes: 2 * LIMIT as usize,
            enforce_alias_anchor_ratio: false,
        },
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    }
}

fn refuse(line: Option<u64>, fault: &str) -> Refusal {
    let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    Refusal::new(Code::BadPolicy, text::clip(&text::line(&format!("{line}{fault}")), 500), HINT)
}

fn not_yaml(error: &Error) -> Refusal {
    let line = error.location().map(|location| location.line());
    if error.budget_breach().is_some() {
        return refuse(
            line,
            "it is nested too deeply, or holds too much once aliases are expanded",
        );
    }
    refuse(line, &cause(error))
}

fn cause(error: &Error) -> String {
    struct NoLocation;

    impl Localizer for NoLocation {
        fn attach_location<'a>(&self, message: Cow<'a, str>, _: Location) -> Cow<'a, str> {
            message
        }
    }

    let formatter = UserMessageFormatter.with_localizer(&NoLocation);
    let message = formatter.format_message(error.original_error());
    // The usual slips, in the words of someone who writes YAML and not a parser.
    match &*message {
        "expected mapping start" => "it must be a map of `key: value` pairs",
        "expected sequence start" => "it must be a list, such as [a, b]",
        "expected string scalar" => "it must be a text; one that holds `: ` needs quotes",
        "invalid u32" | "invalid u64" => "it must be a whole number of 0 or more, with no quotes",
        "invalid boolean" => "it must be true or false",
        "reference to unknown value" => "no such anchor; a value that starts with `*` needs quotes",
        other => return other.replacen("unknown variant", "unknown value", 1),
    }
    .to_owned()
}
