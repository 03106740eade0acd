//! Handing out work: pushing tasks, seeing how they went, and dropping the finished ones.

use std::{collections::BTreeSet, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PAYLOAD, aftermath, checked_name, queue_name};
use crate::{
    base::{
        Code, Error, Reader, Result, limits,
        page::{Cut, Page},
        text,
    },
    context::{
        Call, Operation, Reply,
        argument::{AnyPayload, Optional, Seconds},
    },
    coord::{
        Activity, activity, tasks,
        tasks::{Payloads, Task, TaskId, TaskStatus},
    },
    store::{Tx, args, has_words},
};

const DEFAULT_ATTEMPTS: i64 = 5;
const MOST_NEEDS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct Push {
    /// What is to be done
    pub name: String,
    /// What the worker needs
    #[serde(default, with = "AnyPayload")]
    pub input: Option<String>,
    /// Default "default"
    #[serde(default, with = "Optional")]
    pub queue: Option<String>,
    /// Higher first
    #[serde(default)]
    pub priority: i64,
    /// Default 5
    pub max_attempts: Option<i64>,
    /// Ids of tasks that must complete first
    #[serde(default)]
    pub after: Vec<TaskId>,
    /// Not before this long
    #[serde(default, rename = "delay_seconds", with = "Seconds")]
    pub delay: Option<Duration>,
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
        let after: BTreeSet<TaskId> = self.after.iter().copied().collect();
        if after.len() > MOST_NEEDS {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("a task can run after {MOST_NEEDS} others at most"),
                "Gather them in steps, with a task for each.",
            ));
        }
        let me = &call.agent.name;
        let reads = |tx: &Tx| {
            tx.expect_insert("tasks");
            Ok(())
        };
        call.project.store()?.write_expecting(&reads, |tx| {
            for &needed in &after {
                tasks::get(tx, Payloads::Previews, needed)?;
            }
            let not_before = self.delay.map(|delay| tx.now + delay);
            let columns =
                "queue, name, priority, status, attempts, max_attempts, pushed_by, pushed_at, input, not_before";
            let values =
                args![queue, name, self.priority, "pending", 0_i64, attempts, me, tx.now, self.input, not_before];
            let id: TaskId = tx.insert_numbered("tasks", columns, values)?;
            for needed in &after {
                tx.execute("INSERT INTO task_needs (task, needs) VALUES (?1, ?2)", args![id, needed])?;
            }
            if !after.is_empty() {
                tasks::judge_needs(tx, id)?;
            }
            activity::log(tx, me, Activity::Pushed, &format!("pushed {id} {} to {queue}", text::quote(name)))?;
            Ok(TaskChanged { task: tasks::get(tx, Payloads::Previews, id)? })
        })
    }
}

impl Reply for TaskChanged {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.task)?;
        if let (TaskStatus::Blocked, Some(why)) = (self.task.status, &self.task.error) {
            writeln!(f, "It will not run: {why}.")?;
        }
        if !self.task.left_behind.is_empty() {
            writeln!(f, "{}", self.task.leftovers(Reader::of(f)))?;
        }
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ListTasks {
    /// Default all
    #[serde(default, with = "Optional")]
    pub queue: Option<String>,
    /// Only these
    pub status: Option<TaskStatus>,
    /// Such as task-3
    #[serde(default, with = "Optional")]
    pub id: Option<TaskId>,
    /// Words in its name, queue or worker
    #[serde(default, rename = "grep")]
    pub search: String,
    #[serde(flatten)]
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
        aftermath::settle(call)?;
        aftermath::look_again(call)?;
        let mut tasks = call.project.store()?.read(|tx| {
            let mut args = args![after, queue, self.status, limit + 1].to_vec();
let has_words = has_words(&["name", "queue", "worker", "status", "'task-' || id"], &self.search, &mut args);
let rest = format!("id > ?1 AND queue = COALESCE(?2, queue) AND status = COALESCE(?3, status) AND {has_words} ORDER BY id LIMIT ?4");
            match self.id {
                Some(id) => Ok(vec![tasks::get(tx, Payloads::Whole, id)?]),
                None => tasks::select(tx, Payloads::Previews, &rest, &args),
            }
        })?;
        let cut = Cut::at((tasks.len() > limit).then(|| tasks[limit - 1].id.0));
        tasks.truncate(limit);
        Ok(Tasks { tasks, cut, is_whole: self.id.is_some() })
    }
}

impl Reply for Tasks {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tasks.is_empty() {
            writeln!(f, "There are no such tasks.")?;
        }
        for task in &self.tasks {
            writeln!(f, "{task}")?;
            for (label, payload) in task.payloads() {
                writeln!(f, "  {label}: {}", if self.is_whole { payload.clone() } else { text::one_line(payload) })?;
            }
            if !task.left_behind.is_empty() {
                writeln!(f, "  left uncommitted: {}", text::list(&task.left_behind))?;
            }
            if task.cut {
                let tool = Reader::of(f).tool("list_tasks with id");
                writeln!(f, "  Cut short. For all of it: `tagout task list {}`{tool}.", task.id)?;
            }
        }
        self.cut.show(f)
    }
}

/// Deletes the tasks that are over, except those that block another.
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
        aftermath::settle(call)?;
        let sql = "DELETE FROM tasks WHERE queue = COALESCE(?1, queue) AND (status = 'completed'
            OR status IN ('failed', 'cancelled') AND NOT EXISTS (
                SELECT 1 FROM task_needs JOIN tasks AS later ON later.id = task WHERE needs = tasks.id AND later.status <> 'completed'))";
        // Each round frees the tasks that the last one's ran after.
        let prune = |tx: &Tx| {
            let mut deleted = 0;
            loop {
                match tx.count_changes(sql, args![queue])? {
                    0 => return Ok(deleted),
                    more => deleted += more,
                }
            }
        };
        let deleted = call.project.store()?.write(prune)?;
        Ok(TasksPruned { deleted: deleted as usize })
    }
}

impl Reply for TasksPruned {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Deleted {}.", text::count(self.deleted, "finished task"))
    }
}
