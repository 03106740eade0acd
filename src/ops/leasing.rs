//! Changing leases and their credit together.
//!
//! A reservation of an agent without hooks is evidence, so the ledger has to hear when one starts
//! and ends. Every command that gives an agent such a reservation, or ends one at its word, goes
//! through here. Automatic reservations and those that tagout takes for a moment are no evidence.

use std::collections::HashSet;

use super::{gc, other_clones};
use crate::{
    base::{LeaseId, Result},
    context::{Call, Project},
    coord::{EndReason, Lease, LeaseTx, Outcome, Outlook, leases},
    credit::reservations,
    process::Process,
    store::Tx,
};

/// The leases that a transaction has told the caller it holds.
pub enum Acquired {
    /// It asked for them. `new` are those that it did not hold before.
    Asked { held: Vec<Lease>, new: Vec<Lease> },
    /// Their last holder has lost them already, so they are kept whatever happens.
    HandedOver(Vec<Lease>),
}

impl Acquired {
    pub fn of(outcome: &Outcome) -> Self {
        let Outcome::Granted { leases, new, .. } = outcome else {
            return Self::Asked { held: Vec::new(), new: Vec::new() };
        };
        let new: HashSet<&LeaseId> = new.iter().collect();
        Self::Asked {
            held: leases.clone(),
            new: leases.iter().filter(|lease| new.contains(&lease.id)).cloned().collect(),
        }
    }

    pub fn handed_over(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Granted { leases, .. } => Self::HandedOver(leases.clone()),
            Outcome::Blocked(_) => Self::HandedOver(Vec::new()),
        }
    }
}

/// Runs `work`, and then starts crediting the caller under what it acquired.
pub fn acquire<T>(call: &Call, outlook: Outlook, work: impl FnMut(&LeaseTx) -> Result<(T, Acquired)>) -> Result<T> {
    let (reply, acquired) = call.with_leases_likely(outlook, work)?;
    match acquired {
        Acquired::Asked { held, new } => {
            // A reservation that could not become evidence would let the work go uncredited.
            if let Err(error) = reservations::open(call, &held) {
                call.with_leases(|tx| tx.end(&new, &EndReason::Released))?;
                return Err(error);
            }
            other_clones::tell_of_missing_commits(call, &new);
        }
        Acquired::HandedOver(held) => {
            // The mail that says so is out of the store by now, and would be lost with an error.
            if let Err(error) = reservations::open(call, &held) {
                tracing::warn!("edits under the new reservation will not be credited: {}", error.message);
            }
            other_clones::tell_of_missing_commits(call, &held);
        }
    }
    Ok(reply)
}

/// Runs `work`, which ends the leases in `ending` and may end or narrow those in `affected`.
/// Their holders' edits are recorded first, while the leases still vouch for them.
pub fn release<T>(
    call: &Call,
    ending: &[Lease],
    affected: &[Lease],
    mut work: impl FnMut(&LeaseTx) -> Result<T>,
) -> Result<T> {
    reservations::close(&call.project, ending)?;
    reservations::catch_up(&call.project, affected)?;
    let reads = |tx: &Tx| LeaseTx::expect_to_end(tx, ending);
    let (reply, ended) = call.with_leases_likely(Outlook::reading(&reads), |tx| {
        let reply = work(tx)?;
        let mut ended = Vec::new();
        for lease in affected.iter().filter(|lease| lease.is_reservation()) {
            if leases::find(tx, lease.id)?.is_none() {
                ended.push(lease.clone());
            }
        }
        Ok((reply, ended))
    })?;
    reservations::forget(&call.project, &ended)?;
    gc::now_and_then(&call.project);
    Ok(reply)
}

/// This process is about to end, and with it the reservations that were taken through it.
pub fn disconnect(project: &Project) -> Result<()> {
    let Some(process) = Process::current() else { return Ok(()) };
    let mut held = project.store()?.read(|tx| leases::of_process(tx, &process))?;
    held.retain(Lease::is_reservation);
    if held.is_empty() {
        return Ok(());
    }
    reservations::close(project, &held)?;
    project.with_leases(|tx| tx.end(&held, &EndReason::Died))
}
