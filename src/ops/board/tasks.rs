//! Handing out work: pushing tasks, seeing how they went, and dropping the finished ones.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{PAYLOAD, checked_name, queue_name};
use crate::{
    base::{
        Error, Result, limits,
        page::{Cut, Page},
        text,
    },
    context::{Call, Operation, Reply},
    coord::{
        activity, tasks,
        tasks::{Payloads, Task, TaskId, TaskStatus},
    },
    store::args,
};

const DEFAULT_ATTEMPTS: i64 = 5;

pub struct Push {
    pub name: String,
    pub input: Option<String>,
    pub queue: Option<String>,
    /// Higher goes first.
    pub priority: i64,
    pub max_attempts: Option<i64>,
}

/// What became of one task.
#[derive(Serialize, JsonSchema)]
pub struct TaskChanged {
    pub task: Task,
}

impl Operation for Push {
    type Reply = TaskChanged;

    fn run(&mut self, call: &mut Call) -> Result<TaskChanged> {
        let name = checked_name("task name", &self.name)?;
        let queue = queue_name(self.queue.as_deref())?;
        if let Some(input) = &self.input {
            limits::check_text("input", input, PAYLOAD)?;
        }
        let attempts = self.max_attempts.unwrap_or(DEFAULT_ATTEMPTS);
        if attempts < 1 {
            return Err(Error::invalid(
                format!("a task with {attempts} attempts would never run"),
                "Allow it 1 or more.",
            ));
        }
        let me = &call.agent.name;
        call.project.store()?.write(|tx| {
            let sql =
                "INSERT INTO tasks (queue, name, priority, status, attempts, max_attempts, pushed_by, pushed_at, input)
                       VALUES (?1, ?2, ?3, 'pending', 0, ?4, ?5, ?6, ?7) RETURNING id";
            let id: TaskId = tx.one(sql, args![queue, name, self.priority, attempts, me, tx.now, self.input])?;
            activity::log(tx, me, "pushed", &format!("pushed {id} {} to {queue}", text::quote(name)))?;
            Ok(TaskChanged { task: tasks::get(tx, Payloads::Previews, id)? })
        })
    }
}

impl Reply for TaskChanged {}

impl fmt::Display for TaskChanged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.task)
    }
}

pub struct ListTasks {
    /// Only this one, with its payloads whole.
    pub id: Option<TaskId>,
    /// All queues without one.
    pub queue: Option<String>,
    pub status: Option<TaskStatus>,
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Tasks {
    /// Oldest first.
    pub tasks: Vec<Task>,
    #[serde(flatten)]
    pub cut: Cut,
    #[serde(skip)]
    is_whole: bool,
}

impl Operation for ListTasks {
    type Reply = Tasks;

    fn run(&mut self, call: &mut Call) -> Result<Tasks> {
        let queue = self.queue.as_deref().map(|queue| checked_name("queue name", queue)).transpose()?;
        let limit = self.page.limit()?;
        let after = self.page.position()?.unwrap_or(0);
        let mut tasks = call.with_leases(|tx| {
            tasks::settle(tx)?;
            let rest = "id > ?1 AND queue = COALESCE(?2, queue) AND status = COALESCE(?3, status) ORDER BY id LIMIT ?4";
            match self.id {
                Some(id) => Ok(vec![tasks::get(tx, Payloads::Whole, id)?]),
                None => tasks::select(tx, Payloads::Previews, rest, args![after, queue, self.status, limit + 1]),
            }
        })?;
        let cut = Cut::at((tasks.len() > limit).then(|| tasks[limit - 1].id.0));
        tasks.truncate(limit);
        Ok(Tasks { tasks, cut, is_whole: self.id.is_some() })
    }
}

impl Reply for Tasks {}

impl fmt::Display for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tasks.is_empty() {
            writeln!(f, "There are no such tasks.")?;
        }
        for task in &self.tasks {
            writeln!(f, "{task}")?;
            for (label, payload) in task.payloads() {
                writeln!(f, "  {label}: {}", if self.is_whole { payload.clone() } else { text::one_line(payload) })?;
            }
            if task.cut {
                writeln!(f, "  Cut short. For all of it: `tagout task list {}` (MCP: list_tasks with id).", task.id)?;
            }
        }
        self.cut.fmt(f)
    }
}

/// Deletes the tasks that have completed or failed.
pub struct PruneTasks {
    pub queue: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct TasksPruned {
    pub deleted: usize,
}

impl Operation for PruneTasks {
    type Reply = TasksPruned;

    fn run(&mut self, call: &mut Call) -> Result<TasksPruned> {
        let queue = self.queue.as_deref().map(|queue| checked_name("queue name", queue)).transpose()?;
        let sql = "DELETE FROM tasks WHERE status IN ('completed', 'failed') AND queue = COALESCE(?1, queue)";
        let deleted = call.with_leases(|tx| tasks::settle(tx).and_then(|_| tx.execute(sql, args![queue])))?;
        Ok(TasksPruned { deleted: deleted as usize })
    }
}

impl Reply for TasksPruned {}

impl fmt::Display for TasksPruned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Deleted {}.", text::count(self.deleted, "finished task"))
    }
}
