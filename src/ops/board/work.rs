//! Doing the work: claiming a task, keeping its lease, and saying how it went.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PAYLOAD, RECHECK, aftermath, queue_name, tasks::TaskChanged};
use crate::{
    base::{Code, Error, LeaseId, Reader, Result, Time, limits, text, time},
    context::{
        Call, Operation, Reply, Wait,
        argument::{AnyPayload, Optional, Patience, Seconds, usual_wait},
    },
    coord::{
        Activity, Agent, EndReason, Lease, LeaseRequest, LeaseTx, Outcome, Outlook, PULSE, Target, activity, agents,
        leases, tasks,
        tasks::{Payloads, Task, TaskId, TaskStatus},
    },
    credit::turns,
    ledger::TaskClaim,
    store::{Tx, args},
};

const DEFAULT_LEASE: Duration = Duration::from_secs(120);

#[derive(Deserialize, JsonSchema)]
pub struct ClaimNext {
    /// Default "default"
    #[serde(default, with = "Optional")]
    pub queue: Option<String>,
    /// Default 120
    #[serde(default, rename = "lease_seconds", with = "Seconds")]
    pub lease: Option<Duration>,
    /// Default 25
    #[serde(default = "usual_wait", rename = "wait_seconds", with = "Patience")]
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
    /// How many wait for another task, or for their time.
    pub waiting: usize,
    #[serde(skip)]
    recheck: Duration,
    /// The tasks whose pushers have yet to be told something.
    #[serde(skip)]
    with_news: Vec<TaskId>,
}

impl TaskLease {
    fn of(lease: &Lease, now: Time) -> Self {
        let expires_in_seconds = time::whole_seconds(lease.expires_at.since(now));
        Self { lease_token: lease.id, expires_at: lease.expires_at, expires_in_seconds }
    }
}

impl Operation for ClaimNext {
    type Reply = Claimed;
    const CAN_BE_TAKEN_BACK: bool = true;
    const TAKES_LEASE_LOCK: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<Claimed> {
        let queue = queue_name(self.queue.as_deref())?;
        let ttl = limits::check_ttl(self.lease.unwrap_or(DEFAULT_LEASE))?;
        let reads = |tx: &Tx| {
            tasks::expect_to_settle(tx)?;
            tx.expect_insert("leases");
            aftermath::with_news(tx)?;
            count(tx, queue, TaskStatus::Pending)?;
            count(tx, queue, TaskStatus::Claimed).map(drop)
        };
        let mut reply = call.with_leases_likely(Outlook::reading(&reads), |tx| claim(call, tx, queue, ttl))?;
        // The task is the caller's by now, and nothing after that may make it look as if it were not.
        if let Err(error) = begin_work(call, &mut reply) {
            tracing::warn!("the task's edits may not be told apart: {}", error.message);
        }
        Ok(reply)
    }

    fn wait(&self, call: &Call, reply: &Claimed) -> Result<Option<Wait>> {
        Wait::when(!reply.claimed, call, Some(tasks::TOPIC), self.wait, reply.recheck)
    }

    /// Nobody saw the task, so that was no attempt.
    fn abandon(&mut self, call: &Call, reply: &Claimed) -> Result<()> {
        let Some(TaskLease { lease_token, .. }) = reply.lease else { return Ok(()) };
        call.with_leases(|tx| {
            let sql = "UPDATE tasks SET attempts = attempts - 1 WHERE lease = ?1 AND status = 'claimed' RETURNING id";
            if let Some(id) = tx.value(sql, args![lease_token])? {
                tasks::requeue(tx, id)?;
            }
            tx.end(leases::find(tx, lease_token)?.as_slice(), &EndReason::Released)
        })
    }
}

const NEXT_READY: &str = "SELECT id FROM tasks
    WHERE status = 'pending' AND queue = ?1 AND (not_before IS NULL OR not_before <= ?2)
        AND NOT EXISTS (SELECT 1 FROM task_needs JOIN tasks AS needed ON needed.id = needs
            WHERE task = tasks.id AND needed.status <> 'completed')
    ORDER BY priority DESC, id LIMIT 1";

