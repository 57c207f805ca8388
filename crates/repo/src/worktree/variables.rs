//! The variables that keep a step to its worktree's code, and to a build cache of its own.

use std::collections::BTreeMap;
use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use git_gate_core::Result;

use super::{Checkouts, Worktree};
use crate::Repo;
use crate::environment::{self, os_variable};
use crate::files::{self, At};
use crate::process::Command;

/// These say where the user's own things are, even if the home folder is a checkout.
const UNCHANGED: [&str; 7] = ["GIT_", "HOME", "OLDPWD", "PWD", "SSH_", "TMPDIR", "XDG_"];

/// Caches that cannot tell one checkout from another: the variable, and its key in Cargo's config.
const CACHES: [(&str, Option<&str>); 5] = [
    ("CARGO_TARGET_DIR", Some("target-dir")),
    ("CARGO_BUILD_TARGET_DIR", None),
    ("CARGO_BUILD_BUILD_DIR", Some("build-dir")),
    ("PYTHONPYCACHEPREFIX", None),
    ("UV_PROJECT_ENVIRONMENT", None),
];

/// Beside the worktree. It holds those of [`CACHES`].
const CACHE_FOLDER: &str = "caches";

/// What a program that runs in this worktree writes in.
pub fn writable_folders(worktree: &Path) -> Vec<PathBuf> {
    vec![worktree.to_owned(), super::checkout::side_dir(worktree).join(CACHE_FOLDER)]
}

/// What differs from this process's environment. `None` removes a variable.
#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<OsString, Option<OsString>>);

impl Variables {
    pub fn apply(&self, command: Command) -> Command {
        self.0.iter().fold(command, |command, (name, value)| match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        })
    }

    fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), Some(value.into()));
    }

    fn get(&self, name: &str) -> Option<OsString> {
        self.0.get(OsStr::new(name)).cloned().unwrap_or_else(|| os_variable(name))
    }

    fn prepend(&mut self, name: &str, dir: &Path) {
        let mut list = OsString::from(dir);
        self.get(name).into_iter().for_each(|rest| list.extend([OsStr::new(":"), &rest]));
        self.set(name, list);
    }
}

impl Worktree {
    /// What any program needs here, a reviewer too.
    pub(super) fn variables(&self) -> Variables {
        let mut variables = Variables::default();
        if !self.settings.is_empty() {
            let ours = self.settings.iter().map(|setting| {
                let (key, value) = setting.rsplit_once('=').unwrap_or_default();
                format!("'{}'='{value}'", key.replace('\'', r"'\''"))
            });
            let all = environment::variable("GIT_CONFIG_PARAMETERS").into_iter().chain(ours);
            variables.set("GIT_CONFIG_PARAMETERS", all.collect::<Vec<_>>().join(" "));
        }
        variables
    }

    /// In a partial clone git fetches an old file when it is read, and a reviewer cannot write that
    /// to git's folder.
    pub fn reviewers_variables(&self, repo: &Repo) -> Result<Variables> {
        let mut variables = self.variables();
        let promises =
            |remote: &String| repo.config(&format!("remote.{remote}.promisor")).is_some();
        if repo.remote_names().iter().any(promises) {
            let objects = self.side_dir().join(CACHE_FOLDER).join("objects");
            let lender = repo.common_dir().join("objects").into_os_string().into_encoded_bytes();
            files::replace(&objects.join("info/alternates"), lender, 0o666)?;
            variables.set("GIT_OBJECT_DIRECTORY", objects);
        }
        Ok(variables)
    }
}

/// Whether the program of this name on `PATH` is Python, or a script that starts it.
fn is_python(name: &str) -> bool {
    environment::find_program(name, Path::new("")).is_some_and(|program| {
        let mut start = Vec::new();
        _ = fs::File::open(program).and_then(|file| file.take(300).read_to_end(&mut start));
        let starts_it = start.contains_str("python") || start.contains_str("pyenv");
        name.starts_with("python") || (start.starts_with(b"#!") && starts_it)
    })
}

/// Whether a cache at this path, as seen from a checkout, is outside that checkout.
pub fn is_shared_cache(path: &Path) -> bool {
    path.is_absolute() || path.components().any(|part| part == Component::ParentDir)
}

