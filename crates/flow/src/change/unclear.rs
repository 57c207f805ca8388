//! Says why the gate cannot tell what a change should land, and how its author can decide.

use git_gate_core::ledger::Identity;
use git_gate_core::{Code, Refusal, text};
use git_gate_repo::landed::Unclear;

pub(super) fn refusal(identity: &Identity, unclear: &Unclear) -> Refusal {
    let Identity { change, base, .. } = identity;
    let (message, hint) = match unclear {
        Unclear::TakenBack { file } => {
            let file = text::line(file);
            (
                format!(
                    "{change} makes an edit in {file} and then takes it back, and {base} has the \
                     same edit. The gate cannot tell whether it should stay on {base}"
                ),
                format!("merge {base} into the branch, make {file} what it should be, commit"),
            )
        }
        Unclear::Reverted { commit, last } => (
            format!(
                "{change} holds {}, which landed and which {base} has since undone. The gate \
                 cannot tell whether it should land again",
                commit.short()
            ),
            format!(
                "to land it again, merge {base} into the branch. To leave it out, use \
                 `git rebase --onto {} {}`",
                base.word(),
                last.short()
            ),
        ),
        Unclear::RevertedAncestor { head } => (
            format!(
                "{change} goes on from {}, whose work {base} merged and has since undone. The \
                 gate cannot tell whether it should land again",
                head.short()
            ),
            format!(
                "merge {base} into the branch. To land that work again, also revert the revert"
            ),
        ),
        Unclear::LostInMerge { files, before } => (
            format!(
                "a merge of {base} into {change} undid the branch's edits in {}. The gate cannot \
                 tell whether they should land",
                text::line(&files.join(", "))
            ),
            format!(
                "make those edits again as {} has them, and commit. To go without them, merge \
                 {base} and use `git reset --soft {} && git commit`",
                before.short(),
                base.word()
            ),
        ),
    };
    let hint = format!("{hint}, then run: {}", change.run_command());
    Refusal::new(Code::UnclearChange, message, hint)
}
