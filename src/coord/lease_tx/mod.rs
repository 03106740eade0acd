//! The write transaction in which leases change. It keeps the leases' invariants.
//!
//! It opens by ending what has run out, and closes by handing whatever came free to the queue.
//! So nothing depends on a sweeper, and a freed path cannot be taken by a newcomer while someone waits
//! for it.

mod grant;
mod pool;
mod queue;
mod stop;
#[cfg(test)]
mod tests;

use std::{cell::Cell, collections::BTreeMap, ops::Deref, time::Duration};

pub use grant::{Blocked, Outcome, PULSE, Queueing};

use super::{
    Agent, EndReason, Lease, LeaseView, Rules, Topic, abandoned_locks, activity, agents, asks, leases, notices, tasks,
    waiters,
};
use crate::{
    base::{AgentName, Result, Time, text},
    coord::{Activity, Target, leases::LeaseIndex},
    pattern::Pattern,
    process::Process,
    store::{Reads, Store, Tx},
};

pub struct LeaseTx<'a> {
    tx: &'a Tx<'a>,
    pub rules: Rules<'a>,
    /// Something that a waiter may want has come free since the queue was last served.
    pub(super) freed: Cell<bool>,
}

impl<'a> Deref for LeaseTx<'a> {
    type Target = Tx<'a>;

    fn deref(&self) -> &Tx<'a> {
        self.tx
    }
}

/// What a lease transaction is likely to do. Its outcome never depends on this.
#[derive(Clone, Copy, Default)]
pub struct Outlook<'a> {
    pub seldom_writes: bool,
    pub reads: Option<Reads<'a>>,
}

impl<'a> Outlook<'a> {
    pub const LOOKING: Self = Self { seldom_writes: true, reads: None };

    pub fn looking_at(reads: Reads<'a>) -> Self {
        Self { seldom_writes: true, reads: Some(reads) }
    }

    pub fn reading(reads: Reads<'a>) -> Self {
        Self { seldom_writes: false, reads: Some(reads) }
    }
}

/// When the next place in the queue, the next lease and the next agent's presence run out.
fn next_ends(tx: &Tx) -> Result<[Option<Time>; 3]> {
    let sql = "SELECT (SELECT MIN(deadline) FROM waiters), (SELECT MIN(expires_at) FROM leases),
        (SELECT MIN(lapses_at) FROM agents WHERE lapses_at IS NOT NULL)";
    Ok(tx.first(sql, &[], |row| Ok([row.take()?, row.take()?, row.take()?]))?.unwrap_or_default())
}

