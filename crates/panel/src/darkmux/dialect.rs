//! The three ways in which darkmux has wanted a verb written. No one file suits them all.

use std::str::FromStr;

use git_gate_core::{Code, Refusal, Result, text};
use git_gate_repo::process::Command;
use semver::Version;
use serde_json::{Map, Value};

use crate::{BuiltIn, json};

const NAME_ONE: &str =
    "if you know which fits, name it: git gate verb install --darkmux --dialect 2|3|4";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Two = 2,
    Three = 3,
    /// darkmux 5 too.
    Four = 4,
}

impl Dialect {
    pub(super) const ALL: [Self; 3] = [Self::Two, Self::Three, Self::Four];

    /// That of the darkmux on PATH.
    pub fn installed() -> Result<Self> {
        let output = Command::new("darkmux").arg("--version").output().map_err(|refusal| {
            refusal.with_hint("install darkmux, or name its dialect: git gate verb install --darkmux --dialect 2|3|4")
        })?;
        Self::of_version(&String::from_utf8_lossy(&output.stdout))
    }

    fn of_version(said: &str) -> Result<Self> {
        let version = said.split_whitespace().nth(1).and_then(|word| Version::parse(word).ok());
        let version = version.ok_or_else(|| {
            let message =
                format!("`darkmux --version` gave no version: {:?}", text::clip(said.trim(), 80));
            Refusal::new(Code::UnknownDialect, message, NAME_ONE)
        })?;
        if (version.major, version.minor) < (2, 6) {
            let message =
                format!("darkmux {version} has no operator gate, and would act without asking");
            return Err(Refusal::new(
                Code::UnknownDialect,
                message,
                "upgrade darkmux to 2.6 or later",
            ));
        }
        version.major.to_string().parse()
    }

    /// The block of darkmux's `config.json` that holds the allowlist.
    pub(super) fn allowlist_block(self) -> &'static str {
        if self == Self::Two { "gh" } else { "cmd" }
    }

    /// The built-in verbs are written in dialect 3.
    pub(super) fn render(self, verb: BuiltIn) -> String {
        let mut file: Map<_, Value> =
            serde_json::from_str(verb.json).expect("a built-in verb is an object");
        match self {
            Self::Three => return verb.json.to_owned(),
            Self::Two => {
                let cmd = file.remove("cmd");
                file.extend(cmd.map(|name| ("gh_verb".to_owned(), name)));
                file.insert("schema_version".to_owned(), "2.3".into());
            }
            Self::Four => {
                let description =
                    file.remove("panel").and_then(|panel| panel.get("description").cloned());
                file.extend(description.map(|text| ("description".to_owned(), text)));
                file.insert("schema_version".to_owned(), "4.0".into());
            }
        }
        json::pretty(&file)
    }
}

/// From darkmux's major version.
impl FromStr for Dialect {
    type Err = Refusal;

    fn from_str(major: &str) -> Result<Self> {
        match major {
            "2" => Ok(Self::Two),
            "3" => Ok(Self::Three),
            "4" | "5" => Ok(Self::Four),
            _ => {
                let message = format!(
                    "the verb format of darkmux {} is not known, and one wrong file can block every mission",
                    text::line(major)
                );
                Err(Refusal::new(
                    Code::UnknownDialect,
                    message,
                    format!("upgrade git-gate or, {NAME_ONE}"),
                ))
            }
        }
    }
}
