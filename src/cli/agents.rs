//! Commands about agents and what they are doing.

use std::{process::ExitCode, time::Duration};

use super::{Paging, Terminal, duration, moment, watch};
use crate::{
    base::{AgentName, Result, Time},
    ops::{Join, Leave, Log, WhoAmI, status::Status},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Name the agent that this shell, and all that it starts, stands for
    Join {
        /// A name is generated if you give none
        name: Option<String>,
        /// What you are working on, for the others to see
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        task: Option<String>,
        /// Drop this agent and its leases after this much silence
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        ttl: Option<Duration>,
        /// Be a sub-agent of this one: use its reservations, and count as its work
        #[arg(long, value_name = "AGENT", value_parser = super::parsed::<AgentName>)]
        parent: Option<AgentName>,
    },
    /// Release everything and go. Your edits stay
    Leave,
    /// Print the agent that tagout takes you for
    Whoami,
    /// Show the agents, what they hold and wait for, and their uncommitted lines
    Status {
        #[command(flatten)]
        paging: Paging,
    },
    /// Show the status, live. With --json, one object for each change
    Watch,
    /// Show what happened, newest first
    Log {
        /// Only what this agent did
        #[arg(value_name = "AGENT")]
        of: Option<String>,
        /// A time, or how long ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        since: Option<Time>,
        #[command(flatten)]
        paging: Paging,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Join { name, task, ttl, parent } => {
                terminal.perform(Join { name: name.map(|name| name.parse()).transpose()?, task, ttl, parent })
            }
            Command::Leave => terminal.perform(Leave),
            Command::Whoami => terminal.perform(WhoAmI),
            Command::Status { paging } => terminal.perform(Status { page: paging.or_everything() }),
            Command::Watch => watch::run(terminal),
            Command::Log { of, since, paging } => terminal.perform(Log {
                agent: of.map(|name| name.parse()).transpose()?,
                since,
                page: paging.or_one_page(),
            }),
        }
    }
}
