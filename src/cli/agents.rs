//! Commands about agents and what they are doing.

use std::{process::ExitCode, time::Duration};

use super::{Paging, Terminal, duration, moment, overviews, watch};
use crate::{
    base::{AgentName, Result, Time},
    context::Environment,
    coord::activity,
    ops::{Join, Leave, Log, WhoAmI, status::Status},
    setup::wiring,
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
    /// Show what needs you, and what each agent is doing
    Status {
        /// In every repository that has a live agent or needs you
        #[arg(long, conflicts_with_all = ["line", "limit", "cursor"])]
        all: bool,
        /// One short line, with no scan, for a prompt or a status bar
        #[arg(long, conflicts_with_all = ["limit", "cursor"])]
        line: bool,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show the status, live. With --json, one object for each change
    Watch,
    /// Show what happened, newest first: prompts, commits, denials, reverts, losses and landings
    Log {
        /// Only what this agent did
        #[arg(value_name = "AGENT")]
        of: Option<String>,
        /// A time, or how long ago
        #[arg(long, value_name = "TIME", value_parser = moment)]
        since: Option<Time>,
        /// Only these kinds, such as prompt,commit,denied,wiped. all adds the reservations, as --json does
        #[arg(long, value_name = "KIND", value_delimiter = ',')]
        kind: Vec<String>,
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
            Command::Status { all: true, .. } => overviews::all(terminal),
            Command::Status { line: true, .. } => overviews::line(terminal),
            Command::Status { paging, .. } => {
                wiring::keep_up_for_agent(&terminal.origin.folder, &Environment::of_process());
                terminal.perform(Status { page: paging.or_everything() })
            }
            Command::Watch => watch::run(terminal),
            Command::Log { of, since, kind, paging } => {
                let is_all = kind.iter().any(|kind| kind == "all");
                let filter = activity::Filter {
                    agent: of.map(|name| name.parse()).transpose()?,
                    since,
                    only_story: !is_all && !terminal.json,
                    kinds: if is_all { Vec::new() } else { kind },
                    search: String::new(),
                };
                terminal.perform(Log { filter, after: None, page: paging.or_one_page() })
            }
        }
    }
}
