//! `git gate -h`.

use crate::support::World;

#[test]
fn the_daily_commands_have_a_line_each_and_the_rest_share_one() {
    let world = World::new();
    let here = world.at("no-repository");
    let help = here.gate(&["-h"]).exits(0).stdout;
    let (daily, rest) = help.split_once("Every day:\n").unwrap().1.split_once("The rest:").unwrap();
    let daily = Vec::from_iter(daily.lines().filter_map(|it| it.split_whitespace().next()));
    assert!(daily[..3] == ["land", "submit", "list"] && help.lines().count() < 25, "{help}");
    let rest = rest.lines().next().unwrap().split(',').map(str::trim);
    let listed = Vec::from_iter(daily.into_iter().chain(rest));
    let manual = here.gate(&["man", "--markdown"]).exits(0).stdout;
    for command in manual.lines().filter_map(|line| line.strip_prefix("## git gate ")) {
        let name = command.split(' ').next().unwrap();
        assert_eq!(listed.iter().filter(|it| **it == name).count(), 1, "{name}");
    }
}
