//! The end of an agent's turn: its file reservations go, and its locks stay.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Desk, Ending, Lease, LeaseView, table};
use crate::{
    agents::{Agent, roster},
    base::{Result, text},
    call::{Call, Operation, Reply},
    ledger, locks,
};

pub struct Stop;

#[derive(Serialize, JsonSchema)]
pub struct Stopped {
    pub released: Vec<LeaseView>,
    /// Sub-agents are still at work, and the reservations go when the last of them stops.
    pub deferred: bool,
}

impl Operation for Stop {
    type Reply = Stopped;
    const CARRIES_MAIL: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Stopped> {
        let (agent, keep_requested) = (&call.agent, call.project.settings.keep_on_stop);
        let held = call.project.store()?.read(|tx| table::of_agent(tx, &agent.name))?;
        ledger::credit::catch_up(&call.project, &held)?;
        let (released, reply) = call.at_desk(|desk| {
            let released = desk.stop(agent, keep_requested)?;
            let reply =
                Stopped { released: desk.views(released.as_deref().unwrap_or_default()), deferred: released.is_none() };
            Ok((released.unwrap_or_default(), reply))
        })?;
        ledger::credit::forget(&call.project, &released)?;
        // A sub-agent has ended here, and its host-wide locks go with it.
        locks::attend(call)?;
        Ok(reply)
    }
}

impl Desk<'_> {
    /// Returns what was released, or nothing while the agent has to wait for its sub-agents.
    /// A sub-agent has one turn, so it ends here, and may be the last that its parent waited for.
    pub fn stop(&self, agent: &Agent, keep_requested: bool) -> Result<Option<Vec<Lease>>> {
        let tx = self.tx;
        let is_waiting = roster::children(tx, &agent.name)?.iter().any(|child| child.is_live(tx.now));
        roster::set_stopping(tx, &agent.name, is_waiting)?;
        if is_waiting {
            return Ok(None);
        }
        let mut held = table::of_agent(tx, &agent.name)?;
        held.retain(|lease| lease.is_reservation() && (lease.automatic || !keep_requested));
        self.end(&held, &Ending::Stopped)?;
        self.leave_queue(|waiter| {
            let is_for_files = waiter.claim.targets.iter().all(|target| target.pattern().is_some());
            waiter.agent == agent.name && is_for_files && (waiter.claim.automatic || !keep_requested)
        })?;
        if let Some(parent) = agent.ancestors.first() {
            self.dismiss(&agent.name, &Ending::Stopped)?;
            let parent = roster::get(tx, parent)?;
            if parent.stopping {
                self.stop(&parent, keep_requested)?;
            }
        }
        Ok(Some(held))
    }
}

impl Reply for Stopped {}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.released.len() {
            _ if self.deferred => {
                writeln!(f, "Sub-agents are still at work. The reservations go when the last of them stops.")
            }
            0 => Ok(()),
            _ => writeln!(f, "Released {}.", text::list(self.released.iter().map(LeaseView::target))),
        }
    }
}
