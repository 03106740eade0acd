//! Commands for mail and negotiation.

use std::{ffi::OsString, process::ExitCode, time::Duration};

use super::{Paging, Terminal, board, duration, parsed};
use crate::{
    base::{Code, Error, Result},
    coord::ThreadId,
    ops::{
        mail,
        mail::{Escalate, Inbox, Negotiate, Respond, Response, Urgency},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Send mail. It rides on the recipient's next reply from tagout
    Send {
        /// An agent, human or all
        to: String,
        /// Up to 64 KiB. - reads it from standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Answer in this thread
        #[arg(long, value_parser = parsed::<ThreadId>)]
        thread: Option<ThreadId>,
    },
    /// Read unread mail, and see whether yours was delivered
    Inbox {
        /// Wait this long for mail if there is none
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        wait: Option<Duration>,
        /// Show the messages that you sent and received in one thread instead
        #[arg(long, value_parser = parsed::<ThreadId>)]
        thread: Option<ThreadId>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Ask whoever holds a file for it, and join its queue
    Negotiate {
        /// A file, a folder, or a glob in quotes
        pattern: OsString,
        /// Why you need it
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
        /// Open escalation after 5 minutes instead of 10
        #[arg(long)]
        urgent: bool,
        /// Wait this long for an answer
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        wait: Option<Duration>,
    },
    /// Answer a request for a file that you hold
    Respond {
        /// From the request, such as thread-7
        #[arg(value_parser = parsed::<ThreadId>)]
        thread: ThreadId,
        action: Action,
        /// How much longer you need it, up to 60m [default: 10m]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        eta: Option<Duration>,
        /// A word for the requester
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
    },
    /// Take the file that you asked for, once the thread's deadline has passed
    Escalate {
        /// From negotiate, such as thread-7
        #[arg(value_parser = parsed::<ThreadId>)]
        thread: ThreadId,
        /// A word for the holder
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
        reason: String,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Action {
    /// Give up what was asked for, and keep the rest
    Release,
    /// Keep it until the ETA
    Defer,
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Send { to, text, thread } => {
                terminal.perform(mail::SendMail { to, body: board::payload(text)?, thread })
            }
            Command::Inbox { wait, thread, paging } => {
                terminal.perform(Inbox { wait: wait.unwrap_or_default(), thread, page: paging.or_one_page() })
            }
            Command::Negotiate { pattern, reason, urgent, wait } => terminal.perform(Negotiate {
                pattern,
                reason,
                urgency: urgent.then_some(Urgency::Urgent),
                wait: wait.unwrap_or_default(),
                ..Negotiate::default()
            }),
            Command::Respond { action: Action::Release, eta: Some(_), .. } => Err(Error::new(
                Code::Usage,
                "--eta goes with defer, not with release",
                "Leave it out to release now, or write defer.",
            )),
            Command::Respond { thread, action: Action::Release, reason, .. } => {
                terminal.perform(Respond { thread, response: Response::Release, reason })
            }
            Command::Respond { thread, action: Action::Defer, eta, reason } => {
                terminal.perform(Respond { thread, response: Response::Defer(eta), reason })
            }
            Command::Escalate { thread, reason } => terminal.perform(Escalate { thread, reason }),
        }
    }
}
