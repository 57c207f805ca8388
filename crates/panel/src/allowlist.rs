//! Which verbs this user lets run. It is not git config, which a repository can set.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::environment;
use git_gate_repo::files;
use git_gate_repo::lock::Lock;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json;
use crate::verb::{NAME_RULE, Verb, is_name};

/// Closed on both counts: a verb runs only if the list is on and names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Allowlist {
    pub enabled: bool,
    pub allowed: BTreeSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    cmd: Allowlist,
}

impl Allowlist {
    pub fn path() -> Result<PathBuf> {
        Ok(environment::config_dir()?.join("allowlist.json"))
    }

    /// Off and empty until the user allows a verb.
    pub fn load() -> Result<Self> {
        json::load_settings(&Self::path()?).map(|file: File| file.cmd)
    }

    /// One line for a check of the set-up.
    pub fn summary() -> Result<String> {
        Ok(format!("{} ({})", Self::load()?, text::line(&Self::path()?.to_string_lossy())))
    }

    /// Adds the names, and switches the list on.
    pub fn allow(names: &[String]) -> Result<Self> {
        if let Some(name) = names.iter().find(|name| !is_name(name)) {
            let message = format!("{name:?} is not a verb's name, which is {NAME_RULE}");
            return Err(Refusal::new(Code::BadName, message, "git gate verb list"));
        }
        Self::edit(|list| {
            list.enabled = true;
            list.allowed.extend(names.iter().cloned());
        })
    }

    pub fn deny(names: &[String]) -> Result<Self> {
        Self::edit(|list| list.allowed.retain(|name| !names.contains(name)))
    }

    /// Empties the list, and switches it off.
    pub fn deny_all() -> Result<Self> {
        Self::edit(|list| *list = Self::default())
    }

    pub fn permits(&self, verb: &Verb) -> bool {
        self.enabled && self.allowed.contains(&verb.cmd)
    }

    pub(crate) fn check(&self, verb: &Verb) -> Result<()> {
        if self.permits(verb) {
            return Ok(());
        }
        let why = match self.enabled {
            true => format!("cmd.allowed does not list {}", verb.cmd),
            false => "the allowlist is off (cmd.enabled is false)".to_owned(),
        };
        let message = format!("the verb {} is not allowed: {why}", verb.id);
        Err(Refusal::new(Code::VerbNotAllowed, message, format!("git gate verb allow {}", verb.id)))
    }

    fn edit(change: impl FnOnce(&mut Self)) -> Result<Self> {
        let path = Self::path()?;
        let _lock = Lock::acquire(&path.with_extension("lock"))?;
        let mut file = File { cmd: Self::load()? };
        change(&mut file.cmd);
        // Through a link, as dotfile managers make.
        files::replace(&path.canonicalize().unwrap_or(path), json::pretty(&file), 0o600)?;
        Ok(file.cmd)
    }
}

impl fmt::Display for Allowlist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.enabled, self.allowed.is_empty()) {
            (false, _) => f.write_str("off, so no verb runs"),
            (true, true) => f.write_str("on, but empty, so no verb runs"),
            (true, false) => write!(f, "on, allowing {}", text::line(&text::list(&self.allowed))),
        }
    }
}
