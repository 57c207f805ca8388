//! `git gate` and the everyday commands, on the local forge.

mod bad_input;
mod corrections;
mod decisions;
mod history;
mod later_versions;
mod list;
mod merging;
mod moves;
mod names;
mod path_rules;
mod related;
mod repair;
mod rounds;
mod secrets;
mod serious;
mod setup;
mod skips;
mod submodules;
mod tidying;
mod upstream;
mod verdicts;
mod verification;
mod wip;
mod worktrees;

const CODE: &[&str] = &["code-review"];
const BOTH: &[&str] = &["code-review", "security-review"];
/// As the text of `cart.txt`, this makes `code-review` block on `cart.txt:total`.
const FLAWED: &str = "blocking code-review total\n";