fn count(tx: &Tx, queue: &str, status: TaskStatus) -> Result<usize> {
    tx.count("SELECT COUNT(*) FROM tasks WHERE status = ?1 AND queue = ?2", args![status, queue])
}

/// The task to hand out now, and when the next delayed one is due.
fn next_in(tx: &Tx, queue: &str) -> Result<(Option<TaskId>, Option<Time>)> {
    let sql = format!(
        "SELECT ({NEXT_READY}), (SELECT MIN(not_before) FROM tasks WHERE status = 'pending' AND queue = ?1 AND not_before > ?2)"
    );
    Ok(tx.first(&sql, args![queue, tx.now], |row| Ok((row.take()?, row.take()?)))?.unwrap_or_default())
}

fn claim(call: &Call, tx: &LeaseTx, queue: &str, ttl: Duration) -> Result<Claimed> {
    let others = tasks::settle(tx)?;
    let with_news = aftermath::with_news(tx)?;
    let in_progress = count(tx, queue, TaskStatus::Claimed)?;
    let (next, next_due) = next_in(tx, queue)?;
    let Some(id) = next else {
        let waiting = count(tx, queue, TaskStatus::Pending)?;
        // Neither an expiry, a worker's death nor the end of a delay sends a signal.
        let next_due = next_due.map(|at| at.since(tx.now));
        let next_change =
            |lease: &Lease| lease.expires_at.since(tx.now).min(lease.process.as_ref().map_or(RECHECK, |_| PULSE));
        let longest = RECHECK.min(tx.keep_present(&call.agent)?);
        let recheck = others.iter().map(next_change).chain(next_due).fold(longest, Duration::min);
        return Ok(Claimed { claimed: false, task: None, lease: None, in_progress, waiting, recheck, with_news });
    };
    tx.prefetch(&|tx| {
        LeaseTx::expect_to_acquire(tx, &[Target::Task(id.0)])?;
        tasks::expect_to_get(tx, Payloads::Whole, id)
    })?;
    let task = tasks::get(tx, Payloads::Whole, id)?;
    let request = LeaseRequest {
        targets: vec![Target::Task(id.0)],
        exclusive: true,
        automatic: false,
        reason: task.name.clone(),
        ttl,
        worktree: String::new(),
        process: call.process.clone(),
    };
    let Outcome::Granted { leases, .. } = tx.acquire(&call.agent, &request, None)? else {
        return Err(Error::internal(format!("{id} is pending, and yet held")));
    };
    let sql = "UPDATE tasks SET status = 'claimed', attempts = attempts + 1, worker = ?2, lease = ?3 WHERE id = ?1";
    tx.execute(sql, args![id, call.agent.name, leases[0].id])?;
    tx.execute("UPDATE agents SET is_worker = 1 WHERE name = ?1", args![call.agent.name])?;
    let worker = Some(call.agent.name.clone());
    let task = Some(Task { status: TaskStatus::Claimed, attempts: task.attempts + 1, worker, ..task });
    let lease = Some(TaskLease::of(&leases[0], tx.now));
    Ok(Claimed { claimed: true, task, lease, in_progress, waiting: 0, recheck: RECHECK, with_news })
}

/// Begins the task's turn, and brings up to date what earlier attempts have left.
fn begin_work(call: &Call, reply: &mut Claimed) -> Result<()> {
    aftermath::report(call, &reply.with_news)?;
    let Some((task, lease)) = reply.task.as_mut().zip(reply.lease.as_ref()) else { return Ok(()) };
    if task.attempts > 1 || !task.left_behind.is_empty() {
        aftermath::look_for_leftovers(call, task.id)?;
        *task = call.project.store()?.read(|tx| tasks::get(tx, Payloads::Whole, task.id))?;
    }
    turns::begin_task(
        call,
        &task.name,
        TaskClaim { task: task.id.0, pushed_at: task.pushed_at.0, lease: lease.lease_token.0 },
    )
}