impl LeaseTx<'_> {
    /// The reads of acquiring these.
    pub fn expect_to_acquire(tx: &Tx, targets: &[Target]) -> Result<()> {
        tx.expect_insert("leases");
        let mut index = LeaseIndex::new(tx);
        for target in targets {
            index.to(target).map(drop)?;
        }
        Ok(())
    }

    /// The reads of ending these.
    pub fn expect_to_end(tx: &Tx, leases: &[Lease]) -> Result<()> {
        leases::stored_among(tx, leases)?;
        asks::open(tx).map(drop)
    }

    pub fn open<T>(
        store: &Store,
        rules: Rules,
        outlook: Outlook,
        mut work: impl FnMut(&LeaseTx) -> Result<T>,
    ) -> Result<T> {
        let reads = |tx: &Tx| {
            next_ends(tx)?;
            waiters::all(tx)?;
            outlook.reads.map_or(Ok(()), |reads| reads(tx))
        };
        let run = |tx: &Tx| {
            let lease_tx = LeaseTx { tx, rules, freed: Cell::new(false) };
            lease_tx.end_what_has_run_out()?;
            lease_tx.serve_queue()?;
            let outcome = work(&lease_tx)?;
            lease_tx.serve_queue()?;
            Ok(outcome)
        };
        if outlook.seldom_writes { store.write_if_needed(&reads, run) } else { store.write_expecting(&reads, run) }
    }

    fn end_what_has_run_out(&self) -> Result<()> {
        let tx = self.tx;
        let [has_overdue, has_expired, has_lapsed] = next_ends(tx)?.map(|end| end.is_some_and(|end| end <= tx.now));
        if has_overdue {
            waiters::delete_overdue(tx)?;
            self.freed.set(true);
        }
        if has_expired {
            // A command whose `tagout run` was killed has nobody left to renew its locks.
            let (in_use, expired): (Vec<Lease>, Vec<Lease>) = leases::expired(tx)?
                .into_iter()
                .partition(|lease| lease.process.as_ref().is_some_and(Process::is_outlived));
            for lease in in_use {
                leases::update(tx, &Lease { expires_at: tx.now + lease.ttl, ..lease })?;
            }
            self.end(&expired, &EndReason::Expired)?;
        }
        if has_lapsed {
            for name in agents::lapsed(tx)? {
                self.end_agent(&name, &EndReason::Lapsed)?;
            }
        }
        Ok(())
    }

    pub fn views(&self, leases: &[Lease]) -> Vec<LeaseView> {
        leases.iter().map(|lease| LeaseView::of(lease, self.tx.now)).collect()
    }

    pub fn end(&self, leases: &[Lease], ending: &EndReason) -> Result<()> {
        let mut ended = Vec::new();
        for lease in leases::delete(self.tx, leases)? {
            asks::settle(self.tx, &self.rules, lease.id, None, ending)?;
            abandoned_locks::record(self.tx, lease, ending)?;
            if let Target::Task(task) = lease.target
                && let Some(pusher) = tasks::waiting_pusher(self.tx, tasks::TaskId(task))?
            {
                self.tx.wake(pusher.as_str());
            }
            ended.push((lease, lease.target.to_string()));
        }
        self.announce(ended, ending)
    }

    /// Takes `part` out of a reservation, and leaves the holder the rest.
    pub fn narrow(&self, lease: &Lease, part: &Pattern, ending: &EndReason) -> Result<()> {
        let Some(mut lease) = leases::find(self.tx, lease.id)? else { return Ok(()) };
        let Some(pattern) = lease.target.pattern() else { return Ok(()) };
        lease.exceptions.push(part.clone());
        let gone: Vec<&Pattern> = lease.exceptions.iter().collect();
        if pattern.as_bytes() == part.as_bytes() || pattern.overlap(pattern, &gone, self.rules.case).is_none() {
            return self.end(&[lease], ending);
        }
        leases::update(self.tx, &lease)?;
        asks::settle(self.tx, &self.rules, lease.id, Some(&lease), ending)?;
        self.announce(vec![(&lease, format!("{part} (out of {pattern})"))], ending)
    }

    /// One log entry and at most one notice for each holder, however many leases it lost.
    fn announce(&self, ended: Vec<(&Lease, String)>, ending: &EndReason) -> Result<()> {
        let mut by_holder: BTreeMap<&AgentName, Vec<(&Lease, String)>> = BTreeMap::new();
        let waiting = if ended.is_empty() { Vec::new() } else { waiters::all(self.tx)? };
        for (lease, what) in ended {
            if !self.freed.get() && waiting.iter().any(|waiter| self.rules.reaches(&waiter.request, &lease.target)) {
                self.freed.set(true);
            }
            by_holder.entry(&lease.agent).or_default().push((lease, what));
        }
        let (kind, why) = ending.describe();
        for (holder, lost) in by_holder {
            let all = text::list(lost.iter().map(|(_, what)| what));
            let entry = if matches!(ending, EndReason::Released) {
                format!("released {all}")
            } else {
                format!("no longer holds {all}: {why}")
            };
            activity::log(self.tx, holder, kind, &entry)?;
            if lost.iter().any(|(lease, _)| lease.unclaimed) {
                self.withdraw_grant_notice(holder)?;
            }
            let news: Vec<_> = lost.iter().filter(|(lease, _)| ending.is_news_to_holder(lease)).collect();
            if !news.is_empty() {
                let had_files = news.iter().any(|(lease, _)| lease.is_reservation());
                let reassurance = if had_files { " Your edits stay, and stay yours." } else { "" };
                let text = format!(
                    "You no longer hold {}: {why}.{reassurance}",
                    text::list(news.iter().map(|(_, what)| what))
                );
                notices::notify(self.tx, holder, Topic::Lost, &text)?;
            }
        }
        Ok(())
    }

    pub fn withdraw_grant_notice(&self, agent: &AgentName) -> Result<()> {
        if leases::of_agent(self.tx, agent)?.iter().any(|lease| lease.unclaimed) {
            return Ok(());
        }
        notices::withdraw(self.tx, agent, Topic::Granted)
    }

    /// Ends an agent with its sub-agents, and all that they hold or wait for. Returns what it held.
    pub fn end_agent(&self, name: &AgentName, ending: &EndReason) -> Result<Vec<Lease>> {
        let held = leases::of_agent(self.tx, name)?;
        self.end(&held, ending)?;
        self.leave_queue(|waiter| waiter.agent == *name)?;
        asks::withdraw(self.tx, name)?;
        let Some(agent) = agents::find(self.tx, name)?.filter(|agent| !agent.is_human() && agent.ended_at.is_none())
        else {
            return Ok(held);
        };
        agents::mark_ended(self.tx, name)?;
        activity::log(self.tx, name, Activity::Left, "left")?;
        for child in agents::children(self.tx, name)? {
            self.end_agent(&child.name, ending)?;
        }
        tracing::debug!(agent = %agent.name, ?ending, "dismissed");
        Ok(held)
    }

    /// Ends what was taken through a process that is known to be dead.
    pub(super) fn end_for_dead_process(&self, process: &Process) -> Result<()> {
        self.end(&leases::of_process(self.tx, process)?, &EndReason::Died)?;
        self.leave_queue(|waiter| waiter.request.process.as_ref() == Some(process))
    }

    /// Ends the leases of dead holders, and returns all the others.
    pub fn end_dead_and_list_all(&self) -> Result<Vec<Lease>> {
        self.end_dead_and_select(leases::all)
    }

    /// Of the leases that `select` reads, ends those of dead holders. Returns what it reads then.
    pub fn end_dead_and_select(&self, select: impl Fn(&Tx) -> Result<Vec<Lease>>) -> Result<Vec<Lease>> {
        let leases = select(self.tx)?;
        let processes: std::collections::HashSet<&Process> =
            leases.iter().filter_map(|lease| lease.process.as_ref()).collect();
        let dead: Vec<&Process> = processes.into_iter().filter(|process| process.is_dead()).collect();
        if dead.is_empty() && !self.freed.get() {
            return Ok(leases);
        }
        for process in dead {
            self.end_for_dead_process(process)?;
        }
        self.serve_queue()?;
        select(self.tx)
    }

    /// An agent that is waiting is not silent, so its presence must not lapse meanwhile.
    /// Returns how soon to call this again.
    pub fn keep_present(&self, agent: &Agent) -> Result<Duration> {
        let Some(ttl) = agent.ttl else { return Ok(Duration::MAX) };
        agents::touch(self.tx, &agent.name, None)?;
        Ok(ttl / 3)
    }

    pub fn leave_queue(&self, leaves: impl Fn(&waiters::Waiter) -> bool) -> Result<()> {
        for waiter in waiters::all(self.tx)?.iter().filter(|waiter| leaves(waiter)) {
            waiters::delete(self.tx, waiter.id)?;
            self.freed.set(true);
            self.tx.wake(waiter.agent.as_str());
        }
        Ok(())
    }
}
