//! What each agent was denied once, and may do if it asks again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Result},
    store::{Tx, args, stored_as_json},
};

const KEPT: Duration = Duration::from_secs(3600);

/// Records a denial of `subject`, and returns whether it is the first one lately.
pub fn note(tx: &Tx, agent: &AgentName, subject: &str) -> Result<bool> {
    tx.execute("DELETE FROM cautions WHERE given_at < ?1", args![tx.now - KEPT])?;
    let sql = "INSERT INTO cautions (agent, subject, given_at) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
    Ok(tx.count_changes(sql, args![agent, subject, tx.now])? > 0)
}

/// A call that a hook turned away.
#[derive(Serialize, Deserialize)]
pub struct Denial {
    /// Milliseconds since 1970.
    pub at: i64,
    /// The file that it was to edit. Nothing for a command.
    pub path: Option<String>,
    pub why: String,
}

stored_as_json!(Denial);

pub fn keep_latest(tx: &Tx, agent: &AgentName, denial: &Denial) -> Result<()> {
    tx.execute("UPDATE agents SET denial = ?2 WHERE name = ?1", args![agent, denial])
}

pub fn forget_latest(tx: &Tx, agent: &AgentName) -> Result<()> {
    tx.execute("UPDATE agents SET denial = NULL WHERE name = ?1 AND denial IS NOT NULL", args![agent])
}

/// Of each agent that has had no prompt since.
pub fn latest(tx: &Tx) -> Result<Vec<(AgentName, Denial)>> {
    tx.all("SELECT name, denial FROM agents WHERE denial IS NOT NULL ORDER BY name", &[], |row| {
        Ok((row.take()?, row.take()?))
    })
}
