//! Writes the built-in verbs where darkmux finds them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use git_gate_core::id::Digest;
use git_gate_core::{Result, text};
use git_gate_repo::lock::Lock;
use git_gate_repo::{environment, files};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::Dialect;
use crate::{BuiltIn, json};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Installation {
    pub dialect: u8,
    pub verbs: Vec<Installed>,
    /// These would allow the verbs in darkmux, and keep what it allows now. They are not run.
    pub commands: [String; 2],
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Installed {
    pub id: &'static str,
    pub path: PathBuf,
    pub status: Written,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "InstallStatus")]
#[serde(rename_all = "lowercase")]
pub enum Written {
    Created,
    Updated,
    Unchanged,
    /// The user wrote or edited the file.
    Kept,
}

pub fn install(verbs: &[BuiltIn], dialect: Dialect) -> Result<Installation> {
    // What we last wrote is noted on our side, as darkmux refuses a key that it does not know.
    let receipts_path = environment::config_dir()?.join("darkmux-installed.json");
    let _lock = Lock::acquire(&receipts_path.with_extension("lock"))?;
    let mut receipts: BTreeMap<String, Digest> = json::load_settings(&receipts_path)?;
    let mut allowed = allowed_now(dialect)?;
    let folder = super::verbs_dir()?;

    let mut installed = Vec::new();
    for verb in verbs {
        let path = folder.join(format!("{}.json", verb.id));
        let receipt = path.to_string_lossy().into_owned();
        let wanted = dialect.render(*verb);
        let is_ours = |found: &[u8]| {
            receipts.get(&receipt) == Some(&Digest::of(found))
                || Dialect::ALL.iter().any(|dialect| dialect.render(*verb).as_bytes() == found)
        };
        let status = match json::read(&path)? {
            None => Written::Created,
            Some(found) if found == wanted.as_bytes() => Written::Unchanged,
            Some(found) if is_ours(&found) => Written::Updated,
            Some(_) => Written::Kept,
        };
        if matches!(status, Written::Created | Written::Updated) {
            files::replace(&path, &wanted, 0o644)?;
        }
        if status != Written::Kept {
            receipts.insert(receipt, Digest::of(&wanted));
        }
        allowed.insert(verb.id.to_owned());
        installed.push(Installed { id: verb.id, path, status });
    }
    files::replace(&receipts_path, json::pretty(&receipts), 0o644)?;

    let block = dialect.allowlist_block();
    let names = text::shell(&Vec::from_iter(allowed).join(","));
    let commands = [
        format!("darkmux config set {block}.enabled true"),
        format!("darkmux config set {block}.allowed {names}"),
    ];
    Ok(Installation { dialect: dialect as u8, verbs: installed, commands })
}

/// darkmux's command replaces the whole list.
fn allowed_now(dialect: Dialect) -> Result<BTreeSet<String>> {
    let config: Value = json::load_settings(&super::home()?.join("config.json"))?;
    let names = config[dialect.allowlist_block()]["allowed"].as_array().into_iter().flatten();
    Ok(names.filter_map(Value::as_str).map(str::to_owned).collect())
}
