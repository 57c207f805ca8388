//! A scratch machine: its own HOME, PATH and git config, and nothing of the caller's.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use super::Checkout;

/// The only programs that a test finds on PATH, unless it asks for more.
const PROGRAMS: &str = "git sh awk basename cat chmod cp cut date dirname env expr false find grep \
    head kill ln ls mkdir mktemp mv printf pwd readlink rm sed seq sleep sort tail tee test touch \
    tr true uname wc yes";

pub struct World {
    root: PathBuf,
    env: Mutex<BTreeMap<String, OsString>>,
    _dir: tempfile::TempDir,
}

impl World {
    /// With the sandbox on, as it is for users. Its scripts can write in `$WORLD/out`.
    pub fn sandboxed() -> Self {
        let world = Self::new();
        let allowed = format!("writable = {}", world.at("out").dir.display());
        world.write(
            "home/.gitconfig",
            world.read("home/.gitconfig").replace("sandbox = off", &allowed),
        );
        world
    }

    /// With the sandbox off, since most tests' scripts write beside the repository.
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let world =
            Self { root: dir.path().canonicalize().unwrap(), env: Mutex::default(), _dir: dir };
        for (variable, folder) in [("HOME", "home"), ("PATH", "bin"), ("TMPDIR", "tmp")] {
            fs::create_dir(world.path(folder)).unwrap();
            world.set_env(variable, world.path(folder));
        }
        world.set_env("GIT_CONFIG_NOSYSTEM", "1");
        world.set_env("GIT_ALLOW_PROTOCOL", "file");
        world.set_env("WORLD", &world.root);
        world.write(
            "home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
             [maintenance]\nauto = false\n[gate]\nsandbox = off\n",
        );
        PROGRAMS.split_whitespace().for_each(|program| world.link_program(program));
        symlink(env!("CARGO_BIN_EXE_git-gate"), world.path("bin/git-gate")).unwrap();
        world
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn set_env(&self, name: &str, value: impl Into<OsString>) {
        self.env.lock().unwrap().insert(name.to_owned(), value.into());
    }

    pub fn unset_env(&self, name: &str) {
        self.env.lock().unwrap().remove(name);
    }

    /// Puts a real program of this machine on the world's PATH.
    pub fn link_program(&self, name: &str) {
        let path = std::env::var_os("PATH").unwrap();
        let found =
            std::env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.is_file());
        let found = found.unwrap_or_else(|| panic!("this test needs {name} on PATH"));
        symlink(found, self.path("bin").join(name)).unwrap();
    }

    /// Makes the machine's `newest-git` the world's `git`.
    pub fn use_newest_git(&self) {
        self.link_program("newest-git");
        fs::remove_file(self.path("bin/git")).unwrap();
        symlink(self.path("bin/newest-git").canonicalize().unwrap(), self.path("bin/git")).unwrap();
    }

    /// Puts the toolchain that built the tests on the world's PATH, and the machine's linker.
    pub fn link_cargo(&self) {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap();
        let path = [&self.path("bin"), toolchain, "/usr/bin".as_ref()];
        self.set_env("PATH", std::env::join_paths(path).unwrap());
    }

    /// Puts a shell script on the world's PATH.
    pub fn script(&self, name: &str, body: &str) {
        let path = self.write(&format!("bin/{name}"), format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// A file's text; empty if there is no such file.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn command(&self, program: &str, dir: &Path) -> Command {
        let mut command = Command::new(self.path("bin").join(program));
        command.env_clear().envs(self.env.lock().unwrap().iter()).current_dir(dir);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// A folder to run commands in.
    pub fn at(&self, relative: &str) -> Checkout<'_> {
        fs::create_dir_all(self.path(relative)).unwrap();
        Checkout { world: self, dir: self.path(relative) }
    }

    /// A new repository in `repo`, on `main`, with one commit.
    pub fn repo(&self) -> Checkout<'_> {
        let repo = self.at("repo");
        repo.git(&["init", "--quiet"]);
        repo.commit("README.md", "A project.\n");
        repo
    }
}
