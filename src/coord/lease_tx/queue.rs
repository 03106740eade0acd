//! Who waits on whom: serving the queue in order, passing it, and refusing a cycle.

use std::collections::{HashMap, HashSet};

use crate::{
    base::{AgentName, Result, text},
    coord::{
        Activity, Agent, Conflict, EndReason, Lease, LeaseIndex, LeaseRequest, LeaseTx, Target, Topic, activity,
        agents, asks, leases, notices, waiters, waiters::Waiter,
    },
    process::Process,
};

/// An automatic reservation yields once its holder has left the file alone for this long.
pub(super) const IDLE: std::time::Duration = std::time::Duration::from_secs(60);

/// The queue, with the holders that each waiter waits on. A pool stands for the member that the
/// waiter would get now, if there is one.
pub(super) struct Queue {
    pub waiters: Vec<(Waiter, Agent, Vec<Conflict>)>,
}

impl LeaseTx<'_> {
    /// Of the leases that overlap a request, ends those of dead holders and the automatic ones left
    /// idle, and returns the rest.
    pub fn end_stale_and_find_conflicts(&self, agent: &Agent, request: &LeaseRequest) -> Result<Vec<Conflict>> {
        self.end_stale_and_find_in(&mut LeaseIndex::new(self.tx), agent, request)
    }

    fn end_stale_and_find_in(
        &self,
        index: &mut LeaseIndex,
        agent: &Agent,
        request: &LeaseRequest,
    ) -> Result<Vec<Conflict>> {
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        let choices: Vec<_> = request.targets.iter().map(Target::choices).collect();
        for target in choices.iter().flat_map(|choices| choices.iter()) {
            for lease in index.to(target)? {
                if !seen.contains(&lease.id)
                    && let Some(conflict) = lease.against(agent, request, target, &self.rules)
                {
                    seen.insert(lease.id);
                    found.push(conflict);
                }
            }
        }
        let mut dead: HashMap<Process, bool> = HashMap::new();
        let mut standing = Vec::new();
        for conflict in found {
            let lease = &conflict.lease;
            if let Some(process) = &lease.process
                && *dead.entry(process.clone()).or_insert_with(|| process.is_dead())
            {
                self.end_for_dead_process(process)?;
            } else if conflict.binds && lease.automatic && self.tx.now.since(lease.touched_at) >= IDLE {
                self.end(std::slice::from_ref(lease), &EndReason::Yielded)?;
            } else {
                standing.push(conflict);
            }
        }
        Ok(standing)
    }

    pub(super) fn end_stale_and_read_queue(&self, waiting: Vec<Waiter>) -> Result<Queue> {
        let mut index = LeaseIndex::new(self.tx);
        if waiting.is_empty() {
            return Ok(Queue { waiters: Vec::new() });
        }
        let targets: Vec<Target> = waiting.iter().flat_map(|waiter| waiter.request.targets.clone()).collect();
        self.tx.prefetch(&|tx| agents::waiting(tx).and_then(|_| Self::expect_to_acquire(tx, &targets)))?;
        let agents: HashMap<AgentName, Agent> =
            agents::waiting(self.tx)?.into_iter().map(|agent| (agent.name.clone(), agent)).collect();
        let mut waiters: Vec<(Waiter, Agent, Vec<Conflict>)> = Vec::new();
        for mut waiter in waiting {
            if let Some(process) = waiter.request.process.as_ref().filter(|process| process.is_dead()) {
                self.end_for_dead_process(process)?;
            }
            let agent = agents.get(&waiter.agent).cloned().map_or_else(|| agents::get(self.tx, &waiter.agent), Ok)?;
            if let Some(picked) = self.pick(&agent, &waiter.request, waiters.iter().map(|(earlier, ..)| earlier))? {
                waiter.request = picked;
            }
            let mut conflicts = self.end_stale_and_find_in(&mut index, &agent, &waiter.request)?;
            conflicts.retain(|conflict| conflict.binds);
            waiters.push((waiter, agent, conflicts));
        }
        Ok(Queue { waiters })
    }

    /// One notice has all that the agent was handed and does not know of yet. `more` follows that.
    fn announce_handover(&self, agent: &AgentName, also_held: &[Target], more: &str) -> Result<()> {
        let mut handed = self.unclaimed_targets(agent)?;
        for target in also_held {
            if !handed.iter().any(|known| known.is_same(target)) {
                handed.push(target.clone());
            }
        }
        notices::withdraw(self.tx, agent, Topic::Granted)?;
        notices::notify(
            self.tx,
            agent,
            Topic::Granted,
            format!("Your wait is over: you now hold {}.{more}", text::list(handed)),
        )
    }

    fn unclaimed_targets(&self, agent: &AgentName) -> Result<Vec<Target>> {
        Ok(leases::of_agent(self.tx, agent)?
            .into_iter()
            .filter(|lease| lease.unclaimed)
            .map(|lease| lease.target)
            .collect())
    }

    /// Before an agent reads its mail: the holder's answer and the handover that followed are one piece of news.
    pub fn merge_handover_notices(&self, agent: &AgentName) -> Result<()> {
        let answers = asks::take_answers(self.tx, agent, &self.unclaimed_targets(agent)?)?;
        if answers.is_empty() { Ok(()) } else { self.announce_handover(agent, &[], &answers) }
    }

    /// Grants what can be granted, first come first served.
    pub fn serve_queue(&self) -> Result<()> {
        while self.freed.replace(false) {
            let queue = self.end_stale_and_read_queue(waiters::all(self.tx)?)?;
            if self.freed.get() {
                continue;
            }
            // One reading of the queue serves all that it shows ready, up to the first waiter that an
            // earlier grant of this pass could block. The next reading decides about that one.
            let mut served: Vec<&LeaseRequest> = Vec::new();
            for (place, (waiter, agent, conflicts)) in queue.waiters.iter().enumerate() {
                if !conflicts.is_empty() || !queue.ahead_of(self, agent, &waiter.request, place).is_empty() {
                    continue;
                }
                if served.iter().any(|earlier| self.rules.compete(earlier, &waiter.request)) {
                    break;
                }
                served.push(&waiter.request);
                waiters::delete(self.tx, waiter.id)?;
                self.freed.set(true);
                self.grant(agent, &waiter.request, Some(waiter.grace))?;
                let what = text::list(&waiter.request.targets);
                activity::log(self.tx, &agent.name, Activity::Granted, &format!("was handed {what}"))?;
                self.announce_handover(&agent.name, &waiter.request.targets, "")?;
            }
        }
        Ok(())
    }
}

