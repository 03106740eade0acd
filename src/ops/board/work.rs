//! Doing the work: claiming a task, keeping its lease, and saying how it went.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{PAYLOAD, RECHECK, queue_name, tasks::TaskChanged};
use crate::{
    base::{Code, Error, LeaseId, Result, Time, limits, text, time},
    context::{Call, Operation, Reply, Wait},
    coord::{
        Agent, EndReason, Lease, LeaseRequest, LeaseTx, Outcome, PULSE, Target, activity, agents, leases, tasks,
        tasks::{Payloads, Task, TaskId, TaskStatus},
    },
    store::args,
};

const DEFAULT_LEASE: Duration = Duration::from_secs(120);

pub struct ClaimNext {
    pub queue: Option<String>,
    pub lease: Option<Duration>,
    pub wait: Duration,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskLease {
    pub lease_token: LeaseId,
    pub expires_at: Time,
    pub expires_in_seconds: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Claimed {
    pub claimed: bool,
    pub task: Option<Task>,
    #[serde(flatten)]
    pub lease: Option<TaskLease>,
    /// How many of the queue's tasks others are working on. Any of them may come back.
    pub in_progress: usize,
    #[serde(skip)]
    recheck: Duration,
}

impl TaskLease {
    fn of(lease: &Lease, now: Time) -> Self {
        let expires_in_seconds = time::whole_seconds(lease.expires_at.since(now));
        Self { lease_token: lease.id, expires_at: lease.expires_at, expires_in_seconds }
    }
}

impl Operation for ClaimNext {
    type Reply = Claimed;

    fn run(&mut self, call: &mut Call) -> Result<Claimed> {
        let queue = queue_name(self.queue.as_deref())?;
        let ttl = limits::check_ttl(self.lease.unwrap_or(DEFAULT_LEASE))?;
        call.with_leases(|tx| {
            let others = tasks::settle(tx)?;
            let in_progress =
                tx.one("SELECT COUNT(*) FROM tasks WHERE status = 'claimed' AND queue = ?1", args![queue])?;
            let sql =
                "SELECT id, name FROM tasks WHERE status = 'pending' AND queue = ?1 ORDER BY priority DESC, id LIMIT 1";
            let Some((id, name)) = tx.first(sql, args![queue], |row| Ok((row.take::<TaskId>()?, row.take()?)))? else {
                // Neither an expiry nor a worker's death sends a signal.
                let next_change = |lease: &Lease| {
                    lease.expires_at.since(tx.now).min(lease.process.as_ref().map_or(RECHECK, |_| PULSE))
                };
                let recheck =
                    others.iter().map(next_change).fold(RECHECK.min(tx.keep_present(&call.agent)?), Duration::min);
                return Ok(Claimed { claimed: false, task: None, lease: None, in_progress, recheck });
            };
            let request = LeaseRequest {
                targets: vec![Target::Task(id.0)],
                exclusive: true,
                automatic: false,
                reason: name,
                ttl,
                worktree: String::new(),
                process: call.process.clone(),
            };
            let Outcome::Granted { leases, .. } = tx.acquire(&call.agent, &request, None)? else {
                return Err(Error::internal(format!("{id} is pending, and yet held")));
            };
            let sql =
                "UPDATE tasks SET status = 'claimed', attempts = attempts + 1, worker = ?2, lease = ?3 WHERE id = ?1";
            tx.execute(sql, args![id, call.agent.name, leases[0].id])?;
            let task = tasks::get(tx, Payloads::Whole, id)?;
            let lease = TaskLease::of(&leases[0], tx.now);
            Ok(Claimed { claimed: true, task: Some(task), lease: Some(lease), in_progress, recheck: RECHECK })
        })
    }

    fn wait(&self, call: &Call, reply: &Claimed) -> Result<Option<Wait>> {
        Ok((!reply.claimed).then_some(Wait {
            store: call.project.store()?,
            timeout: self.wait,
            recheck: reply.recheck,
        }))
    }

    /// Nobody saw the task, so that was no attempt.
    fn abandon(&mut self, call: &Call, reply: &Claimed) -> Result<()> {
        let Some(TaskLease { lease_token, .. }) = reply.lease else { return Ok(()) };
        call.with_leases(|tx| {
            let sql =
                "UPDATE tasks SET status = 'pending', attempts = attempts - 1 WHERE lease = ?1 AND status = 'claimed'";
            tx.execute(sql, args![lease_token])?;
            tx.end(leases::find(tx, lease_token)?.as_slice(), &EndReason::Released)
        })
    }
}

impl Reply for Claimed {
    fn is_refusal(&self) -> bool {
        !self.claimed
    }
}

impl fmt::Display for Claimed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((task, lease)) = self.task.as_ref().zip(self.lease.as_ref()) else {
            return writeln!(
                f,
                "No task is pending in that queue, and {} in progress.",
                match self.in_progress {
                    0 => "none is".to_owned(),
                    1 => "1 is".to_owned(),
                    many => format!("{many} are"),
                }
            );
        };
        write!(f, "{task}\n{lease}")?;
        if let Some(error) = &task.error {
            writeln!(f, "The attempt before failed: {}", text::quote(error))?;
        }
        if let Some(input) = &task.input {
            writeln!(f, "Input:\n{input}")?;
        }
        Ok(())
    }
}

