//! What each agent was denied once, and may do if it asks again.

use std::time::Duration;

use crate::{
    base::{AgentName, Result},
    store::{Tx, args},
};

const KEPT: Duration = Duration::from_secs(3600);

/// Records a denial of `subject`, and returns whether it is the first one lately.
pub fn note(tx: &Tx, agent: &AgentName, subject: &str) -> Result<bool> {
    tx.execute("DELETE FROM cautions WHERE given_at < ?1", args![tx.now - KEPT])?;
    let sql = "INSERT INTO cautions (agent, subject, given_at) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
    Ok(tx.execute(sql, args![agent, subject, tx.now])? > 0)
}
