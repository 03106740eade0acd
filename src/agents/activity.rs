//! The record of what happened, behind `tagout log`.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{
        AgentName, Result, Time,
        page::{Cut, Page},
        text,
    },
    call::{Call, Operation, Reply},
    store::{Tx, args},
};

const KEPT: i64 = 20_000;

/// `what` continues a sentence that starts with the agent's name. Whatever is worth logging may
/// be what someone waits for, so this rings.
pub fn log(tx: &Tx, agent: &AgentName, kind: &str, what: &str) -> Result<()> {
    let sql = "INSERT INTO activity (at, agent, kind, text) VALUES (?1, ?2, ?3, ?4) RETURNING id";
    let id: i64 = tx.one(sql, args![tx.now, agent, kind, text::one_line(what)])?;
    if id % 256 == 0 {
        tx.execute("DELETE FROM activity WHERE id < ?1", args![id - KEPT])?;
    }
    tx.ring();
    Ok(())
}

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    pub id: i64,
    pub at: Time,
    pub agent: AgentName,
    pub kind: String,
    pub text: String,
}

pub struct Log {
    pub agent: Option<AgentName>,
    pub since: Option<Time>,
    pub page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct Entries {
    /// Newest first.
    pub entries: Vec<Entry>,
    #[serde(flatten)]
    pub cut: Cut,
}

impl Operation for Log {
    type Reply = Entries;

    fn run(&mut self, call: &mut Call) -> Result<Entries> {
        let (limit, before) = (self.page.limit()?, self.page.position()?.unwrap_or(i64::MAX));
        let mut entries = call.at_desk(|desk| {
            self.agent.iter().try_for_each(|name| super::roster::get(desk.tx, name).map(drop))?;
            let sql = "SELECT id, at, agent, kind, text FROM activity WHERE id < ?1 AND at >= ?2 AND agent = COALESCE(?3, agent) ORDER BY id DESC LIMIT ?4";
            desk.tx.all(sql, args![before, self.since.unwrap_or_default(), self.agent, limit + 1], |row| {
                Ok(Entry { id: row.take()?, at: row.take()?, agent: row.take()?, kind: row.take()?, text: row.take()? })
            })
        })?;
        let cut = Cut::at((entries.len() > limit).then(|| entries[limit - 1].id));
        entries.truncate(limit);
        Ok(Entries { entries, cut })
    }
}

impl Reply for Entries {}

impl fmt::Display for Entries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(f, "Nothing has happened yet.");
        }
        for entry in &self.entries {
            writeln!(f, "{}  {} {}", Time(entry.at.0 / 1000 * 1000), entry.agent, entry.text)?;
        }
        self.cut.fmt(f)
    }
}
