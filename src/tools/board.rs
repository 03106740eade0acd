//! Tools about notes, counters, events and tasks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Effect, Listing, Set::Board, Tool, duration, optional, wait};
use crate::{
    base::{LeaseId, page::Page},
    coord::tasks::{TaskId, TaskStatus},
    ops::board::{
        CancelTask, ClaimNext, ClearEvent, DeleteNote, Finish, GetNote, Increment, ListNotes, ListTasks, Push,
        RenewTask, RetryTask, SetNote, SignalEvent, TaskOutcome, WaitForEvent,
    },
};

const DEFAULT_WAIT_SECONDS: f64 = 25.0;

// Text. Models also send a number or an object here, which is kept as its JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Payload(#[schemars(with = "String")] Value);

impl From<Payload> for String {
    fn from(Payload(value): Payload) -> String {
        match value {
            Value::String(text) => text,
            other => other.to_string(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Key {
    /// The note's key
    key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Name {
    /// The event's name
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NoteArguments {
    /// The note's key
    key: String,
    /// Any text
    value: Payload,
    /// Drop it after this long
    ttl_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SetNoteIf {
    /// The note's key
    key: String,
    /// Its value now
    expected_value: Payload,
    /// Any text
    new_value: Payload,
    /// Drop it after this long
    ttl_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct IncrementCounter {
    /// The counter's name
    name: String,
    /// Default 1; 0 reads
    by: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WaitArguments {
    /// The event's name
    name: String,
    /// From an earlier reply
    last_seen_generation: Option<i64>,
    /// Default 25
    wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PushTask {
    /// What is to be done
    name: String,
    /// What the worker needs
    input: Option<Payload>,
    /// Default "default"
    queue: Option<String>,
    /// Higher first
    priority: Option<i64>,
    /// Default 5
    max_attempts: Option<i64>,
    /// Ids of tasks that must complete first
    #[serde(default)]
    after: Vec<TaskId>,
    /// Not before this long
    delay_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClaimNextTask {
    /// Default "default"
    queue: Option<String>,
    /// Default 120
    lease_seconds: Option<f64>,
    /// Default 25
    wait_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RenewTaskLease {
    /// From claim_next_task
    lease_token: LeaseId,
    /// Default as before
    lease_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CompleteTask {
    /// From claim_next_task
    lease_token: LeaseId,
    /// For the pusher
    result: Option<Payload>,
    /// What went wrong
    error: Option<Payload>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FailTask {
    /// From claim_next_task
    lease_token: LeaseId,
    /// What went wrong
    error: Option<Payload>,
    /// Another go, after 1 to 20 s
    #[serde(default)]
    requeue: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListArguments {
    /// Default all
    queue: Option<String>,
    /// Only these
    status: Option<TaskStatus>,
    /// Such as task-3
    id: Option<String>,
    /// Words in its name, queue or worker
    grep: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneTask {
    /// Such as task-3
    task_id: TaskId,
}

fn named(queue: Option<String>) -> Option<String> {
    queue.filter(|queue| !queue.is_empty())
}

pub fn tools() -> Vec<Tool> {
    [notes(), counters_and_events(), tasks()].into_iter().flatten().collect()
}

fn notes() -> Vec<Tool> {
    vec![
        Tool::new("set_note", Board, Effect::Sets, "Share text under a key.", |args: NoteArguments| {
            let ttl = duration("ttl_seconds", args.ttl_seconds, 1)?;
            Ok(SetNote { key: args.key, value: args.value.into(), expected: None, ttl })
        }),
        Tool::new("get_note", Board, Effect::Reads, "Read a note.", |Key { key }| Ok(GetNote { key })),
        Tool::new("delete_note", Board, Effect::Sets, "Delete a note.", |Key { key }| Ok(DeleteNote { key })),
        Tool::new("list_notes", Board, Effect::Reads, "Every note, with the start of its value.", |args: Listing| {
            Ok(ListNotes { page: args.into() })
        }),
        Tool::new(
            "set_note_if",
            Board,
            Effect::Sets,
            "Set a note only if it has expected_value. An absent note counts as \"\".",
            |args: SetNoteIf| {
                let ttl = duration("ttl_seconds", args.ttl_seconds, 1)?;
                Ok(SetNote {
                    key: args.key,
                    value: args.new_value.into(),
                    expected: Some(args.expected_value.into()),
                    ttl,
                })
            },
        ),
    ]
}

fn counters_and_events() -> Vec<Tool> {
    vec![
        Tool::new(
            "increment_counter",
            Board,
            Effect::Adds,
            "Add to a counter atomically, and get its new value.",
            |args: IncrementCounter| Ok(Increment { name: args.name, by: args.by.unwrap_or(1) }),
        ),
        Tool::new("signal_event", Board, Effect::Adds, "Set an event and wake its waiters.", |Name { name }| {
            Ok(SignalEvent { name })
        }),
        Tool::new("clear_event", Board, Effect::Sets, "Unset an event.", |Name { name }| Ok(ClearEvent { name })),
        Tool::new(
            "wait_for_event",
            Board,
            Effect::Reads,
            "Wait until an event is set or, with last_seen_generation, for any later signal.",
            |args: WaitArguments| {
                let wait = wait(args.wait_seconds.or(Some(DEFAULT_WAIT_SECONDS)))?;
                Ok(WaitForEvent { name: args.name, last_seen: args.last_seen_generation, wait })
            },
        ),
    ]
}

fn tasks() -> Vec<Tool> {
    vec![
        Tool::new("push_task", Board, Effect::Adds, "Queue a task for any agent to claim.", |args: PushTask| {
            Ok(Push {
                name: args.name,
                input: args.input.map(Into::into),
                queue: named(args.queue),
                priority: args.priority.unwrap_or(0),
                max_attempts: args.max_attempts,
                after: args.after,
                delay: duration("delay_seconds", args.delay_seconds, 1)?,
            })
        }),
        Tool::new(
            "claim_next_task",
            Board,
            Effect::Adds,
            "Wait for the next task and take it. It goes back unless you complete, fail or renew it within the lease.",
            |args: ClaimNextTask| {
                Ok(ClaimNext {
                    queue: named(args.queue),
                    lease: duration("lease_seconds", args.lease_seconds, 1)?,
                    wait: wait(args.wait_seconds.or(Some(DEFAULT_WAIT_SECONDS)))?,
                })
            },
        ),
        Tool::new("renew_task_lease", Board, Effect::Sets, "Keep your task for longer.", |args: RenewTaskLease| {
            Ok(RenewTask { token: args.lease_token, lease: duration("lease_seconds", args.lease_seconds, 1)? })
        }),
        Tool::new(
            "complete_task",
            Board,
            Effect::Sets,
            "Finish your task. With an error it counts as failed.",
            |args: CompleteTask| {
                let result = args.result.map(Into::into);
                let error = args.error.map(Into::into);
                Ok(Finish { token: args.lease_token, outcome: TaskOutcome::Done, result, error })
            },
        ),
        Tool::new(
            "fail_task",
            Board,
            Effect::Sets,
            "Give your task up. requeue puts it back while it has attempts left.",
            |args: FailTask| {
                let outcome = if args.requeue { TaskOutcome::Requeue } else { TaskOutcome::Failed };
                Ok(Finish { token: args.lease_token, outcome, result: None, error: args.error.map(Into::into) })
            },
        ),
        Tool::new(
            "retry_task",
            Board,
            Effect::Sets,
            "Give a task another go now, and unblock those that run after it.",
            |OneTask { task_id }| Ok(RetryTask { id: task_id }),
        ),
        Tool::new(
            "cancel_task",
            Board,
            Effect::Destroys,
            "Give a task up for good. Its worker is told.",
            |OneTask { task_id }| Ok(CancelTask { id: task_id }),
        ),
        Tool::new(
            "list_tasks",
            Board,
            Effect::Reads,
            "Tasks and their outcomes. With an id, that one in full.",
            |ListArguments { queue, status, id, grep, limit, cursor }| {
                Ok(ListTasks {
                    id: optional(id)?,
                    queue: named(queue),
                    status,
                    search: grep.unwrap_or_default(),
                    page: Page { limit, cursor },
                })
            },
        ),
    ]
}
