//! `whoami`: the agent that tagout takes the caller for.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    base::{AgentName, Result, Time},
    context::{Call, Operation, Reply},
};

#[derive(Serialize, JsonSchema)]
pub struct Identity {
    pub agent: AgentName,
    pub parent: Option<AgentName>,
    pub task: Option<String>,
    pub joined_at: Time,
}

impl Reply for Identity {
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.agent)
    }
}

pub struct WhoAmI;

impl Operation for WhoAmI {
    type Reply = Identity;
    const NEEDS_REPOSITORY: bool = false;

    fn run(&mut self, call: &mut Call) -> Result<Identity> {
        let agent = call.agent.clone();
        Ok(Identity {
            agent: agent.name,
            parent: agent.ancestors.into_iter().next(),
            task: agent.task,
            joined_at: agent.joined_at,
        })
    }
}
