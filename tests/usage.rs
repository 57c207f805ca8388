//! The command line itself.

use crate::support::World;

#[test]
fn bad_usage_is_a_json_error_under_json() {
    let world = World::new();
    let refused = world.repo().gate(&["--json", "--no-such-flag"]).exits(2);
    assert_eq!(refused.json()["error"]["code"], "usage");
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_commands_and_flags_at_every_depth() {
    let world = World::new();
    world.link_program("bash");
    // What git's own completion does before it calls ours.
    let script = r#"eval "$(git-gate completions bash)"
        __gitcomp() { echo "$1"; }
        words=(git gate "$@") cword=$(($# + 1)) cur=${words[cword]} prev=${words[cword - 1]}
        _git_gate"#;
    for (typed, completed) in [
        ("led", "ledger"),
        ("ledger permit-r", "permit-review"),
        ("ledger permit-review --ro", "--role"),
        ("merge --ev", "--evidence"),
    ] {
        let args: Vec<_> = ["-c", script, "bash"].into_iter().chain(typed.split(' ')).collect();
        assert_eq!(world.at("anywhere").run("bash", &args).exits(0).stdout.trim(), completed);
    }
}

#[test]
fn zsh_takes_the_first_word_for_the_command() {
    let script = World::new().at("anywhere").gate(&["completions", "zsh"]).exits(0).stdout;
    assert_eq!(
        script.lines().find(|line| line.contains("case $line")).unwrap().trim(),
        "case $line[1] in"
    );
}
