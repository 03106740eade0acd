//! Agents: who they are, how a call is traced to one, and how they come and go.

pub mod activity;
pub mod bindings;
pub mod identity;
mod membership;

mod recall;
pub mod roster;
mod session;
mod tool_calls;
pub mod turn;

use std::time::Duration;

pub use identity::{Door, Origin};
pub use membership::{Join, Leave, WhoAmI};

use crate::{
    base::{AgentName, Time},
    process::Process,
};

/// An agent that has been silent for this long is no longer live.
const SILENCE: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: AgentName,
    /// Its parent, then that one's parent, and so on.
    pub ancestors: Vec<AgentName>,
    /// Nobody chose its name, so `join` may still change it.
    pub generated: bool,
    pub task: Option<String>,
    pub client: Option<String>,
    /// A client's hooks report its edits, so its reservations are not taken as evidence.
    pub hooked: bool,
    pub process: Option<Process>,
    pub joined_at: Time,
    pub seen_at: Time,
    /// It asked to be dropped after this much silence.
    pub ttl: Option<Duration>,
    /// Its turn is over, and its reservations go once its last child has stopped.
    pub stopping: bool,
    pub ended_at: Option<Time>,
}

impl Agent {
    pub fn is_human(&self) -> bool {
        self.name.is_human()
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.is_human()
            || self.ended_at.is_none()
                && now.since(self.seen_at) < self.ttl.unwrap_or(SILENCE)
                && !self.process.as_ref().is_some_and(Process::is_dead)
    }

    /// Whether it may use what `holder` holds: its own leases, and its ancestors'.
    pub fn acts_for(&self, holder: &AgentName) -> bool {
        self.name == *holder || self.ancestors.contains(holder)
    }
}
