//! Fencing numbers. Each holder of a lock has a higher one than all before it, so whatever the
//! lock protects can turn away a holder that has not noticed its loss.

use super::Lease;
use crate::{
    base::Result,
    store::{Tx, args},
};

/// The number stays the same through renewals, and for a sub-agent or run that uses the lock too.
pub fn of(tx: &Tx, lease: &Lease) -> Result<i64> {
    let known: Option<i64> = match lease.target.lock() {
        Some(_) => tx.one("SELECT MAX(fence) FROM leases WHERE anchor = ?1", args![lease.target.anchor()])?,
        None => tx.one("SELECT fence FROM leases WHERE id = ?1", args![lease.id])?,
    };
    let fence = match known {
        Some(fence) => fence,
        None => next(tx)?,
    };
    tx.execute("UPDATE leases SET fence = ?2 WHERE id = ?1", args![lease.id, fence])?;
    Ok(fence)
}

pub fn highest(tx: &Tx) -> Result<i64> {
    tx.one("SELECT highest FROM fences", &[])
}

/// Never behind the clock, so that the numbers go on growing in a store that replaces this one.
fn next(tx: &Tx) -> Result<i64> {
    let next = (highest(tx)? + 1).max(tx.now.0);
    tx.execute("UPDATE fences SET highest = ?1", args![next])?;
    Ok(next)
}
