//! `hook stop`: the end of the caller's turn.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{leasing, locks};
use crate::{
    base::{Result, text},
    context::{Call, Operation, Reply},
    coord::{LeaseView, leases},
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
        let agent = &call.agent;
        let keep_requested = call.project.settings.keep_on_stop;
        let held = call.project.store()?.read_at_once(|tx| leases::of_agent(tx, &agent.name))?;
        let reply = leasing::release(call, &[], &held, |tx| {
            let released = tx.stop(agent, keep_requested)?;
            Ok(Stopped { released: tx.views(released.as_deref().unwrap_or_default()), deferred: released.is_none() })
        })?;
        // A sub-agent has ended here, and its host-wide locks go with it.
        locks::sync_host_locks(call)?;
        Ok(reply)
    }
}

impl Reply for Stopped {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.released.len() {
            _ if self.deferred => {
                writeln!(f, "Sub-agents are still at work. The reservations go when the last of them stops.")
            }
            0 => Ok(()),
            _ => writeln!(f, "Released {}.", text::list(self.released.iter().map(LeaseView::target))),
        }
    }
}
