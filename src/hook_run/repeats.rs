//! An event can reach several hooks: the user's and the repository's, and those of a client whose settings the sender
//! reads too. Only the first report is handled. A second would use up a denial that is given once.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    base::{Result, Time},
    clients::{Decision, Event},
    git::Repo,
};

/// The user's own hooks may run in between.
const LONGEST_GAP: Duration = Duration::from_secs(120);
/// More than the calls that a session makes at once.
const MOST_KEPT: usize = 16;

#[derive(Serialize, Deserialize)]
struct Handled {
    key: String,
    /// Those that have reported it.
    hooks: Vec<String>,
    at: i64,
}

/// Runs `handle`, unless a hook other than `hook` has just had this event. The same event from the same hook is a new
/// one, such as the second try of a call that was denied. A repeat has nothing to say: in every client, any denial wins.
pub fn unless_repeated(
    event: Event,
    hook: String,
    (repo, now): (&Repo, Time),
    handle: impl FnOnce(Event) -> Result<Decision>,
) -> Result<Decision> {
    // A list that cannot be read or written only means that an event is handled twice.
    let (file, key) = (repo.passing_state::<Vec<Handled>>(&format!("events of {}", event.session.key())), event.key());
    let is_repeat = file.update(|handled| {
        handled.retain(|it| now.since(Time(it.at)) < LONGEST_GAP);
        if let Some(earlier) = handled.iter_mut().rfind(|it| it.key == key && !it.hooks.contains(&hook)) {
            earlier.hooks.push(hook);
            return true;
        }
        handled.drain(..handled.len().saturating_sub(MOST_KEPT - 1));
        handled.push(Handled { key, hooks: vec![hook], at: now.0 });
        false
    });
    if is_repeat.unwrap_or(false) { Ok(Decision::default()) } else { handle(event) }
}
