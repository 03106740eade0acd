//! The stored queue.

use std::time::Duration;

use super::{Lease, LeaseRequest};
use crate::{
    base::{AgentName, Result, Time},
    store::{Columns, Json, Row, ToValue, Tx, Value, args, table},
};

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
    /// Nothing for one that joined the queue under an earlier format.
    pub since: Option<Time>,
}

table!(Waiter in "waiters" { id, token, agent, first, grace, deadline, since } nested { request: LeaseRequest });

/// The request is JSON, but for its process, which has a column of its own.
impl Columns for LeaseRequest {
    fn names(names: &mut Vec<&'static str>) {
        names.extend(["claim", "process"]);
    }

    fn values(&self, values: &mut Vec<Value>) {
        values.extend([Json(self).to_value(), self.process.to_value()]);
    }

    fn read(row: &mut Row) -> Result<Self> {
        let Json(request) = row.take()?;
        Ok(Self { process: row.take()?, ..request })
    }
}

impl Waiter {
    /// Whether this lease stays held for as long as this waiter is stuck.
    pub(super) fn holds(&self, lease: &Lease) -> bool {
        self.agent == lease.agent && !self.request.is_rival_of(lease.target.run())
    }
}

/// In the order in which they are served.
pub fn all(tx: &Tx) -> Result<Vec<Waiter>> {
    tx.select("TRUE ORDER BY first DESC, id", &[])
}

pub(super) fn insert(tx: &Tx, waiter: &Waiter) -> Result<()> {
    tx.insert(waiter).run()
}

pub(super) fn update(tx: &Tx, waiter: &Waiter) -> Result<()> {
    let sql = "UPDATE waiters SET claim = ?2, process = ?3, first = ?4, grace = ?5, deadline = ?6 WHERE id = ?1";
    let Waiter { id, request, first, grace, deadline, .. } = waiter;
    tx.execute(sql, args![id, Json(request), request.process, first, grace, deadline])
}

pub(super) fn delete(tx: &Tx, id: i64) -> Result<()> {
    tx.execute("DELETE FROM waiters WHERE id = ?1", args![id])
}

pub(super) fn delete_overdue(tx: &Tx) -> Result<()> {
    tx.execute("DELETE FROM waiters WHERE deadline <= ?1", args![tx.now])
}
