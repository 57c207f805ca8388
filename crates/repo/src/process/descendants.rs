//! Finds the processes that a child started in groups of their own, as agents do with commands.

use std::collections::BTreeSet;

use rustix::process::Pid;

use super::Command;

/// The groups of these running processes and of all below them. Without `ps`, only their own.
pub(super) fn groups_from(leaders: &[Pid]) -> Vec<Pid> {
    let ps = Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]);
    let started = ps.spawn(|child| child.stdout_capture().stderr_null()).ok();
    let table = started.and_then(|ps| ps.into_output().ok()).map(|output| output.stdout);
    let table = String::from_utf8_lossy(table.as_deref().unwrap_or_default());
    let numbers: Vec<i32> = table.split_whitespace().map_while(|it| it.parse().ok()).collect();
    let (rows, _) = numbers.as_chunks();

    let mut groups: BTreeSet<_> = leaders.iter().map(|pid| pid.as_raw_pid()).collect();
    let (mut parents, mut seen) = (Vec::from_iter(groups.clone()), BTreeSet::new());
    while let Some(parent) = parents.pop() {
        for [pid, _, group] in rows.iter().filter(|[pid, of, _]| *of == parent && seen.insert(*pid))
        {
            parents.push(*pid);
            groups.insert(*group);
        }
    }
    groups.into_iter().filter_map(Pid::from_raw).collect()
}
