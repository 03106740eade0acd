//! The record of what happened, behind `tagout log`.

use schemars::JsonSchema;
use serde::Serialize;

use super::tasks;
use crate::{
    base::{AgentName, Error, Result, Time, text},
    store::{ToValue, Tx, args, has_words, table},
};

const KEPT: i64 = 20_000;

/// `what` continues a sentence that starts with the agent's name. Whatever is worth logging may
/// be what someone waits for, so this notifies waiters.
pub fn log(tx: &Tx, agent: &AgentName, kind: &str, what: &str) -> Result<()> {
    debug_assert!(check_kind(kind).is_ok(), "{kind} is missing from the kinds");
    let sql = "INSERT INTO activity (at, agent, kind, text) VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, args![tx.now, agent, kind, text::one_line(what)])?;
    if fastrand::u8(..) == 0 {
        tx.execute("DELETE FROM activity WHERE id < (SELECT MAX(id) FROM activity) - ?1", args![KEPT])?;
    }
    if ABOUT_TASKS.split(' ').any(|known| known == kind) {
        tx.wake(tasks::TOPIC);
    }
    tx.notify();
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

const STORY: &str = "prompt commit denied blocked wiped reverted restored landed not_landed switched mail asked deferred \
    escalated taken died renamed pushed completed failed requeued retried cancelled";
/// What every lease and every call leaves behind. The story is told without these.
const ROUTINE: &str = "reserved released granted waiting expired stopped committed lapsed yielded joined left signaled";

const ABOUT_TASKS: &str = "pushed completed failed requeued retried cancelled";

fn check_kind(kind: &str) -> Result<()> {
    if STORY.split(' ').chain(ROUTINE.split(' ')).any(|known| known == kind) {
        return Ok(());
    }
    let known = format!("{STORY} {ROUTINE}").replace(' ', ", ");
    Err(Error::invalid(format!("the log has no kind {}", text::quote(kind)), format!("Choose from {known}.")))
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
    let mut kinds = Vec::new();
    for kind in &filter.kinds {
        check_kind(kind)?;
        args.push(kind.to_value());
        kinds.push(format!("?{}", args.len()));
    }
    let of_kind = match (kinds.is_empty(), filter.only_story) {
        (false, _) => format!("kind IN ({})", kinds.join(", ")),
        (true, true) => format!("kind NOT IN ('{}')", ROUTINE.replace(' ', "', '")),
        (true, false) => "TRUE".to_owned(),
    };
    let has_words = has_words(&["agent", "kind", "text"], &filter.search, &mut args);
    tx.select(&format!("id < ?1 AND at >= ?2 AND agent = COALESCE(?3, agent) AND {of_kind} AND {has_words} ORDER BY id DESC LIMIT ?4"), &args)
}

/// Oldest first.
pub fn following(tx: &Tx, after: i64, limit: usize) -> Result<Vec<LogEntry>> {
    tx.select("id > ?1 ORDER BY id LIMIT ?2", args![after, limit])
}
