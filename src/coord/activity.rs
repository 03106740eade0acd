//! The record of what happened, behind `tagout log`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{AgentName, Result, Time, text},
    store::{Tx, args, table},
};

const KEPT: i64 = 20_000;

/// `what` continues a sentence that starts with the agent's name. Whatever is worth logging may
/// be what someone waits for, so this notifies waiters.
pub fn log(tx: &Tx, agent: &AgentName, kind: &str, what: &str) -> Result<()> {
    let sql = "INSERT INTO activity (at, agent, kind, text) VALUES (?1, ?2, ?3, ?4) RETURNING id";
    let id: i64 = tx.one(sql, args![tx.now, agent, kind, text::one_line(what)])?;
    if id % 256 == 0 {
        tx.execute("DELETE FROM activity WHERE id < ?1", args![id - KEPT])?;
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

/// Newest first, from the entry ahead of `before`.
pub fn latest(tx: &Tx, agent: Option<&AgentName>, since: Time, before: i64, limit: usize) -> Result<Vec<LogEntry>> {
    let rest = "id < ?1 AND at >= ?2 AND agent = COALESCE(?3, agent) ORDER BY id DESC LIMIT ?4";
    tx.select(rest, args![before, since, agent, limit])
}
