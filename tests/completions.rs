//! Completion scripts, in the real shell.

use crate::support::World;

#[test]
#[ignore = "needs fish"]
fn fish_completes_git_gate() {
    let world = World::new();
    world.link_program("fish");
    let repo = world.repo();
    let script = repo.gate(&["completions", "fish"]).exits(0).stdout;
    world.write("home/.config/fish/conf.d/git-gate.fish", script);
    // Some builds of fish pass `git NAME` on to `git-NAME` by themselves, and some do not.
    for has_gits_own_completions in [true, false] {
        if !has_gits_own_completions {
            world.write("home/.config/fish/completions/git.fish", "");
        }
        for (typed, offered) in [
            ("git-gate statu", "status"),
            ("git gate statu", "status"),
            ("git -C . gate hooks ins", "install"),
            ("git gate hooks install --agent=cod", "--agent=codex"),
            ("git gate 12 --mer", "--merge"),
            ("git commit -m gate --mer", ""),
        ] {
            let said = repo.run("fish", &["-c", "complete -C $argv[1]", typed]).exits(0);
            assert_eq!(
                (said.stdout.split(['\t', '\n']).next(), &*said.stderr),
                (Some(offered), ""),
                "{typed}"
            );
        }
    }
}