impl Reply for Claimed {
    fn is_refusal(&self) -> bool {
        !self.claimed
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((task, lease)) = self.task.as_ref().zip(self.lease.as_ref()) else {
            let in_progress = match self.in_progress {
                0 => "none is".to_owned(),
                1 => "1 is".to_owned(),
                many => format!("{many} are"),
            };
            return match self.waiting {
                0 => writeln!(f, "No task is pending in that queue, and {in_progress} in progress."),
                waiting => writeln!(
                    f,
                    "No task is ready in that queue: {waiting} must wait for another or for a delay, and {in_progress} in progress."
                ),
            };
        };
        writeln!(f, "{task}")?;
        lease.show(f)?;
        if let Some(error) = &task.error {
            writeln!(f, "The attempt before failed: {}", text::quote(error))?;
        }
        if !task.left_behind.is_empty() {
            writeln!(
                f,
                "{} Or build on it, and commit with `--turn {} --with all`.",
                task.leftovers(Reader::of(f)),
                task.id
            )?;
        }
        if let Some(input) = &task.input {
            writeln!(f, "Input:\n{input}")?;
        }
        Ok(())
    }
}

impl Reply for TaskLease {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let left = time::span(Duration::from_secs(self.expires_in_seconds));
        writeln!(f, "Complete, fail or renew it within {left}, with the lease token {}.", self.lease_token)
    }
}

/// The reads of [`held`].
fn expect_held(tx: &Tx, token: LeaseId) -> Result<()> {
    tasks::expect_to_settle(tx)?;
    task_of(tx, token).map(drop)
}

fn task_of(tx: &Tx, token: LeaseId) -> Result<Option<TaskId>> {
    tx.value("SELECT id FROM tasks WHERE lease = ?1", args![token])
}

/// The lease behind a token, with its task, if it is in force and the caller may use it.
fn held(tx: &LeaseTx, me: &Agent, token: LeaseId) -> Result<(Lease, TaskId)> {
    let Some(lease) = tasks::settle(tx)?.into_iter().find(|lease| lease.id == token) else {
        let last = tasks::select(tx, Payloads::Previews, "lease = ?1", args![token])?.pop();
        let message =
            format!("{token} is stale, and holds no task{}", last.map(|task| format!(": {task}")).unwrap_or_default());
        return Err(Error::new(Code::NotYours, message, "It is no longer yours. Leave it, and claim the next."));
    };
    if !me.acts_for(&lease.agent) && !agents::get(tx, &lease.agent)?.ancestors.contains(&me.name) {
        let message = format!("{token} is {}'s lease on {}, not yours", lease.agent, lease.target);
        return Err(Error::new(Code::NotYours, message, "Pass the token that your own claim returned."));
    }
    Ok((lease, task_of(tx, token)?.ok_or_else(|| Error::internal(format!("{token} has no task")))?))
}

#[derive(Deserialize, JsonSchema)]
pub struct RenewTask {
    /// From claim_next_task
    #[serde(rename = "lease_token")]
    pub token: LeaseId,
    /// Default as before
    #[serde(default, rename = "lease_seconds", with = "Seconds")]
    pub lease: Option<Duration>,
}

