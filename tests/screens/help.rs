//! `git gate -h`.

use crate::support::World;

#[test]
fn the_daily_commands_come_first_and_no_command_is_missing() {
    let world = World::new();
    let here = world.at("no-repository");
    let help = here.gate(&["-h"]).exits(0).stdout;
    let listed = help
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split_once("  "))
        .filter(|it| !it.0.is_empty());
    let listed: Vec<_> = listed.map(|(name, _)| name).collect();
    assert_eq!(listed[..4], ["run", "land", "list", "show"]);
    let manual = here.gate(&["man", "--markdown"]).exits(0).stdout;
    for command in manual.lines().filter_map(|line| line.strip_prefix("## git gate ")) {
        let name = command.split(' ').next().unwrap();
        assert_eq!(listed.iter().filter(|it| **it == name).count(), 1, "{name}");
    }
}
