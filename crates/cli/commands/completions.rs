use clap::{Command, CommandFactory};
use clap_complete::Shell;
use git_gate_core::Result;

use super::Cli;
use crate::output::Completions;
use crate::ui::{Exit, Ui};

/// Git's own completion calls this function for `git gate`, with `cur` and `prev` set.
const FOR_GIT_IN_BASH: &str = r#"
_git_gate() {
    local at=${__git_cmd_idx:-1}
    local COMP_WORDS=(git-gate "${words[@]:at+1}") COMP_CWORD=$((cword - at))
    _git__gate git-gate "$cur" "$prev"
    __gitcomp "${COMPREPLY[*]}"
}"#;

/// Not every fish passes `git gate` on to `git-gate` by itself.
const FOR_GIT_IN_FISH: &str = r#"
function __fish_git_gate_words
    set -l words (commandline -opc)
    argparse --stop-nonopt --ignore-unknown C=+ c=+ git-dir= work-tree= -- $words[2..] 2>/dev/null
    and test "$argv[1]" = gate
    and string escape -- git-gate $argv[2..]
end
complete -c git -f -n '__fish_git_gate_words >/dev/null' -a '(complete -C (string join " " -- (__fish_git_gate_words) (commandline -ct)))'
"#;

/// Print a shell's completion script
///
/// For bash, save it as ~/.local/share/bash-completion/completions/git-gate; for zsh, as
/// `_git-gate` in a folder on `fpath`; for fish, as ~/.config/fish/conf.d/git-gate.fish.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut without_the_pr(), "git-gate", &mut script);
    let mut script = String::from_utf8_lossy(&script).into_owned();
    if args.shell == Shell::Bash {
        // clap_complete takes the hyphen in our name for a subcommand, in half of its labels.
        script = script.replace("git__subcmd__gate", "git__gate") + FOR_GIT_IN_BASH;
    } else if args.shell == Shell::Fish {
        // A pull request in a command's place takes the options of `run`.
        let command = r"string replace -r '^(#?\d+|https?://.*)$' run -- $argv[1]";
        script = script.replace("echo $argv[1]", command) + FOR_GIT_IN_FISH;
    }
    ui.answer(&Completions { script: &script }, script.trim_end());
    Ok(Exit::OK)
}

/// zsh would take a command's name for the pull request, which has nothing to complete anyway.
fn without_the_pr() -> Command {
    let whole = Cli::command();
    Command::new("git-gate")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments().filter(|arg| !arg.is_positional()))
        .subcommands(whole.get_subcommands())
}
