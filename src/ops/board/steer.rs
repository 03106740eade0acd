//! Changing a task's course from outside: another go, and giving it up.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{aftermath, tasks::TaskChanged};
use crate::{
    base::{Code, Error, Result, Wording, text},
    context::{Call, Operation},
    coord::{
        Activity, EndReason, Target, activity, tasks,
        tasks::{Payloads, TaskId, TaskStatus},
    },
    store::args,
};

#[derive(Deserialize, JsonSchema)]
pub struct RetryTask {
    /// Such as task-3
    #[serde(rename = "task_id")]
    pub id: TaskId,
}

impl Operation for RetryTask {
    type Reply = TaskChanged;

    fn run(&mut self, call: &mut Call) -> Result<TaskChanged> {
        let id = self.id;
        aftermath::settle(call)?;
        aftermath::look_for_leftovers(call, id)?;
        call.with_leases(|tx| {
            let task = tasks::get(tx, Payloads::Previews, id)?;
            match task.status {
                TaskStatus::Claimed => {
                    let hint = Wording::with_tool(
                        &format!("Wait for its worker, or stop it with `tagout task cancel {id}`"),
                        "cancel_task",
                    );
                    return Err(Error::new(Code::Conflict, format!("it is being worked on: {task}"), hint));
                }
                TaskStatus::Blocked => {
                    let message = format!("{id} is blocked: {}", task.error.unwrap_or_default());
                    return Err(Error::new(Code::Conflict, message, "Retry that one, and this one follows."));
                }
                _ => {}
            }
            let sql =
                "UPDATE tasks SET attempts = 0, finished_at = NULL, not_before = NULL, result = NULL WHERE id = ?1";
            tx.execute(sql, args![id])?;
            tasks::requeue(tx, id)?;
            activity::log(tx, &call.agent.name, Activity::Retried, &format!("gave {id} another go"))?;
            Ok(TaskChanged { task: tasks::get(tx, Payloads::Previews, id)? })
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CancelTask {
    /// Such as task-3
    #[serde(rename = "task_id")]
    pub id: TaskId,
}

impl Operation for CancelTask {
    type Reply = TaskChanged;

    fn run(&mut self, call: &mut Call) -> Result<TaskChanged> {
        let (id, me) = (self.id, &call.agent.name);
        call.with_leases(|tx| {
            let mut leases = tasks::settle(tx)?;
            let task = tasks::get(tx, Payloads::Previews, id)?;
            if task.status == TaskStatus::Completed {
                let hint =
                    Wording::with_tool(&format!("`tagout revert --turn {id}` takes its work out"), "revert_agent");
                return Err(Error::new(Code::Conflict, format!("{id} has completed already"), hint));
            }
            if task.status == TaskStatus::Cancelled {
                return Ok(());
            }
            leases.retain(|lease| lease.target == Target::Task(id.0));
            tx.end(
                &leases,
                &EndReason::Taken { by: me.clone(), reason: "the task is cancelled, so stop work on it".into() },
            )?;
            let sql = "UPDATE tasks SET status = 'cancelled', error = ?2, finished_at = ?3 WHERE id = ?1";
            tx.execute(sql, args![id, format!("{me} cancelled it"), tx.now])?;
            let blocked = tasks::block_dependents(tx, id)?;
            if task.pushed_by != *me || !leases.is_empty() {
                let blocks =
                    if blocked.is_empty() { String::new() } else { format!(" That blocks {}.", text::list(blocked)) };
                let news = format!("{me} cancelled {id} {}.{blocks}", text::quote(&task.name));
                tx.execute("UPDATE tasks SET news = ?2 WHERE id = ?1", args![id, news])?;
            }
            activity::log(tx, me, Activity::Cancelled, &format!("cancelled {id}"))
        })?;
        aftermath::report(call, &call.project.store()?.read_at_once(aftermath::with_news)?)?;
        Ok(TaskChanged { task: call.project.store()?.read(|tx| tasks::get(tx, Payloads::Previews, id))? })
    }
}
