//! The desk: a write transaction that keeps the leases' invariants.
//!
//! It opens by ending what has run out, and closes by handing whatever came free to the queue.
//! So nothing depends on a sweeper, and a freed path is never up for grabs while someone waits.

use std::{cell::Cell, collections::BTreeMap, time::Duration};

use super::{Lease, LeaseView, Rules, remains, table, waiters};
use crate::{
    agents::{Agent, activity, roster},
    base::{AgentName, Result, text},
    mail,
    mail::Topic,
    pattern::Pattern,
    process::Process,
    store::{Store, Tx},
};

pub struct Desk<'a> {
    pub tx: &'a Tx<'a>,
    pub rules: Rules<'a>,
    /// Something ended since the queue was last served.
    pub(super) freed: Cell<bool>,
}

/// Why a lease ended.
#[derive(Clone, Debug)]
pub enum Ending {
    Released,
    Expired,
    Stopped,
    Committed,
    Died,
    Lapsed,
    /// An automatic reservation that was left alone while another agent wanted the file.
    Yielded,
    /// Someone else ended it.
    Taken {
        by: AgentName,
        reason: String,
    },
}

impl Ending {
    /// The log's word for it, and a clause that gives the cause.
    pub fn describe(&self) -> (&'static str, String) {
        match self {
            Ending::Released => ("released", "it was released".into()),
            Ending::Expired => ("expired", "it expired".into()),
            Ending::Stopped => ("stopped", "the turn ended".into()),
            Ending::Committed => ("committed", "the work was committed".into()),
            Ending::Died => ("died", "the holder's process ended".into()),
            Ending::Lapsed => ("lapsed", "the holder was silent past its TTL".into()),
            Ending::Yielded => ("yielded", "it was left alone while another agent needed it".into()),
            Ending::Taken { by, reason } if reason.is_empty() => ("taken", format!("{by} took it away")),
            Ending::Taken { by, reason } => ("taken", format!("{by} took it away, saying {}", text::quote(reason))),
        }
    }

    /// An agent never asked for its automatic reservations, and hears only of those it is made to give up.
    fn is_news_to_holder(&self, lease: &Lease) -> bool {
        match self {
            Ending::Released => false,
            Ending::Yielded | Ending::Taken { .. } => true,
            _ => !lease.automatic,
        }
    }
}

