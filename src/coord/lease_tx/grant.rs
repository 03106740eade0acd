//! Answering a request: granting it, renewing it, or putting it in the queue.

use std::time::Duration;

use super::queue::{IDLE, Queue};
use crate::{
    base::{AgentName, Code, Error, LeaseId, RepoPath, Result, Time, Wording, id, text},
    coord::{
        Activity, Agent, Conflict, EndReason, Lease, LeaseIndex, LeaseRequest, LeaseTx, Target, activity, leases,
        waiters, waiters::Waiter,
    },
};

/// How long a waiter may stay away before it loses its place, or a lease handed to it.
const GRACE: Duration = Duration::from_secs(60);
/// A waiter's deadline is moved only once it would move by this much.
const DEADLINE_STEP: Duration = Duration::from_secs(2);
const JUST_NOW: Duration = Duration::from_secs(1);
/// A holder's death sends no signal, so its waiters check this often.
pub const PULSE: Duration = Duration::from_secs(1);

/// How a request waits if it cannot be granted at once.
#[derive(Clone, Debug)]
pub struct Queueing {
    /// From an earlier answer to the same request.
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
    /// Earlier waiters whose requests compete with this one.
    pub ahead: Vec<Waiter>,
    /// If it is in the queue.
    pub token: Option<String>,
    /// How soon something may change without a signal.
    pub recheck: Duration,
}

/// How a request stands at one moment.
struct Assessment {
    /// The request with a member chosen for each pool. Nothing if it has no pool.
    picked: Option<LeaseRequest>,
    /// The part of the request that the agent does not hold yet.
    wanted: LeaseRequest,
    conflicts: Vec<Conflict>,
    /// Overlapping leases that do not bind.
    warnings: Vec<Conflict>,
    /// The request's entry in the queue, if it has one.
    own: Option<Waiter>,
    /// The earlier waiters that it may not pass.
    ahead: Vec<Waiter>,
    /// Left empty where the answer does not depend on who waits on whom.
    queue: Queue,
}

