//! `renew`: start the TTL of the caller's leases anew.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{LeaseSelection, leasing, leasing::Acquired};
use crate::{
    base::{Code, Error, Result, limits},
    context::{Call, Operation, Reply, patterns},
    coord::{Lease, LeaseView, Outlook, Target, leases, waiters},
};

pub struct Renew {
    pub selection: LeaseSelection,
    /// Each lease keeps its own without one.
    pub ttl: Option<Duration>,
}

#[derive(Serialize, JsonSchema)]
pub struct Renewed {
    pub renewed: Vec<LeaseView>,
    /// Someone waits, so at least one was cut short at the maximum hold.
    pub capped: bool,
}

impl Operation for Renew {
    type Reply = Renewed;

    fn run(&mut self, call: &mut Call) -> Result<Renewed> {
        if let Some(ttl) = self.ttl {
            limits::check_ttl(ttl)?;
        }
        let (ids, patterns) = match &self.selection {
            LeaseSelection::Some { ids, patterns } => (&ids[..], patterns::resolve_all(call, patterns)?),
            LeaseSelection::All => (&[][..], Vec::new()),
        };
        leasing::acquire(call, Outlook::default(), |tx| {
            let mut leases = leases::of_agent(tx, &call.agent.name)?;
            let is_under = |lease: &Lease, pattern| {
                lease.target.is_same(&Target::Files(Clone::clone(pattern)))
                    || lease.target.pattern().is_some_and(|held| held.overlap(pattern, &[], tx.rules.case).is_some())
            };
            let missing_id = ids.iter().find(|&&id| leases.iter().all(|lease| lease.id != id)).map(ToString::to_string);
            let missing_pattern = patterns
                .iter()
                .find(|pattern| !leases.iter().any(|lease| is_under(lease, pattern)))
                .map(ToString::to_string);
            if let Some(missing) = missing_id.or(missing_pattern) {
                return Err(Error::new(
                    Code::NotYours,
                    format!("you do not hold {missing}"),
                    "It may have expired. Reserve it again, and read the files again before you edit.",
                ));
            }
            leases.retain(|lease| {
                matches!(self.selection, LeaseSelection::All)
                    || ids.contains(&lease.id)
                    || patterns.iter().any(|pattern| is_under(lease, pattern))
            });
            let queue = waiters::all(tx)?;
            for lease in &mut leases {
                lease.ttl = self.ttl.unwrap_or(lease.ttl);
                tx.extend(lease, &queue)?;
            }
            tx.withdraw_grant_notice(&call.agent.name)?;
            let reply = Renewed {
                renewed: tx.views(&leases),
                capped: leases.iter().any(|lease| lease.expires_at < tx.now + lease.ttl),
            };
            Ok((reply, Acquired::Asked { held: leases, new: Vec::new() }))
        })
    }
}

impl Reply for Renewed {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.renewed.is_empty() {
            writeln!(
                f,
                "You hold nothing to renew in this project. For a host-wide lock, run `tagout lock --renew NAME`."
            )?;
        }
        for lease in &self.renewed {
            writeln!(f, "Renewed {lease}")?;
        }
        if self.capped {
            writeln!(f, "Another agent is waiting, so renewals stop at the maximum hold. Finish and release.")?;
        }
        Ok(())
    }
}
