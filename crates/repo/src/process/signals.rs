//! Which signals stop the gate. One that was ignored at its start, as under nohup, stays ignored.

use std::sync::OnceLock;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Command;

static TO_CATCH: OnceLock<Vec<i32>> = OnceLock::new();

/// Must be asked before a handler is set, which would replace "ignored".
pub(super) fn to_catch() -> &'static [i32] {
    TO_CATCH.get_or_init(|| {
        let is_ignored =
            |signal| listed_as_ignored(signal).unwrap_or_else(|| shell_survives(signal));
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal)).collect()
    })
}

/// Whether this run is meant to go on after its terminal closes.
pub(super) fn ignores_hangup() -> bool {
    TO_CATCH.get().is_some_and(|signals| !signals.contains(&SIGHUP))
}

/// `None` without Linux's /proc.
fn listed_as_ignored(signal: i32) -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    Some(u128::from_str_radix(mask.trim(), 16).ok()? >> (signal - 1) & 1 == 1)
}

/// A child inherits what is ignored. Asking the system directly takes unsafe code.
fn shell_survives(signal: i32) -> bool {
    let shell = Command::shell(&format!("kill -{signal} $$"));
    let child = shell.spawn(|child| child.stdout_null().stderr_null());
    child.is_ok_and(|child| child.wait().is_ok_and(|ended| ended.status.success()))
}

#[test]
fn a_shell_survives_only_the_signals_that_are_ignored() {
    if crate::environment::variable("HANGUP_IS_IGNORED").is_some() {
        assert!(shell_survives(SIGHUP) && !shell_survives(SIGTERM));
        assert!(!to_catch().contains(&SIGHUP) && to_catch().contains(&SIGTERM));
        return;
    }
    let again = Command::shell(r#"trap '' HUP; exec "$0" --exact "$1""#)
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap());
    let said = again.env("HANGUP_IS_IGNORED", "1").output().unwrap().stdout;
    let said = String::from_utf8_lossy(&said);
    assert!(said.contains("ok. 1 passed"), "{said}");
}