impl Operation for RenewTask {
    type Reply = TaskLease;
    const TAKES_LEASE_LOCK: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<TaskLease> {
        if let Some(ttl) = self.lease {
            limits::check_ttl(ttl)?;
        }
        if let Err(error) = turns::checkpoint(call) {
            tracing::debug!("{}", error.message);
        }
        call.with_leases_likely(Outlook::reading(&|tx| expect_held(tx, self.token)), |tx| {
            let (mut lease, _) = held(tx, &call.agent, self.token)?;
            tx.renew(&mut lease, self.lease)?;
            Ok(TaskLease::of(&lease, tx.now))
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TaskOutcome {
    /// Completed, or failed for good if there is an error.
    #[default]
    Done,
    Failed,
    /// Back in its queue, unless that was its last attempt.
    Requeue,
}

#[derive(Deserialize, JsonSchema)]
pub struct Finish {
    /// From claim_next_task
    #[serde(rename = "lease_token")]
    pub token: LeaseId,
    #[serde(skip)]
    pub outcome: TaskOutcome,
    /// For the pusher
    #[serde(default, with = "AnyPayload")]
    pub result: Option<String>,
    /// What went wrong
    #[serde(default, with = "AnyPayload")]
    pub error: Option<String>,
}

impl Operation for Finish {
    type Reply = TaskChanged;
    const TAKES_LEASE_LOCK: bool = true;

    fn run(&mut self, call: &mut Call) -> Result<TaskChanged> {
        let error = self.error.as_ref().filter(|error| !error.is_empty());
        if let Some(result) = &self.result {
            limits::check_text("result", result, PAYLOAD)?;
        }
        if let Some(error) = &error {
            limits::check_text("error", error, PAYLOAD)?;
        }
        let is_failed = self.outcome != TaskOutcome::Done || error.is_some();
        let end_turn = |is_failed: bool| {
            if let Err(error) = turns::end_task(call, self.token, is_failed) {
                tracing::warn!("the task's edits may not be told apart: {}", error.message);
            }
        };
        let reads = |tx: &Tx| expect_held(tx, self.token);
        let (lease, id) =
            match call.with_leases_likely(Outlook::reading(&reads), |tx| held(tx, &call.agent, self.token)) {
                Ok(found) => found,
                Err(stale) => return turns::move_on(call).and(Err(stale)),
            };
        end_turn(is_failed);
        let reads = |tx: &Tx| {
            expect_held(tx, self.token)?;
            LeaseTx::expect_to_end(tx, std::slice::from_ref(&lease))
        };
        // The task may have been cancelled in between.
        let stored = call.with_leases_likely(Outlook::reading(&reads), |tx| self.store_outcome(call, tx, is_failed));
        let (task, with_news) = stored.inspect_err(|error| {
            if error.code == Code::NotYours {
                end_turn(true)
            }
        })?;
        let had_leftovers = !is_failed && !task.left_by.is_empty();
        if !had_leftovers && with_news.is_empty() {
            return Ok(TaskChanged { task });
        }
        if had_leftovers {
            aftermath::look_for_leftovers(call, id)?;
        }
        if let Err(error) = aftermath::report(call, &with_news) {
            tracing::warn!("the task's pusher is told later: {}", error.message);
        }
        Ok(TaskChanged { task: call.project.store()?.read(|tx| tasks::get(tx, Payloads::Previews, id))? })
    }
}

impl Finish {
    /// Returns the task as it is then, and those that have news for their pushers.
    fn store_outcome(&self, call: &Call, tx: &LeaseTx, is_failed: bool) -> Result<(Task, Vec<TaskId>)> {
        let (lease, id) = held(tx, &call.agent, self.token)?;
        if is_failed {
            let task = tasks::get(tx, Payloads::Previews, id)?;
            let again_after = (self.outcome == TaskOutcome::Requeue).then(|| tasks::back_off(task.attempts));
            tasks::end_attempt(tx, &task, self.error.as_deref().filter(|error| !error.is_empty()), again_after)?;
        } else {
            tx.execute(
                "UPDATE tasks SET status = 'completed', error = NULL, finished_at = ?2 WHERE id = ?1",
                args![id, tx.now],
            )?;
        }
        tx.execute("UPDATE tasks SET result = ?2 WHERE id = ?1", args![id, self.result])?;
        tx.prefetch(&|tx| {
            aftermath::with_news(tx)?;
            tasks::waiting_pusher(tx, id)?;
            tasks::expect_to_get(tx, Payloads::Previews, id)
        })?;
        let (task, with_news) = (tasks::get(tx, Payloads::Previews, id)?, aftermath::with_news(tx)?);
        let kind = match task.status {
            TaskStatus::Completed => Activity::Completed,
            TaskStatus::Failed => Activity::Failed,
            _ => Activity::Requeued,
        };
        let why = task
            .error
            .as_ref()
            .map(|error| format!(": {}", text::quote(&text::shorten(error, 120))))
            .unwrap_or_default();
        activity::log(
            tx,
            &call.agent.name,
            kind,
            &format!("{} {id} {}{why}", text::word(kind), text::quote(&task.name)),
        )?;
        tx.end(&[lease], &EndReason::Released)?;
        // With no task left, the agent's calls need no write of their own any more.
        tasks::renew_for(tx, &call.agent)?;
        Ok((task, with_news))
    }
}
