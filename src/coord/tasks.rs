//! What a task is, and the table of them. A worker's hold on one is an ordinary lease.

use std::{collections::HashMap, fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Lease, LeaseTx, Target, leases};
use crate::{
    base::{
        AgentName, Code, Error, Reader, Result, Time, Wording,
        id::numbered_id,
        text,
        text::{PREVIEW, preview},
    },
    coord::{Agent, agents},
    store::{Tx, Value, args, stored_as, table},
};

/// What idle workers wait on. No agent has this name.
pub const TOPIC: &str = "the tasks";

numbered_id!(TaskId, "task");
stored_as!(TaskId, Int, |id| id.0, |n| Some(TaskId(n)));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    Claimed,
    Completed,
    Failed,
    Cancelled,
    // A task that it runs after has failed or was cancelled.
    Blocked,
}

impl TaskStatus {
    fn word(self) -> &'static str {
        match self {
            TaskStatus::Pending => "pending",
            TaskStatus::Claimed => "claimed",
            TaskStatus::Completed => "completed",
            TaskStatus::Failed => "failed",
            TaskStatus::Cancelled => "cancelled",
            TaskStatus::Blocked => "blocked",
        }
    }
}

stored_as!(TaskStatus, Text, |status| status.word().to_owned(), |word: String| {
    <TaskStatus as clap::ValueEnum>::value_variants().iter().copied().find(|status| status.word() == word)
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
    /// The tasks that have to complete first, or had to.
    pub after: Vec<TaskId>,
    /// It is not handed out before this.
    pub not_before: Option<Time>,
    /// The files in which its failed attempts left uncommitted lines.
    pub left_behind: Vec<String>,
    /// Those of them with lines that may as well be hand edits.
    pub left_uncertain: Vec<String>,
    /// The turns of those attempts.
    pub left_by: Vec<String>,
    pub error: Option<String>,
    pub result: Option<String>,
    pub input: Option<String>,
    /// The input, result or error is only the start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
}

table!(Task in "tasks" {
    id, queue, name, priority, status, attempts, max_attempts, pushed_by, pushed_at, worker, finished_at, not_before, left_behind, left_uncertain, left_by, error, result, input, } unstored { cut: false, after: Vec::new() });

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payloads {
    Whole,
    Previews,
}

/// `rest` is the statement from its condition on.
pub fn select(tx: &Tx, payloads: Payloads, rest: &str, args: &[Value]) -> Result<Vec<Task>> {
    let mut tasks: Vec<Task> = match payloads {
        Payloads::Whole => tx.select(rest, args)?,
        // One character more than is shown tells whether there is more.
        Payloads::Previews => tx.select_shortened(&["error", "result", "input"], PREVIEW + 1, rest, args)?,
    };
    let ids = || tasks.iter().map(|task| task.id);
    let mut needs: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
    if let Some((first, last)) = ids().min().zip(ids().max()) {
        for (task, needed) in needs_between(tx, first, last)? {
            needs.entry(task).or_default().push(needed);
        }
    }
    for task in &mut tasks {
        task.after = needs.remove(&task.id).unwrap_or_default();
        task.not_before = task.not_before.filter(|at| *at > tx.now);
        if payloads == Payloads::Previews {
            for payload in [&mut task.error, &mut task.result, &mut task.input].into_iter().flatten() {
                task.cut |= preview(payload);
            }
        }
    }
    Ok(tasks)
}

fn needs_between(tx: &Tx, first: TaskId, last: TaskId) -> Result<Vec<(TaskId, TaskId)>> {
    let sql = "SELECT task, needs FROM task_needs WHERE task >= ?1 AND task <= ?2 ORDER BY needs";
    tx.pairs(sql, args![first, last])
}

/// Who pushed the task, if it is still being worked on.
pub fn waiting_pusher(tx: &Tx, id: TaskId) -> Result<Option<AgentName>> {
    tx.value("SELECT pushed_by FROM tasks WHERE id = ?1 AND status = 'claimed'", args![id])
}

/// The reads of [`get`].
pub fn expect_to_get(tx: &Tx, payloads: Payloads, id: TaskId) -> Result<()> {
    select(tx, payloads, "id = ?1", args![id])?;
    needs_between(tx, id, id).map(drop)
}

pub fn get(tx: &Tx, payloads: Payloads, id: TaskId) -> Result<Task> {
    select(tx, payloads, "id = ?1", args![id])?.pop().ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format!("there is no {id}"),
            Wording::with_tool("See the tasks with `tagout task list`", "list_tasks"),
        )
    })
}

const DROPPED: &str = "status = 'claimed' AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.id = tasks.lease)";

