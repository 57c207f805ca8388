//! Picks out of a command line what the agent hook has a say in.

mod forge;
mod git;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use git_gate_shell::{self as shell, Call, Scope, Unreadable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Intent {
    /// `None` if only running the command would tell.
    pub dir: Option<PathBuf>,
    pub act: Act,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Act {
    Merge(Merge),
    /// What may be a merge, of something that no marker can be found for.
    BlindMerge(&'static str),
    StackMerge,
    /// A push, and what keeps the pre-push hook from seeing it.
    UnhookedPush(String),
    /// A command or a flag that is for a person.
    Decision(String),
    PolicyOverride(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merge {
    /// A number, a URL or a branch. `None` is the current branch.
    pub pull: Option<String>,
    /// `[host/]owner/name`, or a URL.
    pub repository: Option<String>,
    pub remote: Option<String>,
    pub squash: bool,
    /// The option that would merge later, or past the forge's own rules.
    pub bypass: Option<&'static str>,
}

/// What the calls so far have done that bears on the later ones.
#[derive(Default)]
struct Reader {
    intents: Vec<Intent>,
    moved_a_pull: bool,
    switched_branch: bool,
    set_hooks_path: bool,
}

pub fn read(script: &str, dir: &Path) -> Result<Vec<Intent>, Unreadable> {
    let mut reader = Reader::default();
    let walked = shell::walk(script, dir, &mut |call| reader.call(call));
    // The shell runs the lines that stand before a fault.
    match walked {
        Err(unreadable) if !reader.intents.is_empty() || is_suspect(script) => Err(unreadable),
        _ => Ok(reader.intents),
    }
}

/// Whether text that cannot be parsed has the words of something that could be blocked.
pub fn is_suspect(text: &str) -> bool {
    let text = text.replace("\\n", " ").replace("\\t", " ").replace(['\\', '\'', '"'], "");
    let text = text.to_ascii_lowercase();
    let words = || text.split(|c: char| !c.is_ascii_alphanumeric());
    let word = |wanted: &[&str]| words().any(|word| wanted.contains(&word));
    let part = |wanted: &[&str]| wanted.iter().any(|part| text.contains(part));
    (part(&["merge", "enqueuepullrequest", "pr m ", "pulls m "]) && word(&["gh", "tea"]))
        || (part(&["--no-veri", "hookspath", "husky=", "lefthook", "skip="]) && word(&["push"]))
        || (part(&["git gate", "git-gate"])
            && (word(&[
                "dismiss",
                "resume",
                "close",
                "skip",
                "revert",
                "redesign",
                "config",
                "uninstall",
            ]) || part(&["--trust-fork", "--approval"])))
        || part(&git::POLICY_KEYS)
        || part(&["gate.notify", "send-pack"])
}

impl Reader {
    fn call(&mut self, call: Call<'_>) {
        match call.program {
            "git" => self.git(call),
            "git-gate" => self.gate(call.args, call.scope),
            "gh" => self.gh(call),
            "gh-stack" => self.stack(call.args, call.scope),
            "tea" => self.tea(call),
            program if !shell::is_known(program) => {
                self.gh(call);
                self.git(call);
            }
            _ => {}
        }
    }

    fn found(&mut self, scope: &Scope, act: Act) {
        self.intents.push(Intent { dir: scope.dir.clone(), act });
    }
}
