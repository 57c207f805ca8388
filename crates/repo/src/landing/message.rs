//! Composes the message of a merge or a squash.

use std::collections::HashSet;

use git_gate_core::Result;
use git_gate_core::policy::MergeMethod;

use super::NewCommits;
use super::own_commits::Commit;
use crate::Repo;

/// The trailer that names the head which was reviewed.
pub const REVIEWED_HEAD: &str = "Reviewed-head";

/// The trailer that names a gate which a person skipped.
pub const SKIPPED_GATE: &str = "Skipped-gate";

/// Ends the message of each commit that the gate makes of an implementer's work.
pub const REPAIR_TRAILER: &str = "Repaired-by: git-gate";

/// How version 0.1.0, which wrote no trailer, began such a message.
const REPAIR_SUBJECT: &str = "Repair the blockers of review round ";

pub(super) fn compose(repo: &Repo, new: &NewCommits, commits: &[Commit]) -> Result<String> {
    let is_merge = new.method == MergeMethod::Merge;
    let authored = if is_merge { Vec::new() } else { authored(commits) };
    let mut trailers = trailers(&authored);
    trailers.extend(new.skipped.iter().map(|said| format!("{SKIPPED_GATE}: {said}")));
    trailers.push(format!("{REVIEWED_HEAD}: {}", new.head));
    if let Some(given) = &new.message {
        // The user's message may end with trailers of its own, which these must join.
        let git = repo.git().with(|git| git.stdin_bytes(format!("{}\n", given.trim())));
        let options =
            ["--no-divider", "--where=end", "--if-exists=addIfDifferent", "--if-missing=add"];
        let trailers = trailers.iter().map(|trailer| format!("--trailer={trailer}"));
        return Ok(git.arg("interpret-trailers").args(options).args(trailers).text()? + "\n");
    }
    let mut paragraphs: Vec<_> =
        authored.into_iter().map(|it| without_skipping_ci(&without_trailers(it))).collect();
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    if paragraphs.is_empty() {
        paragraphs.push(format!("Merge branch '{}' into {}", new.branch, new.base));
    }
    Ok(format!("{}\n\n{}\n", paragraphs.join("\n\n"), trailers.join("\n")))
}

/// What tells a forge to run no CI for a commit.
const SKIP_CI: [&str; 8] = [
    "[skip ci]",
    "[ci skip]",
    "[skip-ci]",
    "[ci-skip]",
    "[no ci]",
    "[skip actions]",
    "[actions skip]",
    "***no_ci***",
];

/// Such a word was meant for one commit, and must not keep CI from running on a later one.
pub fn without_skipping_ci(message: &str) -> String {
    let mut message = message.to_owned();
    let find = |text: &str, word: &str| Some((text.to_ascii_lowercase().find(word)?, word.len()));
    while let Some((at, size)) = SKIP_CI.iter().find_map(|word| find(&message, word)) {
        let (before, after) = (message[..at].trim_end_matches(' '), &message[at + size..]);
        let starts_a_line = before.is_empty() || before.ends_with('\n');
        message =
            [before, if starts_a_line { after.trim_start_matches(' ') } else { after }].concat();
    }
    message.trim().to_owned()
}

/// Whether the gate wrote this message for a repair.
pub fn is_repair(message: &str) -> bool {
    message.starts_with(REPAIR_SUBJECT) || message.lines().any(|line| line == REPAIR_TRAILER)
}

/// The commits that a squash credits: neither merges nor the gate's own repairs.
pub(super) fn authored(commits: &[Commit]) -> Vec<&Commit> {
    commits
        .iter()
        .filter(|commit| commit.parents.len() < 2 && !is_repair(&commit.message))
        .collect()
}

/// Each trailer once. The first author is the squash's own, and the others become co-authors.
fn trailers(commits: &[&Commit]) -> Vec<String> {
    let first = commits.first().map(|commit| &commit.author.email);
    let others = commits.iter().map(|commit| &commit.author).filter(|it| Some(&it.email) != first);
    let co_authors =
        others.map(|author| format!("Co-authored-by: {} <{}>", author.name, author.email));
    // A commit that was cherry-picked from an earlier squash names another reviewed head.
    let written = commits.iter().flat_map(|commit| commit.trailers.clone());
    let written = written.filter(|trailer| !trailer.starts_with(REVIEWED_HEAD));
    let written = written.filter(|trailer| !trailer.to_lowercase().starts_with("skip-checks:"));
    let written = written.map(|trailer| without_skipping_ci(&trailer));
    let mut seen = HashSet::new();
    written.chain(co_authors).filter(|trailer| seen.insert(trailer.to_lowercase())).collect()
}

/// Git allows some prose among the trailers, and that stays with the message.
fn without_trailers(commit: &Commit) -> String {
    let (message, block) = (commit.message.trim(), commit.trailer_block.trim());
    let Some(body) = message.strip_suffix(block) else { return message.to_owned() };
    let keys: Vec<_> =
        commit.trailers.iter().filter_map(|it| Some(it.split_once(':')?.0)).collect();
    let is_prose = |line: &&str| {
        let key = line.split_once(':').map(|(key, _)| key.trim_end());
        !line.starts_with([' ', '\t']) && !key.is_some_and(|key| keys.contains(&key))
    };
    let prose: Vec<_> = block.lines().filter(is_prose).collect();
    format!("{body}{}", prose.join("\n")).trim_end().to_owned()
}
