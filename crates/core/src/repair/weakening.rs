//! The one rule: nobody passes by weakening a check.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Edit;
use crate::id::GateName;

/// Something that has failed for a change, and has not passed since. The change is then red.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RedCheck {
    Verification(String),
    Tool(GateName),
    Ci,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editor {
    /// The gate's own. A person decides on what it has weakened.
    Implementer,
    /// Anyone else. A reviewer is asked first.
    Author,
}

/// What an edit calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owed {
    Nothing,
    /// If the old version passes too, nothing more.
    OldVersion,
    /// The old version cannot be run, so it counts as failing.
    Decision,
}

impl Edit {
    /// `can_run` says whether the gate can run a tool on any tree, which it cannot for a linter's report.
    pub fn owed(
        self,
        (editor, is_the_bases): (Editor, bool),
        red: &BTreeSet<RedCheck>,
        can_run: impl Fn(&GateName) -> bool,
    ) -> Owed {
        let by_linter = red.iter().any(|it| matches!(it, RedCheck::Tool(gate) if !can_run(gate)));
        let by_ci = red.contains(&RedCheck::Ci);
        match self {
            _ if editor == Editor::Author && (red.is_empty() || !is_the_bases) => Owed::Nothing,
            Self::Ci if editor == Editor::Author && !by_ci => Owed::Nothing,
            Self::Ci => Owed::Decision,
            // A repair of a blocker may have to change the tests that came with the defect.
            Self::InlineTest if red.is_empty() && !is_the_bases => Owed::Nothing,
            Self::InlineTest => Owed::Decision,
            Self::Test if by_ci => Owed::Decision,
            Self::Settings if by_ci || by_linter => Owed::Decision,
            Self::Test | Self::Settings | Self::Move => Owed::OldVersion,
        }
    }
}
