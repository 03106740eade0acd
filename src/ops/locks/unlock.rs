//! `unlock` and renewing: what only a lock's holder may do.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{lock, lock::Locked, names::LockTargets, resources::Resources};
use crate::{
    base::{Code, Error, LeaseId, Result, Wording, limits, text},
    context::{
        Call, Operation, Reply,
        argument::{OnlyOne, Optional, Seconds},
    },
    coord::{
        Agent, EndReason, Lease, LeaseIndex, LeaseTx, LeaseView, Target, agents, leases, waiters, waiters::Waiter,
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct Unlock {
    /// The lock's name
    #[serde(rename = "name", with = "OnlyOne")]
    pub names: Vec<String>,
    /// From the grant
    #[serde(default, rename = "lock_token", with = "Optional")]
    pub token: Option<LeaseId>,
    /// End another agent's
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Unlocked {
    pub released: Vec<LeaseView>,
    pub notes: Vec<String>,
}

/// The leases on a lock, on the members of a pool, or on exactly this file.
fn leases_on(tx: &LeaseTx, target: &Target) -> Result<Vec<Lease>> {
    tx.end_dead_and_select(|tx| match target.lock() {
        Some(lock) => Ok(lock.keys().map(|key| leases::on_lock(tx, key)).collect::<Result<Vec<_>>>()?.concat()),
        None => Ok(LeaseIndex::new(tx).to(target)?.filter(|lease| lease.target.is_same(target)).cloned().collect()),
    })
}

fn stale(target: &Target, token: LeaseId) -> Error {
    let hint = "That lease has ended, and another agent may have had the lock since. Lock it again before you use it.";
    Error::new(Code::NotYours, format!("{target} is not held under the token {token}"), hint)
}

impl Unlock {
    /// The leases to end for one name.
    fn choose(&self, tx: &LeaseTx, me: &Agent, target: &Target) -> Result<Vec<Lease>> {
        let mut leases = leases_on(tx, target)?;
        if let Some(token) = self.token {
            leases.retain(|lease| lease.id == token);
            if leases.is_empty() {
                return Err(stale(target, token));
            }
        }
        let is_pool = target.lock().is_some_and(|lock| lock.is_pool());
        if self.force && !is_pool {
            return match leases.iter().find(|lease| lease.is_reservation() && lease.agent != me.name) {
                Some(lease) if !me.is_human() => Err(lock::only_the_human(lease)),
                _ => Ok(leases),
            };
        }
        let (mut own, mut of_children) = (Vec::new(), Vec::new());
        for lease in leases.iter().filter(|lease| lease.target.run().is_none()) {
            if lease.agent == me.name {
                own.push(lease.clone());
            } else if agents::get(tx, &lease.agent)?.ancestors.contains(&me.name) {
                of_children.push(lease.clone());
            }
        }
        let chosen = if own.is_empty() { of_children } else { own };
        match leases.first() {
            Some(other) if chosen.is_empty() && !is_pool => Err(not_yours(other)),
            _ => Ok(chosen),
        }
    }
}

fn not_yours(lease: &Lease) -> Error {
    let holder = match lease.target.run() {
        Some(_) => format!("a command that {} is running", lease.agent),
        None => format!("{}, not by you", lease.agent),
    };
    let hint = Wording::new(|to| {
        let force = to.flag("force");
        format!("Wait for it with `tagout lock --wait`. If its holder is stuck, {force} ends it and tells the holder.")
    });
    Error::new(Code::NotYours, format!("{} is held by {holder}", lease.target), hint)
}

impl Operation for Unlock {
    type Reply = Unlocked;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Unlocked> {
        let resources = Resources::for_call(call)?;
        let LockTargets { scope, targets } = LockTargets::resolve(call, &resources, &self.names, None)?;
        if self.token.is_some() && targets.len() > 1 {
            return Err(Error::invalid("a token stands for one lock", "Name one lock, or leave the token out."));
        }
        let mut files = Vec::new();
        for file in targets.iter().filter(|target| target.pattern().is_some()) {
            files.extend(call.with_leases(|tx| self.choose(tx, &call.agent, file))?);
        }
        scope.release(call, &files, |tx, me| {
            // Unlocking also withdraws a request, which would otherwise be granted to no purpose.
            let is_named = |wanted: &Target| targets.iter().any(|target| target.is_same(wanted));
            let is_withdrawn = |waiter: &Waiter| waiter.agent == me.name && waiter.request.targets.iter().all(is_named);
            let was_waiting = waiters::all(tx)?.iter().any(is_withdrawn);
            tx.leave_queue(is_withdrawn)?;
            let (mut chosen, mut notes) = (Vec::new(), Vec::new());
            for target in &targets {
                match self.choose(tx, me, target) {
                    Err(error) if was_waiting && error.code == Code::NotYours => {
                        notes.push(format!("You no longer wait for {target}."));
                    }
                    Ok(leases) if leases.is_empty() => notes.push(format!("You did not hold {target}.")),
                    leases => chosen.extend(leases?),
                }
            }
            for lease in &chosen {
                let is_own = lease.agent == me.name && lease.target.run().is_none();
                let taken = EndReason::Taken { by: me.name.clone(), reason: String::new() };
                tx.end(std::slice::from_ref(lease), if is_own { &EndReason::Released } else { &taken })?;
            }
            Ok(Unlocked { released: tx.views(&chosen), notes })
        })
    }
}

impl Reply for Unlocked {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.released.is_empty() {
            writeln!(f, "Released {}.", text::list(self.released.iter().map(LeaseView::target)))?;
        }
        for note in &self.notes {
            writeln!(f, "{note}")?;
        }
        Ok(())
    }
}

/// Unlike locking again, it fails if the lock was lost in between.
#[derive(Deserialize, JsonSchema)]
pub struct RenewLock {
    /// The lock's name
    #[serde(rename = "name", with = "OnlyOne")]
    pub names: Vec<String>,
    /// From the grant
    #[serde(default, rename = "lock_token", with = "Optional")]
    pub token: Option<LeaseId>,
    /// Default as before
    #[serde(default, rename = "ttl_seconds", with = "Seconds")]
    pub ttl: Option<Duration>,
}

impl Operation for RenewLock {
    type Reply = Locked;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Locked> {
        if let Some(ttl) = self.ttl {
            limits::check_ttl(ttl)?;
        }
        let resources = Resources::for_call(call)?;
        let LockTargets { scope, targets } = LockTargets::resolve(call, &resources, &self.names, None)?;
        scope.as_caller(call, |tx, me| {
            let mut renewed = Vec::new();
            for target in &targets {
                let mut leases = leases_on(tx, target)?;
                leases.retain(|lease| me.acts_for(&lease.agent) && self.token.is_none_or(|token| token == lease.id));
                if leases.is_empty() {
                    let hint = "It may have expired. Lock it again before you use it.";
                    let lost = || Error::new(Code::NotYours, format!("you do not hold {target}"), hint);
                    return Err(self.token.map_or_else(lost, |token| stale(target, token)));
                }
                for lease in &mut leases {
                    tx.renew(lease, self.ttl)?;
                }
                renewed.extend(leases);
            }
            Locked::granted(tx, scope, &resources, renewed)
        })
    }
}
