//! Tells from git's output whether a failed fetch or push may work later.

use git_gate_core::FaultKind;

use crate::git::is_locked;
use crate::network::is_connection_fault;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// `fetch` or `ls-remote`.
    Read,
    Push,
}

const LASTING: [&str; 21] = [
    "access denied",
    "authentication failed",
    "certificate verif",
    "could not read password",
    "could not read username",
    "couldn't find remote ref",
    "denied to",
    "does not appear to be a git repository",
    "exists; cannot create",
    "host key verification failed",
    "invalid refspec",
    "no space left",
    "not allowed",
    "not authorized",
    "not be found",
    "not found",
    "not our ref",
    "permission denied",
    "read-only file system",
    "ssl certificate",
    "unadvertised object",
];

const PASSING: FaultKind = FaultKind::Passing(None);

pub(super) fn kind(direction: Direction, code: Option<i32>, said: &str) -> FaultKind {
    let passing_if = |holds| if holds { PASSING } else { FaultKind::Lasting };
    let lower = said.to_lowercase();
    let says = |words: &str| lower.contains(words);
    let has_line = |start| said.lines().any(|line| line.starts_with(start));
    if has_line(" ! [") {
        // Gitea's own hook declines a push while the server stops.
        let server_failed =
            ["[remote failure]", "internal server", "error in commit_refs"].into_iter().any(says);
        let was_locked = is_locked(said) && !says("declined");
        return passing_if(!has_line(" ! [rejected]") && (server_failed || was_locked));
    }
    let broke_off =
        ["error: RPC failed", "send-pack: ", "fatal: the remote end"].into_iter().any(has_line);
    // A pre-push hook has refused, and the rest is whatever it printed.
    if says("failed to push some refs") && !broke_off && code == Some(1) {
        return FaultKind::Lasting;
    }
    // A quiet fetch prints nothing about a ref that it cannot fast-forward.
    if said.is_empty() && code == Some(1) {
        return FaultKind::Lasting;
    }
    match http_status(said) {
        Some(status) => passing_if(matches!(status, 408 | 429 | 500..)),
        None if is_locked(said) => PASSING,
        None if LASTING.into_iter().any(says) => FaultKind::Lasting,
        None if direction == Direction::Read || is_connection_fault(said) => PASSING,
        None if broke_off || says("unable to access") => PASSING,
        None => FaultKind::Unknown,
    }
}

fn http_status(said: &str) -> Option<u16> {
    let after = |words| said.split_once(words)?.1.get(..3)?.parse().ok();
    after("returned error: ").or_else(|| after("RPC failed; HTTP "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_connection_and_the_server_pass_and_a_login_or_a_missing_repository_lasts() {
        let access = |why| format!("fatal: unable to access 'http://127.0.0.1:1/a.git/': {why}\n");
        let status = |code| access(format!("The requested URL returned error: {code}"));
        let unread = |first| {
            format!(
                "{first}\nfatal: Could not read from remote repository.\n\nPlease make sure you \
                 have the correct access rights\nand the repository exists.\n"
            )
        };
        let passing = [
            status(502),
            status(429),
            access("Empty reply from server".into()),
            access("Failed to connect to 127.0.0.1 port 1 after 0 ms".into()),
            unread("ssh: connect to host 127.0.0.1 port 1: Connection refused\r"),
        ];
        let lasting = [
            status(403),
            "fatal: could not read Username for 'http://127.0.0.1:1': terminal prompts disabled"
                .into(),
            "remote: no\nfatal: repository 'http://127.0.0.1:1/a.git/' not found\n".into(),
            unread("fatal: './none' does not appear to be a git repository"),
        ];
        for direction in [Direction::Read, Direction::Push] {
            for said in &passing {
                assert_eq!(kind(direction, Some(128), said), PASSING, "{said}");
            }
            for said in &lasting {
                assert_eq!(kind(direction, Some(128), said), FaultKind::Lasting, "{said}");
            }
        }
        assert_eq!(kind(Direction::Read, Some(128), &unread("")), PASSING);
        assert_eq!(kind(Direction::Push, Some(128), &unread("")), FaultKind::Unknown);
    }
}
