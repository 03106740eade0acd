//! The board: small state that a project's agents share, and queues of tasks.

mod counters;
mod events;
mod notes;
mod task;
mod tasks;
mod work;

use std::time::Duration;

pub use counters::Increment;
pub use events::{ClearEvent, Signal, WaitForEvent};
pub use notes::{DeleteNote, GetNote, ListNotes, SetNote};
pub use task::{Status, TaskId};
pub use tasks::{ListTasks, PruneTasks, Push};
pub use work::{ClaimNext, Finish, RenewTask, Verdict};

use crate::base::{Error, Result, limits, text};

const LONGEST_NAME: usize = 256;
/// A note's value, and a task's input, result or error.
pub const PAYLOAD: usize = 1024 * 1024;
/// How much of a payload a list shows.
const PREVIEW: usize = 200;
/// A ring can be lost, so a waiter also looks this often.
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

/// Shortens a payload for a list, and says whether that took anything away.
fn preview(payload: &mut String) -> bool {
    let is_long = payload.len() > PREVIEW;
    payload.truncate(payload.floor_char_boundary(PREVIEW));
    is_long
}
