//! Commands about notes, counters, events and tasks.

use std::{
    io,
    io::{IsTerminal, Read},
    path::Path,
    process::ExitCode,
    time::Duration,
};

use super::{Paging, Terminal, duration, parsed};
use crate::{
    base::{Code, Error, IoContext, LeaseId, Result, limits},
    coord::tasks::{TaskId, TaskStatus},
    ops::{
        board,
        board::{
            CancelTask, ClaimNext, ClearEvent, DeleteNote, Finish, GetNote, Increment, ListNotes, ListTasks,
            PruneTasks, Push, RenewTask, RetryTask, SetNote, SignalEvent, TaskOutcome, WaitForEvent,
        },
    },
    runner,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Share text under a key
    #[command(subcommand)]
    Note(Note),
    /// Count atomically
    #[command(subcommand)]
    Counter(Counter),
    /// Signal and wait for events
    #[command(subcommand)]
    Event(Event),
    /// Hand out and claim work
    #[command(subcommand)]
    Task(Task),
}

#[derive(clap::Subcommand)]
pub enum Note {
    /// Set a note
    Set {
        /// The note's key, one line of text
        key: String,
        /// - reads it from standard input
        #[arg(allow_negative_numbers = true)]
        value: String,
        /// Exit 3 unless this is its value now. '' also stands for no note
        #[arg(long = "if", value_name = "VALUE", allow_hyphen_values = true)]
        expected: Option<String>,
        /// Drop it after this long
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        ttl: Option<Duration>,
    },
    /// Print a note. Into a pipe, exactly its value
    Get {
        /// The note's key, one line of text
        key: String,
    },
    /// Delete a note
    Delete {
        /// The note's key, one line of text
        key: String,
    },
    /// List the notes, with the start of each value
    List(Paging),
}

#[derive(clap::Subcommand)]
pub enum Counter {
    /// Add to a counter and print its new value
    Increment {
        /// Its name, one line of text
        name: String,
        #[arg(long, value_name = "N", default_value_t = 1, allow_negative_numbers = true)]
        by: i64,
    },
    /// Print a counter's value
    Get {
        /// Its name, one line of text
        name: String,
    },
}

#[derive(clap::Subcommand)]
pub enum Event {
    /// Set an event and wake its waiters
    Signal {
        /// Its name, one line of text
        name: String,
    },
    /// Unset an event
    Clear {
        /// Its name, one line of text
        name: String,
    },
    /// Wait until an event is set
    Wait {
        /// Its name, one line of text
        name: String,
        /// Wait instead for any signal after this generation, even one that was cleared again
        #[arg(long, value_name = "GENERATION")]
        after: Option<i64>,
        /// Exit 3 after this long
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "25s")]
        wait: Duration,
    },
}

#[derive(clap::Subcommand)]
pub enum Task {
    /// Queue a task
    Push {
        /// What is to be done, in a few words
        name: String,
        /// What the worker needs. - reads it from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        input: Option<String>,
        /// [default: default]
        #[arg(long)]
        queue: Option<String>,
        /// Higher goes first
        #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
        priority: i64,
        /// How many times it may be claimed [default: 5]
        #[arg(long, value_name = "N")]
        max_attempts: Option<i64>,
        /// Run it only once these tasks have completed
        #[arg(long, value_name = "ID", num_args = 1.., value_delimiter = ',', value_parser = parsed::<TaskId>)]
        after: Vec<TaskId>,
        /// Hand it out only after this long
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        delay: Option<Duration>,
    },
    /// Take the next task, under a lease
    Claim {
        /// [default: default]
        #[arg(long)]
        queue: Option<String>,
        /// The task goes back after this long without a renewal [default: 2m]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        lease: Option<Duration>,
        /// Exit 3 if none comes within this long
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "25s")]
        wait: Duration,
    },
    /// Keep your task for longer
    Renew {
        /// From claim, such as lease-7
        #[arg(value_parser = parsed::<LeaseId>)]
        token: LeaseId,
        /// [default: as long as before]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        lease: Option<Duration>,
    },
    /// Finish your task
    Complete {
        /// From claim, such as lease-7
        #[arg(value_parser = parsed::<LeaseId>)]
        token: LeaseId,
        /// - reads it from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        result: Option<String>,
        /// What went wrong. The task then counts as failed. - reads it from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        error: Option<String>,
    },
    /// Give your task up
    Fail {
        /// From claim, such as lease-7
        #[arg(value_parser = parsed::<LeaseId>)]
        token: LeaseId,
        /// What went wrong. - reads it from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        error: Option<String>,
        /// Put it back in its queue, if it has attempts left. It waits 1s to 20s
        #[arg(long)]
        requeue: bool,
    },
    /// Give a task another go, now and with all its attempts
    Retry {
        /// Such as task-3
        #[arg(value_parser = parsed::<TaskId>)]
        id: TaskId,
    },
    /// Give a task up for good. Its worker is told, and what runs after it is blocked
    Cancel {
        /// Such as task-3
        #[arg(value_parser = parsed::<TaskId>)]
        id: TaskId,
    },
    /// List tasks and their outcomes, oldest first
    List {
        /// Only this one, in full
        #[arg(value_parser = parsed::<TaskId>)]
        id: Option<TaskId>,
        #[arg(long)]
        queue: Option<String>,
        #[arg(long)]
        status: Option<TaskStatus>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Delete the tasks that are over, except those that block another
    Prune {
        #[arg(long)]
        queue: Option<String>,
    },
}

