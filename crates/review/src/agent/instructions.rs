//! The project's instructions for an implementer, such as CLAUDE.md.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use git_gate_core::Result;
use git_gate_core::id::CommitId;
use git_gate_repo::git::Git;

use crate::AgentJob;

/// These files as the merge base has them, as sections of a prompt. The change's own versions
/// are not used: an import or a link in them would make the agent read any file.
pub(crate) fn base_instructions(job: AgentJob<'_>, paths: &[&str]) -> Result<String> {
    let mut given: Vec<_> = job.material.rules_docs.iter().map(|(_, text)| text.clone()).collect();
    let mut sections = String::new();
    for path in paths {
        let found = through_links(job, job.merge_base, Path::new(path))?;
        let Some(text) = found.strip_prefix(b"blob\n").map(|it| it.to_str_lossy()) else {
            continue;
        };
        if !given.iter().any(|other| other.trim() == text.trim()) {
            sections += &format!("\n# The project's instructions for agents: {path}\n\n{text}");
            given.push(text.into_owned());
        }
    }
    Ok(sections)
}

/// The type of what the path leads to in that commit, and on the next line its contents.
pub(super) fn through_links(job: AgentJob<'_>, commit: &CommitId, path: &Path) -> Result<Vec<u8>> {
    let asked = [commit.as_str().as_bytes(), b":", path.as_os_str().as_bytes(), b"\n"].concat();
    Git::at(job.worktree)
        .with(|git| git.stdin_bytes(asked))
        .args(["cat-file", "--batch=%(objecttype)", "--follow-symlinks"])
        .bytes()
}
