//! The end of an agent's turn: its file reservations go, and its locks stay.

use crate::{
    base::Result,
    coord::{Agent, EndReason, Lease, LeaseTx, agents, leases},
};

impl LeaseTx<'_> {
    /// Returns what was released, or nothing while the agent has to wait for its sub-agents.
    /// A sub-agent has one turn, so it ends here, and may be the last that its parent waited for.
    pub fn stop(&self, agent: &Agent, keep_requested: bool) -> Result<Option<Vec<Lease>>> {
        let tx = self.tx;
        let is_waiting = agents::children(tx, &agent.name)?.iter().any(|child| child.is_live(tx.now));
        agents::set_stopping(tx, &agent.name, is_waiting)?;
        if is_waiting {
            return Ok(None);
        }
        let mut held = leases::of_agent(tx, &agent.name)?;
        held.retain(|lease| lease.is_reservation() && (lease.automatic || !keep_requested));
        self.end(&held, &EndReason::Stopped)?;
        self.leave_queue(|waiter| {
            let is_for_files = waiter.request.targets.iter().all(|target| target.pattern().is_some());
            waiter.agent == agent.name && is_for_files && (waiter.request.automatic || !keep_requested)
        })?;
        if let Some(parent) = agent.ancestors.first() {
            self.end_agent(&agent.name, &EndReason::Stopped)?;
            let parent = agents::get(tx, parent)?;
            if parent.stopping {
                self.stop(&parent, keep_requested)?;
            }
        }
        Ok(Some(held))
    }
}
