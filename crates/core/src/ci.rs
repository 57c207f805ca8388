//! Judges the checks that a forge reports for one commit.

mod attempts;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::attempts::CiAttempt;
pub(crate) use self::attempts::counted;
use self::attempts::deciding;

/// The commit status that the gate publishes, which never counts toward its own verdict.
pub const OWN_STATUS: &str = "git-gate";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CiStatus")]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Success,
    Failure,
    Pending,
    NoChecks,
    /// The local forge, or `ci: none` with nothing reported.
    NotRequired,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ci {
    pub status: Status,
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    pub pending: Vec<String>,
    /// Required, and not reported.
    pub missing: Vec<String>,
}

impl Ci {
    pub fn not_required() -> Self {
        Self::judge(&[], &[], true)
    }

    /// With `required` empty, every reported check must pass.
    pub fn judge(attempts: &[CiAttempt], required: &[String], may_be_absent: bool) -> Self {
        let required: Vec<_> = required.iter().filter(|name| *name != OWN_STATUS).collect();
        let newest = counted(attempts, &required);

        let (mut passed, mut failed, mut pending) = (vec![], vec![], vec![]);
        for attempt in &newest {
            let list = match attempt.conclusion {
                None => &mut pending,
                Some(_) if attempt.has_failed() => &mut failed,
                Some(_) => &mut passed,
            };
            list.push(attempt.name.clone());
        }
        let reported = |name: &String| newest.iter().any(|attempt| attempt.name == *name);
        let missing: Vec<_> =
            required.into_iter().filter(|name| !reported(name)).cloned().collect();

        let status = if !failed.is_empty() {
            Status::Failure
        } else if !pending.is_empty() || !missing.is_empty() {
            Status::Pending
        } else if !passed.is_empty() {
            Status::Success
        } else if may_be_absent {
            Status::NotRequired
        } else {
            Status::NoChecks
        };
        Self { status, passed, failed, pending, missing }
    }

    /// For the checks that the forge requires, whether or not the policy lists them.
    pub fn add_failures(&mut self, names: &[String]) {
        let new = Vec::from_iter(names.iter().filter(|it| !self.failed.contains(it)).cloned());
        if !new.is_empty() {
            self.status = Status::Failure;
            self.failed.extend(new);
        }
    }

    pub fn is_green(&self) -> bool {
        matches!(self.status, Status::Success | Status::NotRequired)
    }
}

/// The attempts that make the checks in `names` red.
pub fn failures<'a>(attempts: &'a [CiAttempt], names: &[String]) -> Vec<&'a CiAttempt> {
    deciding(attempts)
        .into_iter()
        .filter(|it| it.has_failed() && names.contains(&it.name))
        .collect()
}

impl std::fmt::Display for Ci {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use crate::text::{clip, count, line, list};
        let names = |names: &[String]| clip(&line(&list(names)), 200);
        match self.status {
            Status::Success => write!(f, "SUCCESS ({})", count(self.passed.len(), "check")),
            Status::Failure => write!(f, "FAILURE ({})", names(&self.failed)),
            Status::Pending if self.pending.is_empty() => {
                write!(f, "PENDING (not reported: {})", names(&self.missing))
            }
            Status::Pending => write!(f, "PENDING ({})", names(&self.pending)),
            Status::NoChecks => f.write_str("NO CHECKS REPORTED"),
            Status::NotRequired => f.write_str("not required"),
        }
    }
}
