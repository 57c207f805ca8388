//! Pull requests on GitHub, through the real gh.

mod calls;
mod checks;
mod in_ci;
pub mod landing;
mod merging;
mod night;
mod people;
mod protection;
mod published;
mod pulls;
mod repairs;
mod requests;
mod stacks;
mod stand_in;
mod up_to_date;

use serde_json::{Value, json};

use crate::support::{Checkout, Github, World};

/// PR 1, with this as `Cart.txt`, and CI passing on it. Gives its head too.
fn pull_request<'w>(
    world: &'w World,
    settings: &str,
    cart: &str,
) -> (Github<'w>, Checkout<'w>, String) {
    let (github, repo) = Github::start(world);
    repo.start_feature(settings);
    let head = repo.commit("Cart.txt", cart);
    github.open_pr(&repo);
    github.check(&head, "build", "SUCCESS");
    (github, repo, head)
}

/// A pull request for each name, which adds that file. `bad…` breaks the test, and `red` fails CI.
/// `state` is for the stand-in, which by default runs the workflow `build` on each push.
fn protected<'w>(
    world: &'w World,
    settings: &str,
    names: &[&str],
    state: Value,
) -> (Github<'w>, Checkout<'w>) {
    let (github, repo) = Github::start(world);
    github.configure(json!({ "workflows": [{ "name": "build" }] }));
    github.configure(state);
    crate::land::install(world);
    repo.commit(".orchestration/config.yaml", format!("{}{settings}\n", crate::land::POLICY));
    repo.push();
    for name in names {
        let contents = if name.starts_with("bad") { "broken\n" } else { "fine\n" };
        add_pull(&github, &repo, (name, "main"), &format!("{name}.txt"), contents);
    }
    (github, repo)
}

fn add_pull(github: &Github, repo: &Checkout, (name, base): (&str, &str), file: &str, text: &str) {
    repo.git(&["switch", "--quiet", "--create", name, base]);
    repo.commit(file, text);
    github.set(github.open_pr(repo), "baseRefName", base);
    repo.git(&["switch", "--quiet", "main"]);
}

fn only_rebases() -> Value {
    json!({ "mergeCommitAllowed": false, "squashMergeAllowed": false })
}
