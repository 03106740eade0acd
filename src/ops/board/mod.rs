//! The board: small state that a project's agents share, and queues of tasks.

pub mod aftermath;
mod counters;
mod events;
mod notes;
mod steer;

mod tasks;
mod work;

use std::time::Duration;

pub use counters::Increment;
pub use events::{ClearEvent, SignalEvent, WaitForEvent};
pub use notes::{DeleteNote, GetNote, ListNotes, SetNote};
pub use steer::{CancelTask, RetryTask};
pub use tasks::{ListTasks, PruneTasks, Push};
pub use work::{ClaimNext, Finish, RenewTask, TaskOutcome};

use crate::base::{Error, Result, limits, text};

const LONGEST_NAME: usize = 256;
/// A note's value, and a task's input, result or error.
pub const PAYLOAD: usize = 1024 * 1024;
/// A signal can be lost, so a waiter also looks this often.
const RECHECK: Duration = Duration::from_secs(20);

/// The name without the spaces around it.
fn checked_name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let name = name.trim();
    limits::check_text(what, name, LONGEST_NAME)?;
    if name.is_empty() || name.chars().any(char::is_control) {
        return Err(Error::invalid(
            format!("{} is no {what}", text::quote(name)),
            "Give one line of text, such as build-done.",
        ));
    }
    Ok(name)
}

const DEFAULT_QUEUE: &str = "default";

fn queue_name(queue: Option<&str>) -> Result<&str> {
    queue.map_or(Ok(DEFAULT_QUEUE), |queue| checked_name("queue name", queue))
}
