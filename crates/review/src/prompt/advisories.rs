//! What reviewers of landed changes said about the files that this change touches.

use git_gate_core::advisories::OpenAdvisory;
use git_gate_core::text::{self, clip, line};

use super::{quoted, section};
use crate::AgentJob;

const MOST_ADVISORIES: usize = 10;

/// The most characters of one advisory.
const MOST_CHARACTERS: usize = 1000;

const LEAD: &str = "Reviewers of changes that have landed left these advisories on files that this \
change touches. They are context: nobody has confirmed them, and some may be fixed. One may block \
only if this change makes it worse or newly reachable. Otherwise do not repeat it.";

/// A security finding goes only to a security gate, since other gates' words may be published.
pub(super) fn earlier(job: AgentJob<'_>) -> Option<String> {
    let is_for_it = |it: &&OpenAdvisory| !it.security || job.gate.as_str().contains("security");
    let one = |it: &OpenAdvisory| {
        let OpenAdvisory { key, title, explanation, .. } = it;
        let (severity, path) =
            (text::wire_name(&it.severity), it.path.as_deref().unwrap_or_default());
        let titles = it.other_titles.iter().fold(title.clone(), |all, it| format!("{all}; {it}"));
        let said = format!("- {key} ({severity}, in {path}): {titles}. {explanation}");
        clip(&line(&said), MOST_CHARACTERS) + "\n"
    };
    let advisories = job.material.advisories.iter().filter(is_for_it).take(MOST_ADVISORIES);
    let listed: String = advisories.map(one).collect();
    (!listed.is_empty() && !job.gate.is_design()).then(|| {
        section("Earlier advisories", &format!("{LEAD}\n\n{}", quoted("advisories", &listed)))
    })
}
