//! What is left of a lock that nobody released. The lock itself is free at once, but its holder
//! may have left a process or half-done work behind, so `locks` shows this until it is reaped.

use std::time::Duration;

use super::{EndReason, Lease};
use crate::{
    base::{AgentName, Result, Time},
    coord::{LockName, Target},
    store::{Tx, args, table},
};

const KEPT: Duration = Duration::from_secs(24 * 3600);

pub struct AbandonedLock {
    pub name: String,
    pub agent: AgentName,
    pub reason: String,
    /// The holder's process ended. Otherwise its time ran out.
    pub died: bool,
    pub granted_at: Time,
}

table!(AbandonedLock in "remains" { name, agent, reason, died, granted_at });

pub(super) fn record(tx: &Tx, lease: &Lease, ending: &EndReason) -> Result<()> {
    let Some(lock) = lease.target.lock() else { return Ok(()) };
    if lease.unclaimed {
        return Ok(());
    }
    let anchor = lease.target.anchor();
    tx.execute("DELETE FROM remains WHERE anchor = ?1 OR ended_at <= ?2", args![anchor, tx.now - KEPT])?;
    if matches!(ending, EndReason::Expired | EndReason::Lapsed | EndReason::Died) {
        let abandoned = AbandonedLock {
            name: lock.name.clone(),
            agent: lease.agent.clone(),
            reason: lease.reason.clone(),
            died: matches!(ending, EndReason::Died),
            granted_at: lease.granted_at,
        };
        tx.insert(&abandoned).with("anchor", anchor).with("ended_at", lease.expires_at.min(tx.now)).run()?;
    }
    Ok(())
}

/// The abandoned locks that nobody has taken since.
pub fn all(tx: &Tx) -> Result<Vec<AbandonedLock>> {
    let rest = "ended_at > ?1 AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.anchor = remains.anchor) ORDER BY name";
    tx.select(rest, args![tx.now - KEPT])
}

/// Whether the lock's last holder left it so, even if someone has taken it since.
pub fn exists(tx: &Tx, name: &str) -> Result<bool> {
    tx.exists("SELECT 1 FROM remains WHERE anchor = ?1", args![Target::Name(LockName::plain(name)).anchor()])
}

pub fn clear(tx: &Tx) -> Result<()> {
    tx.execute("DELETE FROM remains", &[])
}