impl Checkouts<'_> {
    /// A gate's tool keeps the user's `PATH`, so that a change cannot replace what judges it.
    pub fn variables(&self, is_for_a_tool: bool) -> Result<Variables> {
        let (mut variables, side) = (self.own.variables(), self.own.side_dir());
        if environment::variable_names().all(|name| name != "CI") {
            variables.set("CI", "true");
        }
        let names = environment::variable_names().filter_map(|name| name.into_string().ok());
        for name in names.filter(|name| !UNCHANGED.iter().any(|it| name.starts_with(it))) {
            let value = os_variable(&name).filter(|_| !(is_for_a_tool && name == "PATH"));
            if let Some(value) = value.and_then(|value| self.redirected(&value)) {
                variables.set(name, value);
            }
        }
        for (name, key) in CACHES {
            let is_shared = match os_variable(name) {
                Some(value) => is_shared_cache(value.as_ref()),
                None => key.is_some_and(|key| self.cargo_shares(key)),
            };
            if is_shared {
                variables.set(name, side.join(CACHE_FOLDER).join(name.to_lowercase()));
            }
        }
        // Any other workspace file names other checkouts' modules.
        let is_own = |file: &Path| file.starts_with(&self.own.path) && file.exists();
        if variables.get("GOWORK").is_some_and(|file| file != "off" && !is_own(file.as_ref())) {
            variables.0.insert("GOWORK".into(), None);
        }
        // Go also looks for one in every folder above.
        let nearest = self.own.path.ancestors().find(|dir| dir.join("go.work").exists());
        if variables.get("GOWORK").is_none() && nearest.is_some_and(|dir| dir != self.own.path) {
            variables.set("GOWORK", "off");
        }
        self.replace_links(&mut variables, "NODE_PATH", 2)?;
        if !is_for_a_tool {
            self.replace_links(&mut variables, "PATH", 1)?;
        }

        let python = side.join("python");
        files::write(&python.join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
        variables.prepend("PYTHONPATH", &python);
        variables.set("GIT_GATE_PYTHON", python);
        let roots = std::iter::once(&self.own.path).chain(&self.roots);
        let roots: Vec<_> = roots.map(|root| root.as_os_str()).collect();
        variables.set("GIT_GATE_CHECKOUTS", roots.join(OsStr::new("\n")));
        Ok(variables)
    }

    /// As [`Self::variables`]. If the step sets `PYTHONPATH` itself, which would undo the redirection,
    /// each Python program that it starts from `PATH` first adds our folder again.
    pub fn variables_for_step(&self, script: &str, is_for_a_tool: bool) -> Result<Variables> {
        let mut variables = self.variables(is_for_a_tool)?;
        if !script.contains("PYTHONPATH=") {
            return Ok(variables);
        }
        let dir = self.own.side_dir().join("python-programs");
        files::remove_dir(&dir)?;
        let words = script.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        for name in words.chain(["python", "python3", "pytest"]).filter(|name| is_python(name)) {
            let wrapper = format!(
                "#!/bin/sh\nown={} all=:$PATH:\nall=${{all%%:\"$own\":*}}:${{all#*:\"$own\":}}\nall=${{all#:}}\n\
                 PATH=${{all%:}} PYTHONPATH=$GIT_GATE_PYTHON${{PYTHONPATH:+:$PYTHONPATH}}\n\
                 export PYTHONPATH\nexec {name} \"$@\"\n",
                files::word(&dir)
            );
            files::replace(&dir.join(name), wrapper, 0o755)?;
        }
        variables.prepend("PATH", &dir);
        Ok(variables)
    }

    /// A path, or a list of them, with the worktree in place of other checkouts. `None` if it names
    /// none. What is installed stays in use unless the worktree has its own.
    fn redirected(&self, value: &OsStr) -> Option<OsString> {
        let own = |path: &PathBuf| {
            let found = self.elsewhere(Some(path).filter(|path| path.is_absolute())?)?;
            (!found.is_installed || found.own.exists()).then_some(found.own)
        };
        let paths: Vec<_> = split_paths(value).collect();
        let new: Vec<_> = paths.iter().map(|path| own(path).unwrap_or(path.clone())).collect();
        join_paths(&new).ok().filter(|_| new != paths)
    }

    /// Puts the worktree's version first, of each program or package that a search path links to.
    fn replace_links(&self, variables: &mut Variables, name: &str, depth: usize) -> Result<()> {
        let ours = self.own.side_dir().join(name.to_lowercase());
        files::remove_dir(&ours)?;
        let list = variables.get(name).unwrap_or_default();
        for dir in split_paths(&list).filter(|dir| dir.is_absolute()) {
            for (link, own) in self.links_in(&dir, depth) {
                let path = ours.join(link.strip_prefix(&dir).unwrap_or(&link));
                if name == "PATH" {
                    // A shell would pass over a link to a program that the change has deleted.
                    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", files::word(&own));
                    files::replace(&path, script, 0o755)?;
                } else if !path.is_symlink() {
                    files::create_parent(&path)?;
                    std::os::unix::fs::symlink(own, &path).at("link", &path)?;
                }
            }
        }
        if ours.exists() {
            variables.prepend(name, &ours);
        }
        Ok(())
    }

    /// Whether a config file of Cargo's gives this key a folder outside the worktree.
    fn cargo_shares(&self, key: &str) -> bool {
        let home = os_variable("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(environment::home().ok()?.join(".cargo")));
        let dirs = self.own.path.ancestors().map(|dir| dir.join(".cargo")).chain(home);
        dirs.flat_map(|dir| [dir.join("config.toml"), dir.join("config")]).any(|file| {
            let text = fs::read_to_string(&file).unwrap_or_default();
            let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            let mut values = lines.filter_map(|it| it.split_once(key)?.1.split(['"', '\'']).nth(1));
            values.any(|dir| is_shared_cache(dir.as_ref()) || !file.starts_with(&self.own.path))
        })
    }
}