impl LeaseTx<'_> {
    /// Grants the whole request, or says what is in its way. With `queueing` it then waits in the queue.
    pub fn acquire(&self, agent: &Agent, request: &LeaseRequest, queueing: Option<&Queueing>) -> Result<Outcome> {
        let Assessment { picked, wanted, conflicts, warnings, own, ahead, queue } = loop {
            match self.end_stale_and_assess(agent, request, queueing)? {
                Some(assessment) => break assessment,
                None => self.serve_queue()?,
            }
        };
        if conflicts.is_empty() && ahead.is_empty() {
            if let Some(own) = own {
                waiters::delete(self.tx, own.id)?;
                self.freed.set(true);
            }
            let (leases, new) = self.grant(agent, picked.as_ref().unwrap_or(request), None)?;
            return Ok(Outcome::Granted { leases, new, warnings });
        }
        let joins_queue = queueing.is_some() && own.is_none();
        if joins_queue && let Some((cycle, own)) = queue.cycle(self, agent, &wanted, &conflicts) {
            let hint = Wording::new(|to| {
                let command = match own.map(|lease| (lease.id, lease.target.lock())) {
                    Some((_, Some(lock))) => {
                        format!(" with `tagout unlock {}`{}", text::shell_word(&lock.name), to.tool("unlock_resource"))
                    }
                    Some((id, None)) => format!(" with `tagout release {id}`{}", to.tool("release_files")),
                    None => String::new(),
                };
                format!("Release what the others wait for{command}, then ask for all that you need in one request.")
            });
            return Err(Error::new(Code::Deadlock, format!("waiting would deadlock: {cycle}"), hint));
        }
        let token = match queueing {
            Some(queueing) => Some(self.keep_place(own, agent, request, queueing)?),
            None => own.map(|waiter| waiter.token),
        };
        Ok(Outcome::Blocked(Blocked { recheck: self.recheck(&conflicts, &ahead), conflicts, ahead, token }))
    }

    /// Nothing if a lease has come free, here or before: the queue has to be served first.
    fn end_stale_and_assess(
        &self,
        agent: &Agent,
        request: &LeaseRequest,
        queueing: Option<&Queueing>,
    ) -> Result<Option<Assessment>> {
        let waiting = waiters::all(self.tx)?;
        let place = find_place(&waiting, agent, request, queueing)?;
        let is_first = queueing.is_some_and(|queueing| queueing.first);
        let earlier = &waiting[..if is_first { 0 } else { place.unwrap_or(waiting.len()) }];
        let picked = self.pick(agent, request, earlier.iter())?;
        let wanted = self.not_yet_held(agent, picked.as_ref().unwrap_or(request))?;
        let (conflicts, warnings): (Vec<_>, Vec<_>) =
            self.end_stale_and_find_conflicts(agent, &wanted)?.into_iter().partition(|conflict| conflict.binds);
        // Who waits on whom matters only for joining the queue, and for passing a rival in it.
        let is_settled = if conflicts.is_empty() {
            !earlier.iter().any(|waiter| self.rules.compete(&waiter.request, &wanted))
        } else {
            place.is_some()
        };
        let queue = self.end_stale_and_read_queue(if is_settled { Vec::new() } else { waiting.clone() })?;
        if self.freed.get() {
            return Ok(None);
        }
        let ahead = if queue.waiters.is_empty() {
            earlier
                .iter()
                .filter(|waiter| waiter.agent != agent.name || wanted.is_rival_of(waiter.request.run()))
                .filter(|waiter| self.rules.compete(&waiter.request, &wanted))
                .cloned()
                .collect()
        } else {
            queue.ahead_of(self, agent, &wanted, earlier.len()).into_iter().cloned().collect()
        };
        let own = place.map(|place| waiting[place].clone());
        Ok(Some(Assessment { picked, wanted, conflicts, warnings, own, ahead, queue }))
    }

    /// As [`LeaseTx::acquire`], ahead of the waiters for whatever this transaction has just freed.
    pub fn acquire_first(&self, agent: &Agent, request: &LeaseRequest, queueing: &Queueing) -> Result<Outcome> {
        let was_freed = self.freed.replace(false);
        let outcome = self.acquire(agent, request, Some(queueing));
        if was_freed {
            self.freed.set(true);
        }
        outcome
    }

    /// What [`LeaseTx::acquire`] would answer, with nothing taken. Stale leases end here too.
    pub fn preview(&self, agent: &Agent, request: &LeaseRequest) -> Result<Outcome> {
        let (conflicts, warnings): (Vec<_>, Vec<_>) =
            self.conflicts_after_handover(agent, request)?.into_iter().partition(|conflict| conflict.binds);
        let mut waiting = waiters::all(self.tx)?;
        if !waiting.iter().any(|waiter| self.rules.compete(&waiter.request, request)) {
            waiting.clear();
        }
        let queue = self.end_stale_and_read_queue(waiting)?;
        let place = queue
            .waiters
            .iter()
            .position(|(waiter, ..)| waiter.agent == agent.name && waiter.request.has_same_targets(request));
        let ahead: Vec<Waiter> =
            queue.ahead_of(self, agent, request, place.unwrap_or(queue.waiters.len())).into_iter().cloned().collect();
        Ok(if conflicts.is_empty() && ahead.is_empty() {
            Outcome::Granted { leases: Vec::new(), new: Vec::new(), warnings }
        } else {
            Outcome::Blocked(Blocked { conflicts, ahead, token: None, recheck: GRACE })
        })
    }

    fn conflicts_after_handover(&self, agent: &Agent, request: &LeaseRequest) -> Result<Vec<Conflict>> {
        loop {
            self.serve_queue()?;
            let conflicts = self.end_stale_and_find_conflicts(agent, request)?;
            if !self.freed.get() {
                return Ok(conflicts);
            }
        }
    }

    /// The request without the targets that the agent holds as firmly already. Those only renew.
    fn not_yet_held(&self, agent: &Agent, request: &LeaseRequest) -> Result<LeaseRequest> {
        let mut index = LeaseIndex::new(self.tx);
        let mut wanted = LeaseRequest {
            targets: Vec::new(),
            reason: request.reason.clone(),
            worktree: request.worktree.clone(),
            process: request.process.clone(),
            ..*request
        };
        for target in &request.targets {
            let is_enough = |lease: &Lease| {
                (lease.exclusive || !request.exclusive)
                    && (!lease.automatic || request.automatic)
                    && !target.outgrows(&lease.target)
            };
            if !own_lease(&mut index, &agent.name, request, target)?.is_some_and(|lease| is_enough(&lease)) {
                wanted.targets.push(target.clone());
            }
        }
        Ok(wanted)
    }

    fn keep_place(
        &self,
        own: Option<Waiter>,
        agent: &Agent,
        request: &LeaseRequest,
        queueing: &Queueing,
    ) -> Result<String> {
        let deadline = self.tx.now + queueing.stay;
        let grace = queueing.grace;
        let first = queueing.first;
        if let Some(old) = own {
            let request = if request.automatic { old.request.clone() } else { request.clone() };
            // A waiter comes here each time that it looks, and a write would cost the lock and a disk sync.
            let is_as_kept = request == old.request && (old.first || !first) && grace <= old.grace;
            if is_as_kept && deadline.since(old.deadline) < DEADLINE_STEP {
                return Ok(old.token);
            }
            let kept = Waiter {
                request,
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
                request: request.clone(),
                first,
                grace,
                deadline,
                since: Some(self.tx.now),
            },
        )?;
        activity::log(self.tx, &agent.name, Activity::Waiting, &format!("waits for {}", text::list(&request.targets)))?;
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

    /// Writes the leases of a request that nothing stands in the way of. With `grace` the queue is
    /// handing them over, and they last that long unless the agent comes back.
    pub(super) fn grant(
        &self,
        agent: &Agent,
        request: &LeaseRequest,
        grace: Option<Duration>,
    ) -> Result<(Vec<Lease>, Vec<LeaseId>)> {
        let mut index = LeaseIndex::new(self.tx);
        let now = self.tx.now;
        let waiting = waiters::all(self.tx)?;
        let mut leases = Vec::new();
        let mut new = Vec::new();
        let mut created = Vec::new();
        let mut was_unclaimed = false;
        // Reading between the writes would take a round trip for each target.
        let own = request.targets.iter().map(|target| own_lease(&mut index, &agent.name, request, target));
        for (target, own) in request.targets.iter().zip(own.collect::<Result<Vec<_>>>()?) {
            if let Some(mut lease) = own {
                if lease.unclaimed {
                    was_unclaimed = true;
                    new.push(lease.id);
                }
                if target.outgrows(&lease.target) {
                    leases::retarget(self.tx, &mut lease, target)?;
                }
                self.update_terms(&mut lease, agent, request, &waiting)?;
                leases.push(lease);
                continue;
            }
            let mut lease = Lease {
                id: LeaseId(0),
                agent: agent.name.clone(),
                target: target.clone(),
                exceptions: Vec::new(),
                exclusive: request.exclusive,
                automatic: request.automatic,
                unclaimed: grace.is_some(),
                reason: request.reason.clone(),
                worktree: request.worktree.clone(),
                process: request.process.clone(),
                ttl: request.ttl,
                granted_at: now,
                touched_at: now,
                expires_at: now + grace.map_or(request.ttl, |grace| grace.min(request.ttl)),
            };
            leases::insert(self.tx, &mut lease)?;
            new.push(lease.id);
            created.push(target);
            leases.push(lease);
        }
        // What they have to watch, such as the next expiry, has changed.
        for waiter in waiting.iter().filter(|waiter| self.rules.compete(request, &waiter.request)) {
            self.tx.wake(waiter.agent.as_str());
        }
        if was_unclaimed {
            self.withdraw_grant_notice(&agent.name)?;
        }
        if grace.is_none() && !created.is_empty() {
            let why = if request.reason.is_empty() {
                String::new()
            } else {
                format!(" for {}", text::quote(&request.reason))
            };
            activity::log(self.tx, &agent.name, Activity::Reserved, &format!("took {}{why}", text::list(created)))?;
        }
        Ok((leases, new))
    }

    /// Asking again for a lease renews it, on the new terms.
    fn update_terms(&self, lease: &mut Lease, agent: &Agent, request: &LeaseRequest, waiting: &[Waiter]) -> Result<()> {
        // An edit hook's automatic request must not weaken a reservation that was asked for.
        if lease.automatic || !request.automatic {
            if lease.exclusive && !request.exclusive {
                self.freed.set(true);
            }
            (lease.exclusive, lease.automatic, lease.ttl) = (request.exclusive, request.automatic, request.ttl);
            (lease.worktree, lease.process) = (request.worktree.clone(), request.process.clone());
            if !request.reason.is_empty() {
                lease.reason = request.reason.clone();
            }
            // What it gave up comes back once nobody else has it or waits for it.
            for part in std::mem::take(&mut lease.exceptions) {
                let request = LeaseRequest { targets: vec![Target::Files(part.clone())], ..request.clone() };
                if !self.end_stale_and_find_conflicts(agent, &request)?.is_empty()
                    || waiting.iter().any(|waiter| self.rules.compete(&waiter.request, &request))
                {
                    lease.exceptions.push(part);
                }
            }
        }
        self.extend(lease, waiting)
    }

    /// Starts a lease's TTL anew. While someone waits for it, it stops at the maximum hold,
    /// unless a running command has it: a command cannot be told to stop using it.
    pub fn extend(&self, lease: &mut Lease, waiting: &[Waiter]) -> Result<()> {
        let now = self.tx.now;
        let held = LeaseRequest {
            targets: vec![lease.target.clone()],
            exclusive: lease.exclusive,
            automatic: lease.automatic,
            reason: String::new(),
            ttl: lease.ttl,
            worktree: lease.worktree.clone(),
            process: None,
        };
        let is_rival = |waiter: &&Waiter| waiter.agent != lease.agent && self.rules.compete(&held, &waiter.request);
        let rivals: Vec<&Waiter> = waiting.iter().filter(is_rival).collect();
        let is_wanted = !rivals.is_empty();
        if now + lease.ttl < lease.expires_at {
            leases::wake_workers(self.tx, lease);
            for rival in rivals {
                self.tx.wake(rival.agent.as_str());
            }
        }
        let latest = if is_wanted && !lease.unclaimed && lease.target.run().is_none() {
            lease.expires_at.max(lease.granted_at + self.rules.max_hold)
        } else {
            Time(i64::MAX)
        };
        (lease.expires_at, lease.touched_at, lease.unclaimed) = (latest.min(now + lease.ttl), now, false);
        self.tx.wake_watchers();
        leases::update(self.tx, lease)
    }

    /// Starts a lease's TTL anew. `ttl` replaces the one that it had.
    pub fn renew(&self, lease: &mut Lease, ttl: Option<Duration>) -> Result<()> {
        lease.ttl = ttl.unwrap_or(lease.ttl);
        self.extend(lease, &waiters::all(self.tx)?)?;
        self.withdraw_grant_notice(&lease.agent)
    }

    /// An edit extends the reservations that cover the file: the agent's own and its ancestors'.
    /// Returns them.
    pub fn extend_for_edit(&self, agent: &Agent, paths: &[RepoPath]) -> Result<Vec<Lease>> {
        let mut index = LeaseIndex::new(self.tx);
        let waiting = waiters::all(self.tx)?;
        let mut extended: Vec<Lease> = Vec::new();
        for path in paths {
            for mut lease in index.holding(path, &self.rules)? {
                if agent.acts_for(&lease.agent) && !lease.unclaimed && extended.iter().all(|done| done.id != lease.id) {
                    // An edit's first hook has mostly just done it, and the second then needs no write.
                    if self.tx.now.since(lease.touched_at) >= JUST_NOW {
                        self.extend(&mut lease, &waiting)?;
                    }
                    extended.push(lease);
                }
            }
        }
        Ok(extended)
    }

    /// Takes back a request whose caller has gone: its place, or what the queue has just handed it.
    pub fn retract(&self, agent: &AgentName, request: &LeaseRequest) -> Result<()> {
        self.leave_queue(|waiter| waiter.agent == *agent && waiter.request.has_same_targets(request))?;
        let mut handed = leases::of_agent(self.tx, agent)?;
        let is_requested =
            |lease: &Lease, target: &Target| target.choices().iter().any(|one| one.is_same(&lease.target));
        handed.retain(|lease| lease.unclaimed && request.targets.iter().any(|target| is_requested(lease, target)));
        self.end(&handed, &EndReason::Released)
    }

    /// The agent has been told of the leases that the queue handed it, so they run their full TTL.
    pub fn claim_handed_over(&self, agent: &AgentName) -> Result<Vec<Lease>> {
        let mut leases = leases::of_agent(self.tx, agent)?;
        leases.retain(|lease| lease.unclaimed);
        for lease in &mut leases {
            self.extend(lease, &[])?;
        }
        Ok(leases)
    }
}

fn own_lease(
    index: &mut LeaseIndex,
    agent: &AgentName,
    request: &LeaseRequest,
    target: &Target,
) -> Result<Option<Lease>> {
    let is_own = |lease: &&Lease| {
        lease.agent == *agent
            && lease.target.is_same(target)
            && (!lease.automatic || lease.worktree == request.worktree)
    };
    Ok(index.to(target)?.find(is_own).cloned())
}

/// An agent that asks again keeps its place even if it lost the token.
fn find_place(
    waiting: &[Waiter],
    agent: &Agent,
    request: &LeaseRequest,
    queueing: Option<&Queueing>,
) -> Result<Option<usize>> {
    let is_own = |waiter: &Waiter| waiter.agent == agent.name && waiter.request.has_same_targets(request);
    let token = queueing.and_then(|queueing| queueing.token.as_ref());
    if let Some(other) = waiting.iter().find(|waiter| Some(&waiter.token) == token && !is_own(waiter)) {
        let message =
            format!("that wake token keeps {}'s place for {}", other.agent, text::list(&other.request.targets));
        return Err(Error::invalid(message, "Pass it only with the request that it came from, or leave it out."));
    }
    Ok(waiting.iter().position(is_own))
}
