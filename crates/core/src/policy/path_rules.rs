//! What the paths of a change add to the policy, or leave out of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{self, Checked, Fault};
use super::{MergeTerms, PathSet, Policy, is_in_policy_folder};
use crate::id::{BranchName, GateName};

#[derive(Clone, Debug, Serialize)]
pub(super) struct PathRule {
    paths: PathSet,
    skip: Vec<String>,
    instructions: Option<String>,
    approval: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PathRule")]
pub(super) struct Written {
    /// Patterns, as in `.gitignore`.
    paths: Option<Vec<String>>,
    /// Gates and verifications that a change does not need if all its paths match.
    skip: Option<Vec<String>>,
    /// What reviewers are told if any path matches.
    instructions: Option<String>,
    /// The name that a person must give with `--approval` if any path matches.
    approval: Option<String>,
}

impl Written {
    /// A name that `may_skip` refuses is added to the `ignored` keys.
    pub fn checked(
        self,
        at: &str,
        may_skip: impl Fn(&str) -> bool,
        ignored: &mut Vec<String>,
    ) -> Checked<PathRule> {
        let paths_at = format!("{at}.paths");
        let paths = PathSet::read(&paths_at, Some(fault::needed(at, "paths", self.paths)?))?;
        if paths.is_empty() {
            return Err(Fault::new(&paths_at, "it needs at least one pattern, such as docs/"));
        }
        let skip = fault::each(&format!("{at}.skip"), self.skip, |at, name| {
            let name = Some(fault::name(at, name)?).filter(|name| may_skip(name));
            ignored.extend(name.is_none().then(|| at.to_owned()));
            Ok(name)
        })?;
        let approval = self.approval.map(|name| fault::name(&format!("{at}.approval"), name));
        Ok(PathRule {
            paths,
            skip: skip.into_iter().flatten().collect(),
            instructions: fault::given(self.instructions),
            approval: approval.transpose()?,
        })
    }
}

/// The policy's triggers alone decide whether a security review is needed.
pub(super) fn is_never_skipped(name: &str) -> bool {
    [GateName::DIFF_CHECK, GateName::SECURITY_REVIEW].contains(&name)
}

/// `paths` are all that a change touches, under their old and new names.
impl Policy {
    pub fn has_path_rules(&self) -> bool {
        !self.path_rules.is_empty()
    }

    /// Whether the rules leave out this gate or verification.
    pub fn skips(&self, name: &str, paths: &[String]) -> bool {
        let rules = || self.path_rules.iter().filter(|rule| rule.skip.iter().any(|it| it == name));
        let is_skipped = |path: &String| {
            !is_in_policy_folder(path) && rules().any(|rule| rule.paths.matches(path))
        };
        !paths.is_empty() && paths.iter().all(is_skipped)
    }

    pub fn instructions(&self, paths: &[String]) -> Vec<String> {
        self.rules_for(paths).filter_map(|rule| rule.instructions.clone()).collect()
    }

    pub(crate) fn approvals(&self, paths: &[String]) -> Vec<String> {
        let names = self.rules_for(paths).filter_map(|rule| rule.approval.as_ref());
        super::terms::once(names)
    }

    /// [`Self::terms`], for one change.
    pub fn terms_for(&self, base: &BranchName, paths: &[String]) -> MergeTerms {
        let mut terms = self.terms(base).with_approvals(&self.approvals(paths));
        let skipped = terms.verifications.extract_if(.., |it| self.skips(&it.name, paths));
        terms.skipped = skipped.map(|it| it.name).collect();
        terms
    }

    fn rules_for(&self, paths: &[String]) -> impl Iterator<Item = &PathRule> {
        self.path_rules.iter().filter(|rule| paths.iter().any(|path| rule.paths.may_match(path)))
    }
}
