//! Answering a claim: granting it, renewing it, or putting it in the queue.

use std::time::Duration;

use super::queue::IDLE;
use crate::{
    base::{AgentName, Code, Error, LeaseId, RepoPath, Result, Time, id, text},
    coord::{Agent, Claim, Conflict, Desk, Ending, Lease, Nearby, Target, activity, leases, waiters, waiters::Waiter},
};

/// How long a waiter may stay away before it loses its place, or a lease handed to it.
const GRACE: Duration = Duration::from_secs(60);
/// A waiter's deadline is moved only once it would move by this much.
const RESTATE: Duration = Duration::from_secs(2);
/// A holder's death rings no bell, so its waiters look this often.
pub const PULSE: Duration = Duration::from_secs(1);

/// How a claim waits if it cannot be granted at once.
#[derive(Clone, Debug)]
pub struct Queueing {
    /// From an earlier answer to the same claim.
    pub token: Option<String>,
    /// How long the place is kept without asking again.
    pub stay: Duration,
    /// How long a lease that is handed over waits to be claimed.
    pub grace: Duration,
    pub first: bool,
}

impl Queueing {
    /// For a caller that waits, or soon asks again.
    pub fn attended(token: Option<String>) -> Self {
        Self { token, stay: GRACE, grace: GRACE, first: false }
    }
}

pub enum Outcome {
    Granted {
        leases: Vec<Lease>,
        /// Those among them that the agent did not know it held.
        new: Vec<LeaseId>,
        /// Automatic reservations that overlap them and do not bind.
        warnings: Vec<Conflict>,
    },
    Blocked(Blocked),
}

pub struct Blocked {
    pub conflicts: Vec<Conflict>,
    /// Earlier waiters whose claims compete with this one.
    pub ahead: Vec<Waiter>,
    /// If it is in the queue.
    pub token: Option<String>,
    /// How soon something may change without a ring.
    pub recheck: Duration,
}

