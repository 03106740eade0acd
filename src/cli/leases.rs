//! Commands about file reservations.

use std::{ffi::OsString, process::ExitCode, time::Duration};

use super::{Terminal, duration};
use crate::{
    base::{Result, page::Page},
    ops::{Check, LeaseSelection, Release, Renew, Reserve},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Reserve files, all or nothing. Asking again renews
    Reserve {
        /// A file, a folder, or a glob in quotes such as 'src/**/*.rs'
        #[arg(required = true, value_name = "PATTERN")]
        patterns: Vec<OsString>,
        /// Why, for whoever is refused
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
        /// How long to hold them [default: 15m]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        ttl: Option<Duration>,
        /// Let others reserve them as shared too
        #[arg(long)]
        shared: bool,
        /// Queue for them this long if they are held
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        wait: Option<Duration>,
        /// Keep the place in the queue that an earlier wait ended with
        #[arg(long, value_name = "TOKEN")]
        wake_token: Option<String>,
    },
    /// Release reservations. Naming part of a wider one gives up just that part
    Release {
        #[arg(required_unless_present = "all", conflicts_with = "all", value_name = "PATTERN|ID")]
        which: Vec<OsString>,
        /// All of your reservations
        #[arg(long)]
        all: bool,
        /// Other agents' too, who are told. Only the human can
        #[arg(long)]
        force: bool,
    },
    /// Start the TTL of your leases anew
    Renew {
        /// All of them if you name none
        #[arg(value_name = "PATTERN|ID")]
        which: Vec<OsString>,
        /// A new TTL [default: the one each has]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        ttl: Option<Duration>,
    },
    /// Exit 3 if another agent is in the way of these patterns
    Check {
        /// A file, a folder, or a glob in quotes
        #[arg(required = true, value_name = "PATTERN")]
        patterns: Vec<OsString>,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let selection =
            |which: Vec<OsString>| if which.is_empty() { LeaseSelection::All } else { LeaseSelection::of_words(which) };
        match self {
            Command::Reserve { patterns, reason, ttl, shared, wait, wake_token } => terminal.perform(Reserve {
                patterns,
                reason,
                ttl,
                shared,
                wait: wait.unwrap_or_default(),
                wake_token,
                request: None,
            }),
            Command::Release { which, force, .. } => terminal.perform(Release { selection: selection(which), force }),
            Command::Renew { which, ttl } => terminal.perform(Renew { selection: selection(which), ttl }),
            Command::Check { patterns } => terminal.perform(Check { patterns, page: Page::everything() }),
        }
    }
}
