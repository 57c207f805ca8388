//! Puts each task after those that it refers to, and otherwise keeps the order of the file.

use super::ARGUMENTS_TASK;
use super::file::Task;

/// The last task of the result is the file's last one that no other refers to.
pub(super) fn sorted<'a>(tasks: &[&'a Task]) -> Result<Vec<&'a Task>, String> {
    let mut walk = Walk { tasks, path: Vec::new(), done: Vec::new() };
    tasks.iter().try_for_each(|task| walk.visit(task))?;
    Ok(walk.done)
}

struct Walk<'a, 'list> {
    tasks: &'list [&'a Task],
    path: Vec<&'a str>,
    done: Vec<&'a Task>,
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, task: &'a Task) -> Result<(), String> {
        if self.done.iter().any(|done| done.id == task.id) {
            return Ok(());
        }
        if let Some(start) = self.path.iter().position(|id| *id == task.id) {
            let cycle = self.path[start..].join(" -> ");
            return Err(format!("its tasks form a cycle: {cycle} -> {}", task.id));
        }
        self.path.push(&task.id);
        for id in task.references().filter(|id| *id != ARGUMENTS_TASK) {
            let needed = self.tasks.iter().find(|needed| needed.id == id);
            self.visit(needed.ok_or_else(|| {
                format!("task `{}` refers to `{id}`, which is no task", task.id)
            })?)?;
        }
        self.path.pop();
        self.done.push(task);
        Ok(())
    }
}