impl Desk<'_> {
    pub fn open<T>(store: &Store, rules: Rules, mut work: impl FnMut(&Desk) -> Result<T>) -> Result<T> {
        store.write(|tx| {
            let desk = Desk { tx, rules, freed: Cell::new(waiters::delete_overdue(tx)?) };
            desk.end(&table::expired(tx)?, &Ending::Expired)?;
            for name in roster::lapsed(tx)? {
                desk.dismiss(&name, &Ending::Lapsed)?;
            }
            desk.serve_queue()?;
            let outcome = work(&desk)?;
            desk.serve_queue()?;
            Ok(outcome)
        })
    }

    pub fn views(&self, leases: &[Lease]) -> Vec<LeaseView> {
        leases.iter().map(|lease| LeaseView::of(lease, self.tx.now)).collect()
    }

    pub fn end(&self, leases: &[Lease], ending: &Ending) -> Result<()> {
        let mut ended = Vec::new();
        for lease in leases {
            if table::delete(self.tx, lease.id)? {
                mail::asks::settle(self, lease.id, None, ending)?;
                remains::record(self.tx, lease, ending)?;
                ended.push((lease, lease.target.to_string()));
            }
        }
        self.announce(ended, ending)
    }

    /// Takes `part` out of a reservation, and leaves the holder the rest.
    pub fn narrow(&self, lease: &Lease, part: &Pattern, ending: &Ending) -> Result<()> {
        let Some(mut lease) = table::find(self.tx, lease.id)? else { return Ok(()) };
        let Some(pattern) = lease.target.pattern() else { return Ok(()) };
        lease.exceptions.push(part.clone());
        let gone: Vec<&Pattern> = lease.exceptions.iter().collect();
        if pattern.as_bytes() == part.as_bytes() || pattern.overlap(pattern, &gone, self.rules.case).is_none() {
            return self.end(&[lease], ending);
        }
        table::update(self.tx, &lease)?;
        mail::asks::settle(self, lease.id, Some(&lease), ending)?;
        self.announce(vec![(&lease, format!("{part} (out of {pattern})"))], ending)
    }

    /// One log entry and at most one notice for each holder, however many leases it lost.
    fn announce(&self, ended: Vec<(&Lease, String)>, ending: &Ending) -> Result<()> {
        let mut by_holder: BTreeMap<&AgentName, Vec<(&Lease, String)>> = BTreeMap::new();
        for (lease, what) in ended {
            self.freed.set(true);
            by_holder.entry(&lease.agent).or_default().push((lease, what));
        }
        let (kind, why) = ending.describe();
        for (holder, lost) in by_holder {
            let all = text::list(lost.iter().map(|(_, what)| what));
            let entry = if matches!(ending, Ending::Released) {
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
                let comfort = if had_files { " Your edits stay, and stay yours." } else { "" };
                let text =
                    format!("You no longer hold {}: {why}.{comfort}", text::list(news.iter().map(|(_, what)| what)));
                mail::notify(self.tx, holder, Topic::Lost, &text)?;
            }
        }
        Ok(())
    }

    pub(super) fn withdraw_grant_notice(&self, agent: &AgentName) -> Result<()> {
        if table::of_agent(self.tx, agent)?.iter().any(|lease| lease.unclaimed) {
            return Ok(());
        }
        mail::withdraw(self.tx, agent, Topic::Granted)
    }

    /// Ends an agent with its sub-agents, and all that they hold or wait for. Returns what it held.
    pub fn dismiss(&self, name: &AgentName, ending: &Ending) -> Result<Vec<Lease>> {
        let held = table::of_agent(self.tx, name)?;
        self.end(&held, ending)?;
        self.leave_queue(|waiter| waiter.agent == *name)?;
        mail::asks::withdraw(self.tx, name)?;
        let Some(agent) = roster::find(self.tx, name)?.filter(|agent| !agent.is_human() && agent.ended_at.is_none())
        else {
            return Ok(held);
        };
        roster::mark_ended(self.tx, name)?;
        activity::log(self.tx, name, "left", "left")?;
        for child in roster::children(self.tx, name)? {
            self.dismiss(&child.name, ending)?;
        }
        tracing::debug!(agent = %agent.name, ?ending, "dismissed");
        Ok(held)
    }

    /// Ends what was taken through a process that is known to be dead.
    pub(super) fn bury(&self, process: &Process) -> Result<()> {
        self.end(&table::of_process(self.tx, process)?, &Ending::Died)?;
        self.leave_queue(|waiter| waiter.claim.process.as_ref() == Some(process))
    }

    /// Every lease in force, once those of dead holders are cleared away.
    pub fn all_in_force(&self) -> Result<Vec<Lease>> {
        self.in_force(table::all)
    }

    /// The leases that `select` reads, once those of dead holders are cleared away.
    pub fn in_force(&self, select: impl Fn(&Tx) -> Result<Vec<Lease>>) -> Result<Vec<Lease>> {
        let leases = select(self.tx)?;
        let processes: std::collections::HashSet<&Process> =
            leases.iter().filter_map(|lease| lease.process.as_ref()).collect();
        processes.into_iter().filter(|process| process.is_dead()).try_for_each(|process| self.bury(process))?;
        if !self.freed.get() {
            return Ok(leases);
        }
        self.serve_queue()?;
        select(self.tx)
    }

    /// An agent that is waiting is not silent, so its presence must not lapse meanwhile.
    /// Returns how soon to say so again.
    pub fn keep_present(&self, agent: &Agent) -> Result<Duration> {
        let Some(ttl) = agent.ttl else { return Ok(Duration::MAX) };
        roster::touch(self.tx, &agent.name, None)?;
        Ok(ttl / 3)
    }

    pub fn leave_queue(&self, leaves: impl Fn(&waiters::Waiter) -> bool) -> Result<()> {
        for waiter in waiters::all(self.tx)?.iter().filter(|waiter| leaves(waiter)) {
            waiters::delete(self.tx, waiter.id)?;
            self.freed.set(true);
            self.tx.ring();
        }
        Ok(())
    }
}