impl Desk<'_> {
    pub fn acquire(&self, agent: &Agent, claim: &Claim, queueing: Option<&Queueing>) -> Result<Outcome> {
        let is_first = queueing.is_some_and(|queueing| queueing.first);
        let (picked, wanted, conflicts, warnings, queue, place, earlier, line) = loop {
            let queue = waiters::all(self.tx)?;
            let place = find_place(&queue, agent, claim, queueing)?;
            let earlier = if is_first { 0 } else { place.unwrap_or(queue.len()) };
            let picked = self.pick(agent, claim, queue[..earlier].iter())?;
            let wanted = self.not_yet_held(agent, picked.as_ref().unwrap_or(claim))?;
            let (conflicts, warnings): (Vec<_>, Vec<_>) =
                self.conflicts(agent, &wanted)?.into_iter().partition(|conflict| conflict.binds);
            // A waiter that is still blocked is the common case in a long queue, and needs no graph.
            let is_settled = place.is_some() && !conflicts.is_empty() || wanted.targets.is_empty();
            let line = self.line(if is_settled { Vec::new() } else { queue.clone() })?;
            if !self.freed.get() {
                break (picked, wanted, conflicts, warnings, queue, place, earlier, line);
            }
            self.serve_queue()?;
        };
        let ahead: Vec<Waiter> = if line.waiters.is_empty() {
            queue[..earlier]
                .iter()
                .filter(|waiter| waiter.agent != agent.name || wanted.is_rival_of(waiter.claim.run()))
                .filter(|waiter| self.rules.compete(&waiter.claim, &wanted))
                .cloned()
                .collect()
        } else {
            line.ahead_of(self, agent, &wanted, earlier).into_iter().cloned().collect()
        };
        if conflicts.is_empty() && ahead.is_empty() {
            if let Some(place) = place {
                waiters::delete(self.tx, queue[place].id)?;
                self.freed.set(true);
            }
            let (leases, new) = self.grant(agent, picked.as_ref().unwrap_or(claim), None)?;
            return Ok(Outcome::Granted { leases, new, warnings });
        }
        let own = place.map(|place| queue[place].clone());
        if let (Some(_), None, Some(cycle)) = (queueing, &own, line.cycle(self, agent, &wanted, &conflicts)) {
            let hint = "Release what the others wait for, then ask for all that you need in one request.";
            return Err(Error::new(Code::Deadlock, format!("waiting would deadlock: {cycle}"), hint));
        }
        let token = match queueing {
            Some(queueing) => Some(self.keep_place(own, agent, claim, queueing)?),
            None => own.map(|waiter| waiter.token),
        };
        Ok(Outcome::Blocked(Blocked { recheck: self.recheck(&conflicts, &ahead), conflicts, ahead, token }))
    }

    /// As [`Desk::acquire`], ahead of the waiters for whatever this transaction has just freed.
    pub fn acquire_first(&self, agent: &Agent, claim: &Claim, queueing: &Queueing) -> Result<Outcome> {
        let was_freed = self.freed.replace(false);
        let outcome = self.acquire(agent, claim, Some(queueing));
        self.freed.set(self.freed.get() || was_freed);
        outcome
    }

    /// What [`Desk::acquire`] would answer, with nothing taken.
    pub fn preview(&self, agent: &Agent, claim: &Claim) -> Result<Outcome> {
        let (conflicts, warnings): (Vec<_>, Vec<_>) =
            self.conflicts_after_handover(agent, claim)?.into_iter().partition(|conflict| conflict.binds);
        let line = self.line(waiters::all(self.tx)?)?;
        let place = line
            .waiters
            .iter()
            .position(|(waiter, ..)| waiter.agent == agent.name && waiter.claim.has_same_targets(claim));
        let ahead: Vec<Waiter> =
            line.ahead_of(self, agent, claim, place.unwrap_or(line.waiters.len())).into_iter().cloned().collect();
        Ok(if conflicts.is_empty() && ahead.is_empty() {
            Outcome::Granted { leases: Vec::new(), new: Vec::new(), warnings }
        } else {
            Outcome::Blocked(Blocked { conflicts, ahead, token: None, recheck: GRACE })
        })
    }

    fn conflicts_after_handover(&self, agent: &Agent, claim: &Claim) -> Result<Vec<Conflict>> {
        loop {
            self.serve_queue()?;
            let conflicts = self.conflicts(agent, claim)?;
            if !self.freed.get() {
                return Ok(conflicts);
            }
        }
    }

    /// The claim without the targets that the agent holds as firmly already. Those only renew.
    fn not_yet_held(&self, agent: &Agent, claim: &Claim) -> Result<Claim> {
        let mut nearby = Nearby::new(self.tx);
        let mut wanted = Claim {
            targets: Vec::new(),
            reason: claim.reason.clone(),
            worktree: claim.worktree.clone(),
            process: claim.process.clone(),
            ..*claim
        };
        for target in &claim.targets {
            let is_enough = |lease: &Lease| {
                (lease.exclusive || !claim.exclusive)
                    && (!lease.automatic || claim.automatic)
                    && !target.outgrows(&lease.target)
            };
            if !own_lease(&mut nearby, &agent.name, claim, target)?.is_some_and(|lease| is_enough(&lease)) {
                wanted.targets.push(target.clone());
            }
        }
        Ok(wanted)
    }

    fn keep_place(&self, own: Option<Waiter>, agent: &Agent, claim: &Claim, queueing: &Queueing) -> Result<String> {
        let (deadline, grace, first) = (self.tx.now + queueing.stay, queueing.grace, queueing.first);
        if let Some(old) = own {
            let claim = if claim.automatic { old.claim.clone() } else { claim.clone() };
            // Every ring brings each waiter here, and a write would cost them all a disk sync.
            let is_as_kept = claim == old.claim && (old.first || !first) && grace <= old.grace;
            if is_as_kept && deadline.since(old.deadline) < RESTATE {
                return Ok(old.token);
            }
            let kept = Waiter {
                claim,
                first: old.first || first,
                grace: old.grace.max(grace),
                deadline: old.deadline.max(deadline),
                ..old
            };
            waiters::update(self.tx, &kept)?;
            return Ok(kept.token);
        }
        let token = format!("wake-{}", id::random());
        waiters::insert(
            self.tx,
            &Waiter {
                id: 0,
                token: token.clone(),
                agent: agent.name.clone(),
                claim: claim.clone(),
                first,
                grace,
                deadline,
            },
        )?;
        activity::log(self.tx, &agent.name, "waiting", &format!("waits for {}", text::list(&claim.targets)))?;
        Ok(token)
    }

    fn recheck(&self, conflicts: &[Conflict], ahead: &[Waiter]) -> Duration {
        let now = self.tx.now;
        let next_change = |lease: &Lease| {
            let pulse = lease.process.as_ref().filter(|process| process.is_local()).map(|_| now + PULSE);
            [Some(lease.expires_at), lease.automatic.then(|| lease.touched_at + IDLE), pulse].into_iter().flatten()
        };
        let changes = conflicts
            .iter()
            .flat_map(|conflict| next_change(&conflict.lease))
            .chain(ahead.iter().map(|waiter| waiter.deadline));
        changes.map(|at| at.since(now)).fold(GRACE / 3, Duration::min)
    }

    /// Writes the leases of a claim that nothing stands in the way of. With `grace` the queue is
    /// handing them over, and they last that long unless the agent comes back.
    pub(super) fn grant(
        &self,
        agent: &Agent,
        claim: &Claim,
        grace: Option<Duration>,
    ) -> Result<(Vec<Lease>, Vec<LeaseId>)> {
        let (mut nearby, now, queue) = (Nearby::new(self.tx), self.tx.now, waiters::all(self.tx)?);
        let (mut leases, mut new, mut created) = (Vec::new(), Vec::new(), Vec::new());
        let mut was_unclaimed = false;
        for target in &claim.targets {
            if let Some(mut lease) = own_lease(&mut nearby, &agent.name, claim, target)? {
                was_unclaimed |= lease.unclaimed;
                new.extend(lease.unclaimed.then_some(lease.id));
                if target.outgrows(&lease.target) {
                    leases::retarget(self.tx, &mut lease, target)?;
                }
                self.restate(&mut lease, agent, claim, &queue)?;
                leases.push(lease);
                continue;
            }
            let mut lease = Lease {
                id: LeaseId(0),
                agent: agent.name.clone(),
                target: target.clone(),
                exceptions: Vec::new(),
                exclusive: claim.exclusive,
                automatic: claim.automatic,
                unclaimed: grace.is_some(),
                reason: claim.reason.clone(),
                worktree: claim.worktree.clone(),
                process: claim.process.clone(),
                ttl: claim.ttl,
                granted_at: now,
                touched_at: now,
                expires_at: now + grace.map_or(claim.ttl, |grace| grace.min(claim.ttl)),
            };
            leases::insert(self.tx, &mut lease)?;
            new.push(lease.id);
            created.push(target);
            leases.push(lease);
        }
        if was_unclaimed {
            self.withdraw_grant_notice(&agent.name)?;
        }
        if grace.is_none() && !created.is_empty() {
            let why =
                if claim.reason.is_empty() { String::new() } else { format!(" for {}", text::quote(&claim.reason)) };
            activity::log(self.tx, &agent.name, "reserved", &format!("took {}{why}", text::list(created)))?;
        }
        Ok((leases, new))
    }

    /// Asking again for a lease renews it, on the new terms.
    fn restate(&self, lease: &mut Lease, agent: &Agent, claim: &Claim, queue: &[Waiter]) -> Result<()> {
        // An edit hook's claim must not weaken a reservation that was asked for.
        if lease.automatic || !claim.automatic {
            self.freed.set(self.freed.get() || lease.exclusive && !claim.exclusive);
            (lease.exclusive, lease.automatic, lease.ttl) = (claim.exclusive, claim.automatic, claim.ttl);
            (lease.worktree, lease.process) = (claim.worktree.clone(), claim.process.clone());
            if !claim.reason.is_empty() {
                lease.reason = claim.reason.clone();
            }
            // What it gave up comes back once nobody else has it or waits for it.
            for part in std::mem::take(&mut lease.exceptions) {
                let claim = Claim { targets: vec![Target::Files(part.clone())], ..claim.clone() };
                if !self.conflicts(agent, &claim)?.is_empty()
                    || queue.iter().any(|waiter| self.rules.compete(&waiter.claim, &claim))
                {
                    lease.exceptions.push(part);
                }
            }
        }
        self.prolong(lease, queue)
    }

    /// Starts a lease's TTL anew. While someone waits for it, it stops at the maximum hold,
    /// unless a running command has it: that could not be told to stop using it.
    pub fn prolong(&self, lease: &mut Lease, queue: &[Waiter]) -> Result<()> {
        let now = self.tx.now;
        let held = Claim {
            targets: vec![lease.target.clone()],
            exclusive: lease.exclusive,
            automatic: lease.automatic,
            reason: String::new(),
            ttl: lease.ttl,
            worktree: lease.worktree.clone(),
            process: None,
        };
        let is_wanted =
            queue.iter().any(|waiter| waiter.agent != lease.agent && self.rules.compete(&held, &waiter.claim));
        let latest = if is_wanted && !lease.unclaimed && lease.target.run().is_none() {
            lease.expires_at.max(lease.granted_at + self.rules.max_hold)
        } else {
            Time(i64::MAX)
        };
        (lease.expires_at, lease.touched_at, lease.unclaimed) = (latest.min(now + lease.ttl), now, false);
        self.tx.ring();
        leases::update(self.tx, lease)
    }

    /// Starts a lease's TTL anew, or this one.
    pub fn renew(&self, lease: &mut Lease, ttl: Option<Duration>) -> Result<()> {
        lease.ttl = ttl.unwrap_or(lease.ttl);
        self.prolong(lease, &waiters::all(self.tx)?)?;
        self.withdraw_grant_notice(&lease.agent)
    }

    /// An edit extends the reservations that cover the file: the agent's own and its ancestors'.
    /// Returns them.
    pub fn extend_for_edit(&self, agent: &Agent, paths: &[RepoPath]) -> Result<Vec<Lease>> {
        let (mut nearby, queue) = (Nearby::new(self.tx), waiters::all(self.tx)?);
        let mut extended: Vec<Lease> = Vec::new();
        for path in paths {
            for mut lease in nearby.holding(path, &self.rules)? {
                if agent.acts_for(&lease.agent) && !lease.unclaimed && extended.iter().all(|done| done.id != lease.id) {
                    self.prolong(&mut lease, &queue)?;
                    extended.push(lease);
                }
            }
        }
        Ok(extended)
    }

    /// Takes back a claim whose caller has gone: its place, or what the queue has just handed it.
    pub fn retract(&self, agent: &AgentName, claim: &Claim) -> Result<()> {
        self.leave_queue(|waiter| waiter.agent == *agent && waiter.claim.has_same_targets(claim))?;
        let mut handed = leases::of_agent(self.tx, agent)?;
        let is_claimed = |lease: &Lease, target: &Target| target.choices().iter().any(|one| one.is_same(&lease.target));
        handed.retain(|lease| lease.unclaimed && claim.targets.iter().any(|target| is_claimed(lease, target)));
        self.end(&handed, &Ending::Released)
    }

    /// The agent has been told of the leases that the queue handed it, so they run their full TTL.
    pub fn claim_handed_over(&self, agent: &AgentName) -> Result<Vec<Lease>> {
        let mut leases = leases::of_agent(self.tx, agent)?;
        leases.retain(|lease| lease.unclaimed);
        leases.iter_mut().try_for_each(|lease| self.prolong(lease, &[]))?;
        Ok(leases)
    }
}

fn own_lease(nearby: &mut Nearby, agent: &AgentName, claim: &Claim, target: &Target) -> Result<Option<Lease>> {
    let is_own = |lease: &&Lease| {
        lease.agent == *agent && lease.target.is_same(target) && (!lease.automatic || lease.worktree == claim.worktree)
    };
    Ok(nearby.to(target)?.find(is_own).cloned())
}

/// An agent that asks again keeps its place even if it lost the token.
fn find_place(queue: &[Waiter], agent: &Agent, claim: &Claim, queueing: Option<&Queueing>) -> Result<Option<usize>> {
    let is_own = |waiter: &Waiter| waiter.agent == agent.name && waiter.claim.has_same_targets(claim);
    let token = queueing.and_then(|queueing| queueing.token.as_ref());
    if let Some(other) = queue.iter().find(|waiter| Some(&waiter.token) == token && !is_own(waiter)) {
        let message = format!("that wake token keeps {}'s place for {}", other.agent, text::list(&other.claim.targets));
        return Err(Error::invalid(message, "Pass it only with the request that it came from, or leave it out."));
    }
    Ok(queue.iter().position(is_own))
}
