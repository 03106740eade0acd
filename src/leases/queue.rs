//! Who waits on whom: serving the queue in order, passing it, and refusing a cycle.

use std::collections::{HashMap, HashSet};

use super::{
    Claim, Conflict, Desk, Ending,
    table::Nearby,
    waiters::{self, Waiter},
};
use crate::{
    agents::{Agent, AgentName, activity, roster},
    base::{Result, text},
    mail::{self, Topic},
    process::Process,
};

/// An automatic reservation yields once its holder has left the file alone for this long.
pub(super) const IDLE: std::time::Duration = std::time::Duration::from_secs(60);

/// The queue, with the holders that each waiter waits on.
pub(super) struct Line {
    pub waiters: Vec<(Waiter, Agent, Vec<Conflict>)>,
}

impl Desk<'_> {
    /// The leases that overlap a claim. Those of dead holders, and automatic ones left idle, end here.
    pub fn conflicts(&self, agent: &Agent, claim: &Claim) -> Result<Vec<Conflict>> {
        self.conflicts_among(&mut Nearby::new(self.tx), agent, claim)
    }

    fn conflicts_among(&self, nearby: &mut Nearby, agent: &Agent, claim: &Claim) -> Result<Vec<Conflict>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for target in &claim.targets {
            for lease in nearby.to(target)? {
                if let Some(conflict) = Some(lease)
                    .filter(|lease| !seen.contains(&lease.id))
                    .and_then(|lease| lease.against(agent, claim, target, &self.rules))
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
            match lease
                .process
                .as_ref()
                .filter(|&process| *dead.entry(process.clone()).or_insert_with(|| process.is_dead()))
            {
                Some(process) => self.bury(process)?,
                None if conflict.binds && lease.automatic && self.tx.now.since(lease.touched_at) >= IDLE => {
                    self.end(std::slice::from_ref(lease), &Ending::Yielded)?;
                }
                None => standing.push(conflict),
            }
        }
        Ok(standing)
    }

    pub(super) fn line(&self, queue: Vec<Waiter>) -> Result<Line> {
        let mut nearby = Nearby::new(self.tx);
        let mut waiters = Vec::new();
        for waiter in queue {
            let agent = roster::get(self.tx, &waiter.agent)?;
            let mut conflicts = self.conflicts_among(&mut nearby, &agent, &waiter.claim)?;
            conflicts.retain(|conflict| conflict.binds);
            waiters.push((waiter, agent, conflicts));
        }
        Ok(Line { waiters })
    }

    /// Grants what can be granted, first come first served.
    pub fn serve_queue(&self) -> Result<()> {
        while self.freed.replace(false) {
            let line = self.line(waiters::all(self.tx)?)?;
            if self.freed.get() {
                continue;
            }
            let is_ready = |(place, (waiter, agent, conflicts)): &(usize, &(Waiter, Agent, Vec<Conflict>))| {
                conflicts.is_empty() && line.ahead_of(self, agent, &waiter.claim, *place).is_empty()
            };
            let Some((_, (waiter, agent, _))) = line.waiters.iter().enumerate().find(is_ready) else { break };
            waiters::delete(self.tx, waiter.id)?;
            self.freed.set(true);
            if !waiter.claim.process.as_ref().is_some_and(Process::is_dead) {
                self.grant(agent, &waiter.claim, Some(waiter.grace))?;
                let what = text::list(&waiter.claim.targets);
                activity::log(self.tx, &agent.name, "granted", &format!("was handed {what}"))?;
                mail::notify(
                    self.tx,
                    &agent.name,
                    Topic::Granted,
                    &format!("Your wait is over: you now hold {what}."),
                )?;
            }
        }
        Ok(())
    }
}

impl Line {
    /// The waiters among the first `place` that this claim may not pass. It may pass one that its
    /// agent already blocks, which could not be served before that agent is done anyway.
    pub fn ahead_of(&self, desk: &Desk, agent: &Agent, claim: &Claim, place: usize) -> Vec<&Waiter> {
        let blocked = self.blocked_by(desk, agent);
        let earlier = self.waiters[..place].iter().enumerate().filter(|(index, _)| !blocked.contains_key(index));
        earlier
            .map(|(_, (waiter, ..))| waiter)
            .filter(|waiter| !agent.acts_for(&waiter.agent) && desk.rules.compete(&waiter.claim, claim))
            .collect()
    }

    /// The waiters that `agent` blocks, directly or through others, each with the waiter that it
    /// waits on. Those that wait on `agent` itself have none.
    fn blocked_by(&self, desk: &Desk, agent: &Agent) -> HashMap<usize, Option<usize>> {
        let waits_on = |conflicts: &[Conflict], is_holder: &dyn Fn(&AgentName) -> bool| {
            conflicts.iter().any(|conflict| is_holder(&conflict.lease.agent))
        };
        let mut pending: Vec<usize> = (0..self.waiters.len())
            .filter(|&index| waits_on(&self.waiters[index].2, &|holder| agent.acts_for(holder)))
            .collect();
        let mut blocked: HashMap<usize, Option<usize>> = pending.iter().map(|&index| (index, None)).collect();
        while let Some(stuck) = pending.pop() {
            let stuck_waiter = &self.waiters[stuck].0;
            for (index, (waiter, _, conflicts)) in self.waiters.iter().enumerate() {
                let is_behind = || {
                    index > stuck
                        && waiter.agent != stuck_waiter.agent
                        && desk.rules.compete(&stuck_waiter.claim, &waiter.claim)
                };
                if !blocked.contains_key(&index)
                    && (waits_on(conflicts, &|holder| *holder == stuck_waiter.agent) || is_behind())
                {
                    blocked.insert(index, Some(stuck));
                    pending.push(index);
                }
            }
        }
        blocked
    }

    /// The cycle that `agent` would close by waiting on these conflicts, in words.
    pub fn cycle(&self, desk: &Desk, agent: &Agent, conflicts: &[Conflict]) -> Option<String> {
        let blocked = self.blocked_by(desk, agent);
        let stuck_holder = |conflict: &Conflict| {
            blocked.keys().copied().filter(|&index| self.waiters[index].0.agent == conflict.lease.agent).min()
        };
        let (conflict, first) = conflicts.iter().find_map(|conflict| Some((conflict, stuck_holder(conflict)?)))?;
        let mut links =
            vec![format!("{} would wait for {}'s {}", agent.name, conflict.lease.agent, conflict.lease.target)];
        for index in std::iter::successors(Some(first), |index| blocked[index]) {
            let waiter = &self.waiters[index].0;
            let next = blocked[&index].map_or(&agent.name, |next| &self.waiters[next].0.agent);
            links.push(format!("{} waits on {next} for {}", waiter.agent, text::list(&waiter.claim.targets)));
        }
        Some(links.join("; "))
    }
}
