//! Gives a reviewer its own answer back to correct.

use git_gate_core::formats::Verdict;

use crate::prompt::quoted;

const KEEP_THE_FAIL: &str = " It objects to the change, so the verdict stays `FAIL`, and each \
blocking finding keeps its key and at least its severity. A result that drops one is refused. \
The change may have grown since, so also report what you find in the rest of the diff.";

/// Ends a brief. `said` is the fault, and then the answer.
pub fn correction(said: &str, verdict: Verdict) -> String {
    let keep = if verdict == Verdict::Fail { KEEP_THE_FAIL } else { "" };
    format!(
        "\n## Correct your earlier answer\n\nYou have reviewed these lines, and your answer was no \
         valid result. Its fault and its text follow. Give it again whole, with that fault \
         corrected.{keep}\n\n{}\n",
        quoted("answer", said)
    )
}
