//! Confines a program, and all that it starts, to the paths that it needs.

#[cfg_attr(target_os = "linux", path = "sandbox/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "sandbox/macos.rs")]
mod system;

mod denied;
mod paths;

use std::net::TcpListener;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use git_gate_core::policy::Sandboxed;
use git_gate_core::sandbox::{CLOUD_AND_FORGE_VARIABLES, Role};
use git_gate_core::{Code, Refusal, Result, text};

use super::Command;
use crate::files::{self, At};
use crate::{Repo, environment};

/// For one program. All its paths have their links resolved.
#[derive(Debug)]
pub struct Sandbox {
    writable: Vec<PathBuf>,
    unreadable: Vec<PathBuf>,
    /// Exceptions to `unreadable`.
    readable: Vec<PathBuf>,
    /// The user's work and the gate's own, which no setting makes writable.
    protected: Vec<PathBuf>,
    withheld_variables: Vec<&'static str>,
    /// The program's `TMPDIR`, which goes when this is dropped.
    temporary: PathBuf,
}

pub enum SandboxState {
    /// With the name of what confines programs here.
    On(&'static str),
    Off,
    /// With the cause.
    Unavailable(String),
}

impl Repo {
    pub fn sandbox_state(&self) -> Result<SandboxState> {
        static IS_PROVEN: AtomicBool = AtomicBool::new(false);
        let value = self.config("gate.sandbox").unwrap_or("on".to_owned());
        let is_on = gix::config::Boolean::try_from(bstr::BStr::new(&value)).map_err(|_| {
            let message = format!("gate.sandbox is {}, and must be on or off", text::line(&value));
            Refusal::new(Code::BadGitConfig, message, "git config gate.sandbox on")
        })?;
        if !is_on.0 {
            return Ok(SandboxState::Off);
        }
        if !IS_PROVEN.load(Ordering::Relaxed)
            && let Some(cause) = why_it_does_not_work()?
        {
            return Ok(SandboxState::Unavailable(cause));
        }
        IS_PROVEN.store(true, Ordering::Relaxed);
        Ok(SandboxState::On(system::NAME))
    }

    /// For code that a model wrote, which runs unconfined only if the user has said so.
    pub fn require_sandbox(&self, what: &str, wanted: Sandboxed) -> Result<()> {
        match self.sandbox_state()? {
            SandboxState::Unavailable(cause) if wanted == Sandboxed::Yes => Err(Refusal::new(
                Code::NoSandbox,
                format!("{what} needs the sandbox, which does not work here: {cause}"),
                format!(
                    "{}, or let it run with all your access: git config gate.sandbox off",
                    system::ADVICE
                ),
            )),
            _ => Ok(()),
        }
    }

    /// For a program that works in the `own` folders. `None` if it runs unconfined.
    pub fn sandbox(
        &self,
        role: Role,
        wanted: Sandboxed,
        own: &[PathBuf],
    ) -> Result<Option<Sandbox>> {
        if wanted == Sandboxed::No || !matches!(self.sandbox_state()?, SandboxState::On(_)) {
            return Ok(None);
        }
        let mut sandbox = Sandbox::with_only_a_temporary_folder()?;
        for dir in own {
            files::create_dir(dir)?;
            sandbox.writable.push(dir.canonicalize().at("find", dir)?);
        }
        paths::add(&mut sandbox, self, role)?;
        let passed = self.config_values("gate.passEnv");
        let withheld = CLOUD_AND_FORGE_VARIABLES.split(' ').filter(|_| role == Role::Agent);
        sandbox.withheld_variables.extend(withheld.filter(|it| passed.iter().all(|to| to != it)));
        Ok(Some(sandbox))
    }
}

/// Tries a write inside a sandbox, and a write and a read outside it.
fn why_it_does_not_work() -> Result<Option<String>> {
    let mut sandbox = Sandbox::with_only_a_temporary_folder()?;
    let [inside, outside, key] = ["inside", "outside", "key"].map(|it| sandbox.temporary.join(it));
    files::create_dir(&inside)?;
    files::write(&key, "key\n")?;
    (sandbox.writable, sandbox.unreadable) = (vec![inside.clone()], vec![key.clone()]);
    let script = r#"echo > "$1/file"; echo > "$2"; read line < "$3" && echo > "$1/read"; true"#;
    let shell = Command::shell(script).arg("sh").args([&inside, &outside, &key]);
    let shell = shell.in_sandbox(Some(sandbox));
    let output = match shell.output() {
        Err(refusal) if refusal.code == Code::NoSandbox => return Ok(Some(refusal.message)),
        output => output?,
    };
    Ok(if !inside.join("file").exists() {
        let said = text::line(String::from_utf8_lossy(&output.stderr).trim());
        Some(format!("{} let a program write nothing: {said}", system::NAME))
    } else {
        let has_escaped = outside.exists() || inside.join("read").exists();
        has_escaped.then(|| format!("{} did not confine a program", system::NAME))
    })
}

impl Sandbox {
    /// The folder's name is short, since the path of a socket in it may have only about 100 bytes.
    fn with_only_a_temporary_folder() -> Result<Self> {
        let made = tempfile::Builder::new().prefix("gate-").tempdir();
        let temporary = made.and_then(|dir| dir.keep().canonicalize());
        let temporary = temporary.at("create a folder in", &std::env::temp_dir())?;
        Ok(Self {
            writable: vec![temporary.clone()],
            unreadable: Vec::new(),
            readable: Vec::new(),
            protected: Vec::new(),
            withheld_variables: Vec::new(),
            temporary,
        })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        _ = files::remove_dir(&self.temporary);
    }
}

impl Command {
    pub fn in_sandbox(self, sandbox: Option<Sandbox>) -> Self {
        let Some(sandbox) = sandbox else { return self };
        let command = sandbox.withheld_variables.iter().fold(self, Self::env_remove);
        let command = ["TMPDIR", "CLAUDE_CODE_TMPDIR", "GIT_GATE_WORKTREES"]
            .iter()
            .fold(command, |command, name| command.env(name, &sandbox.temporary));
        let command = without_shared_build_servers(command);
        Self { sandbox: Some(Arc::new(sandbox)), ..command.env("GIT_GATE_SANDBOX", "1") }
    }

    pub fn is_in_sandbox(&self) -> bool {
        self.sandbox.is_some()
    }
}

/// A server that a confined program starts stays confined. If the user's own builds or other steps
/// were to use it, it could not write their files.
fn without_shared_build_servers(command: Command) -> Command {
    let gradle = environment::variable("GRADLE_OPTS").unwrap_or_default();
    let free_port = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    let command = command
        .env("GRADLE_OPTS", format!("{gradle} -Dorg.gradle.daemon=false").trim())
        .env("MSBUILDDISABLENODEREUSE", "1")
        .env("UseSharedCompilation", "false")
        .env("SCCACHE_IDLE_TIMEOUT", "60")
        .env_remove("SCCACHE_SERVER_UDS");
    free_port
        .iter()
        .fold(command, |it, free| it.env("SCCACHE_SERVER_PORT", free.port().to_string()))
}

/// With its links and `..` resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let step = |mut so_far: PathBuf, part| {
        match part {
            Component::ParentDir => drop(so_far.pop()),
            part => so_far.push(part),
        }
        so_far.canonicalize().unwrap_or(so_far)
    };
    path.components().fold(PathBuf::new(), step)
}
