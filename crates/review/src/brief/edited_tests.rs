//! What a reviewer is told of the tests that a change removes, or that its author edited after a failure.

use std::collections::BTreeMap;

use git_gate_core::ledger::Ledger;
use git_gate_core::text;

use crate::prompt::quoted;

const QUESTION: &str = "## A check failed, and the author then edited what it checks

For each key below, say whether the ticket asks for that edit. A commit message that only announces \
the edit is no such request.

- If it does, put the key in `answers` with the status `fixed`, and quote the ticket in `reason`.
- If it does not, report a blocking finding of severity `high` under that key.

If you do neither, a person must decide. A result of version 1 has no `answers`.";

pub(super) fn for_reviewer(ledger: &Ledger) -> String {
    removed(ledger) + &question(ledger)
}

fn removed(ledger: &Ledger) -> String {
    let target = ledger.round.target.as_ref();
    let Some(tests) = target.map(|it| &it.removed_tests).filter(|it| !it.is_empty()) else {
        return String::new();
    };
    format!(
        "## The base's tests that this change deletes or skips\n\n\
         Block if the ticket gives no reason to do without one.\n\n{}\n\n",
        quoted("tests", &tests.join("\n"))
    )
}

fn question(ledger: &Ledger) -> String {
    let tests = BTreeMap::from_iter(ledger.edits_to_answer().map(|it| (it.key(), it)));
    if tests.is_empty() {
        return String::new();
    }
    let key = |(key, test): (_, &&git_gate_core::ledger::EditedTest)| {
        let path = text::line(&test.path);
        format!("{}The edit of `{path}` since {}.\n\n", super::heading(key), test.before)
    };
    let edits = ledger.authors_edits.iter();
    let edits = edits.filter(|edit| ledger.edits_to_answer().any(|it| edit.tests.contains(it)));
    let edits = edits.map(|it| {
        format!("{}\n\n{}\n\n", quoted("failure", &it.failure), quoted("edit", &it.diff))
    });
    format!(
        "{QUESTION}\n\n{}{}",
        tests.iter().map(key).collect::<String>(),
        edits.collect::<String>()
    )
}
