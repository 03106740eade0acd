//! What a task is, and the table of them. A worker's hold on one is an ordinary lease.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Lease, LeaseTx, Target, leases};
use crate::{
    base::{
        AgentName, Code, Error, Result, Time,
        id::numbered_id,
        text,
        text::{PREVIEW, preview},
    },
    store::{Tx, Value, args, stored_as, table},
};

numbered_id!(TaskId, "task");
stored_as!(TaskId, Int, |id| id.0, |n| Some(TaskId(n)));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    Claimed,
    Completed,
    Failed,
}

impl TaskStatus {
    fn word(self) -> &'static str {
        match self {
            TaskStatus::Pending => "pending",
            TaskStatus::Claimed => "claimed",
            TaskStatus::Completed => "completed",
            TaskStatus::Failed => "failed",
        }
    }
}

stored_as!(TaskStatus, Text, |status| status.word().to_owned(), |word: String| {
    [TaskStatus::Pending, TaskStatus::Claimed, TaskStatus::Completed, TaskStatus::Failed]
        .into_iter()
        .find(|status| status.word() == word)
});

#[derive(Serialize, JsonSchema)]
pub struct Task {
    pub id: TaskId,
    pub queue: String,
    pub name: String,
    pub priority: i64,
    pub status: TaskStatus,
    /// How many times it has been claimed.
    pub attempts: i64,
    pub max_attempts: i64,
    pub pushed_by: AgentName,
    pub pushed_at: Time,
    /// Of the latest attempt.
    pub worker: Option<AgentName>,
    pub finished_at: Option<Time>,
    pub error: Option<String>,
    pub result: Option<String>,
    pub input: Option<String>,
    /// The input, result or error is only the start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

table!(Task in "tasks" {
    id, queue, name, priority, status, attempts, max_attempts, pushed_by, pushed_at, worker, finished_at, error,
    result, input,
} unstored { cut: false });

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payloads {
    Whole,
    Previews,
}

/// `rest` is the statement from its condition on.
pub fn select(tx: &Tx, payloads: Payloads, rest: &str, args: &[Value]) -> Result<Vec<Task>> {
    if payloads == Payloads::Whole {
        return tx.select(rest, args);
    }
    // One character more than is shown tells whether there is more.
    let mut tasks: Vec<Task> = tx.select_shortened(&["error", "result", "input"], PREVIEW + 1, rest, args)?;
    for task in &mut tasks {
        for payload in [&mut task.error, &mut task.result, &mut task.input].into_iter().flatten() {
            task.cut |= preview(payload);
        }
    }
    Ok(tasks)
}

pub fn get(tx: &Tx, payloads: Payloads, id: TaskId) -> Result<Task> {
    select(tx, payloads, "id = ?1", args![id])?.pop().ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format!("there is no {id}"),
            "See the tasks with `tagout task list` (MCP: list_tasks).",
        )
    })
}

/// Puts back the tasks whose lease has ended, however it did. Returns the leases on the others.
pub fn settle(tx: &LeaseTx) -> Result<Vec<Lease>> {
    let mut leases = tx.end_dead_and_select(leases::named)?;
    leases.retain(|lease| matches!(lease.target, Target::Task(_)));
    let dropped = "status = 'claimed' AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.id = tasks.lease)";
    let why = "its worker's lease ended before it was completed";
    let give_up = format!(
        "UPDATE tasks SET status = 'failed', error = ?1, finished_at = ?2 WHERE {dropped} AND attempts >= max_attempts"
    );
    tx.execute(&give_up, args![why, tx.now])?;
    tx.execute(&format!("UPDATE tasks SET status = 'pending', error = ?1 WHERE {dropped}"), args![why])?;
    Ok(leases)
}

/// `task-3 "lint" in default: claimed by alice, attempt 1 of 5`
impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} in {}: {}", self.id, text::quote(&self.name), self.queue, self.status.word())?;
        if self.status != TaskStatus::Pending
            && let Some(worker) = &self.worker
        {
            write!(f, " by {worker}")?;
        }
        if self.attempts > 0 {
            let when = if self.status == TaskStatus::Pending { " after" } else { "," };
            write!(f, "{when} attempt {} of {}", self.attempts, self.max_attempts)?;
        }
        if self.priority == 0 { Ok(()) } else { write!(f, ", priority {}", self.priority) }
    }
}

impl Task {
    pub fn payloads(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let all = [("input", &self.input), ("result", &self.result), ("error", &self.error)];
        all.into_iter().filter_map(|(label, payload)| Some((label, payload.as_ref()?)))
    }
}
