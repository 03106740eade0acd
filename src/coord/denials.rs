//! Why a call is denied, and what each agent was denied once and may do if it asks again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    base::{AgentName, Reader, Result, Wording, text},
    store::{Tx, args, stored_as_json},
};

const KEPT: Duration = Duration::from_secs(3600);

/// A reason not to let a call go ahead. The `mode` setting says what follows from it.
pub struct Objection {
    /// A sentence without its full stop.
    pub reason: String,
    /// What is in the way, in whole lines.
    pub rows: String,
    pub advice: Wording,
    /// What the agent is denied only once. Nothing for an objection that stands.
    pub once: Option<String>,
}

impl Objection {
    pub fn new(reason: String, advice: impl Into<Wording>) -> Self {
        Self { reason, rows: String::new(), advice: advice.into(), once: None }
    }

    pub fn showing(self, rows: String) -> Self {
        Self { rows, ..self }
    }

    pub fn once(self, subject: String) -> Self {
        Self { once: Some(subject), ..self }
    }

    pub fn to(&self, reader: Reader) -> String {
        let Self { reason, rows, advice, .. } = self;
        format!("{reason}{}{rows}{}", if rows.is_empty() { ". " } else { ":\n" }, advice.to(reader))
    }

    /// One line, for the log.
    pub fn summary(&self) -> String {
        let first = self.rows.lines().next().map_or(".".to_owned(), |row| format!(": {}", row.trim()));
        text::shorten(&format!("{}{first}", self.reason), 200)
    }
}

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
    tx.pairs("SELECT name, denial FROM agents WHERE denial IS NOT NULL ORDER BY name", &[])
}
