use git_gate_core::{Result, text};
use git_gate_panel::{Allowlist, Entry, Source};

use crate::output::{VerbEntry, VerbFile, VerbList};
use crate::ui::{Exit, Ui};

/// List the verbs, and which of them are allowed
#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(Args {}: Args, ui: &mut Ui) -> Result<Exit> {
    let (entries, list) = (super::catalog()?.entries()?, Allowlist::load()?);
    if ui.json {
        let verbs: Vec<_> = entries.iter().map(|entry| as_json(entry, &list)).collect();
        ui.say_json(&VerbList { verbs, cmd: &list });
        return Ok(Exit::OK);
    }

    let width = entries.iter().map(|entry| entry.id.chars().count()).max().unwrap_or_default();
    for Entry { id, source, verb } in &entries {
        let (status, about) = match verb {
            Ok(verb) if list.permits(verb) => ("allowed", &verb.description),
            Ok(verb) => ("not allowed", &verb.description),
            Err(refusal) => ("invalid", &refusal.message),
        };
        let about = match source {
            Source::BuiltIn => text::line(about),
            Source::File(_) => text::line(&format!("{about} ({source})")),
        };
        ui.say(format_args!("{:width$}  {status:11}  {about}", text::line(id)));
    }
    if !list.enabled {
        ui.note(format_args!("The allowlist is {list}. To allow one: git gate verb allow ID"));
    }
    Ok(Exit::OK)
}

fn as_json<'a>(Entry { id, source, verb }: &'a Entry, list: &Allowlist) -> VerbEntry<'a> {
    let allowed = verb.as_ref().is_ok_and(|verb| list.permits(verb));
    let verb = match verb {
        Ok(verb) => VerbFile::Valid {
            cmd: &verb.cmd,
            description: &verb.description,
            hint: verb.hint.as_deref(),
            gated: verb.is_gated(),
        },
        Err(error) => VerbFile::Invalid { error },
    };
    VerbEntry { id, source: source.to_string(), allowed, verb }
}
