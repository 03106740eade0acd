//! `leave`: end the caller, and all that it holds.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{leasing, locks};
use crate::{
    base::{AgentName, Result, text},
    context::{Call, Operation, Reply},
    coord::{EndReason, LeaseView, leases},
    identity::bindings,
};

pub struct Leave;

#[derive(Serialize, JsonSchema)]
pub struct Left {
    pub agent: AgentName,
    pub released: Vec<LeaseView>,
}

impl Reply for Left {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} left and released {}. Its edits stay.", self.agent, text::count(self.released.len(), "lease"))
    }
}

impl Operation for Leave {
    type Reply = Left;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Left> {
        let name = &call.agent.name;
        let held = call.project.store()?.read_at_once(|tx| leases::of_agent(tx, name))?;
        let mut released = leasing::release(call, &held, &[], |tx| {
            bindings::free_shells(tx, name)?;
            Ok(tx.views(&tx.end_agent(name, &EndReason::Released)?))
        })?;
        released.extend(locks::leave_host(call)?);
        Ok(Left { agent: name.clone(), released })
    }
}
