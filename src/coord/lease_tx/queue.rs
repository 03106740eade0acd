//! Who waits on whom: serving the queue in order, passing it, and refusing a cycle.

use std::collections::{HashMap, HashSet};

use crate::{
    base::{Result, text},
    coord::{
        Agent, Claim, Conflict, Desk, Ending, Lease, Nearby, Target, Topic, activity, agents, notices, waiters,
        waiters::Waiter,
    },
    process::Process,
};

/// An automatic reservation yields once its holder has left the file alone for this long.
pub(super) const IDLE: std::time::Duration = std::time::Duration::from_secs(60);

/// The queue, with the holders that each waiter waits on. A pool stands for the member that the
/// waiter would get now, if there is one.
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
        let choices: Vec<_> = claim.targets.iter().map(Target::choices).collect();
        for target in choices.iter().flat_map(|choices| choices.iter()) {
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
        let mut waiters: Vec<(Waiter, Agent, Vec<Conflict>)> = Vec::new();
        for mut waiter in queue {
            if let Some(process) = waiter.claim.process.as_ref().filter(|process| process.is_dead()) {
                self.bury(process)?;
            }
            let agent = agents::get(self.tx, &waiter.agent)?;
            if let Some(picked) = self.pick(&agent, &waiter.claim, waiters.iter().map(|(earlier, ..)| earlier))? {
                waiter.claim = picked;
            }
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
            // One reading of the line serves all that it shows ready, up to the first whom an
            // earlier grant of this pass could block. The next reading decides about that one.
            let mut served: Vec<&Claim> = Vec::new();
            for (place, (waiter, agent, conflicts)) in line.waiters.iter().enumerate() {
                if !conflicts.is_empty() || !line.ahead_of(self, agent, &waiter.claim, place).is_empty() {
                    continue;
                }
                if served.iter().any(|earlier| self.rules.compete(earlier, &waiter.claim)) {
                    break;
                }
                served.push(&waiter.claim);
                waiters::delete(self.tx, waiter.id)?;
                self.freed.set(true);
                self.grant(agent, &waiter.claim, Some(waiter.grace))?;
                let what = text::list(&waiter.claim.targets);
                activity::log(self.tx, &agent.name, "granted", &format!("was handed {what}"))?;
                let news = format!("Your wait is over: you now hold {what}.");
                notices::notify(self.tx, &agent.name, Topic::Granted, &news)?;
            }
        }
        Ok(())
    }
}

impl Line {
    /// The waiters among the first `place` that this claim may not pass. It may pass one that its
    /// agent already blocks, which could not be served before that agent is done anyway.
    pub fn ahead_of(&self, desk: &Desk, agent: &Agent, claim: &Claim, place: usize) -> Vec<&Waiter> {
        let blocked = self.blocked_by(desk, agent, claim, |_| true);
        let earlier = self.waiters[..place].iter().enumerate().filter(|(index, _)| !blocked.contains_key(index));
        earlier
            .map(|(_, (waiter, ..))| waiter)
            .filter(|waiter| !agent.acts_for(&waiter.agent) || claim.is_rival_of(waiter.claim.run()))
            .filter(|waiter| desk.rules.compete(&waiter.claim, claim))
            .collect()
    }

    /// The waiters that `agent` blocks, directly or through others, each with the waiter that it
    /// waits on. Those that wait on `agent` itself have none. Only the claims that `count` are followed.
    fn blocked_by(
        &self,
        desk: &Desk,
        agent: &Agent,
        claim: &Claim,
        counts: fn(&Claim) -> bool,
    ) -> HashMap<usize, Option<usize>> {
        let waits_on = |conflicts: &[Conflict], is_held: &dyn Fn(&Lease) -> bool| {
            conflicts.iter().any(|conflict| is_held(&conflict.lease))
        };
        let mut pending: Vec<usize> = (0..self.waiters.len())
            .filter(|&index| counts(&self.waiters[index].0.claim))
            .filter(|&index| waits_on(&self.waiters[index].2, &|lease| lease.serves(agent, claim)))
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
                    && counts(&waiter.claim)
                    && (waits_on(conflicts, &|lease| stuck_waiter.holds(lease)) || is_behind())
                {
                    blocked.insert(index, Some(stuck));
                    pending.push(index);
                }
            }
        }
        blocked
    }

    /// The cycle that `agent` would close by waiting on these conflicts, in words. Whoever waits
    /// for a pool is no link in one: any of its holders can end that wait.
    pub fn cycle(&self, desk: &Desk, agent: &Agent, claim: &Claim, conflicts: &[Conflict]) -> Option<String> {
        let has_no_choice = |claim: &Claim| claim.targets.iter().all(|target| target.choices().len() == 1);
        if !has_no_choice(claim) {
            return None;
        }
        let blocked = self.blocked_by(desk, agent, claim, has_no_choice);
        let stuck_holder = |conflict: &Conflict| {
            blocked.keys().copied().filter(|&index| self.waiters[index].0.holds(&conflict.lease)).min()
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
