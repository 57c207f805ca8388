//! Pull requests on GitHub, through the real gh.

mod calls;
mod checks;
mod in_ci;
mod landing;
mod merging;
mod people;
mod published;
mod pulls;
mod repairs;
mod stand_in;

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
