//! The stored queue.

use std::time::Duration;

use super::Lease;
use super::LeaseRequest;
use crate::base::AgentName;
use crate::base::Result;
use crate::base::Time;
use crate::store::Json;
use crate::store::Tx;
use crate::store::args;

#[derive(Clone, Debug)]
pub struct Waiter {
    pub id: i64,
    pub token: String,
    pub agent: AgentName,
    pub request: LeaseRequest,
    /// An escalation put it ahead of the others.
    pub first: bool,
    /// How long a lease that is handed to it waits to be claimed.
    pub grace: Duration,
    /// When it loses its place, unless it asks again.
    pub deadline: Time,
}

impl Waiter {
    /// Whether this lease stays held for as long as this waiter is stuck.
    pub(super) fn holds(&self, lease: &Lease) -> bool {
        self.agent == lease.agent && !self.request.is_rival_of(lease.target.run())
    }
}

/// In the order in which they are served.
pub fn all(tx: &Tx) -> Result<Vec<Waiter>> {
    tx.all(
        "SELECT id, token, agent, claim, process, first, grace, deadline FROM waiters ORDER BY first DESC, id",
        &[],
        |row| {
            let (id, token, agent) = (row.take()?, row.take()?, row.take()?);
            let (Json(request), process) = (row.take()?, row.take()?);
            Ok(Waiter {
                id,
                token,
                agent,
                request: LeaseRequest { process, ..request },
                first: row.take()?,
                grace: row.take()?,
                deadline: row.take()?,
            })
        },
    )
}

pub(super) fn insert(tx: &Tx, waiter: &Waiter) -> Result<()> {
    let sql = "INSERT INTO waiters (token, agent, claim, process, first, grace, deadline) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
    let Waiter { token, agent, request, first, grace, deadline, .. } = waiter;
    tx.execute(sql, args![token, agent, Json(request), request.process, first, grace, deadline]).map(drop)
}

pub(super) fn update(tx: &Tx, waiter: &Waiter) -> Result<()> {
    let sql = "UPDATE waiters SET claim = ?2, process = ?3, first = ?4, grace = ?5, deadline = ?6 WHERE id = ?1";
    let Waiter { id, request, first, grace, deadline, .. } = waiter;
    tx.execute(sql, args![id, Json(request), request.process, first, grace, deadline]).map(drop)
}

pub(super) fn delete(tx: &Tx, id: i64) -> Result<()> {
    tx.execute("DELETE FROM waiters WHERE id = ?1", args![id]).map(drop)
}

/// Returns whether there were any.
pub(super) fn delete_overdue(tx: &Tx) -> Result<bool> {
    Ok(tx.execute("DELETE FROM waiters WHERE deadline <= ?1", args![tx.now])? > 0)
}
