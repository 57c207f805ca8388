//! The conflicts that the gate resolves with no model.

pub mod changelog;
pub mod lock_files;
mod outline;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

/// How one file was merged, where a merge of its lines would not do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resolution {
    pub path: String,
    #[serde(flatten)]
    pub by: Means,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum Means {
    /// The one that the base's attributes name.
    Driver {
        driver: String,
        /// The result lacks some of the change's edit.
        dropped: bool,
    },
    Changelog,
    /// The policy's command, starting from the base's version.
    Regenerate,
    Mergiraf,
}

impl Means {
    /// The others only follow the project's own rules, or keep the lines that were reviewed.
    pub fn needs_review(&self) -> bool {
        *self == Self::Mergiraf
    }
}

impl Resolution {
    /// It starts with the file's name, as in `Cargo.lock by regenerating it`.
    pub fn describe(&self) -> String {
        let how = match &self.by {
            Means::Driver { driver, dropped: false } => format!("with the merge driver {driver}"),
            Means::Driver { driver, dropped: true } => {
                format!("with the merge driver {driver}, which dropped the change's edit")
            }
            Means::Changelog => "by keeping both sides' entries".to_owned(),
            Means::Regenerate => "by regenerating it".to_owned(),
            Means::Mergiraf => "with mergiraf".to_owned(),
        };
        text::line(&format!("{} {how}", self.path))
    }
}
