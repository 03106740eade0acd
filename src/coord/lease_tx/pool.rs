//! Choosing the member of a pool that a request gets.

use crate::{
    base::Result,
    coord::{Agent, LeaseRequest, LeaseTx, LockName, Target, leases, waiters::Waiter},
};

/// How well a member suits a requester, best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It holds this one, so asking again renews.
    Own,
    /// Its parent holds this one, or the agent or run that started it.
    Lent,
    Free,
    /// An earlier waiter wants it, or a command of the same agent is using it.
    Contested,
}

impl LeaseTx<'_> {
    /// The request with a member in place of each pool that has one available. Nothing if it has no pool.
    pub(super) fn pick<'a>(
        &self,
        agent: &Agent,
        request: &LeaseRequest,
        earlier: impl Iterator<Item = &'a Waiter> + Clone,
    ) -> Result<Option<LeaseRequest>> {
        let is_pool = |target: &Target| target.lock().is_some_and(LockName::is_pool);
        if !request.targets.iter().any(is_pool) {
            return Ok(None);
        }
        let mut picked = request.clone();
        for target in picked.targets.iter_mut().filter(|target| is_pool(target)) {
            let mut available = Vec::new();
            for member in target.lock().into_iter().flat_map(LockName::members) {
                let held = leases::on_lock(self.tx, &member.name)?;
                let member = Target::Name(member);
                let alone = LeaseRequest { targets: vec![member.clone()], ..request.clone() };
                let fit = if held.iter().any(|lease| lease.agent == agent.name && lease.target.is_same(&member)) {
                    Fit::Own
                } else if !self.end_stale_and_find_conflicts(agent, &alone)?.is_empty() {
                    continue;
                } else if held.iter().any(|lease| lease.target.run().is_some()) && request.run().is_none() {
                    Fit::Contested
                } else if !held.is_empty() {
                    Fit::Lent
                } else if earlier.clone().any(|waiter| self.rules.compete(&waiter.request, &alone)) {
                    Fit::Contested
                } else {
                    Fit::Free
                };
                available.push((fit, member));
            }
            if let Some((_, member)) = available.into_iter().min_by(|a, b| a.0.cmp(&b.0)) {
                *target = member;
            }
        }
        Ok(Some(picked))
    }
}