impl Command {
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Command::Note(Note::Set { key, value, expected, ttl }) => {
                terminal.perform(SetNote { key, value: payload(value)?, expected, ttl })
            }
            Command::Note(Note::Get { key }) => {
                let mut answer = runner::perform(terminal.origin.clone(), GetNote { key }.into())?;
                if !io::stdout().is_terminal() {
                    answer.text = answer.json["value"].as_str().unwrap_or_default().to_owned();
                }
                Ok(terminal.show(answer))
            }
            Command::Note(Note::Delete { key }) => terminal.perform(DeleteNote { key }),
            Command::Note(Note::List(paging)) => terminal.perform(ListNotes { page: paging.or_everything() }),
            Command::Counter(Counter::Increment { name, by }) => terminal.perform(Increment { name, by: Some(by) }),
            Command::Counter(Counter::Get { name }) => terminal.perform(Increment { name, by: Some(0) }),
            Command::Event(Event::Signal { name }) => terminal.perform(SignalEvent { name }),
            Command::Event(Event::Clear { name }) => terminal.perform(ClearEvent { name }),
            Command::Event(Event::Wait { name, after, wait }) => {
                terminal.perform(WaitForEvent { name, last_seen: after, wait })
            }
            Command::Task(command) => command.run(terminal),
        }
    }
}

impl Task {
    fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        let read = |text: Option<String>| text.map(payload).transpose();
        match self {
            Task::Push { name, input, queue, priority, max_attempts, after, delay } => {
                terminal.perform(Push { name, input: read(input)?, queue, priority, max_attempts, after, delay })
            }
            Task::Claim { queue, lease, wait } => terminal.perform(ClaimNext { queue, lease, wait }),
            Task::Renew { token, lease } => terminal.perform(RenewTask { token, lease }),
            Task::Complete { token, result, error } => terminal.perform(Finish {
                token,
                outcome: TaskOutcome::Done,
                result: read(result)?,
                error: read(error)?,
            }),
            Task::Fail { token, error, requeue } => {
                let outcome = if requeue { TaskOutcome::Requeue } else { TaskOutcome::Failed };
                terminal.perform(Finish { token, outcome, result: None, error: read(error)? })
            }
            Task::List { id, queue, status, paging } => {
                terminal.perform(ListTasks { id, queue, status, search: String::new(), page: paging.or_everything() })
            }
            Task::Retry { id } => terminal.perform(RetryTask { id }),
            Task::Cancel { id } => terminal.perform(CancelTask { id }),
            Task::Prune { queue } => terminal.perform(PruneTasks { queue }),
        }
    }
}

/// `-` stands for standard input, which can be longer than the system lets an argument be.
pub(super) fn payload(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let mut bytes = Vec::new();
    io::stdin().take(board::PAYLOAD as u64 + 1).read_to_end(&mut bytes).context("read", Path::new("standard input"))?;
    if bytes.len() > board::PAYLOAD {
        let message = format!("standard input is over the limit of {}", limits::size(board::PAYLOAD));
        return Err(Error::new(Code::LimitExceeded, message, "Put it in a file, and share the path."));
    }
    String::from_utf8(bytes)
        .map_err(|_| Error::invalid("standard input is not UTF-8 text", "Encode it first, with base64 for one."))
}