/// The reads of [`settle`].
pub fn expect_to_settle(tx: &Tx) -> Result<()> {
    leases::named(tx)?;
    select(tx, Payloads::Previews, DROPPED, &[]).map(drop)
}

/// Puts back the tasks whose lease has ended, however it did. Returns the leases on the others.
pub fn settle(tx: &LeaseTx) -> Result<Vec<Lease>> {
    let mut leases = tx.end_dead_and_select(leases::named)?;
    leases.retain(|lease| matches!(lease.target, Target::Task(_)));
    for task in select(tx, Payloads::Previews, DROPPED, &[])? {
        let has_died = task.worker.as_ref().map(|worker| agents::is_live(tx, worker)).transpose()? == Some(false);
        let why = if has_died {
            "its worker ended before it was completed"
        } else {
            "its worker's lease ended before it was completed"
        };
        // The task is not at fault, so it does not have to wait.
        end_attempt(tx, &task, Some(why), Some(Duration::ZERO))?;
    }
    Ok(leases)
}

/// How long a task waits after a worker gave up on it: 1 s, doubling with each attempt.
pub fn back_off(attempts: i64) -> Duration {
    const LONGEST: Duration = Duration::from_secs(20);
    Duration::from_secs(1 << (attempts.clamp(1, 6) - 1)).min(LONGEST)
}

/// An attempt has gone wrong. With `again_after` the task goes back to its queue, if it has attempts left.
pub fn end_attempt(tx: &Tx, task: &Task, error: Option<&str>, again_after: Option<Duration>) -> Result<()> {
    let again_after = again_after.filter(|_| task.attempts < task.max_attempts);
    let status = if again_after.is_some() { TaskStatus::Pending } else { TaskStatus::Failed };
    let worker = task.worker.as_ref().map(|worker| format!(" with {worker}")).unwrap_or_default();
    let why = error.map(|error| format!(": {}", text::quote(&text::shorten(error, 500)))).unwrap_or_default();
    let mut news = format!(
        "{} {} failed{worker} in attempt {} of {}{why}.",
        task.id,
        text::quote(&task.name),
        task.attempts,
        task.max_attempts
    );
    let sql = "UPDATE tasks SET status = ?2, error = ?3, finished_at = ?4, not_before = ?5 WHERE id = ?1";
    tx.execute(
        sql,
        args![task.id, status, error, again_after.is_none().then_some(tx.now), again_after.map(|wait| tx.now + wait)],
    )?;
    if again_after.is_some() {
        news += if requeue(tx, task.id)? { " It is back in its queue." } else { " It is blocked." };
    } else {
        let blocked = block_dependents(tx, task.id)?;
        if !blocked.is_empty() {
            news += &format!(" That blocks {}.", text::list(blocked));
        }
    }
    tx.wake(TOPIC);
    tx.execute("UPDATE tasks SET news = ?2 WHERE id = ?1", args![task.id, news])
}

/// Makes a task pending and keeps its error, unless one that it needs has failed meanwhile. Returns whether it is pending.
pub fn requeue(tx: &Tx, id: TaskId) -> Result<bool> {
    let error: Option<String> = tx.one("SELECT error FROM tasks WHERE id = ?1", args![id])?;
    if judge_needs(tx, id)? == TaskStatus::Blocked {
        return block_dependents(tx, id).map(|_| false);
    }
    tx.execute("UPDATE tasks SET error = ?2 WHERE id = ?1", args![id, error])?;
    unblock_dependents(tx, id).map(|()| true)
}

fn dependents(tx: &Tx, id: TaskId, status: TaskStatus) -> Result<Vec<TaskId>> {
    tx.column(
        "SELECT id FROM task_needs JOIN tasks ON id = task WHERE needs = ?1 AND status = ?2 ORDER BY id",
        args![id, status],
    )
}

/// Blocks a task that has not run if one that it needs cannot complete, and lets it wait again if all can.
/// Returns its status.
pub fn judge_needs(tx: &Tx, id: TaskId) -> Result<TaskStatus> {
    let sql = "SELECT id, status FROM task_needs JOIN tasks ON id = needs
        WHERE task = ?1 AND status IN ('failed', 'cancelled', 'blocked') ORDER BY id LIMIT 1";
    let obstacle: Option<(TaskId, TaskStatus)> = tx.first(sql, args![id], |row| Ok((row.take()?, row.take()?)))?;
    let why = obstacle.map(|(needed, status)| {
        let state = match status {
            TaskStatus::Failed => "has failed",
            TaskStatus::Cancelled => "was cancelled",
            _ => "is blocked",
        };
        format!("it runs after {needed}, which {state}")
    });
    tx.wake(TOPIC);
    let status = if why.is_some() { TaskStatus::Blocked } else { TaskStatus::Pending };
    tx.execute("UPDATE tasks SET status = ?2, error = ?3 WHERE id = ?1", args![id, status, why])?;
    Ok(status)
}

