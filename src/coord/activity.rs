//! The record of what happened, behind `tagout log`.

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::Serialize;

use self::Activity::*;
use super::tasks;
use crate::{
    base::{AgentName, Error, Result, Time, text},
    store::{Tx, args, has_words, table},
};

const KEPT: i64 = 20_000;

/// `what` continues a sentence that starts with the agent's name. Whatever is worth logging may
/// be what someone waits for, so this notifies waiters.
pub fn log(tx: &Tx, agent: &AgentName, kind: Activity, what: &str) -> Result<()> {
    let sql = "INSERT INTO activity (at, agent, kind, text) VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, args![tx.now, agent, text::word(kind), text::one_line(what)])?;
    if fastrand::u8(..) == 0 {
        tx.execute("DELETE FROM activity WHERE id < (SELECT MAX(id) FROM activity) - ?1", args![KEPT])?;
    }
    if matches!(kind, Pushed | Completed | Failed | Requeued | Retried | Cancelled) {
        tx.wake(tasks::TOPIC);
    }
    tx.wake_watchers();
    Ok(())
}

#[derive(Serialize, JsonSchema)]
pub struct LogEntry {
    pub id: i64,
    pub at: Time,
    pub agent: AgentName,
    pub kind: String,
    pub text: String,
}

table!(LogEntry in "activity" { id, at, agent, kind, text });

/// The kinds from `Reserved` on are what every lease and every call leaves behind. The story is told without those.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Activity {
    Prompt, Commit, Denied, Blocked, Wiped, Reverted, Restored, Landed, NotLanded, Pulled, Switched, Mail, Asked,
    Deferred, Escalated, Taken, Died, Renamed, Pushed, Completed, Failed, Requeued, Retried, Cancelled,
    Reserved, Released, Granted, Waiting, Expired, Stopped, Committed, Lapsed, Yielded, Joined, Left, Signaled,
}

fn named(kind: &str) -> Result<Activity> {
    Activity::from_str(kind, false).map_err(|_| {
        let known = text::list_up_to(usize::MAX, Activity::value_variants().iter().map(text::word));
        Error::invalid(format!("the log has no kind {}", text::quote(kind)), format!("Choose from {known}."))
    })
}

#[derive(Clone, Default)]
pub struct Filter {
    pub agent: Option<AgentName>,
    pub since: Option<Time>,
    /// Only these, unless there are none.
    pub kinds: Vec<String>,
    pub only_story: bool,
    /// Words that an entry has to have.
    pub search: String,
}

/// Newest first, from the entry ahead of `before`.
pub fn latest(tx: &Tx, filter: &Filter, before: i64, limit: usize) -> Result<Vec<LogEntry>> {
    let mut args = args![before, filter.since.unwrap_or_default(), filter.agent, limit].to_vec();
    let mut kinds = filter.kinds.iter().map(|kind| named(kind)).collect::<Result<Vec<_>>>()?;
    if kinds.is_empty() {
        kinds.extend(Activity::value_variants().iter().filter(|&&kind| !filter.only_story || kind < Reserved));
    }
    let of_kind = format!("kind IN ('{}')", kinds.iter().map(text::word).collect::<Vec<_>>().join("', '"));
    let has_words = has_words(&["agent", "kind", "text"], &filter.search, &mut args);
    tx.select(&format!("id < ?1 AND at >= ?2 AND agent = COALESCE(?3, agent) AND {of_kind} AND {has_words} ORDER BY id DESC LIMIT ?4"), &args)
}

/// Oldest first.
pub fn following(tx: &Tx, after: i64, limit: usize) -> Result<Vec<LogEntry>> {
    tx.select("id > ?1 ORDER BY id LIMIT ?2", args![after, limit])
}

pub fn has_committed(tx: &Tx, agent: &AgentName, since: Time) -> Result<bool> {
    tx.exists("SELECT 1 FROM activity WHERE agent = ?1 AND kind = 'commit' AND at >= ?2", args![agent, since])
}
