//! `--repair` for what stops a change besides its blockers.

mod authors_edits;
mod briefs;
mod caps;
mod conflicts;
mod edited_tests;
mod prompts;
mod setup;
mod verification;

use crate::support::{Checkout, World};

/// It runs the test's own `fix`.
const IMPLEMENTER: &str =
    r#"cat > "$WORLD/brief"; echo implementer >> "$WORLD/calls"; . "$WORLD/fix""#;

const TEST: &str =
    "grep -qx 'total 3' cart.txt || { echo \"FAILED: got $(cat cart.txt)\"; exit 1; }\n";

const VERIFIED: &str =
    "verification: [{name: unit, run: 'echo unit >> \"$WORLD/calls\"; sh tests/cart.sh'}]";

/// A project whose test passes on `main`, on a branch `topic` that has changed nothing that it tests.
pub fn project<'w>(world: &'w World, settings: &str, fix: &str) -> Checkout<'w> {
    world.script("implementer", IMPLEMENTER);
    world.write("fix", fix);
    let implementer =
        if settings.contains("implementer:") { "" } else { "implementer: {run: implementer}" };
    let repo =
        world.criticised(&["code-review"], &format!("{settings}\n{implementer}\n{VERIFIED}"));
    repo.git(&["switch", "--quiet", "main"]);
    repo.write("tests/cart.sh", TEST);
    repo.write("FEES.md", "Changes\n=======\n");
    repo.commit("cart.txt", "total 3\n");
    repo.git(&["rebase", "--quiet", "main", "topic"]);
    repo
}

/// [`project`], where the branch has broken the test.
fn red<'w>(world: &'w World, settings: &str, fix: &str) -> Checkout<'w> {
    let repo = project(world, settings, fix);
    repo.commit("cart.txt", "total 4\n");
    repo
}

/// Both sides add a line at one place, in a file that is no changelog. Gives the branch's head.
pub fn make_conflict(repo: &Checkout) -> String {
    repo.commit_on_main("FEES.md", "Changes\n=======\n- Add tips.\n");
    repo.commit("FEES.md", "Changes\n=======\n- Add tax.\n")
}

/// Who has run since this was last asked, in order.
fn calls(world: &World) -> String {
    let calls = world.read("calls").replace('\n', " ");
    world.write("calls", "");
    calls.trim_end().to_owned()
}

fn attempts(world: &World) -> usize {
    calls(world).matches("implementer").count()
}

const FIX: &str = "echo 'total 3' > cart.txt";
pub const KEEP_BOTH: &str = r"printf 'Changes\n=======\n- Add tips.\n- Add tax.\n' > FEES.md";
