//! Makes the scripts beside a policy a part of it, for the commands that run them.

use serde::Serialize;

use super::Policy;
use crate::id::Digest;

const VARIABLE: &str = "GIT_GATE_TRUSTED";

impl Policy {
    /// Whether a verdict or a verification depends on those scripts.
    pub fn runs_scripts(&self) -> bool {
        let reviews = self.reviewers.values().flatten().filter_map(|it| it.route.command());
        let verifications = self.verifications.iter().map(|it| &it.command.run);
        let verifications = verifications.chain(self.reproduce.iter().map(|it| &it.run));
        let setup = self.setup.iter().map(|step| &step.run);
        reviews.chain(verifications).chain(setup).any(|run| run.contains(VARIABLE))
    }

    #[must_use]
    pub fn with_scripts(self, scripts: Digest) -> Self {
        Self { digest: Digest::of_json(&(&self.digest, &scripts)), scripts: Some(scripts), ..self }
    }

    /// Whatever their scripts.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        Digest::of_json(self) == Digest::of_json(other)
    }

    /// What a worktree that has been set up depends on.
    pub fn setup_digest(&self) -> Digest {
        self.digest_of(&self.setup)
    }

    /// Changes whenever these commands do, or the scripts that they run.
    pub(crate) fn digest_of(&self, commands: &impl Serialize) -> Digest {
        let runs_them = |_: &_| serde_json::json!(commands).to_string().contains(VARIABLE);
        match self.scripts.as_ref().filter(runs_them) {
            Some(scripts) => Digest::of_json(&(commands, scripts)),
            None => Digest::of_json(commands),
        }
    }
}
