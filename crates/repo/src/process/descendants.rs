//! Finds the processes that a child started. It asks `ps`, since macOS has no /proc.

use std::collections::BTreeSet;

use rustix::process::Pid;

use super::Command;

/// This process and all below it.
pub(super) fn processes_from(root: Pid) -> Vec<Pid> {
    let found = below(&[root]).into_iter().filter_map(|[pid, _, _]| Pid::from_raw(pid));
    [root].into_iter().chain(found).collect()
}

/// The groups of these leaders and of all below them. Agents give each command a group of its own.
pub(super) fn groups_from(leaders: &[Pid]) -> Vec<Pid> {
    let found = below(leaders).into_iter().map(|[_, _, group]| group);
    let groups: BTreeSet<_> = leaders.iter().map(|pid| pid.as_raw_pid()).chain(found).collect();
    groups.into_iter().filter_map(Pid::from_raw).collect()
}

/// The id, parent and group of each process below these. Empty without `ps`.
fn below(roots: &[Pid]) -> Vec<[i32; 3]> {
    let ps = Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]);
    let started = ps.spawn(|child| child.stdout_capture().stderr_null()).ok();
    let table = started.and_then(|ps| ps.into_output().ok()).map(|output| output.stdout);
    let table = String::from_utf8_lossy(table.as_deref().unwrap_or_default());
    let numbers: Vec<i32> = table.split_whitespace().map_while(|it| it.parse().ok()).collect();

    let (mut rows, mut found) = (numbers.as_chunks().0.to_vec(), Vec::new());
    let mut parents: Vec<_> = roots.iter().map(|pid| pid.as_raw_pid()).collect();
    while let Some(parent) = parents.pop() {
        for child in rows.extract_if(.., |[_, of, _]| *of == parent) {
            parents.push(child[0]);
            found.push(child);
        }
    }
    found
}
