//! Runs git and the gate in one folder of a world.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Outcome, World};

pub struct Checkout<'world> {
    pub world: &'world World,
    pub dir: PathBuf,
}

impl Checkout<'_> {
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.world.command(program, &self.dir);
        command.args(args);
        command
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Outcome {
        self.command(program, args).output().unwrap().into()
    }

    /// Runs the command that a hint ends with, which must succeed.
    #[track_caller]
    pub fn follow(&self, hint: &serde_json::Value) {
        let (_, command) = hint.as_str().unwrap().split_once(": ").unwrap();
        self.run("sh", &["-c", command]).exits(0);
    }

    pub fn gate(&self, args: &[&str]) -> Outcome {
        self.run("git-gate", args)
    }

    /// Runs git, which must succeed, and gives what it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args).exits(0).stdout.trim_end().to_owned()
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let path = self.dir.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes a file, commits everything, and gives the new head.
    #[track_caller]
    pub fn commit(&self, file: &str, contents: impl AsRef<[u8]>) -> String {
        self.write(file, contents);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", &format!("Change {file}")]);
        self.git(&["rev-parse", "HEAD"])
    }
}