impl Queue {
    /// The waiters among the first `place` that this request may not pass. It may pass one that its
    /// agent already blocks, which could not be served before that agent is done anyway.
    pub fn ahead_of(&self, tx: &LeaseTx, agent: &Agent, request: &LeaseRequest, place: usize) -> Vec<&Waiter> {
        let blocked = self.blocked_by(tx, agent, request, |_| true);
        let earlier = self.waiters[..place].iter().enumerate().filter(|(index, _)| !blocked.contains_key(index));
        earlier
            .map(|(_, (waiter, ..))| waiter)
            .filter(|waiter| !agent.acts_for(&waiter.agent) || request.is_rival_of(waiter.request.run()))
            .filter(|waiter| tx.rules.compete(&waiter.request, request))
            .collect()
    }

    /// The waiters that `agent` blocks, directly or through others, each with the waiter that it
    /// waits on. Those that wait on `agent` itself have none. Only the requests that `count` are followed.
    fn blocked_by(
        &self,
        tx: &LeaseTx,
        agent: &Agent,
        request: &LeaseRequest,
        counts: fn(&LeaseRequest) -> bool,
    ) -> HashMap<usize, Option<usize>> {
        let waits_on = |conflicts: &[Conflict], is_held: &dyn Fn(&Lease) -> bool| {
            conflicts.iter().any(|conflict| is_held(&conflict.lease))
        };
        let mut pending: Vec<usize> = (0..self.waiters.len())
            .filter(|&index| counts(&self.waiters[index].0.request))
            .filter(|&index| waits_on(&self.waiters[index].2, &|lease| lease.serves(agent, request)))
            .collect();
        let mut blocked: HashMap<usize, Option<usize>> = pending.iter().map(|&index| (index, None)).collect();
        while let Some(stuck) = pending.pop() {
            let stuck_waiter = &self.waiters[stuck].0;
            for (index, (waiter, _, conflicts)) in self.waiters.iter().enumerate() {
                let is_behind = || {
                    index > stuck
                        && waiter.agent != stuck_waiter.agent
                        && tx.rules.compete(&stuck_waiter.request, &waiter.request)
                };
                if !blocked.contains_key(&index)
                    && counts(&waiter.request)
                    && (waits_on(conflicts, &|lease| stuck_waiter.holds(lease)) || is_behind())
                {
                    blocked.insert(index, Some(stuck));
                    pending.push(index);
                }
            }
        }
        blocked
    }

    /// The cycle that `agent` would close by waiting on these conflicts, in words, and its own lease
    /// that is part of it. A wait for a pool is
    /// never part of a cycle, because any of the pool's holders can end it.
    pub fn cycle(
        &self,
        tx: &LeaseTx,
        agent: &Agent,
        request: &LeaseRequest,
        conflicts: &[Conflict],
    ) -> Option<(String, Option<&Lease>)> {
        let has_no_choice = |request: &LeaseRequest| request.targets.iter().all(|target| target.choices().len() == 1);
        if !has_no_choice(request) {
            return None;
        }
        let blocked = self.blocked_by(tx, agent, request, has_no_choice);
        let stuck_holder = |conflict: &Conflict| {
            blocked.keys().copied().filter(|&index| self.waiters[index].0.holds(&conflict.lease)).min()
        };
        let (conflict, first) = conflicts.iter().find_map(|conflict| Some((conflict, stuck_holder(conflict)?)))?;
        let mut links =
            vec![format!("{} would wait for {}'s {}", agent.name, conflict.lease.agent, conflict.lease.target)];
        let mut own = None;
        for index in std::iter::successors(Some(first), |index| blocked[index]) {
            own = self.waiters[index].2.iter().map(|conflict| &conflict.lease).find(|lease| lease.agent == agent.name);
            let waiter = &self.waiters[index].0;
            let next = blocked[&index].map_or(&agent.name, |next| &self.waiters[next].0.agent);
            links.push(format!("{} waits on {next} for {}", waiter.agent, text::list(&waiter.request.targets)));
        }
        Some((links.join("; "), own))
    }
}