/// Returns all that now wait in vain for this task, directly or not.
pub fn block_dependents(tx: &Tx, id: TaskId) -> Result<Vec<TaskId>> {
    let (mut blocked, mut next) = (Vec::new(), vec![id]);
    while let Some(id) = next.pop() {
        for dependent in dependents(tx, id, TaskStatus::Pending)? {
            judge_needs(tx, dependent)?;
            blocked.push(dependent);
            next.push(dependent);
        }
    }
    blocked.sort();
    Ok(blocked)
}

fn unblock_dependents(tx: &Tx, id: TaskId) -> Result<()> {
    let mut next = vec![id];
    while let Some(id) = next.pop() {
        for dependent in dependents(tx, id, TaskStatus::Blocked)? {
            if judge_needs(tx, dependent)? == TaskStatus::Pending {
                next.push(dependent);
            }
        }
    }
    Ok(())
}

/// A worker that calls tagout at all is still at work, and so is one whose sub-agent does.
/// It reads nothing, so that on PostgreSQL it goes out with the commit. Nobody queues for a task's lease,
/// so the maximum hold does not apply.
pub fn renew_for(tx: &LeaseTx, agent: &Agent) -> Result<()> {
    const OF_A_TASK: &str = "agent = ?1 AND id IN (SELECT lease FROM tasks WHERE status = 'claimed')";
    if !agent.is_worker && agent.ancestors.is_empty() {
        return Ok(());
    }
    for name in agent.lineage() {
        let sql = format!("UPDATE leases SET touched_at = ?2, expires_at = ttl + ?2 WHERE {OF_A_TASK}");
        tx.execute(&sql, args![name, tx.now])?;
    }
    if agent.is_worker {
        let sql = format!(
            "UPDATE agents SET is_worker = 0 WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM leases WHERE {OF_A_TASK})"
        );
        tx.execute(&sql, args![agent.name])?;
        tx.wake_watchers();
    }
    Ok(())
}

/// `task-3 "lint" in default: claimed by alice, attempt 1 of 5`
impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} in {}: {}", self.id, text::quote(&self.name), self.queue, self.status.word())?;
        if matches!(self.status, TaskStatus::Claimed | TaskStatus::Completed | TaskStatus::Failed)
            && let Some(worker) = &self.worker
        {
            write!(f, " by {worker}")?;
        }
        if self.attempts > 0 {
            let when = if self.status == TaskStatus::Pending { " after" } else { "," };
            write!(f, "{when} attempt {} of {}", self.attempts, self.max_attempts)?;
        }
        if matches!(self.status, TaskStatus::Pending | TaskStatus::Blocked) && !self.after.is_empty() {
            write!(f, ", runs after {}", text::list(&self.after))?;
        }
        if let Some(at) = self.not_before.filter(|_| self.status == TaskStatus::Pending) {
            write!(f, ", not before {}", at.shown())?;
        }
        if self.priority == 0 { Ok(()) } else { write!(f, ", priority {}", self.priority) }
    }
}

impl Task {
    /// What failed attempts have left in the files, and what can be done with it. Empty if nothing.
    pub fn leftovers(&self, to: Reader) -> String {
        let Some(latest) = self.left_by.last() else { return String::new() };
        let reverts = text::list(self.left_by.iter().map(|turn| format!("`tagout revert --turn {turn}`")));
        let mut text = format!(
            "Unfinished work on {} is left uncommitted in {}, and stays out of other tasks' commits. To take it out: {reverts}{}.",
            self.id,
            text::list(&self.left_behind),
            to.tool("revert_agent")
        );
        if !self.left_uncertain.is_empty() {
            text += &format!(
                " The changes in {} may as well be the user's own, so that leaves them. Look at `tagout diff --turn {latest} --include-uncertain` before you add that option.",
                text::list(&self.left_uncertain)
            );
        }
        text
    }

    pub fn payloads(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let all = [("input", &self.input), ("result", &self.result), ("error", &self.error)];
        all.into_iter().filter_map(|(label, payload)| Some((label, payload.as_ref()?)))
    }
}

pub fn latest_failed(tx: &Tx) -> Result<Vec<Task>> {
    select(tx, Payloads::Previews, "status = 'failed' ORDER BY id DESC LIMIT 1000", &[])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_back_off_doubles_from_one_second_to_twenty() {
        assert_eq!(
            [1, 2, 3, 4, 5, 6, 1000].map(|attempts| super::back_off(attempts).as_secs()),
            [1, 2, 4, 8, 16, 20, 20]
        );
    }
}
