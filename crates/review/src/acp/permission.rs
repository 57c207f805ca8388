//! Answers an agent that asks whether it may use a tool.

use std::path::Path;

use git_gate_acp::schema::{
    PermissionOption, PermissionOptionKind as Kind, RequestPermissionOutcome,
    SelectedPermissionOutcome, ToolCall, ToolCallContent, ToolKind,
};

use crate::agent::Rights;

/// An implementer may do all that the sandbox lets it. Others may read in the worktree.
pub(super) fn is_allowed(rights: Rights, call: &ToolCall, worktree: &Path) -> bool {
    let is_inside =
        |path: &Path| match (worktree.join(path).canonicalize(), worktree.canonicalize()) {
            (Ok(path), Ok(top)) => path.starts_with(top),
            _ => false,
        };
    rights == Rights::Edit
        || (matches!(call.kind, ToolKind::Read | ToolKind::Search | ToolKind::Think)
            && call.locations.iter().all(|it| is_inside(&it.path))
            && !call.content.iter().any(|it| matches!(it, ToolCallContent::Diff(_))))
}

/// An agent may save an "always" in the user's settings, so that is chosen only for lack of a "once".
pub(super) fn choose(
    options: &[PermissionOption],
    allow: bool,
    rights: Rights,
) -> RequestPermissionOutcome {
    let wanted: &[Kind] = match (allow, rights) {
        (true, Rights::Edit) => &[Kind::AllowOnce, Kind::AllowAlways],
        (true, Rights::Read) => &[Kind::AllowOnce, Kind::RejectOnce],
        (false, _) => &[Kind::RejectOnce, Kind::RejectAlways],
    };
    let chosen = wanted.iter().find_map(|kind| options.iter().find(|it| it.kind == *kind));
    chosen.map_or(RequestPermissionOutcome::Cancelled, |it| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(it.option_id.clone()))
    })
}