impl Reply for TaskLease {}

impl fmt::Display for TaskLease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let left = time::span(Duration::from_secs(self.expires_in_seconds));
        writeln!(f, "Complete, fail or renew it within {left}, with the lease token {}.", self.lease_token)
    }
}

/// The lease behind a token, with its task, if it is in force and the caller may use it.
fn held(tx: &LeaseTx, me: &Agent, token: LeaseId) -> Result<(Lease, TaskId)> {
    let Some(lease) = tasks::settle(tx)?.into_iter().find(|lease| lease.id == token) else {
        let last = tasks::select(tx, Payloads::Previews, "lease = ?1", args![token])?.pop();
        let message =
            format!("{token} is stale, and holds no task{}", last.map(|task| format!(": {task}")).unwrap_or_default());
        return Err(Error::new(
            Code::NotYours,
            message,
            "Another worker may have the task now. Leave it, and claim the next.",
        ));
    };
    if !me.acts_for(&lease.agent) && !agents::get(tx, &lease.agent)?.ancestors.contains(&me.name) {
        let message = format!("{token} is {}'s lease on {}, not yours", lease.agent, lease.target);
        return Err(Error::new(Code::NotYours, message, "Pass the token that your own claim returned."));
    }
    Ok((lease, tx.one("SELECT id FROM tasks WHERE lease = ?1", args![token])?))
}

pub struct RenewTask {
    pub token: LeaseId,
    /// It keeps its length without one.
    pub lease: Option<Duration>,
}

impl Operation for RenewTask {
    type Reply = TaskLease;

    fn run(&mut self, call: &mut Call) -> Result<TaskLease> {
        if let Some(ttl) = self.lease {
            limits::check_ttl(ttl)?;
        }
        call.with_leases(|tx| {
            let (mut lease, _) = held(tx, &call.agent, self.token)?;
            tx.renew(&mut lease, self.lease)?;
            Ok(TaskLease::of(&lease, tx.now))
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskOutcome {
    /// Completed, or failed for good if there is an error.
    Done,
    Failed,
    /// Back in its queue, unless that was its last attempt.
    Requeue,
}

pub struct Finish {
    pub token: LeaseId,
    pub outcome: TaskOutcome,
    pub result: Option<String>,
    pub error: Option<String>,
}

impl Operation for Finish {
    type Reply = TaskChanged;

    fn run(&mut self, call: &mut Call) -> Result<TaskChanged> {
        let error = self.error.as_ref().filter(|error| !error.is_empty());
        if let Some(result) = &self.result {
            limits::check_text("result", result, PAYLOAD)?;
        }
        if let Some(error) = &error {
            limits::check_text("error", error, PAYLOAD)?;
        }
        call.with_leases(|tx| {
            let (lease, id) = held(tx, &call.agent, self.token)?;
            let has_attempts = tx.exists("SELECT 1 FROM tasks WHERE id = ?1 AND attempts < max_attempts", args![id])?;
            let (status, verb) = match self.outcome {
                TaskOutcome::Done if error.is_none() => (TaskStatus::Completed, "completed"),
                TaskOutcome::Requeue if has_attempts => (TaskStatus::Pending, "requeued"),
                _ => (TaskStatus::Failed, "failed"),
            };
            let sql = "UPDATE tasks SET status = ?2, result = ?3, error = ?4, finished_at = ?5 WHERE id = ?1";
            tx.execute(sql, args![id, status, self.result, error, (status != TaskStatus::Pending).then_some(tx.now)])?;
            activity::log(tx, &call.agent.name, verb, &format!("{verb} {id}"))?;
            tx.end(&[lease], &EndReason::Released)?;
            Ok(TaskChanged { task: tasks::get(tx, Payloads::Previews, id)? })
        })
    }
}
