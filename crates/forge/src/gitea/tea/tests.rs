//! The layout of each output, and tea's own words, are those of tea 0.12.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use git_gate_core::FaultKind;

use super::*;
use crate::ForgeKind;

fn kind(code: i32, stdout: &str, stderr: &str) -> FaultKind {
    let (host, owner, name) = ("gitea.test".into(), "op".into(), "widgets".into());
    let location = ForgeRepo { kind: ForgeKind::Gitea, host, port: None, owner, name, login: None };
    let status = ExitStatus::from_raw(code << 8);
    let output = Output { status, stdout: stdout.into(), stderr: stderr.into() };
    Tea { location }.judge(output).err().unwrap().refusal.kind
}

#[test]
fn a_busy_or_absent_gitea_passes_and_a_refusal_lasts() {
    let head = |status| format!("HTTP/1.1 {status} X\nContent-Type: application/json\n\n");
    let request =
        |why| format!("Error: request failed: Get \"http://127.0.0.1:1/api/v1/a\": {why}\n");
    for (code, stdout, stderr) in [
        (0, "<html>Bad</html>", head(502)),
        (0, r#"{"message":"Please try again later"}"#, head(405)),
        (1, r#"{"a":"#, head(200) + "Error: failed to read response: unexpected EOF\n"),
        (1, "", request("EOF")),
        (1, "", request("dial tcp 127.0.0.1:1: connect: connection refused")),
    ] {
        assert_eq!(kind(code, stdout, &stderr), FaultKind::Passing(None), "{stderr}");
    }
    for status in [401, 404, 405, 409, 422] {
        assert_eq!(kind(0, r#"{"message":"head out of date"}"#, &head(status)), FaultKind::Lasting);
    }
}
