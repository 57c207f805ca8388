//! The command line itself.

use crate::support::World;

#[test]
fn bad_usage_is_a_json_error_under_json() {
    let world = World::new();
    let refused = world.repo().gate(&["--json", "--no-such-flag"]).exits(2);
    assert_eq!(refused.json()["error"]["code"], "usage");
}

#[test]
fn completions_name_the_commands() {
    World::new().repo().gate(&["completions", "bash"]).exits(0).says("completions");
}
