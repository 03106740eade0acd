//! Whether anything may be waiting for an agent. Every call asks, so each question is one cheap query.

use super::{Topic, messages::UNDELIVERED};
use crate::{
    base::{AgentName, Result, Time},
    store::{Tx, args},
};

const IS_WAITING: &str =
    "SELECT 1 FROM waiters WHERE agent = ?1 UNION ALL SELECT 1 FROM asks WHERE requester = ?1 AND outcome IS NULL";
const IS_EXPECTING: &str = "SELECT 1 FROM tasks WHERE status = 'claimed' AND pushed_by = ?1
    UNION ALL SELECT 1 FROM tasks WHERE news IS NOT NULL AND pushed_by = ?1";

/// An expired lease makes a notice too, and so may a holder's death if the agent waits. Only a lease
/// transaction finds either.
pub fn may_have_any(tx: &Tx, agent: &AgentName) -> Result<bool> {
    let any = format!("{UNDELIVERED} UNION ALL {IS_WAITING} UNION ALL {IS_EXPECTING}");
    has_row_or_is_due(tx, agent, &any, "SELECT MIN(expires_at) FROM leases")
}

/// It has yet to hear of that.
pub fn has_lost_a_lease(tx: &Tx, agent: &AgentName) -> Result<bool> {
    let lost = format!("{UNDELIVERED} AND topic = '{}'", Topic::Lost.name());
    has_row_or_is_due(tx, agent, &lost, "SELECT MIN(expires_at) FROM leases WHERE agent = ?1")
}

fn has_row_or_is_due(tx: &Tx, agent: &AgentName, rows: &str, due_at: &str) -> Result<bool> {
    let sql = format!("SELECT EXISTS ({rows}), ({due_at})");
    let found = tx.first(&sql, args![agent], |row| Ok((row.take::<bool>()?, row.take::<Option<Time>>()?)))?;
    Ok(found.is_some_and(|(has_row, due_at)| has_row || due_at.is_some_and(|at| at <= tx.now)))
}

/// It is in a queue, or has asked for a release.
pub fn is_waiting(tx: &Tx, agent: &AgentName) -> Result<bool> {
    tx.exists(IS_WAITING, args![agent])
}

/// A task that it pushed is being worked on, or has news for it.
pub fn is_expecting_a_task(tx: &Tx, agent: &AgentName) -> Result<bool> {
    tx.exists(IS_EXPECTING, args![agent])
}
