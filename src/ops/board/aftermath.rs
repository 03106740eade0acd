//! After an attempt has gone wrong: finding what it left in the files, and telling the task's pusher.

use crate::{
    base::{Result, Wording},
    context::Call,
    coord::{
        Notice, Subject, Target, Topic, leases, notices, tasks,
        tasks::{Payloads, TaskId, TaskStatus},
    },
    credit::{leftovers, turns},
    store::{Tx, args},
};

/// Puts back the tasks of workers that are gone, and reports them.
pub fn settle(call: &Call) -> Result<()> {
    let is_due = |tx: &Tx| -> Result<bool> {
        let in_force = leases::named(tx)?
            .iter()
            .filter(|lease| matches!(lease.target, Target::Task(_)) && lease.is_in_force(tx.now))
            .count();
        Ok(in_force != tx.count("SELECT COUNT(*) FROM tasks WHERE status = 'claimed'", &[])?)
    };
    let (is_due, mut news) = call.project.store()?.read_at_once(|tx| Ok((is_due(tx)?, with_news(tx)?)))?;
    if is_due {
        news = call.with_leases(|tx| tasks::settle(tx).and_then(|_| with_news(tx)))?;
    }
    report(call, &news)
}

/// What was left behind may have been reverted or committed since.
pub(super) fn look_again(call: &Call) -> Result<()> {
    let sql = "SELECT id FROM tasks WHERE left_by <> '[]' ORDER BY id DESC LIMIT 20";
    for id in call.project.store()?.read_at_once(|tx| tx.column(sql, &[]))? {
        look_for_leftovers(call, id)?;
    }
    Ok(())
}

/// The store cannot look at files, so it only marks a task that has news.
pub(super) fn with_news(tx: &Tx) -> Result<Vec<TaskId>> {
    tx.column("SELECT id FROM tasks WHERE news IS NOT NULL ORDER BY id", &[])
}

pub(super) fn report(call: &Call, with_news: &[TaskId]) -> Result<()> {
    let store = call.project.store()?;
    for &id in with_news {
        look_for_leftovers(call, id)?;
        store.write(|tx| {
            let Some(news) = tx.value::<Option<String>>("SELECT news FROM tasks WHERE id = ?1", args![id])?.flatten()
            else {
                return Ok(());
            };
            tx.execute("UPDATE tasks SET news = NULL WHERE id = ?1", args![id])?;
            let task = tasks::get(tx, Payloads::Previews, id)?;
            let text = Wording::new(|to| {
                let retry = format!(" `tagout task retry {id}`{} gives it another go.", to.tool("retry_task"));
                let retry = if task.status == TaskStatus::Failed { &retry } else { "" };
                format!("{news}{retry} {}", task.leftovers(to)).trim_end().to_owned()
            });
            Notice::new(&task.pushed_by, Topic::Task, text).about(Subject::Task(id.0)).send(tx)?;
            match task.worker.as_ref().filter(|worker| **worker != call.agent.name && **worker != task.pushed_by) {
                Some(worker) if !task.left_behind.is_empty() => {
                    notices::notify(tx, worker, Topic::Lost, Wording::new(|to| task.leftovers(to)))
                }
                _ => Ok(()),
            }
        })?;
    }
    Ok(())
}

/// Another clone's ledger may know of attempts that this one does not, and then what it stored stands.
pub(super) fn look_for_leftovers(call: &Call, id: TaskId) -> Result<()> {
    let left = turns::end_lost_tasks(&call.project).and_then(|()| leftovers::of_task(&call.project, id.0));
    match left {
        Ok(Some(left)) => {
            let [paths, uncertain] = [&left.paths, &left.uncertain]
                .map(|paths| Vec::from_iter(paths.iter().take(100).map(ToString::to_string)));
            let turns = Vec::from_iter(left.turns.iter().map(ToString::to_string));
            let sql = "UPDATE tasks SET left_behind = ?2, left_uncertain = ?3, left_by = ?4 WHERE id = ?1";
            call.project.store()?.write(|tx| tx.execute(sql, args![id, paths, uncertain, turns])).map(drop)
        }
        Ok(None) => Ok(()),
        // The queue goes on, whatever is wrong with the ledger.
        Err(error) => {
            tracing::warn!("it is not known what {id} left behind: {}", error.message);
            Ok(())
        }
    }
}
