//! A client that also runs another client's hooks reports each event twice, one hook after the other.
//! Only the first report is handled. A second would use up a denial that is given once.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    base::{Result, Time},
    clients::{ClientRef, Decision, Event},
    context::Environment,
    git::Repo,
};

/// The user's own hooks may run between the two.
const LONGEST_GAP: Duration = Duration::from_secs(120);
/// More than the calls that a session makes at once.
const MOST_KEPT: usize = 16;

/// An event that one hook has handled, and that no other has reported yet.
#[derive(Serialize, Deserialize)]
struct Handled {
    key: String,
    hook: String,
    at: i64,
    denial: Option<String>,
}

/// Runs `handle`, unless a hook other than `hook` has just had an event with this key. The same hook
/// with the same key is a new call, such as the second try of one that was denied.
pub fn unless_repeated(
    event: Event,
    (hook, key): (ClientRef, String),
    environment: &Environment,
    handle: impl FnOnce(Event) -> Result<Decision>,
) -> Result<Decision> {
    let repo = Repo::discover(&event.folder).ok().flatten().filter(Repo::is_installed);
    let Some(repo) = repo else { return handle(event) };
    // A list that cannot be read or written only means that an event is handled twice.
    let file = repo.passing_state::<Vec<Handled>>(&format!("events of {}", event.session.key()));
    let now = environment.clock.now();
    let earlier = file.update(|handled| {
        handled.retain(|it| now.since(Time(it.at)) < LONGEST_GAP);
        let place = handled.iter().rposition(|it| it.key == key)?;
        (handled[place].hook != hook.name()).then(|| handled.remove(place))
    });
    if let Ok(Some(Handled { denial, .. })) = earlier {
        return Ok(Decision { denial, ..Decision::default() });
    }
    let decision = handle(event)?;
    file.update(|handled| {
        handled.drain(..handled.len().saturating_sub(MOST_KEPT - 1));
        handled.push(Handled { key, hook: hook.name().to_owned(), at: now.0, denial: decision.denial.clone() });
    })
    .ok();
    Ok(decision)
}
